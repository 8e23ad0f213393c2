"""A session holds all that a study's live steps need from this machine. A replay has none."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from xplearn.campaign import cores
from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.envs.gaia.task import Assigned
from xplearn.envs.scoring import mathematics
from xplearn.studies.adventure.session import AdventureSession
from xplearn.studies.gaia.session import GaiaSession
from xplearn.studies.own_agent import AgentSession, open_agent
from xplearn.studies.saved_memories import MemoryFiles
from xplearn.studies.settings import StudySettings


class Session(NamedTuple):
    files: MemoryFiles
    gaia: GaiaSession | None
    adventure: AdventureSession | None
    cluster: cores.Workers | None
    agent: AgentSession | None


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
    assigned = [task for task in inputs.tasks if isinstance(task, Assigned)]
    gaia = GaiaSession(inputs.gaia, assigned, resources, is_new=is_new) if inputs.gaia else None
    adventure = AdventureSession(inputs.adventure, resources, is_new=is_new) if inputs.adventure else None
    agent = open_agent(inputs.own_agent, resources) if inputs.own_agent else None
    with cores.cluster(resources.scheduler) as cluster:
        yield Session(files, gaia, adventure, cluster, agent)
