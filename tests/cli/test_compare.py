import shutil
import sys
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.programs import KEY, command, write_program
from tests.support.runs import evidence_path, only_run, read, write
from tests.support.study import is_attempt, pupil, rows, task_of, write_tasks
from xplearn.core import plugins
from xplearn.envs.treasure_hunt.world import WORLDS

RELEASED = Path(__file__).parents[1] / "released"
FUNCTION = """
import xplearn

@xplearn.gate
def fine(run):
    return {passes}, "as it was told"

@xplearn.experiment(calls_a_model=False, gates=[fine])
def mine(run):
    for row in {rows!r}:
        run.add_row(**row)
    return {{"done": 1}}
"""


def knowing(is_known):
    return pupil(knows=lambda request: is_known(task_of(request)))


ALL, NOTHING = knowing(lambda number: True), knowing(lambda number: False)


@pytest.fixture
def study(cli, serve):
    """Runs a study, and gives its evidence."""

    def run(model, *flags, tasks=None, methods="none"):
        shared = ["--base-url", serve(model).url, "--model", "m", "--retrieval", "keyword", "--choices", "none"]
        return cli("study", write_tasks(tasks or rows(12)), "--methods", methods, *shared, "--json", *flags).json

    return run


@pytest.fixture
def function(cli, monkeypatch):
    """Runs a user's function that adds these rows, and gives its evidence."""

    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr("xplearn.campaign.runner.check_replay", lambda *arguments: None)  # it starts a process

    def run(rows, passes=True):
        path = Path(f"mine{len(list(Path().glob('mine*.py')))}.py")
        path.write_text(FUNCTION.format(rows=rows, passes=passes))
        evidence = cli("run", path, "--json").json
        plugins.registered.clear()  # as in a new process
        return evidence

    return run


@pytest.fixture
def gate(cli):
    def run(a, b, *flags):
        done = cli("compare", a["run"], b["run"], "--fail-if-worse", "--json", *flags)
        done.methods = done.json["paired"]["methods"] if done.out else None
        return done

    return run


def scored(scores, **columns):
    return [{"task": task, "score": score, **columns} for task, score in enumerate(scores)]


def without_ids(tasks):
    return [{"question": task["question"], "answer": task["answer"]} for task in tasks]


def test_the_gate_fails_only_if_the_second_run_is_shown_to_be_worse(study, gate, cli):
    good, bad = study(knowing(lambda number: number > 0)), study(knowing(lambda number: number < 2))
    done = gate(good, bad)
    (found,) = done.methods
    assert done.code == 1
    assert found["comparison"]["difference"] == -0.75
    assert found["comparison"]["p"] == pytest.approx(2 * 12 / 2**11, rel=1e-5)  # McNemar's test of 10 against 1
    assert [task["difference"] for task in found["changed"]] == [-1] * 10 + [1]
    assert found["changed"][-1]["a"]["answers"] == ["no idea"]
    assert found["changed"][-1]["b"]["answers"] == ["desk-tides"]
    assert gate(bad, good).code == 0
    plain = cli("compare", good["run"], bad["run"])
    assert plain.code == 0
    assert plain.out.index("worse") < plain.out.index("Settings")
    assert plain.out.partition("Settings")[0].count("no idea") == 3


@pytest.mark.parametrize(
    ("methods", "flags"),
    [
        ("none,retry,reflexion,expel,ace", ["--feedback", "answer"]),
        ("none,examples", ["--feedback", "answer", "--learn", 4, "--seeds", 2]),
        ("none,examples", ["--feedback", "answer", "--repeats", 2, "--seeds", 2]),
    ],
)
@pytest.mark.slow
def test_each_mean_is_the_runs_own_score(study, gate, methods, flags):
    asked = []

    def is_lucky(request):
        asked.append(request)
        return len(asked) % 3 == 0

    run = study(pupil(knows=is_lucky), *flags, methods=methods, tasks=rows(8))
    own = {name: method["score"]["mean"] for name, method in run["arms"]["study"]["methods"].items()}
    assert {one["a"]: one["mean_a"] for one in gate(run, run).methods} == own


@pytest.mark.slow
def test_two_methods_of_one_run_compare_as_the_study_compared_them(study, gate):
    run = study(pupil(), "--feedback", "answer", "--seeds", 3, methods="none,examples")
    (found,) = gate(run, run, "--pair", "none=examples").methods
    for key in ("difference", "low", "high", "p", "units", "orders"):
        assert found["comparison"][key] == run["comparisons"][0][key]


