"""A tool session gives a study's live steps their tools and their tasks' files."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.task_file.task import FileTask
from xplearn.studies.inputs import Equipment
from xplearn.tools.discovery import mcp_tools
from xplearn.tools.failure import ToolError
from xplearn.tools.sandbox import find_sandbox
from xplearn.tools.toolbox import Toolbox, ToolPermissions


class ToolSession:
    def __init__(
        self, equipment: Equipment, files: Mapping[str, Path], resources: LocalResources, *, is_new: bool
    ) -> None:
        """Raise BadInput unless all is as it was when the run began. A new run has only just tried its tools."""
        self._kit, self._settings, self._files = equipment.kit, equipment.tools, files
        try:
            sandbox = find_sandbox(is_tried=is_new) if self._kit.sandbox else None
        except ToolError as error:
            raise BadInput(f"this run has a Python tool, and cannot go on without it: {error}") from None
        recorded_tools = [tool for tool in self._kit.tools if tool.server is not None]
        if not is_new and mcp_tools(resources.mcp, self._settings.seconds) != recorded_tools:
            raise BadInput("this run began with other MCP tools; name the same servers with --mcp, in the same order")
        self._permissions = ToolPermissions(sandbox, resources.searxng, resources.allow_private_web, resources.mcp)

    def toolbox(self, task: FileTask | Assigned) -> closing[Toolbox]:
        return closing(Toolbox(task, self._files.get(task.id), self._kit, self._settings, self._permissions))
