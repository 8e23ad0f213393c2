"""A `Campaign` is an experiment as its file states it, and a `Definition` is the same as a manifest fixes it."""

from collections import Counter
from typing import Any, Self, get_args

from pydantic import BaseModel, Field, model_validator

from xplearn.campaign import kinds
from xplearn.campaign.arm import Arm, ArmGate, Requirements
from xplearn.campaign.kinds import AnyArm, AnyGate, StoredArm, StoredGate
from xplearn.campaign.outline import Outline
from xplearn.core.data import Count, Data, Slug, brief
from xplearn.core.files import suggest
from xplearn.core.text import listed
from xplearn.gates.calls import CallGate
from xplearn.gates.claims import Claim
from xplearn.providers.budget import Budget
from xplearn.providers.model import Model, ModelChoice
from xplearn.record.folder import JOURNAL

ARM_LIMIT = 256
STEP_LIMIT = 100_000_000
UNIT_LIMIT = 15_000
HOUR_LIMIT = 10


class _Plan(Data):
    name: Slug
    title: str = Field(default="", max_length=500)
    gates: list[AnyGate] = Field(min_length=1)
    budget: Budget = Field(default_factory=Budget)
    arms: dict[Slug, AnyArm] = Field(min_length=1, max_length=ARM_LIMIT)
    labels: dict[Slug, str] = Field(default={})
    """Each label states the settings that a grid gave one of its arms."""
    claims: list[Claim] = Field(default=[], max_length=100)

    @property
    def requirements(self) -> dict[str, Requirements]:
        """Return each arm's requirements, in the order in which the arms start: those that cost nothing first."""
        found = {name: arm.requirements() for name, arm in self.arms.items()}
        return dict(sorted(found.items(), key=lambda entry: (entry[1].calls_a_model, entry[0])))

    @property
    def order(self) -> list[str]:
        return list(self.requirements)

    @property
    def calls_a_model(self) -> bool:
        return any(needs.calls_a_model for needs in self.requirements.values())

    @property
    def runs_an_agent(self) -> bool:
        return any(needs.runs_an_agent for needs in self.requirements.values())

    @property
    def needs_its_model(self) -> bool:
        return any(needs.calls_a_model and needs.needs_the_runs_model for needs in self.requirements.values())

    @property
    def private(self) -> bool:
        return any(needs.private for needs in self.requirements.values())

    @property
    def pairs(self) -> dict[str, str]:
        """Return, for each arm that is compared with another, the name of that other arm."""
        pairings = {name: needs.pairing for name, needs in self.requirements.items() if needs.pairing}
        return {name: pairing.against for name, pairing in pairings.items() if pairing.against is not None}

    @property
    def units(self) -> dict[str, str]:
        """Return the name of each unit's arm, by the name of the unit."""
        return {unit: name for name, needs in self.requirements.items() for unit in (name, *_units(name, needs))}

    @property
    def call_gates(self) -> list[CallGate]:
        return [gate for gate in self.gates if isinstance(gate, CallGate)]

    @property
    def arm_gates(self) -> list[ArmGate[Any, Any]]:
        return [gate for gate in self.gates if isinstance(gate, ArmGate)]

    def judged_by(self, gate: ArmGate[Any, Any]) -> dict[str, Any]:
        """Return the arms that this gate judges, by name. An inner arm goes by the names of its units."""
        arms: dict[str, Arm] = {}
        for name, needs in self.requirements.items():
            if gate.can_judge(self.arms[name]):
                arms[name] = self.arms[name]
            elif needs.inner and gate.can_judge(needs.inner):
                arms |= dict.fromkeys(_units(name, needs) or [name], needs.inner)
        return arms

    def parts(self) -> list[tuple[str, Arm]]:
        """Return every arm and every inner arm, each with the name of the outer one."""
        return [(name, part) for name, arm in self.arms.items() for part in (arm, arm.requirements().inner) if part]

    def outlines(self) -> dict[str, Outline]:
        return {name: arm.outline() for name, arm in self.arms.items()}

    def other_versions(self) -> list[str]:
        """Return a sentence on each arm that was recorded under other logic than this release has."""
        return [f"{name} {how}" for name, arm in self.parts() if (how := arm.other_version())]

    def code(self) -> list[str]:
        """Return the keys of the plugins that its gates and arms run."""
        of_gates = [key for gate in self.arm_gates for key in gate.code()]
        return of_gates + [key for needs in self.requirements.values() for key in needs.code]

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if any(arm.is_archived for arm in self.arms.values()):  # its own release checked it
            return self
        self._check_size()
        self._check_pairs()
        self._check_gates()
        for claim in self.claims:
            self._check_figure(claim)
        return self

    def _check_size(self) -> None:
        if JOURNAL in self.arms:
            raise ValueError(f"arms: {brief(JOURNAL)} is the name of the run's own file; choose another")
        units: Counter[str] = Counter()
        steps = hours = 0.0
        for name, arm in self.arms.items():  # one by one, so that a campaign far past a limit is refused quickly
            needs = arm.requirements()
            steps, hours = steps + needs.most_steps, hours + needs.core_seconds / 3600
            if steps > STEP_LIMIT:
                raise ValueError(f"arms: {steps:,.0f} moves or more are asked for, and the limit is {STEP_LIMIT:,}")
            if hours > HOUR_LIMIT:
                raise ValueError(
                    f"arms: the sweeps would take about {hours:,.0f} core-hours, and the limit is {HOUR_LIMIT}"
                )
            units.update([name, *_units(name, needs)])
            if units.total() > UNIT_LIMIT:
                raise ValueError(
                    f"arms: {units.total():,} units or more are asked for, and the limit is {UNIT_LIMIT:,}"
                )
        for unit, count in units.items():
            if count > 1 or len(unit) > 64:
                problem = "the name of two units" if count > 1 else "too long a name for a unit"
                raise ValueError(f"arms: {unit} would be {problem}; rename the arm")

    def _check_pairs(self) -> None:
        seeds = {name: needs.pairing.seeds for name, needs in self.requirements.items() if needs.pairing}
        for name, against in self.pairs.items():
            if against == name or against not in seeds:
                hint = suggest(against, [known for known in self.arms if known not in (name, against)])
                raise ValueError(f"arms.{name}.against: should name another arm that has seeds, not {against}{hint}")
            if seeds[against] != seeds[name]:
                raise ValueError(f"arms.{name}.against: {against} has other seeds, so they cannot be paired")

    def _check_gates(self) -> None:
        titles = Counter([gate.name for gate in self.call_gates] + [gate.title for gate in self.arm_gates])
        title, count = titles.most_common(1)[0]
        if count > 1:
            raise ValueError(f"gates: {title} is listed twice")
        for gate in self.gates:
            if not (self.calls_a_model if isinstance(gate, CallGate) else len(self.judged_by(gate)) >= gate.needs):
                raise ValueError(f"gates: {gate.name} has nothing to judge among these arms; remove it")
            if isinstance(gate, ArmGate) and gate.speaks_of_all:
                judged = {name for name, part in self.parts() if gate.can_judge(part)}
                for name, arm in self.arms.items():
                    if name not in judged:
                        raise ValueError(f"gates: {gate.name} cannot judge the arm {name}, of the kind {arm.kind}")

    def _check_figure(self, claim: Claim) -> None:
        """Check that a claim names a real figure, so that a typo shows before the run is paid for."""
        known: dict[str, Any] = {name: arm.result_type for name, arm in self.arms.items()}
        types: list[Any] = []
        keys = claim.figure.split(".")
        for key in keys:
            if key not in known:
                hint = suggest(key, list(known)) or (f"; there are {listed(list(known), 20)}" if known else "")
                raise ValueError(f"claims[{brief(claim.name)}]: no figure {brief(key)}{hint}")
            if key == "figures":  # an experiment's or a method's own, which only its code knows
                return
            types = [known[key], *get_args(known[key])]
            parts = [part for part in types[:2] if isinstance(part, type) and issubclass(part, BaseModel)]
            is_list = getattr(known[key], "__origin__", None) is list
            if key == "methods":  # a study's, by the names in its settings
                known = dict.fromkeys(getattr(self.arms[keys[0]], key, ()), types[-1])
            else:
                known = {} if is_list or not parts else {k: f.annotation for k, f in parts[0].model_fields.items()}
        if is_list or not {bool, int, float}.intersection(types):
            raise ValueError(f"claims[{brief(claim.name)}]: {claim.figure} is not a number, nor true or false")


