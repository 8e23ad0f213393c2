import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.gaia import (
    is_advised,
    is_summary,
    methods_of,
    number_of,
    rows,
    solver,
    tasks_run,
    trials_of,
    write_dataset,
)
from tests.support.runs import lines, only_run, read

STORE = Path("knowledge/gaia/experiences.jsonl")


def test_the_store_persists_after_each_task_and_grows_without_duplicates(gaia):
    sizes = []

    def model(request):
        sizes.append(len(lines(STORE)) if STORE.exists() else 0)
        return solver()(request)

    first = gaia("--learning-mode", "--end", 3, model=model)
    gaia("--learning-mode", "--start", 1, "--end", 5)
    assert sizes == [0, 0, 1, 1, 2, 2]
    stored = [(entry["task"], entry["run"] == first.json["run"]) for entry in lines(STORE)]
    assert stored == [("t0", True), ("t1", True), ("t2", True), ("t3", False), ("t4", False)]


def test_learning_and_applying_together_runs_the_tasks_in_order(gaia):
    done = gaia("--learning-mode", "--apply-experience", "--end", 6, "--jobs", 4)
    solving = [(number_of(r), is_advised(r)) for r in gaia.server.requests if not is_summary(r)]
    assert (done.code, solving) == (0, [(number, number >= 4) for number in range(6)])


def test_a_repeat_is_never_given_the_experience_of_its_own_task(gaia):
    done = gaia("--learning-mode", "--apply-experience", "--repeats", 2, "--end", 5)
    assert done.code == 0
    assert [(trial.task.id, trial.repeat) for trial in trials_of(done) if trial.retrieved] == [("t4", 1), ("t4", 2)]
    assert [len(trial.retrieved) for trial in trials_of(done)[-2:]] == [1, 1]
    assert len(lines(STORE)) == 5


def test_a_comparison_learns_nothing_and_preloading_never_persists(gaia):
    done = gaia("--compare", "--learning-mode", "--preload-kb", "--start", 8)
    assert "Learning is off" in done.err
    assert "preloaded: 8; left out of preloading, since they are evaluated: 4 (t8, t9, t10, t11)" in done.err
    assert (done.code, STORE.exists()) == (0, False)
    assert "the store is empty or missing" in gaia("--compare", "--start", 8).refusal()


def test_preloading_reads_another_file(gaia):
    Path("gaia-validation.jsonl").write_text(json.dumps(rows(21)[20]))
    done = gaia("--apply-experience", "--preload-kb", "--validation-file", "gaia-validation.jsonl", "--end", 4)
    assert methods_of(done)["summaries"]["advised"] == 1


