"""An arm is one condition of an experiment. The runner knows it only through the classes here."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from xplearn.campaign.blocks import Block
from xplearn.campaign.episodes import Episode, EpisodeLog
from xplearn.campaign.failures import FailureCount, Kind
from xplearn.campaign.outline import Outline
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.worker_pool import WorkerPool
from xplearn.core.data import Count, Data
from xplearn.core.errors import Stopped
from xplearn.core.events import Listener
from xplearn.gates.verdict import Verdict
from xplearn.providers.client import Client
from xplearn.providers.model import Model, ModelChoice
from xplearn.providers.usage import TotalUsage
from xplearn.record.recorder import Recorder
from xplearn.record.stop_signal import StopSignal
from xplearn.stats.choosing import Recommendation
from xplearn.stats.comparison import Comparison
from xplearn.stats.estimates import Difference
from xplearn.stats.seeds import Across, paired_comparison, paired_difference


@dataclass
class Context:
    """A context is all that a unit of work can reach outside itself. It has no clock and no unrecorded client."""

    unit: str
    seed: int
    recorder: Recorder
    client: Client | None
    emit: Listener
    broken: Callable[[str], None]
    """This callback tells the runner that the gate of this name can no longer pass."""
    stop: Callable[[str], None]
    worker_pool: "WorkerPool[Context]"
    run: str
    started_at: str
    gates: Mapping[str, Any]
    """The campaign's gates are listed by name, so that an arm can see when one of their limits is passed."""
    live: Any
    """`live` is what the arm's `connect` gave. It is None offline, so use it only within what the recorder records."""
    stopped: bool = False
    episodes: EpisodeLog = field(default_factory=EpisodeLog)
    """The episodes that the unit adds here are written beside the evidence."""

    @property
    def stop_signal(self) -> StopSignal:
        return self.worker_pool.stop_signal

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """Catch a stop at the end of this block, so that the arm can still report what it has."""
        try:
            yield
        except Stopped as stop:
            self.stopped = True
            self.stop(str(stop))


class Seeded(NamedTuple):
    """One agent played a game under several seeds, so its result can stand in a table beside others."""

    across: Across | None
    """The figures across seeds are None until a seed has been played to its end."""
    usage: TotalUsage
    remarks: Sequence[str] = ()
    """These sentences follow the table. In them, `{arm}` stands for the arm's name."""
    rows: Mapping[str, str] = {}
    """The arm adds these cells to the table, by the label of their row."""
    method: str = ""
    """The agent learns in this way."""
    is_tuned: bool = False


class PlayedGame(NamedTuple):
    name: str
    sha256: str = ""
    """The hash tells apart two worlds of one name."""


class Result(Data):
    """A result is an arm's part of the evidence."""

    kind: str

    def members(self) -> dict[str, "Result"]:
        """Return the results of the arms inside this one, by name."""
        return {}

    def in_current_form(self) -> "Result":
        """Return the result as this release would state it. Only that of an earlier release differs."""
        return self

    def game(self) -> PlayedGame | None:
        return None

    def seeded(self) -> Seeded | None:
        return None

    def failure_counts(self) -> list[tuple[Kind, FailureCount]]:
        """Return how often each kind of try failed, for each of the arm's agents."""
        return []

    def shareable(self) -> dict[str, Any] | None:
        """Return the figures that may be shared although the tasks may not, or None if the arm has no tasks."""
        return None

    def difference_from(self, other: "Result", name: str) -> Difference | None:
        """Return this result less that of the arm `name`, or None if they have nothing to pair."""
        ours, theirs = self.seeded(), other.seeded()
        return paired_difference(ours.across, theirs.across, name) if ours and theirs else None

    def comparison_with(self, other: "Result", names: tuple[str, str]) -> Comparison | None:
        """Return the comparison of this arm with the one that it names, or None if they have nothing to pair."""
        ours, theirs = self.seeded(), other.seeded()
        return paired_comparison(ours.across, theirs.across, names) if ours and theirs else None

    def comparisons(self) -> list[Comparison]:
        """Return the comparisons within this arm, corrected for their number."""
        return []

    def recommended(self) -> Recommendation | None:
        """Return which of the arm's methods to use, if it compared any."""
        return None

    def table(self) -> list[dict[str, Any]]:
        """Return the rows of results that the user's own code gave, if it gave any."""
        return []


