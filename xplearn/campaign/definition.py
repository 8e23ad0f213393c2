"""A campaign as its file states it, and as a manifest fixes it. New arms and gates are listed here."""

from collections import Counter
from typing import Annotated, Any, Self, get_args

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from xplearn.campaign.arm import Arm, ArmGate
from xplearn.core.data import Count, Data, Slug, brief
from xplearn.core.files import suggest
from xplearn.custom.arm import CustomArm, CustomGate, CustomResult
from xplearn.gates.calls import (
    CallGate,
    NoApiError,
    OfficialProvider,
    RequestedModel,
    UniqueReplies,
    WholeReplies,
)
from xplearn.gates.claims import Claim
from xplearn.providers.budget import Budget
from xplearn.providers.model import Model, ModelChoice
from xplearn.record.folder import JOURNAL
from xplearn.study.adventure.arm import JitrlArm
from xplearn.study.adventure.figures import JitrlResult
from xplearn.study.adventure.gates import FewFailures, OnlyMemoryDiffers
from xplearn.study.gaia.arm import GaiaArm
from xplearn.study.gaia.figures import GaiaResult
from xplearn.study.gaia.gates import (
    ExperienceReachesTasks,
    NoQuestionFromWeb,
    NoTaskInStore,
    OnlyExperienceDiffers,
    StoreUnchanged,
    SummariesUsable,
    TrialsRan,
)
from xplearn.study.in_context import FirstAttempt, InContextArm, InContextResult, NoParserFallback, OneReplyPerAction
from xplearn.study.playing import EpisodeCounts, SameWorld, UnseenWorlds
from xplearn.study.q_learning import QLearningArm, QLearningResult
from xplearn.study.seeds import SeededArm
from xplearn.study.sweep.arm import SweepArm, SweepResult

AnyArm = Annotated[QLearningArm | InContextArm | GaiaArm | JitrlArm | SweepArm | CustomArm, Field(discriminator="kind")]
AnyResult = Annotated[
    QLearningResult | InContextResult | GaiaResult | JitrlResult | SweepResult | CustomResult,
    Field(discriminator="kind"),
]
_Gate = Annotated[
    OfficialProvider
    | RequestedModel
    | WholeReplies
    | UniqueReplies
    | NoApiError
    | NoParserFallback
    | OneReplyPerAction
    | FirstAttempt
    | EpisodeCounts
    | SameWorld
    | UnseenWorlds
    | CustomGate
    | TrialsRan
    | SummariesUsable
    | ExperienceReachesTasks
    | NoTaskInStore
    | StoreUnchanged
    | OnlyExperienceDiffers
    | NoQuestionFromWeb
    | FewFailures
    | OnlyMemoryDiffers,
    Field(discriminator="name"),
]
AnyGate = Annotated[
    _Gate,
    BeforeValidator(lambda gate: {"name": gate} if isinstance(gate, str) else gate, json_schema_input_type=_Gate | str),
]

STEP_LIMIT = 100_000_000
UNIT_LIMIT = 15_000
HOUR_LIMIT = 10