def test_tasks_are_chosen_by_slice_id_blacklist_and_skip(gaia):
    Path("black.txt").write_bytes(b"\xef\xbb\xbft9\r\n\r\n# t8\r\n t10 \r\n")
    assert tasks_run(gaia("--q", "t8")) == ["t8"]
    assert tasks_run(gaia("--start", 7, "--end", 999, "--blacklist_file_path", "black.txt")) == ["t7", "t8", "t11"]
    shutil.rmtree("evidence")
    assert tasks_run(gaia("--start", 6, "--skip")) == ["t6", "t9", "t10"]
    assert tasks_run(gaia("--start", 11, "--skip", "--learning-mode")) == ["t11"]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--start", 12], "the data set has 12"),
        (["--start", 5, "--end", 5], "no task lies from 5 up to 5"),
        (["--q", "t99"], 'no task "t99"'),
        (["--unrelated"], "--compare"),
        (["--preload-kb"], "no effect"),
        (["--blacklist_file_path", "absent.txt"], "absent.txt"),
        (["--set", "arms.gaia.retrieval.topk=1"], 'did you mean "top_k"'),
        (["--learning-mode", "--experience-db", "gaia/2023/validation/metadata.jsonl"], "line 1"),
        (["--learning-mode", "--summary-prompt", "absent.toml"], "absent.toml"),
        (["--learning-mode", "--apply-experience", "--filter", "absent.py:keep"], "absent.py"),
        (["--filter", "absent.py:keep"], "no effect"),
        (["--summary-model", "s"], "--summary-model would have no effect"),
        (["--compare", "--learning-mode", "--summary-prompt", "short"], "--summary-prompt would have no effect"),
        (["--set", "arms.gaia.summary.temperature=1"], "no effect"),
        (["--apply-experience", "--preload-kb", "--set", "arms.gaia.summary.temperature=1"], "learns nothing"),
        (["--set", 'arms.gaia.leave_out=["t1", "t111"]'], 'such as "t111"; did you mean "t11"'),
        (["--experience-db", "store.jsonl"], "--experience-db would have no effect"),
        (["--set", "arms.gaia.tools.web=false", "--allow-private-web"], "the web tools are off"),
        (["--root", "here", "--output", "there"], "two root folders"),
        (["--learning-mode", "--kb-path", "gaia/2023/validation/metadata.jsonl"], "not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing_behind(gaia, flags, named):
    assert named in gaia(*flags).refusal()
    assert (gaia.server.requests, Path("cassettes").exists()) == ([], False)


def test_a_blacklist_with_an_id_of_no_task_is_refused(gaia):
    Path("black.txt").write_text('["t1", "t2/x"]')
    assert 'such as "t2/x"' in gaia("--blacklist_file_path", "black.txt").refusal()


@pytest.mark.parametrize(
    ("flags", "note"),
    [
        (["--top-k", 9], "--top-k has no effect"),
        (["--learning-mode", "--top-k", 9], "(--top-k) has no effect"),
        (["--learning-mode", "--set", "arms.gaia.retrieval.level=same"], "retrieval.level has no effect"),
        (
            ["--compare", "--embedding-model", "other"],
            "(--embedding-model) has no effect, since retrieval is by keyword",
        ),
        (["--learning-mode", "--apply-experience", "--jobs", 2], "--jobs has no effect"),
        (["--skip"], "did in the same mode: 0"),
    ],
)
def test_a_flag_that_changes_nothing_is_named(gaia, flags, note):
    done = gaia("--dry-run", *flags, as_json=False)
    assert (done.code, note in done.out + done.err) == (0, True)


def test_the_command_gets_the_gates_of_the_campaign_however_its_arm_was_set(gaia, cli):
    arm = ["learn={end=4}", 'conditions=["baseline", "experience"]']
    ours = gaia("--start", 4, "--dry-run", *(f"--set=arms.gaia.{setting}" for setting in arm))
    assert ours.json["definition"]["gates"] == cli("run", "gaia", "--dry-run", "--json").json["definition"]["gates"]


@pytest.mark.parametrize("named", ['conditions=["baseline", "experience"]', 'methods=["none", "summaries"]'])
def test_methods_that_set_names_get_the_flags_and_the_books_settings(gaia, named):
    done = gaia("--start", 4, "--top-k", 2, "--dry-run", "--set=arms.gaia.learn={end=4}", f"--set=arms.gaia.{named}")
    arm = done.json["definition"]["arms"]["gaia"]
    assert arm["retrieval"]["mode"] == "keyword"
    assert arm["settings"]["summaries"] == {"count": 2, "per_prompt": 5, "shows_answer": False, "threshold": 0.3}


def test_a_campaign_can_be_cut_down_to_its_baseline(campaign):
    done = campaign('arms.gaia.conditions=["baseline"]', 'gates=["trials_ran"]', "claims=[]")
    assert list(methods_of(done)) == ["none"]


def test_a_dry_run_lists_tasks_and_missing_attachments_without_a_key(cli, env):
    tasks = rows(3)
    tasks[1]["file_name"] = "t1.xlsx"
    env(GAIA_DATASET_PATH=str(write_dataset(tasks)))
    done = cli("gaia", "--dry-run", "--compare")
    assert (done.code, "OPENAI_API_KEY" in done.err, "gpt-5.6-luna" in done.out) == (0, True, True)
    assert "whose ids are not GAIA's" in done.out
    assert "  t0\n  t1\n  t2\nMissing attachment: t1.xlsx" in done.out
    env(OPENAI_API_KEY="sk-a-long-enough-key")
    assert "t1.xlsx" in cli("gaia").refusal()


def test_without_a_data_set_the_practice_set_is_used_labelled_and_offline(cli, serve):
    from tests.support.gaia import reply

    server = serve(lambda request: reply(request, "FINAL ANSWER: 1"))
    done = cli("gaia", "--base-url", server.url, "--model", "m", "--end", 2)
    assert (done.code, "not GAIA" in done.out, "not GAIA" in done.err) == (0, True, True)
    assert "web_search" not in json.dumps(server.requests)
    assert cli("pack", only_run()).code == 0


def test_real_tasks_are_ignored_by_git_and_refused_by_pack_but_a_summary_can_be_shared(gaia, cli):
    done = gaia("--learning-mode", "--experience-db", "my [store].jsonl", "--output", "results.json")
    run = only_run()
    assert read(Path("results.json")) == done.json
    assert "--summary" in cli("pack", run).refusal()
    assert [cli(*command).code for command in (["export", run], ["pack", run, "--private"])] == [0, 0]
    summary = Path(cli("export", run, "--summary").out.strip())
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "-zo", "--exclude-standard", ":!gaia"], text=True).split("\0")[
        :-1
    ]
    assert summary.as_posix() in seen
    assert [name for name in seen if any(word in Path(name).read_bytes() for word in (b"secret", b"harbour"))] == []
    learning = read(summary)["arms"]["gaia"]["methods"]["summaries"]["learning"]
    assert learning["correct"] == learning["ended"] == 12


