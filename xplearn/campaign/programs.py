"""Some arms are the work of a program outside xplearn. Only a command that the user names can execute that again."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Protocol

from xplearn.campaign.arm import Arm
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import BadInput, NotReplayable
from xplearn.core.events import Event, Listener
from xplearn.providers.access import Access


class NoCommand(NotReplayable):
    pass


class ProgramCheck(NamedTuple):
    name: str
    was_made: bool
    detail: str


class Rerun(NamedTuple):
    """The program has done what its record says."""

    checks: Sequence[ProgramCheck]
    notes: Mapping[str, str]
    """These notes for a reviewer are keyed by their kind."""


class Program(Protocol):
    def reconnect(self, record: RunRecord, resources: LocalResources) -> tuple[Access, list[str]]:
        """Prepare for `resume`. Return the access, and what the user should know."""

    def check_code(self, record: RunRecord, command: Sequence[str]) -> str:
        """Return what was verified, or raise Mismatch unless the current folder holds the code that ran last."""

    def rerun(
        self, record: RunRecord, evidence: Evidence, command: Sequence[str], emit: Listener, alter_replies: bool
    ) -> Rerun:
        """Run the program against its record, or raise Mismatch. Altered replies show what its results depend on."""


class AgentCheck(Protocol):
    """A check listens to a replay, and then executes the user's agent again."""

    def __call__(self, event: Event) -> None: ...

    def conclude(self, emit: Listener) -> str:
        """Return what was verified, or raise Mismatch."""


AS_RECORDED = "the agent was not executed, so its answers are as recorded"
_agent_checks: dict[type[Arm], Callable[[RunRecord, str, str], AgentCheck]] = {}
register_agent_check = _agent_checks.__setitem__


def agent_check_of(record: RunRecord, agent: str) -> AgentCheck:
    """Return the check that executes this agent. Raise BadInput if the run studied none."""
    definition = record.definition
    for name, needs in definition.requirements.items():
        if needs.runs_an_agent:
            return _agent_checks[type(definition.arms[name])](record, name, agent)
    raise BadInput(f"--agent would have no effect, since {record.folder.id} did not study its author's own agent")


_programs: dict[type[Arm], Program] = {}
register_program = _programs.__setitem__


def program_of(record: RunRecord, command: Sequence[str] = ()) -> Program | None:
    """Return what can execute the run's program again. Raise BadInput if it has none, and a command was given."""
    program = next(filter(None, (_programs.get(type(arm)) for arm in record.definition.arms.values())), None)
    if command and program is None:
        raise BadInput(f"-- COMMAND would have no effect, since `xplearn record` did not make {record.folder.id}")
    return program