class _Plan(Data):
    name: Slug
    title: str = Field(default="", max_length=500)
    gates: list[AnyGate] = Field(min_length=1)
    budget: Budget = Field(default_factory=Budget)
    arms: dict[Slug, AnyArm] = Field(min_length=1, max_length=256)
    labels: dict[Slug, str] = Field(default={})
    """The settings that a grid gave each of its arms."""
    claims: list[Claim] = Field(default=[], max_length=100)

    @property
    def calls_a_model(self) -> bool:
        return any(arm.calls_a_model for arm in self.arms.values())

    @property
    def call_gates(self) -> list[CallGate]:
        return [gate for gate in self.gates if isinstance(gate, CallGate)]

    def judged_by(self, gate: ArmGate[Any, Any]) -> dict[str, Any]:
        """The arms that it can judge; or else their members."""
        arms: dict[str, Arm] = {}
        for name in self.order:
            arm = self.arms[name]
            arms |= {name: arm} if gate.can_judge(arm) else arm.members(name)
        return {name: arm for name, arm in arms.items() if gate.can_judge(arm)}

    def parts(self) -> list[tuple[str, Arm]]:
        return [(name, part) for name, arm in self.arms.items() for part in arm.parts()]

    def code(self) -> list[str]:
        """The plugins that it needs."""
        gates = [key for gate in self.gates if isinstance(gate, CustomGate) for key in gate.code()]
        return gates + [key for arm in self.arms.values() for key in arm.code()]

    @property
    def private(self) -> bool:
        return any(arm.private for arm in self.arms.values())

    @property
    def units(self) -> dict[str, str]:
        """Each unit, with its arm."""
        return {unit: name for name in self.order for unit in (name, *self.arms[name].units(name))}

    @property
    def order(self) -> list[str]:
        """The arms in the order in which they start: what is free comes before what is paid."""
        return sorted(self.arms, key=lambda name: (self.arms[name].calls_a_model, name))

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if JOURNAL in self.arms:
            raise ValueError(f"arms: {brief(JOURNAL)} is the name of the run's own file; choose another")
        if (steps := sum(arm.most_steps() for arm in self.arms.values())) > STEP_LIMIT:
            raise ValueError(f"arms: up to {steps:,} moves are asked for, and the limit is {STEP_LIMIT:,}")
        if (hours := sum(arm.core_seconds() for arm in self.arms.values()) / 3600) > HOUR_LIMIT:
            raise ValueError(
                f"arms: the sweeps would take about {hours:,.0f} core-hours, and the limit is {HOUR_LIMIT}"
            )
        self._check_units()
        self._check_pairs()
        for name, count in Counter(
            gate.title if isinstance(gate, ArmGate) else gate.name for gate in self.gates
        ).items():
            if count > 1:
                raise ValueError(f"gates: {name} is listed twice")
        for gate in self.gates:
            if not (self.calls_a_model if isinstance(gate, CallGate) else len(self.judged_by(gate)) >= gate.needs):
                raise ValueError(f"gates: {gate.name} has nothing to judge among these arms, so it could not fail")
            for name, arm in self.arms.items() if isinstance(gate, ArmGate) and gate.speaks_of_all else ():
                if not any(map(gate.can_judge, arm.parts())):  # type: ignore[union-attr]
                    raise ValueError(f"gates: {gate.name} cannot judge the arm {name}, which is of the kind {arm.kind}")
        for claim in self.claims:
            self._check_figure(claim)
        return self

    def _check_units(self) -> None:
        units: Counter[str] = Counter()
        for name, arm in self.arms.items():
            units.update([name, *arm.units(name)])
            if units.total() > UNIT_LIMIT:
                raise ValueError(
                    f"arms: {units.total():,} units or more are asked for, and the limit is {UNIT_LIMIT:,}"
                )
        for unit, count in units.items():
            if count > 1 or len(unit) > 64:
                problem = "the name of two units" if count > 1 else "too long a name for a unit"
                raise ValueError(f"arms: {unit} would be {problem}; rename the arm")

    def _check_pairs(self) -> None:
        for name, arm in self.arms.items():
            if isinstance(arm, SeededArm) and arm.against is not None:
                other = self.arms.get(arm.against)
                if other is arm or not isinstance(other, SeededArm):
                    hint = suggest(arm.against, [known for known in self.arms if known not in (name, arm.against)])
                    raise ValueError(f"arms.{name}.against: {arm.against} is no other arm with seeds{hint}")
                if (other.seed_range() or other.seed) != (arm.seed_range() or arm.seed):
                    raise ValueError(f"arms.{name}.against: {arm.against} has other seeds, so they cannot be paired")

    def _check_figure(self, claim: Claim) -> None:
        """A typo in a claim should show before the run is paid for."""
        known: dict[str, Any] = {name: arm.result_type for name, arm in self.arms.items()}
        types: list[Any] = []
        for key in claim.figure.split("."):
            if key not in known:
                raise ValueError(f"claims[{brief(claim.name)}]: no figure {brief(key)}{suggest(key, list(known))}")
            if key == "figures":  # an experiment's own, which only its code knows
                return
            types = [known[key], *get_args(known[key])]
            parts = [part for part in types[:2] if isinstance(part, type) and issubclass(part, BaseModel)]
            is_list = getattr(known[key], "__origin__", None) is list
            known = {} if is_list or not parts else {k: f.annotation for k, f in parts[0].model_fields.items()}
        if is_list or not {bool, int, float}.intersection(types):
            raise ValueError(f"claims[{brief(claim.name)}]: {claim.figure} is not a number, nor true or false")


class Campaign(_Plan):
    """A file in `campaigns/`. Worlds, prompts and saved files may be given by name or path."""

    seed: Count | None = None
    """Drawn and recorded if absent."""
    model: ModelChoice = Field(default_factory=ModelChoice)

    @model_validator(mode="after")
    def _add_required_gates(self) -> Self:
        """Add the gates without which an empty result would be accepted, unless the campaign lists them itself."""
        listed = {gate.name for gate in self.gates}
        for gate in (SummariesUsable(), ExperienceReachesTasks()):
            # An audit reads the campaigns of release 0.1.0 too, whose arms of protocol 1 had no such gates.
            if gate.name not in listed and any(arm.protocol > 1 for arm in self.judged_by(gate).values()):
                self.gates.append(gate)
        return self


class Definition(_Plan):
    """A campaign with nothing left open, so that no later change to a default or a file can alter a run."""

    seed: Count
    model: Model | None
    overrides: list[str]
    """The keys that `--set` changed."""

    @model_validator(mode="after")
    def _leaves_nothing_open(self) -> Self:
        for name in (name for name, arm in self.arms.items() if not arm.is_prepared):
            raise ValueError(f"arms.{name}: lacks its inputs")
        if self.calls_a_model != (self.model is not None):
            raise ValueError("model: must be given if an arm calls one, and only then")
        return self