def test_the_test_split_is_never_scored_and_is_exported_with_a_row_for_every_id(gaia, cli):
    tasks = [row | {"Final answer": "?"} for row in rows(3)]
    write_dataset([tasks[0] | {"task_id": "0-0-0-0-0"}, *tasks], "gaia/2023/test")
    assert "no answers" in gaia("--split", "test", "--learning-mode").refusal()
    done = gaia("--split", "test", "--end", 2)
    assert (done.code, methods_of(done)["none"]["score"]) == (0, None)
    exported = lines(Path(cli("export", only_run(), "--leaderboard").out.strip()))
    answers = {"0-0-0-0-0": "", "t0": "secret0word", "t1": "secret1word", "t2": ""}
    assert exported == [{"task_id": task, "model_answer": answer} for task, answer in answers.items()]
    rest = ["--with", gaia("--split", "test", "--skip").json["run"], "-o", "whole"]
    assert (
        lines(Path(cli("export", done.json["run"], "--leaderboard", *rest).out.strip()))[3]["model_answer"]
        == "secret2word"
    )


def test_the_summariser_has_its_own_model_prompt_temperature_and_price(gaia):
    Path("mine.toml").write_text('system = "Be brief."\ntrajectory = "$question // $steps"')
    prices = ["--set", "model.price={input=1,output=1}", "--set", "model.other_prices={s={input=10,output=10}}"]
    done = gaia("--learning-mode", "--end", 1, "--summary-model", "s", "--summary-prompt", "mine.toml", *prices)
    solving, summary = gaia.server.requests
    assert (solving["temperature"], summary["temperature"], summary["model"]) == (0, 0.3, "s")
    assert summary["messages"][0]["content"] == "Be brief."
    assert done.json["usage"]["cost_usd"] == pytest.approx(110 * 11 / 1e6)


def test_a_users_filter_decides_what_is_retrieved_and_is_not_needed_to_replay(gaia, cli):
    gaia("--learning-mode", "--end", 4)
    Path("mine.py").write_text("def keep(task, experience):\n    return task.id != 't5' and experience.task != 't2'\n")
    done = gaia("--apply-experience", "--start", 4, "--end", 8, "--filter", "mine.py:keep")
    assert [len(trial.retrieved) for trial in trials_of(done)] == [1, 0, 0, 1]
    Path("mine.py").write_text("def keep(task, experience):\n    return task.answer\n")
    assert cli("replay").code == 0
    assert "mine.py, line 2" in gaia("--apply-experience", "--start", 4, "--filter", "mine.py:keep").refusal()
    Path("mine.py").write_text("def keep(task, experience):\n    return task.id == 't4' or task.answer\n")
    done = gaia("--apply-experience", "--start", 4, "--filter", "mine.py:keep")
    assert (done.code, "mine.py, line 2: AttributeError" in done.err) == (3, True)
    Path("mine.py").write_text("def keep(task, experience):\n    return True\n")
    assert cli("resume", done.json["run"], "--filter", "mine.py:keep").code == 0


def test_kb_lists_searches_and_shows(gaia, cli):
    assert "The store is empty" in cli("kb", "list").err
    run = gaia("--learning-mode", "--end", 4).json["run"]
    assert cli("kb", "list").out == cli("kb", "list", "--run", run).out
    assert [line.split()[1] for line in cli("kb", "list").out.splitlines()] == ["t0", "t1", "t2", "t3"]
    (found,) = cli("kb", "search", "honey from hives", "--retrieval", "keyword", "--top-k", 50, "--json").json
    assert found["task"] == "t2"
    assert cli("kb", "search", "honey from hives", "--retrieval", "keyword", "--level", 1, "--json").json == []
    assert "Advice 2." in cli("kb", "show", found["id"][:6]).out
    assert "takes the place of a store" in cli("kb", "list", "--run", run, "--kb-path", "knowledge/gaia").refusal()
    assert "matches no experiences" in cli("kb", "show", "zzz").refusal()


def test_the_default_model_does_not_follow_a_user_to_another_provider(cli, env):
    env(LLM_PROVIDER="moonshot")
    assert "Model: kimi-k3" in cli("gaia", "--dry-run").out
    assert "openai:" in cli("gaia", "--dry-run", "--learning-mode", "--summary-model", "gpt-5.6-luna").refusal()


def test_a_store_that_cannot_be_added_to_stops_a_run_that_still_replays(gaia, cli):
    def model(request):
        if len(gaia.server.requests) == 4:
            STORE.write_bytes(b"damaged\n" + STORE.read_bytes())
        return solver()(request)

    done = gaia("--learning-mode", "--end", 3, "--output", "copy.json", model=model)
    assert (done.code, cli("replay").code, Path("copy.json").exists()) == (3, 0, False)
    STORE.write_bytes(STORE.read_bytes().removeprefix(b"damaged\n"))
    assert (cli("resume", only_run()).code, len(lines(STORE)), len(gaia.server.requests)) == (0, 3, 6)


def test_the_error_for_a_missing_store_names_the_one_that_exists(gaia, cli):
    named = ["--experience-db", "./learned_experiences.json"]
    assert "--learning-mode` fills a store" in gaia("--compare", *named).refusal()
    gaia("--learning-mode", "--end", 4)
    for done in (
        gaia("--compare", "--start", 4, *named),
        gaia("--apply-experience", "--preload-kb", "--start", 4, *named),
        gaia("--compare", "--start", 4, "--kb-path", "kb_index"),
        cli("kb", "list", *named),
    ):
        assert f"there is a store at {STORE}, so give that as --experience-db" in done.refusal()
