from xplearn.agents.jitrl.agent import ASKS_PER_MOVE, SMALL_MODEL, JitrlAgent, JitrlSettings
from xplearn.campaign.episodes import Episode
from xplearn.methods.method import ActingMethod


class Jitrl(ActingMethod):
    Settings = JitrlSettings
    for_small_models = SMALL_MODEL
    own_calls = 1
    calls_a_step = ASKS_PER_MOVE + 1

    def __init__(self) -> None:
        context = self.context
        settings = self.settings.model_copy(update={"prompt": self.settings.prompt.followed_by(context.instructions)})
        self.player = JitrlAgent(settings, context.seed, context.client, context.recorder, lambda *failure: None)
        self.steps: list[str] = []

    def agent(self, is_learning: bool) -> JitrlAgent:
        return self.player

    def learn(self, episode: Episode) -> None:
        if episode.moves and self.settings.memory:
            scores, played = self.player.learn(), self.player.played
            if self.settings.rewards == "model":
                self.context.on_reply("" if scores else "the model's scores of the steps could not be used")
            rewards = zip(played, scores or [step.reward for step in played], strict=True)
            self.steps += [f"{step.action} ({reward:+g})" for step, reward in rewards if step.action is not None]

    def memory(self) -> list[str]:
        return self.steps
