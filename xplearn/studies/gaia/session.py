"""A session gives the live steps of a study of GAIA their attachments and their tools."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.envs.gaia.dataset import Dataset, Split, load_dataset
from xplearn.envs.gaia.download import download
from xplearn.envs.gaia.task import Assigned
from xplearn.providers.variables import Variables
from xplearn.studies.gaia.inputs import GaiaInputs
from xplearn.tools.discovery import mcp_tools
from xplearn.tools.failure import ToolError
from xplearn.tools.sandbox import find_sandbox
from xplearn.tools.toolbox import Toolbox, ToolPermissions


def open_dataset(resources: LocalResources, split: Split | None) -> Dataset:
    variables = Variables.load()
    named = variables.get("GAIA_DATASET_PATH")
    path = resources.dataset or (Path(named.value).expanduser() if named else None)
    if resources.download:
        token = variables.get("HF_TOKEN")
        path = download(token.value if token else None, path, split or "validation")
    return load_dataset(path, split)


class GaiaSession:
    def __init__(
        self, inputs: GaiaInputs, tasks: Sequence[Assigned], resources: LocalResources, *, is_new: bool
    ) -> None:
        """Raise BadInput unless all is as it was when the run began. A new run has only just tried its tools."""
        self._inputs = inputs
        self._files = _attachments(inputs, tasks, resources)
        try:
            sandbox = find_sandbox(is_tried=is_new) if inputs.kit.sandbox else None
        except ToolError as error:
            raise BadInput(f"this run has a Python tool, and cannot go on without it: {error}") from None
        recorded_tools = [tool for tool in inputs.kit.tools if tool.server is not None]
        if not is_new and mcp_tools(resources.mcp, inputs.tools.seconds) != recorded_tools:
            raise BadInput("this run began with other MCP tools; name the same servers with --mcp, in the same order")
        self._permissions = ToolPermissions(sandbox, resources.searxng, resources.allow_private_web, resources.mcp)

    def toolbox(self, task: Assigned) -> closing[Toolbox]:
        return closing(Toolbox(task, self._files.get(task.id), self._inputs.kit, self._inputs.tools, self._permissions))


def _attachments(inputs: GaiaInputs, tasks: Sequence[Assigned], resources: LocalResources) -> dict[str, Path]:
    attached = {task.id: task.attachment for task in tasks if task.attachment}
    if not attached:
        return {}
    with needs("gaia"):
        import markitdown  # noqa: F401 (its absence should show now, and not in the middle of a task)
    is_practice = inputs.data == "practice" and not resources.dataset
    dataset = load_dataset(None, None) if is_practice else open_dataset(resources, inputs.split)
    # Names come from the data set, since a stranger's run could name any file.
    paths = {task.id: path for task in dataset.tasks if task.id in attached and (path := dataset.attachment(task))}
    for task, attachment in attached.items():
        path = paths.get(task)
        if path is None or not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != attachment.sha256:
            raise BadInput(f"the attachment of task {task} is missing or has changed; give the same --dataset again")
    return paths