@dataclass(frozen=True)
class Outcome:
    result: Result
    files: Mapping[str, Data] = field(default_factory=dict)
    """The files hold what was learned, keyed by the last part of the file name. They are saved beside the evidence."""


class Pairing(NamedTuple):
    """A pairing says how an arm is compared with another, seed by seed."""

    against: str | None
    seeds: object
    """Two arms can be paired only if this is equal."""


@dataclass(frozen=True, kw_only=True)
class Requirements:
    """Requirements state what an arm needs from a run. A campaign is planned, limited and checked by them alone."""

    calls_a_model: bool = False
    runs_an_agent: bool = False
    """If true, a user's agent makes calls behind the proxy, to models of its own choice."""
    needs_the_runs_model: bool = True
    """This is false if the user's agent makes all the calls."""
    other_models: Sequence[str] = ()
    default_temperature: bool = True
    """If true, the arm's requests get the default temperature where the campaign states none."""
    code: Sequence[str] = ()
    """The arm runs the plugins that have these keys."""
    resources: Collection[str] = ()
    """Only these fields of `LocalResources` affect the arm."""
    units: Sequence[str] = ()
    """The arm runs these further units in the worker pool. Each is named `ARM-UNIT`; the arm itself is a unit too."""
    inner: "Arm | None" = None
    """The arm runs this inner arm in each of its units. Gates judge the inner arm in its place."""
    pairing: Pairing | None = None
    lacks_inputs: bool = False
    """If true, the arm must still be prepared."""
    private: bool = False
    """If true, the arm's record holds text that may not be shared."""
    own_tasks: bool = False
    """If true, the prompts hold the user's own text, which goes only to a provider that the user has surely meant."""
    hosted_jobs: int = 1
    """By default, this many jobs work on the arm where the model is at a hosted provider."""
    most_steps: int = 0
    most_calls: int | None = 0
    """The arm makes at most this many calls if every reply is usable. None means that only the budget limits them."""
    most_repeated_calls: int = 0
    """The arm adds at most this many calls by asking again after an unusable reply."""
    core_seconds: float = 0
    """The arm is expected to compute for this long, beyond what `most_steps` covers."""


class Preparation(NamedTuple):
    """A preparation gives an arm what it may use to fill in its inputs."""

    resources: LocalResources
    choice: ModelChoice
    """The choice is the campaign's `[model]` as it was written."""
    model: Model | None
    seed: int
    """The seed is the run's."""


class ExpectedCalls(NamedTuple):
    """So many calls are expected to go to this model, or to the run's own, with so many tokens each."""

    model: str | None
    calls: float
    prompt: float
    reply: float


class DryRun(NamedTuple):
    """A dry run shows this beyond the plan."""

    blocks: Sequence[Block]
    figures: Data


class Pinned(NamedTuple):
    """The journal notes a program's source files and endpoints each time that the program is started."""

    code: dict[str, str]
    endpoints: dict[str, str]


