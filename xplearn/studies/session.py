"""A session holds all that a study's live steps need from this machine. A replay has none."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from xplearn.campaign import cores
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.scoring import mathematics
from xplearn.studies.adventure.session import AdventureSession
from xplearn.studies.gaia.session import attachments_of
from xplearn.studies.own_agent import AgentSession, open_agent
from xplearn.studies.saved_memories import MemoryFiles
from xplearn.studies.settings import StudySettings
from xplearn.studies.task_files import open_files
from xplearn.studies.tool_session import ToolSession
from xplearn.tools.testing import Tester


class Session(NamedTuple):
    files: MemoryFiles
    tools: ToolSession | None
    adventure: AdventureSession | None
    cluster: cores.Workers | None
    agent: AgentSession | None
    tester: Tester


@contextmanager
def open_session(study: StudySettings, resources: LocalResources, *, is_new: bool) -> Iterator[Session]:
    inputs = study.prepared
    if resources.scheduler and not any(map(inputs.can_play_elsewhere, inputs.methods)):
        raise BadInput(
            "--scheduler can run only what needs no record, in a treasure hunt: q-learning, or JitRL as the memory"
            ' alone, with priors = "flat", rewards = "game" and exact matches, and with neither --memory nor --mcp'
        )
    files = MemoryFiles(study, resources)
    if inputs.tasks and study.gives_advice and any(plan.searches for plan in inputs.methods):
        study.retrieval.embedder()  # a model that cannot be loaded should show now
    if inputs.scorer == "math":
        mathematics.require_library()
    with ExitStack() as stack:
        paths = stack.enter_context(open_files(study, resources)) if inputs.has_files else {}
        if inputs.gaia:
            assigned = [task for task in inputs.tasks if isinstance(task, Assigned)]
            paths = attachments_of(inputs.gaia, assigned, resources)
        tools = ToolSession(inputs.equipment, paths, resources, is_new=is_new) if inputs.equipment else None
        adventure = AdventureSession(inputs.adventure, resources, is_new=is_new) if inputs.adventure else None
        agent = open_agent(inputs.own_agent, resources) if inputs.own_agent else None
        cluster = stack.enter_context(cores.cluster(resources.scheduler))
        yield Session(files, tools, adventure, cluster, agent, Tester())
