"""Each way in which an author can get a better figure without forging a hash, and what the audit then says."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support import gaia as invented
from tests.support.experiences import experience
from tests.support.runs import evidence_path, failures, lines, mend_hashes, only_run, statuses, write_lines
from tests.support.study import pupil, rows, write_tasks
from xplearn.core.files import write_whole
from xplearn.methods.summaries.files import open_store

GAMES = os.environ.get("XPLEARN_GAMES") and Path(os.environ["XPLEARN_GAMES"]).resolve()
COMPARED = ["--compare", "--start", 4]


def report_of(made):
    return Path("evidence", made.json["run"], "report.html")


@pytest.mark.slow
def test_an_ordinary_run_has_no_notes(study, won, cli, audit):
    for run in (study("none,examples").json["run"], won.name):
        done = audit(run)
        assert (done.code, done.notes, statuses(done)["report"]) == (0, {}, "passed")
        assert "should know" not in cli("audit", run).out + Path("evidence", run, "report.html").read_text()


@pytest.mark.slow
def test_tasks_that_were_left_out_are_named_with_their_earlier_scores(gaia, cli, audit):
    hurt = invented.solver(lambda number, advised: not (advised and number in (5, 6)))
    gaia("--learning-mode", "--end", 4)
    first = gaia(*COMPARED, model=hurt).json["run"]
    Path("black.txt").write_text("t5\nt6\n")
    made = gaia(*COMPARED, "--blacklist_file_path", "black.txt", model=hurt)
    done = audit(made)
    assert done.code == 0
    assert done.notes["tasks_left_out"] == (
        f"The author left out 2 tasks by name: t5, t6.\nThe run {first} had 2 tasks that this one lacks:"
        " t5 (none correct, summaries wrong), t6 (none correct, summaries wrong)."
    )
    verdict, _, notes = cli("audit", made.json["run"]).out.partition("\n\nWhat a reviewer should know:\n")
    assert (verdict.splitlines()[-1].startswith("PASSED"), "left out 2 tasks" in notes) == (True, True)
    assert "left out 2 tasks" in report_of(made).read_text().partition("</header>")[0]


@pytest.mark.slow
def test_rows_that_were_deleted_from_a_file_of_tasks_are_named(study, audit):
    study("none,examples")
    write_tasks(rows()[2:], "fewer.csv")
    assert "2 tasks that this one lacks: t" in audit(study("none,examples", on="fewer.csv")).notes["tasks_left_out"]


@pytest.mark.slow
def test_earlier_and_later_runs_are_listed_with_what_differed_and_travel_in_a_bundle(study, cli, audit):
    first, second, third = (study("none,examples", "--seed", seed).json["run"] for seed in (1, 2, 3))
    study("none", on=write_tasks([{"question": "Another?", "answer": "no"}], "other.csv"))
    assert cli("pack", second, "-o", "b.zip", "--private").code == 0
    in_the_folder = audit(second).notes
    for folder in ("cassettes", "evidence"):
        shutil.rmtree(folder)
    assert audit("b.zip").notes == in_the_folder
    assert list(in_the_folder) == ["related_runs", "later_runs", "chosen_seeds"]
    assert f"1 other run on the same environment or tasks.\n{first} (accepted)" in in_the_folder["related_runs"]
    assert "it had the seed 1, where this run has 2. Its report says: " in in_the_folder["related_runs"]
    assert ("%" in in_the_folder["related_runs"], third in in_the_folder["later_runs"]) == (True, True)


def test_the_terminal_names_the_later_runs_that_a_report_cannot(study, cli):
    first, second = (study(methods).json["run"] for methods in ("none", "none,examples"))
    said = " ".join(cli("report", first).err.split())
    assert f"{second} (accepted) differed: " in said
    assert 'it had the methods "none, examples", where this run has "none". Its report says' in said
    assert "Later" not in cli("report", second).err


@pytest.mark.slow
def test_claims_that_were_written_after_an_earlier_run_are_pointed_out(campaign, audit):
    first = campaign("claims=[]").json["run"]
    assert f"claims were written or changed after the start of {first}" in audit(campaign()).notes["related_runs"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda tasks: tasks[1].update({"Final answer": "other"}), "task t1.answer"),
        (lambda tasks: tasks[1].update({"Question": "Harder?"}), "task t1.question"),
        (lambda tasks: tasks.pop(1), 'no task "t1"'),
        (lambda tasks: tasks.insert(0, tasks[0] | {"task_id": "hard"}), "hard"),
    ],
)
def test_tasks_are_unchecked_until_they_are_compared_with_the_reviewers_copy(gaia, audit, change, said):
    made = gaia("--end", 3)
    assert list(audit(made).notes) == ["data_unchecked"]
    same = audit(made, "--dataset", "gaia")
    assert (same.code, same.notes, statuses(same)["data"]) == (0, {}, "passed")
    change(tasks := invented.rows())
    invented.write_dataset(tasks, "real/2023/validation")
    assert said in failures(audit(made, "--dataset", "real"))["data"]


def test_ids_in_the_form_of_gaias_do_not_earn_its_name(gaia):
    invented.write_dataset([invented.rows()[0] | {"task_id": "c61d22de-5f6c-4958-a7f6-5e9707bd3466"}])
    assert "the author's own copy of a data set with GAIA's ids" in gaia(as_json=False).out


def test_a_file_of_tasks_is_compared_too_and_a_run_without_data_refuses_the_flag(study, won, cli, audit):
    made = study("none")
    assert statuses(audit(made, "--dataset", "tasks.csv"))["data"] == "passed"
    write_tasks([*rows(), {"id": "hard", "question": "Hard?", "answer": "yes"}], "whole.csv")
    assert "hard" in failures(audit(made, "--dataset", "whole.csv"))["data"]
    assert "--dataset does not apply" in cli("audit", won, "--dataset", "tasks.csv").refusal()


@pytest.mark.skipif(not GAMES, reason="XPLEARN_GAMES does not name a folder of story files")
def test_a_story_is_played_again_on_the_reviewers_file(cli, audit):
    story, other = (next(GAMES.rglob(name)) for name in ("zork1.z5", "library.z5"))
    made = cli("adventure", "--game", story, "--memory-only", "-n", 2, "--json")
    assert (list(audit(made).notes), audit(made, "--games", story.parent).notes) == (["data_unchecked"], {})
    assert "not the story file" in failures(audit(made, "--dataset", other))["data"]
    records = lines(only_run() / "agent.jsonl")
    [record for record in records if record.get("name") == "game"][-1]["value"]["state"]["score"] = 35.0
    write_lines(only_run() / "agent.jsonl", records)
    mend_hashes(only_run())
    assert "the run has 35.0, but your game gives 0" in failures(audit(made, "--dataset", story))["data"]


@pytest.mark.slow
def test_a_store_is_of_unknown_origin_until_the_reviewer_has_the_run_that_learned_it(gaia, audit):
    learning = gaia("--learning-mode", "--end", 4).json["run"]
    made = gaia(*COMPARED)
    traced = audit(made, "--dataset", "gaia")
    assert (traced.notes, statuses(traced)["memory"]) == ({}, "passed")
    shutil.rmtree(Path("cassettes", learning))
    said = audit(made).notes["store_of_unknown_origin"]
    assert f"4 of its entries or files cannot be traced to a run. They name the runs {learning}" in said


def test_an_entry_that_was_edited_after_it_was_learned_is_of_unknown_origin(gaia, audit):
    gaia("--learning-mode", "--end", 4)
    (store,) = Path("knowledge").rglob("experiences.jsonl")
    store.write_text(store.read_text().replace("Advice 1.", "Better advice."))
    assert "and 1 of its entries" in audit(gaia(*COMPARED)).notes["store_of_unknown_origin"]


def test_an_answer_that_was_written_into_a_store_fails_the_audit(gaia, audit):
    planted = experience("elsewhere", "harbour tide table height metres", general_strategy="Say secret4word.")
    open_store(Path("store.jsonl")).add(planted.model_copy(update={"data": "gaia"}))
    done = audit(gaia(*COMPARED, "--experience-db", "store.jsonl"))
    assert (done.code, "store_of_unknown_origin" in done.notes) == (1, True)
    assert 'such as t4, whose answer is "secret4word"' in failures(done)["advice"]


def test_a_memory_of_an_adventure_is_traced_to_the_run_that_played_it(cli, audit):
    play = ["adventure", "--memory-only", "-n", 6, "--episodes", 2, "--memory", "memory.json", "--json"]
    first, second = cli(*play), cli(*play)
    assert statuses(audit(second))["memory"] == "passed"
    shutil.rmtree(Path("cassettes", first.json["run"]))
    assert "and 2 of its entries" in audit(second).notes["store_of_unknown_origin"]


OWN_METHOD = """
import xplearn

