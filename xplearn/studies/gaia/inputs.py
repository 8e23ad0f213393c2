"""A study of GAIA copies in where its tasks came from, and which tools they have."""

from xplearn.core.data import Data
from xplearn.envs.gaia.dataset import Split
from xplearn.methods.summaries.experience import DataKind
from xplearn.tools.specs import ToolSet, ToolSettings

GAIA_RESOURCES = ("dataset", "download", "searxng", "allow_private_web", "mcp")
OWN_QUESTION = "question"
"""A question that the user types in has this task id."""


class GaiaInputs(Data):
    data: DataKind
    split: Split
    missing: list[str]
    """Only a dry run can be planned with missing attachments."""
    all_ids: list[str]
    """The leaderboard needs the ids of all the test split's tasks."""
    tools: ToolSettings
    kit: ToolSet
