"""Release 0.2.0 had studies of an earlier protocol. Their results have today's form, but not their settings."""

from typing import Any

from xplearn.archive.stored import Reader
from xplearn.campaign.outline import DATA_UNCHECKED, Outline, game_subject
from xplearn.campaign.seeds import Seeds
from xplearn.core.data import digest, field_of
from xplearn.envs.adventure.identity import GameId
from xplearn.methods.catalog import DESCRIPTIONS
from xplearn.studies.inputs import MethodName
from xplearn.studies.outline import GAME_AS_RECORDED, NOT_KNOWN_TO_BE_GAIA, own_scores


class _Method(Reader):
    name: MethodName
    calls_a_step: int


class _Task(Reader):
    id: str
    question: str
    answer: str


class _Adventure(Reader):
    game: GameId


class _Inputs(Reader):
    private: bool
    methods: list[_Method]
    instructions: str
    tasks: list[_Task]
    gaia: dict[str, Any] | None
    adventure: _Adventure | None


class StudyArm(Reader):
    environment: str
    seeds: Seeds
    shuffle: bool
    inputs: _Inputs

    @property
    def is_private(self) -> bool:
        return self.inputs.private

    @property
    def calls_a_model(self) -> bool:
        return any(method.calls_a_step for method in self.inputs.methods)

    def units(self) -> list[str]:
        return [f"{method.name.lower()}-{seed}" for method in self.inputs.methods for seed in self.seeds.all]

    def outline(self) -> Outline:
        inputs, unchecked = self.inputs, []
        subject = game_subject(self.environment)
        if inputs.gaia:
            subject = "gaia", str(field_of(inputs.gaia.get("inputs"), "data"))
            unchecked = [NOT_KNOWN_TO_BE_GAIA] if inputs.private else []
        elif game := inputs.adventure and inputs.adventure.game:
            subject = game_subject(game.world.name if game.world else game.name)
            unchecked = [GAME_AS_RECORDED.format(game.name)] if game.sha256 else []
        in_order = "The tasks ran in the order of the author's file, and an order can favour a method."
        return Outline(
            methods={one.name: DESCRIPTIONS.get(one.name, one.name) for one in inputs.methods},
            subjects=[subject],
            tasks=inputs.tasks,
            ids_are_row_numbers=all(task.id.isdecimal() for task in inputs.tasks),  # it did not note their column
            game_hash=digest(inputs.adventure.game.plain()) if inputs.adventure else "",
            own_scores=own_scores,
            common_text=inputs.instructions,
            notes={DATA_UNCHECKED: unchecked, "authors_choice": [] if self.shuffle else [in_order]},
        )