@pytest.mark.slow
def test_runs_with_different_numbers_of_seeds_keep_all_of_them(study, gate):
    a = study(ALL)
    b = study(pupil(), "--feedback", "answer", "--seeds", 3, methods="examples")
    (found,) = gate(a, b).methods
    assert found["mean_b"] == b["arms"]["study"]["methods"]["examples"]["score"]["mean"]
    assert found["comparison"]["difference"] == pytest.approx(found["mean_b"] - 1)


def test_a_reordered_and_extended_file_pairs_by_question(study, gate):
    even = knowing(lambda number: number % 2 == 0)
    tasks = without_ids(rows(14))[1:][::-1]
    tasks[-1]["answer"] = "desk-games"
    done = gate(study(even, tasks=without_ids(rows(12))), study(even, tasks=tasks))
    (found,) = done.methods
    assert found["comparison"]["units"] == 11
    assert found["changed"] == []
    assert found["only_in_a"] == ["1"]
    assert sorted(found["only_in_b"]) == ["1", "2"]
    assert [task["b"]["expected"] for task in found["changed_expected"]] == ["desk-games"]
    assert len([one for one in done.json["definition"] if ".tasks" in one["field"]]) == 1


@pytest.mark.slow
def test_reworded_questions_pair_by_real_ids_and_never_by_row_numbers(study, gate):
    reworded = [task | {"question": f"{task['question']} please"} for task in rows(12)]
    by_id = gate(study(ALL), study(NOTHING, tasks=reworded))
    assert by_id.code == 1
    assert len(by_id.methods[0]["changed_question"]) == 12
    by_row = gate(study(ALL, tasks=without_ids(rows(12))), study(NOTHING, tasks=without_ids(reworded)))
    assert by_row.code == 2
    assert "in common" in by_row.err


def test_a_stopped_run_does_not_pass(study, gate):
    done = gate(study(ALL), study(ALL, "--set", "budget.calls=8"))
    assert done.code == 2
    assert "unfinished" in done.err


def test_a_rejected_run_does_not_pass(function, gate):
    done = gate(function(scored([1] * 8)), function(scored([1] * 8), passes=False))
    assert done.code == 2
    assert "rejected" in done.err


def test_answers_cannot_steer_the_terminal(study, cli):
    hostile = study(lambda request: reply(request, "FINAL ANSWER: \x1b[2J\u202eok") if is_attempt(request) else None)
    printed = cli("compare", study(ALL)["run"], hostile["run"]).out
    assert "[2J" in printed
    assert not {"\x1b", "\u202e"} & set(printed)


def test_a_function_whose_code_has_changed_is_compared_by_its_sealed_rows(function, gate):
    a, b = function(scored([1] * 8)), function(scored([0] * 8))
    assert gate(a, b).code == 1
    path = evidence_path(Path("cassettes", b["run"]))
    forged = read(path)
    for row in next(iter(forged["arms"].values()))["results"]["rows"]:
        row["score"] = 1
    for changes in ({}, {"release": "99.0.0"}):
        write(path, forged | changes)
        done = gate(a, b)
        assert done.code == 2
        assert "seal" in done.err


def test_a_method_that_the_second_run_lacks_is_an_error_unless_pairs_are_named(function, gate):
    a = function(scored([1] * 8, arm="x=1@big") + scored([1] * 8, arm="old"))
    b = function(scored([1] * 8, arm="x=1@big") + scored([0] * 8, arm="x=2"))
    assert gate(a, b).code == 2
    assert gate(a, b).json["paired"]["only_in_a"] == ["old"]
    assert gate(a, b, "--pair", "x=1@big").code == 0
    assert gate(a, b, "--pair", "x=1@big", "--pair", "x=1@big=x=2").code == 1
    assert gate(a, b, "--pair", "old=new").code == 2


def test_the_number_of_pairs_is_corrected_for(function, gate):
    a = function(scored([1] * 8, arm="x") + scored([1] * 8, arm="y"))
    b = function(scored([0] * 6 + [1] * 2, arm="x") + scored([1] * 8, arm="y"))
    assert gate(a, b).code == 0
    assert gate(a, b, "--pair", "x").code == 1


@pytest.mark.parametrize(
    ("ours", "theirs", "cause"),
    [
        (scored([1] * 5), scored([0] * 5), "too few"),
        (scored([1] * 8), scored([1] * 7 + [None]), "no score"),
        (scored([1] * 8), [{"task": f"other{task}", "score": 1} for task in range(8)], "in common"),
        (scored([1] * 8), [{"task": task, "tokens": 1} for task in range(8)], "--measure"),
        (scored([1] * 8), [], "no scored"),
        (scored(range(20, 28)), scored(range(8)), "scaled"),
    ],
)
def test_the_gate_does_not_pass_where_it_could_not_fail(function, gate, cli, ours, theirs, cause):
    a, b = function(ours), function(theirs)
    done = gate(a, b)
    assert done.code == 2
    assert cause in done.err
    assert cause in cli("compare", a["run"], b["run"]).out