def _units(name: str, needs: Requirements) -> list[str]:
    return [f"{name}-{unit}" for unit in needs.units]


class Campaign(_Plan):
    """A campaign is what a file in `campaigns/` states. It may give worlds, prompts and saved files by name or path."""

    seed: Count | None = None
    """If no seed is given, one is drawn at random and recorded."""
    model: ModelChoice = Field(default_factory=ModelChoice)

    @model_validator(mode="after")
    def _add_required_gates(self) -> Self:
        """Add the gates without which an empty result would be accepted, unless the campaign lists them itself."""
        named = {gate.name for gate in self.gates}
        for kind in kinds.arm_gates():
            if (first := kind.required_from_protocol) is not None:
                gate = kind.model_validate({})
                if gate.name not in named and any(arm.protocol >= first for arm in self.judged_by(gate).values()):
                    self.gates.append(gate)
        return self


class ReleasedCampaign(Campaign):
    """A released campaign is one that some release shipped, which may be an earlier one."""

    gates: list[StoredGate] = Field(min_length=1)
    arms: dict[Slug, StoredArm] = Field(min_length=1, max_length=ARM_LIMIT)


class Definition(_Plan):
    """A definition is a campaign with nothing left open, so no later change to a default or a file alters a run."""

    gates: list[StoredGate] = Field(min_length=1)
    arms: dict[Slug, StoredArm] = Field(min_length=1, max_length=ARM_LIMIT)
    seed: Count
    model: Model | None
    overrides: list[str]
    """`--set` changed these keys."""

    @model_validator(mode="after")
    def _leaves_nothing_open(self) -> Self:
        for name, needs in self.requirements.items():
            if needs.lacks_inputs:
                raise ValueError(f"arms.{name}: lacks its inputs")
        if self.calls_a_model != (self.model is not None):
            raise ValueError("model: must be given if an arm calls one, and only then")
        return self
