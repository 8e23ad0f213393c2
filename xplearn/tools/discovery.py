"""The tools that a run can offer depend on its settings, its model, this machine, and the MCP servers."""

import re
from collections.abc import Sequence

from xplearn.providers.conversation import FINISH
from xplearn.providers.model import Model
from xplearn.providers.table import PROVIDERS, sees_images
from xplearn.tools import specs
from xplearn.tools.failure import ToolError
from xplearn.tools.mcp import McpSession
from xplearn.tools.mcp_schemas import portable
from xplearn.tools.sandbox import find_sandbox
from xplearn.tools.specs import Offered, ToolSet, ToolSettings, ToolTask, built_in


def choose_tools(
    settings: ToolSettings, tasks: Sequence[ToolTask], model: Model, mcp: Sequence[str], *, web: bool
) -> ToolSet:
    """Return the tools that this run can offer. `web` applies where the settings leave web access open."""
    names, withheld, sandbox = [specs.READ_FILE], [], None
    if settings.python:
        try:
            sandbox = find_sandbox().name
            names.append(specs.PYTHON)
        except ToolError as error:
            withheld.append(f"python: {error}")
    if settings.web or (settings.web is None and web):
        names += [specs.WEB_SEARCH, specs.READ_PAGE]

    kinds = {task.attachment.kind for task in tasks if task.attachment}
    images = sees_images(model.name) if settings.images is None else settings.images
    transcriber = (settings.transcriber or PROVIDERS[model.provider].transcriber) if "audio" in kinds else None
    if "image" in kinds and not images and settings.images is None:
        withheld.append(f"images: {model.name} is not known to accept images; if it does, set tools.images = true")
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
                if not re.match("[A-Za-z_]", name):
                    name = f"_{name[:55]}"
                if name in taken:
                    name = f"{name}_{len(taken)}"
                taken.add(name)
                about, schema = tool.description or "", portable(tool.input_schema)
                offered.append(Offered(name=name, description=about, parameters=schema, server=number, named=tool.name))
    return offered
