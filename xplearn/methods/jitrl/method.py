"""JitRL as a method of a study."""

from xplearn.campaign.episodes import Episode
from xplearn.methods.jitrl.agent import ASKS_PER_MOVE, SMALL_MODEL, JitrlAgent, JitrlSettings
from xplearn.methods.method import ActingMethod


class Jitrl(ActingMethod):
    Settings = JitrlSettings
    for_small_models = SMALL_MODEL
    own_calls = 1
    calls_a_step = ASKS_PER_MOVE + 1

    def __init__(self) -> None:
        context = self.context
        self.player = JitrlAgent(self.settings, context.seed, context.client, context.recorder, lambda *failure: None)

    def agent(self, is_learning: bool) -> JitrlAgent:
        return self.player

    def learn(self, episode: Episode) -> None:
        if episode.moves and self.settings.memory:
            self.player.learn()

    def memory(self) -> list[str]:
        return [f"The returns of {self.player.memory.size:,} steps."]
