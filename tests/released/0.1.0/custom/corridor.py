"""An environment for the Q-learner."""

import xplearn


class Corridor:
    def reset(self, seed=None):
        self.at = self.moves = 0
        self.score, self.victory, self.done = 0.0, False, False

    def get_observation(self):
        return str(self.at)

    def get_available_actions(self):
        return ["back", "on"]

    def execute_action(self, action):
        self.at, self.moves = max(self.at + (1 if action == "on" else -1), 0), self.moves + 1
        self.victory = self.at == 3
        self.done, self.score = self.victory or self.moves == 30, float(self.victory)
        return xplearn.Step("", self.score, self.done)


@xplearn.environment
def corridor():
    return Corridor()