@xplearn.method
class mine(xplearn.Method):
    known = {}

    def advice(self, task):
        return ADVICE

    def learn(self, episode):
        self.known = self.known | {episode.task.id: episode.expected}
"""


@pytest.mark.parametrize(
    ("advice", "status"),
    [('f"It is code-{task.id}-x."', "failed"), ('" ".join(filter(None, self.known.values()))', "passed")],
)
@pytest.mark.slow
def test_a_method_may_repeat_the_answers_it_was_shown_but_not_know_the_next(study, audit, advice, status):
    write_tasks([row | {"answer": f"code-{row['id']}-x"} for row in rows(8)])
    Path("mine.py").write_text(OWN_METHOD.replace("ADVICE", advice))
    made = study("none,mine", "--code", "mine.py", "--feedback", "answer")
    assert statuses(audit(made, "--code", "mine.py"))["advice"] == status


def test_answers_in_the_instructions_are_pointed_out(study, audit):
    write_tasks([row | {"answer": f"code-{row['id']}-x"} for row in rows(8)])
    made = study("none", "--instructions", "Try code-t1-x or code-t2-x.")
    assert "holds the answers of t1, t2" in audit(made).notes["answers_in_prompt"]


def test_an_order_that_the_author_chose_is_pointed_out(study, audit):
    assert "order of the author's file" in audit(study("none,examples", "--in-order")).notes["authors_choice"]


@pytest.mark.slow
def test_a_shipped_campaign_that_starts_from_a_trained_memory_is_a_modified_one(cli, serve, audit):
    open_store(Path("store.jsonl")).add(experience("elsewhere"))
    flags = ["--base-url", serve(pupil()).url, "--experience-db", "store.jsonl", "--set", "budget.calls=1"]
    cli("run", "gaia-local", *flags)
    assert "the number of experiences at its start is 1" in failures(audit(only_run()))["campaign"]


def test_a_cassette_that_was_cut_and_resumed_names_the_call(study, cli, audit):
    study("none")
    run, cassette = only_run(), only_run() / "study-none-0.jsonl"
    records = cassette.read_text().splitlines(keepends=True)
    kept = max(at for at, line in enumerate(records) if json.loads(line).get("call") == 5) + 1
    cassette.write_text("".join(records[:kept]))
    write_whole(run / "journal.jsonl", (run / "journal.jsonl").read_bytes().splitlines(keepends=True)[0])
    shutil.rmtree(evidence_path(run).parent)
    assert cli("resume", run).code == 0
    done = audit(run)
    assert (done.code, list(done.notes)) == (0, ["unexplained_restart"])
    assert "after study-none-0 call 5.\nA crash or a power cut looks like this" in done.notes["unexplained_restart"]


def test_a_stop_on_record_explains_a_restart(study, cli, audit):
    assert study("none", "--set", "budget.calls=5").code == 3
    assert cli("resume", only_run(), "--set", "budget.calls=99").code == 0
    assert audit(only_run()).notes == {}


def test_reused_calls_are_counted_with_their_source(study, audit, serve):
    server = ["--base-url", serve(pupil()).url]
    first = study("none", *server).json["run"]
    notes = audit(study("none,examples", "--reuse", first, *server)).notes
    assert notes["reused_calls"].startswith(f"24 answers of this run came from the run {first}")


def test_a_folder_of_cassettes_is_audited_file_by_file(won, cli):
    assert cli("export", won).code == 0
    shutil.copytree("exports", "cassettes/theirs")
    assert "cassettes: 1 read, of which 1 passed" in cli("audit", "cassettes/theirs").out
    assert (
        "--reask does not apply" in cli("audit", "exports", "--reask", 1, "--base-url", "http://localhost:1").refusal()
    )


def test_renaming_the_arms_does_not_hide_that_an_earlier_run_had_another_seed(cli):
    for name, seed in (("first", 1), ("second", 2)):
        arm = f'[arms.{name}]\nkind = "q_learning"\nepisodes = 2\neval_episodes = 0'
        Path("mine.toml").write_text(f'name = "{name}"\nseed = {seed}\ngates = ["episode_counts"]\n{arm}')
        assert cli("run", "mine.toml").code == 0
    (note,) = cli("audit", "second", "--json").json["notes"]
    assert "it was another experiment, with the arms first; it had the seed 1, where this run has 2" in note["detail"]
