from xplearn.envs.adventure.protocol import State, check_seed, state_after
from xplearn.envs.protocol import Step
from xplearn.envs.treasure_hunt.game import TreasureHuntGame


class Hunt(TreasureHuntGame):
    """The treasure hunt is a text adventure too.

    Its States sort the items and leave out how long an effect lasts. So a memory can match them word for word: they
    have the same description and inventory exactly when `get_observation()` is the same.
    """

    def reset(self, seed: int | None = None) -> str:
        check_seed(seed)
        self._last = Step(super().reset(seed), 0.0, False)
        return self._last.feedback

    def execute_action(self, action: str) -> Step:
        self._last = super().execute_action(action)
        return self._last

    def forfeit_move(self) -> Step:
        self._last = super().forfeit_move()
        return self._last

    def get_available_actions(self) -> list[str]:
        return [] if self.done else super().get_available_actions()

    def state(self) -> State:
        effects = [f"Effect: {name}." for name in sorted(self._active_effects())]
        return state_after(
            self._last,
            self,
            goal=f"Find the treasure and take it within {self.world.max_moves} moves.",
            description="\n".join([*self._describe_room(sorted(self._floor)), *effects]),
            inventory=f"You hold: {', '.join(sorted(self.inventory)) or 'nothing'}.",
        )

    def close(self) -> None:
        """Do nothing, since the game holds no resource but memory."""
