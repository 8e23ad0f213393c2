"""Finding out which tools a run can have."""

import re
from collections.abc import Sequence

from xplearn.envs.gaia.tools import specs
from xplearn.envs.gaia.tools.failure import ToolError
from xplearn.envs.gaia.tools.mcp import McpSession
from xplearn.envs.gaia.tools.sandbox import find_sandbox
from xplearn.envs.gaia.tools.specs import Assigned, Offered, ToolSet, ToolSettings, built_in
from xplearn.providers.conversation import FINISH
from xplearn.providers.model import Model
from xplearn.providers.table import PROVIDERS, sees_images


def choose_tools(
    settings: ToolSettings, tasks: Sequence[Assigned], model: Model, mcp: Sequence[str], *, web: bool
) -> ToolSet:
    """Return the tools that this run can offer. `web` applies where the settings leave web access open."""
    names, withheld, sandbox = [specs.READ_FILE], [], None
    if settings.python:
        try:
            sandbox = find_sandbox().name
            names.append(specs.PYTHON)
        except ToolError as error:
            withheld.append(f"python: {error}")
    if web if settings.web is None else settings.web:
        names += [specs.WEB_SEARCH, specs.READ_PAGE]

    kinds = {task.attachment.kind for task in tasks if task.attachment}
    images = sees_images(model.name) if settings.images is None else settings.images
    transcriber = settings.transcriber or PROVIDERS[model.provider].transcriber if "audio" in kinds else None
    if "image" in kinds and not images and settings.images is None:
        withheld.append(f"images: {model.name} is not known to see; set tools.images if it does")
    if "audio" in kinds and not transcriber:
        withheld.append("audio: no transcriber is known at this provider; set tools.transcriber if it has one")
    tools = [built_in()[name] for name in names] + mcp_tools(mcp, settings.seconds)
    return ToolSet(tools=tools, withheld=withheld, sandbox=sandbox, images=images, transcriber=transcriber)


def mcp_tools(servers: Sequence[str], seconds: float) -> list[Offered]:
    """Return the servers' tools, under names that providers accept and that no other tool has."""
    offered, taken = [], {*built_in(), FINISH}
    for number, server in enumerate(servers):
        with McpSession(server, seconds=seconds) as session:
            for tool in session.tools():
                name = re.sub(r"[^A-Za-z0-9_-]", "_", tool.name)[:56]
                name = name if re.match("[A-Za-z_]", name) else f"_{name[:55]}"
                name = f"{name}_{len(taken)}" if name in taken else name
                taken.add(name)
                described = {"description": tool.description, "parameters": tool.parameters}
                offered.append(Offered.model_validate(described | {"name": name, "server": number, "named": tool.name}))
    return offered