class Arm(Data):
    """An arm holds one condition's settings and the code that runs it. Register a subclass with `kinds.register`."""

    result_type: ClassVar[type[Result]]
    takes_seeds: ClassVar[bool] = False
    """If true, the arm runs a range of `seeds` itself. Otherwise a campaign makes one arm for each seed."""
    is_archived: ClassVar[bool] = False
    """If true, the arm is plain data from an earlier release, and cannot be run."""

    kind: str
    protocol: int
    """The protocol is the version of this kind's logic. Its default rises with any change that alters a replay."""
    seed: Count | None = None
    """If this is set, the arm uses it in place of the campaign's seed."""

    @classmethod
    def with_full_keys(cls, table: dict[str, Any]) -> dict[str, Any]:
        """Return a campaign file's table with each short key in its full place, or raise ValueError."""
        return table

    @classmethod
    def from_table(cls, table: dict[str, Any]) -> dict[str, Any]:
        """Return the table of the arm that a campaign file's table stands for, or raise ValueError."""
        return cls.with_full_keys(table)

    def requirements(self) -> Requirements:
        raise NotImplementedError

    def prepare(self, preparation: Preparation) -> Self:
        """Return a copy of this arm that embeds, as `inputs`, the tasks and memories that replay needs."""
        return self

    def connect(self, resources: LocalResources, *, is_new: bool) -> AbstractContextManager[Any]:
        """Open what its live steps need. `is_new` means that it was just prepared, and that no run exists yet."""
        return nullcontext()

    def pinned(self, session: Any) -> Pinned | None:
        """Return the source files and endpoints of the program that `connect` made ready, if the arm runs one."""
        return None

    def run(self, context: Context) -> Outcome:
        raise NotImplementedError

    def other_version(self) -> str | None:
        """Return how the arm was recorded under other logic than this release has, or None if it was not."""
        current = type(self).model_fields["protocol"].default
        if self.protocol == current:
            return None
        return f"was recorded under protocol {self.protocol}, and this xplearn runs protocol {current}"

    def outline(self) -> Outline:
        """Return what reports and audits may know of the arm, once it is prepared."""
        return Outline(subjects=[("kind", self.kind)])

    def plan_notes(self, in_full: bool) -> list[str]:
        """Return sentences that tell the user what is about to be run. A dry run asks for them in full."""
        return []

    def expected_calls(self, model: Model) -> list[ExpectedCalls] | None:
        """Return the calls that the arm will typically make, or None if it cannot tell."""
        return None if self.requirements().calls_a_model else []

    def dry_run(self) -> DryRun | None:
        return None

    def fixed_inputs(self) -> object:
        """Return, as JSON, those of the arm's inputs that its campaign alone decides, or None if there are none."""
        return None

    def whole_episodes(
        self, name: str, result: Result, stored: Iterable[Episode], calls: Mapping[str, list[int]]
    ) -> Iterable[Episode]:
        """Return the stored episodes, with all that an earlier release kept elsewhere. `calls` are each unit's."""
        return stored


A = TypeVar("A", bound=Arm)
R = TypeVar("R", bound=Result)


class ArmGate(Data, Generic[A, R]):
    """An arm gate judges what the arms did. It sees the arms that it can judge, and no others."""

    judges: ClassVar[type[Arm]]
    needs: ClassVar[int] = 1
    """The gate needs this many arms to judge. With fewer it could not fail, and the campaign is refused."""
    speaks_of_all: ClassVar[bool] = False
    """If this is true, the verdict covers every arm, so a campaign with an arm that it cannot judge is refused."""
    required_from_protocol: ClassVar[int | None] = None
    """A campaign gets this gate unasked if it has an arm to judge of this protocol or a later one."""
    forbids_asking_again: ClassVar[bool] = False

    name: str

    @property
    def title(self) -> str:
        return self.name

    def code(self) -> list[str]:
        """Return the keys of the plugins that it runs."""
        return []

    def can_judge(self, arm: Arm) -> bool:
        return isinstance(arm, self.judges)

    def suits(self, arm: A) -> bool:
        """Return whether a command that chooses its own gates should give this arm the gate."""
        return True

    def foresee(self, arms: Mapping[str, A]) -> str | None:
        """Return why this gate is bound to fail, where the definition alone shows that."""
        return None

    def judge(self, arms: Mapping[str, A], results: Mapping[str, R]) -> Verdict:
        raise NotImplementedError

    def verdict(self, passed: bool, detail: str) -> Verdict:
        return Verdict(name=self.title, passed=passed, detail=detail)
