from pathlib import Path

import pytest

from tests.support.runs import lines, read, write
from xplearn import BadInput, QLearner, QSettings, TreasureHuntGame


@pytest.mark.parametrize("index", range(5))
@pytest.mark.slow
def test_every_curve_of_the_books_program_is_matched_exactly(reference, index):
    curve = lines(reference / "treasure-hunt" / "curves.jsonl")[index]
    learner = QLearner(QSettings(**{key: curve[key] for key in QSettings.model_fields}), curve["seed"])
    game = TreasureHuntGame(stochastic=curve["stochastic"])

    def play(how, episodes):
        victories = steps = 0
        for _ in range(episodes):
            how(game)
            victories, steps = victories + game.victory, steps + game.moves
        return victories, steps, len(learner.values)

    victories, steps, states = zip(*(play(learner.train, 1000) for _ in range(curve["episodes"] // 1000)), strict=True)
    assert (list(victories), list(states)) == (curve["victories_per_1000"], curve["states_per_1000"])
    assert sum(steps) == curve["training_steps"]
    assert play(learner.evaluate, 100) == (curve["eval_victories"], curve["eval_mean_steps"] * 100, states[-1])


@pytest.fixture(scope="module")
def trained():
    learner = QLearner(QSettings(learning_rate=0.5, discount=0.9, epsilon_decay=0.999, epsilon_min=0.05), seed=7)
    game = TreasureHuntGame()
    for _ in range(1500):
        learner.train(game)
    return learner


def test_a_loaded_table_is_the_saved_one_and_still_wins(trained):
    trained.save("table.json")
    loaded, game = QLearner.load("table.json"), TreasureHuntGame()
    loaded.evaluate(game)
    assert (loaded.values, loaded.epsilon, loaded.settings) == (trained.values, trained.epsilon, trained.settings)
    assert game.victory


def test_a_table_of_a_newer_version_is_named_as_such(trained):
    trained.save("table.json")
    write(Path("table.json"), read(Path("table.json")) | {"schema_version": 2})
    with pytest.raises(BadInput, match=r"table\.json: schema version 2 is newer"):
        QLearner.load("table.json")


def test_the_first_of_the_best_actions_is_chosen_and_an_untried_one_is_worth_zero():
    learner = QLearner()
    learner.values = {"s": {"a": -1.0, "b": 2.0, "c": 2.0}}
    assert learner.best_action("s", ["a", "c", "b"]) == "c"
    assert learner.best_action("s", ["a", "d", "e"]) == "d"
