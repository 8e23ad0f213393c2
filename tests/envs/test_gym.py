import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from tests.support.server import SHORTEST_WIN
from xplearn import QLearner, QSettings
from xplearn.envs.environment import NamedEnvironment

OURS = "xplearn.envs.gym:xplearn/TreasureHunt-v0"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"world": "citadel", "stochastic": True}])
def test_the_game_passes_gymnasiums_checker(options):
    check_env(gymnasium.make(OURS, **options).unwrapped)


def test_a_win_terminates_and_running_out_of_moves_truncates():
    env = gymnasium.make(OURS)
    for actions, ending, total in ((SHORTEST_WIN, (True, False), 243.5), (["look around"] * 50, (False, True), -35)):
        _, info = env.reset(seed=0)
        steps = [env.step(env.unwrapped.commands.index(action)) for action in actions]
        assert (steps[-1][2:4], sum(step[1] for step in steps), info["action_mask"].sum()) == (ending, total, 5)


def test_the_learner_looks_past_a_truncation_but_not_past_an_end():
    def value_after(name, options, state, action, following):
        learner = QLearner(QSettings(learning_rate=1, discount=0.5), 0)
        learner.epsilon, learner.values = 0, {state: {action: 1.0}, following: {"0": 8.0}}
        learner.train(NamedEnvironment(name=name, options=options, max_steps=1).make())
        return learner.values[state][action]

    lakes = [{"desc": [row], "is_slippery": False} for row in ("SFG", "SHG")]
    assert [value_after("gym:FrozenLake-v1", lake, "0", "2", "1") for lake in lakes] == [4, 0]


@pytest.mark.parametrize(("arm", "figure", "least"), [("frozen-lake", "victory_rate", 0.7), ("taxi", "mean_reward", 7)])
@pytest.mark.slow
def test_the_q_learner_solves_gymnasiums_environments(cli, arm, figure, least):
    other = {"taxi": "frozen-lake", "frozen-lake": "taxi"}[arm]
    idle = [f"--set=arms.{other}.{key}=0" for key in ("episodes", "eval_episodes")]
    assert cli("run", "gymnasium", *idle, "--json").json["arms"][arm]["evaluation"][figure] >= least


@pytest.mark.parametrize(
    ("environment", "named"),
    [
        ("gym:CartPole-v1", "discrete"),
        ("gym:Taxi-v0", 'did you mean "Taxi-v'),
        ("gym:os:Taxi-v4", "pattern"),
        ('{name="gym:Taxi-v4", options={render_mode="human"}}', "render_mode"),
        ('{name="gym:Taxi-v4", options={wings=2}}', "wings"),
        ("mine", "--code"),
    ],
)
def test_an_environment_that_cannot_serve_is_refused(cli, environment, named):
    assert named in cli("run", "7-1", "--set", f"arms.q_learning.environment={environment}").refusal()