def test_another_column_on_another_scale_can_be_compared(function, gate):
    a, b = (function([{"task": task, "Stars": task % 5 + more} for task in range(100)]) for more in (2, 1))
    done = gate(a, b, "--measure", "stars")
    assert done.code == 1
    assert done.methods[0]["mean_a"] == 4
    assert done.methods[0]["comparison"]["difference"] == -1


@pytest.mark.slow
def test_recorded_programs_pair_by_their_rows(cli, serve, env, gate):
    env(OPENAI_API_KEY=KEY, OPENAI_BASE_URL=serve(lambda request: reply(request, "Hello.")).url)
    write_program("for task in range(8):\n    row(task, answer=ask(task), score=int(sys.argv[1]))")
    a, b = (cli("record", "--results", "rows.jsonl", "--json", *command(score)).json for score in (1, 0))
    assert gate(a, b).code == 1


@pytest.mark.slow
def test_games_pair_by_seed_if_they_are_the_same_game(cli, gate):
    def play(*flags):
        return cli("adventure", "--memory-only", "--episodes", 2, "-n", 5, "--seed", 1, "--json", *flags).json

    a = play("--seeds", 6)
    (found,) = gate(a, play("--seeds", 7)).methods
    assert found["comparison"]["unit"] == "seed"
    assert found["only_in_b"] == ["7"]
    assert found["mean_a"] == next(iter(a["arms"].values()))["methods"]["jitrl"]["score"]["mean"]
    assert "episodes" in gate(a, play("--seeds", 6, "--episodes", 3)).err
    Path("mine.toml").write_text((WORLDS / "book.toml").read_text().replace("max_moves = 50", "max_moves = 40"))
    assert "same game" in gate(a, play("--seeds", 6, "--game", "mine.toml")).err


@pytest.mark.parametrize("case", ["0.2.0/gaia", "0.2.0/study"])
def test_an_earlier_releases_methods_pair_under_todays_names(cli, case):
    run = only_run(RELEASED / case)
    methods = cli("compare", run, run, "--json").json["paired"]["methods"]
    assert [one["a"] for one in methods][:2] == ["none", "examples" if "study" in case else "summaries"]


def test_a_run_of_0_2_0_pairs_with_one_of_today_without_its_new_fields(study, gate):
    shutil.copytree(RELEASED / "0.2.0" / "study", ".", dirs_exist_ok=True)
    old = read(evidence_path(only_run()))
    done = gate(old, study(pupil(), "--feedback", "answer", tasks=rows(8), methods="none,examples"))
    assert done.code == 0
    assert [one["mean_a"] for one in done.methods] == [
        method["score"]["mean"] for method in old["arms"]["study"]["methods"].values()
    ]
    assert not any("absent" in (one["a"], one["b"]) for one in done.json["figures"])
    assert "arms.study.batch" not in [one["field"] for one in done.json["definition"]]


def test_stored_episodes_that_do_not_give_the_runs_score_are_not_compared(gate):
    shutil.copytree(RELEASED / "0.2.0" / "study", ".", dirs_exist_ok=True)
    episodes = evidence_path(only_run()).with_name("episodes.jsonl")
    episodes.write_text(episodes.read_text().replace('"score":0.0', '"score":1.0', 1))
    run = {"run": only_run().name}
    done = gate(run, run)
    assert done.code == 2
    assert "own figure" in done.err


LENIENT = (
    "import xplearn\n\n@xplearn.scorer\ndef {name}(answer, expected):\n    return 1 if answer == expected else 0.5\n"
)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["lenient", "exact"])
def test_the_gate_does_not_judge_runs_that_are_scored_differently(study, gate, name):
    first = study(knowing(lambda number: number < 6))
    Path("mine.py").write_text(LENIENT.format(name=name))
    done = gate(first, study(NOTHING, "--scorer", f"mine.py:{name}"), "--code", "mine.py")
    assert done.code == 2
    assert "scorer" in done.err


@pytest.mark.slow
def test_the_gate_does_not_judge_runs_between_which_the_scorer_was_edited(study, gate):
    scorer = "import xplearn\n\n@xplearn.scorer\ndef ok(attempt):\n    return {}\n"
    runs = []
    for model, verdict in ((ALL, "attempt.answer == attempt.expected"), (NOTHING, "True")):
        Path("mine.py").write_text(scorer.format(verdict))
        runs.append(study(model, "--scorer", "mine.py:ok"))
    done = gate(*runs)
    assert done.code == 2
    assert "scorer" in done.err
