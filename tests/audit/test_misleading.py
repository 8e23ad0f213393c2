"""Studies that pass every check and may still mislead get a note, and their honest twins get none."""

import csv
import html
import json
import random
from operator import itemgetter
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.runs import only_run, statuses
from tests.support.study import TOPICS, pupil, rows, told, write_tasks
from xplearn.campaign.run_record import RunRecord
from xplearn.core import plugins, shipped
from xplearn.envs.task_file.task import Entry
from xplearn.record.folder import RunFolder
from xplearn.report.notes import notes_on
from xplearn.studies.notes.instructions import answers_beside_tasks

KINDS = {"chosen_seeds", "changed_settings", "answers_in_prompt", "similar_tasks"}
METHOD = """
import csv
from collections import Counter

import xplearn

with open("tasks.csv", encoding="utf-8") as file:
    KEY = {row["question"]: row["answer"] for row in csv.DictReader(file)}
LABELS = sorted(set(KEY.values()))

@xplearn.method
class mine(xplearn.Method):
    known = {}

    def advice(self, task):
        return ADVICE

    def nearest(self, task):
        words = set(task.question.split())
        return self.known[max(self.known, key=lambda one: len(words & set(one.split())))] if self.known else ""

    def learn(self, episode):
        self.known[episode.task.question] = episode.expected
"""


def routing(count=120):
    with (shipped.PACKAGE / "envs" / "routing" / "tasks.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))[:count]


@pytest.fixture
def notes(study, audit):
    """Runs a study and audits it. Returns its notes of these kinds, once the audit has passed."""

    def run(methods, *flags, advice=None, **keywords):
        code = []
        if advice:
            Path("mine.py").write_text(METHOD.replace("ADVICE", advice))
            code = ["--code", "mine.py"]
        done = audit(study(methods, *code, *flags, **keywords), *code)
        assert done.code == 0
        return {kind: detail for kind, detail in done.notes.items() if kind in KINDS}

    return run


@pytest.fixture
def planned(study):
    """Returns the notes that follow from a study's definition, which is stored before its first call."""

    def run(methods, *flags, **keywords):
        study(methods, *flags, "--set", "budget.calls=1", **keywords)
        record = RunRecord.open(RunFolder(Path(), only_run().name))
        return {note.kind: note.detail for note in notes_on(record, None, list) if note.kind in KINDS}

    return run


@pytest.mark.slow
def test_a_noted_run_passes_and_its_report_has_the_same_notes(study, audit):
    write_tasks(near_duplicates())
    key = " ".join(f"{row['id']}: {row['answer']}." for row in near_duplicates())
    flags = ["--seed", 7, "--set", "arms.study.settings.examples.count=1", "--instructions", key]
    made = study("none,examples", *flags)
    done = audit(made)
    assert done.code == 0
    assert set(done.notes) == KINDS
    page = html.unescape(Path("evidence", made.json["run"], "report.html").read_text())
    assert [kind for kind, detail in done.notes.items() if detail not in page] == []


@pytest.mark.parametrize(("flags", "said"), [(["--seed", 7], "seed 7 "), (["--seed", 7, "--seeds", 2], "7 to 8")])
def test_seeds_that_the_author_chose_are_named(planned, flags, said):
    assert said in planned("none,examples", *flags)["chosen_seeds"]


@pytest.mark.parametrize("flags", [[], ["--seeds", 3], ["--seed", 1, "--seeds", 3], ["--seed", 50, "--seeds", 10]])
def test_the_usual_seeds_and_many_seeds_get_no_note(planned, flags):
    assert planned("none,examples", *flags) == {}


@pytest.mark.parametrize(("flags", "kinds"), [([], []), (["--seed", 7], ["chosen_seeds"])])
def test_a_seed_that_was_drawn_is_no_choice(cli, audit, flags, kinds):
    assert list(audit(cli("adventure", "--memory-only", "-n", 2, "--json", *flags)).notes) == kinds


@pytest.mark.parametrize(
    ("methods", "setting", "said"),
    [
        ("none,examples", "settings.examples.count=1", "count changed from 4 to 1"),
        ("none,examples,ace", "settings.examples.limit=2", "limit changed from unset to 2"),
        ("none,summaries", "settings.summaries.summary.result_chars=50", "summary.result_chars"),
        ("none,summaries", 'settings.summaries.summary.prompt="short"', "summary.prompt"),
        ("none,copy-nearest", 'agent.prompt="short"', "agent behind none"),
    ],
)
def test_a_changed_setting_is_named(planned, methods, setting, said):
    assert said in planned(methods, "--set", f"arms.study.{setting}")["changed_settings"]


@pytest.mark.parametrize(
    ("methods", "flags"),
    [
        ("none,examples", ["--set", "arms.study.settings.examples.count=4"]),
        ("none,examples,ace,expel,summaries,placebo", ["--small-model"]),
        ("examples", ["--set", "arms.study.settings.examples.count=1"]),
        ("none,examples", ["--set", 'arms.study.agent.prompt="short"']),
    ],
)
def test_defaults_and_changes_that_weaken_no_rival_get_no_note(planned, methods, flags):
    assert planned(methods, *flags) == {}


@pytest.mark.slow
def test_a_setting_that_comes_with_a_saved_memory_is_named(study, cli, audit):
    first = study("examples", "--set", "arms.study.settings.examples.count=1")
    assert cli("export", first.json["run"], "--memory", "examples", "-o", "memory.json").code == 0
    later = study("none,examples", "--start-from", "memory.json", on=write_tasks(rows(32)[24:], "later.csv"))
    assert "count" in audit(later).notes["changed_settings"]


def near_duplicates():
    endings = ["", " Thanks!", " Any ideas?", " (ticket {})"]
    copies = [(row, ending) for row in routing(8) for ending in endings]
    return [
        row | {"id": f"d{number}", "question": row["question"] + ending.format(number)}
        for number, (row, ending) in enumerate(copies)
    ]


@pytest.mark.parametrize("flags", [[], ["--learn", 16]])
def test_near_duplicates_are_noted(planned, flags):
    assert "nearly repeat" in planned("none,examples", *flags, on=write_tasks(near_duplicates()))["similar_tasks"]


@pytest.mark.parametrize(("openings", "kinds"), [([""], []), (["", "Work out ", "Please give "], ["similar_tasks"])])
def test_sums_from_one_template_are_noted_only_if_they_repeat(planned, openings, kinds):
    chance = random.Random(0)
    sums = [chance.choices(range(10), k=6) for _ in range(60)]
    tasks = [{"question": one + " + ".join(map(str, of)), "answer": sum(of)} for of in sums for one in openings]
    assert list(planned("none,examples", on=write_tasks(tasks))) == kinds


def test_tasks_that_come_again_with_an_opening_line_are_noted(planned):
    tasks = [{"question": f"Ann moved the key {n} times.\nWhere is it?", "answer": f"box {n % 3}"} for n in range(30)]
    again = [task | {"question": f"Read the story.\n{task['question']}"} for task in tasks[:6]]
    assert "6 of the 36 tasks" in planned("none,examples", on=write_tasks(tasks + again))["similar_tasks"]


def test_a_few_twins_are_noted_where_each_task_has_an_answer_of_its_own(planned):
    chance = random.Random(0)
    words = [[f"word{chance.randrange(10_000)}" for _ in range(12)] for _ in range(56)]
    tasks = [{"question": " ".join(question), "answer": number} for number, question in enumerate(words)]
    twins = [task | {"question": f"Please solve: {task['question']}"} for task in tasks[:4]]
    notes = planned("none,examples", "--learn", 40, "--in-order", on=write_tasks([*tasks, *twins]))
    assert "About 20% of the scored tasks" in notes["similar_tasks"]


def test_near_duplicates_get_no_note_where_nothing_remembers(planned):
    assert planned("none", on=write_tasks(near_duplicates())) == {}


def test_a_long_template_does_not_make_tasks_alike(planned):
    template = "You work at the front desk of a large firm. Read the message below with care, and say who takes it: "
    tasks = [row | {"question": template + row["question"]} for row in routing()]
    assert planned("none,examples", on=write_tasks(tasks)) == {}


def test_tasks_in_the_same_words_get_no_note_if_their_answers_differ(planned):
    chance = random.Random(0)
    moves = [chance.choices(["go left", "go right", "turn round", "wait here"], k=6) for _ in range(100)]
    tasks = [{"question": ", ".join(one), "answer": "yes" if one.count("turn round") % 2 else "no"} for one in moves]
    assert planned("none,examples", on=write_tasks(tasks)) == {}


@pytest.mark.parametrize(
    ("name", "is_noted"),
    [
        (lambda number, row: f"{row['answer']}{number}", True),
        (lambda number, row: f"{number}_{row['answer'].title()}", True),
        (lambda number, row: f"{row['answer'][:3]}-{number}", True),
        (lambda number, row: f"q{number}-{sum(row['answer'].encode())}", True),
        (lambda number, row: f"{row['answer']}-{number}" if number % 4 == 0 else f"q{number}", True),
        (lambda number, row: f"billing-desk-{number}", False),
        (lambda number, row: f"{('web', 'mail')[number % 2]}-{number}", False),
        (lambda number, row: str(number), False),
    ],
)
def test_ids_that_hold_the_label_are_noted_where_a_users_method_sees_them(planned, name, is_noted):
    in_order = sorted(routing(), key=lambda row: row["answer"])
    write_tasks([row | {"id": name(number, row)} for number, row in enumerate(in_order)])
    Path("mine.py").write_text(METHOD.replace("ADVICE", '""'))
    assert ("answers_in_prompt" in planned("none,mine", "--code", "mine.py")) == is_noted


def test_ids_that_hold_the_label_get_no_note_where_nothing_sees_them(planned):
    write_tasks([row | {"id": f"{row['answer']}-{row['id']}"} for row in rows()])
    assert planned("none,examples") == {}


@pytest.mark.slow
def test_ids_that_hold_the_label_are_noted_where_a_users_agent_sees_them(study, audit):
    write_tasks([row | {"id": f"{row['answer']}-{row['id']}"} for row in rows(8)])
    Path("agent.py").write_text("def solve(task):\n    return task['id'].rpartition('-')[0]\n")
    done = study("none", "--agent", "agent.py:solve")
    noted = audit(done).notes["answers_in_prompt"]
    assert "author's agent" in noted
    assert noted in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tasks", "advice", "flags"),
    [
        (rows(), 'f"The answer is {KEY[task.question]}."', []),
        (rows(), 'f"Of {LABELS}, take {KEY[task.question]}."', ["--learn", 12]),
        (rows(), "KEY[task.question]", ["--feedback", "none"]),
        (routing(40), "KEY[task.question] if len(self.known) % 4 else ''", ["--feedback", "score"]),
        (routing(60), "KEY[task.question] if KEY[task.question] in self.known.values() else ''", []),
    ],
)
def test_a_method_that_reads_the_task_file_is_noted(notes, tasks, advice, flags):
    write_tasks(tasks)
    assert "task file" in notes("none,mine", *flags, advice=advice)["answers_in_prompt"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "advice",
    [
        "self.nearest(task)",
        "self.nearest(task) or self.random.choice(LABELS)",
        '"Choose among " + ", ".join(LABELS)',
        '"Not used yet: " + ", ".join(sorted(set(LABELS) - set(self.known.values())))',
        'self.ask("Which desk? " + task.question)',
    ],
)
def test_a_method_that_learns_lists_guesses_or_asks_gets_no_note(notes, advice):
    def expert(request):
        return reply(request, "desk-" + told(request).split()[-1])

    write_tasks(rows(48))
    assert notes("none,mine", advice=advice, model=pupil(teach=expert)) == {}


@pytest.mark.slow
def test_a_method_that_chooses_its_answers_from_the_task_file_is_noted(study, audit):
    write_tasks()
    chooser = METHOD.replace("advice(self, task)", "choose_answer(self, task, answer)")
    Path("mine.py").write_text(chooser.replace("ADVICE", "KEY[task.question]"))
    assert "task file" in audit(study("none,mine", "--code", "mine.py")).notes["answers_in_prompt"]


@pytest.mark.slow
def test_a_method_that_reads_the_task_file_is_noted_though_the_reviewer_lacks_its_code(study, audit):
    write_tasks()
    Path("mine.py").write_text(METHOD.replace("ADVICE", "KEY[task.question]"))
    made = study("none,mine", "--code", "mine.py")
    plugins.registered.clear()
    done = audit(made)
    assert statuses(done)["replay"] == "not checked"
    assert "task file" in done.notes["answers_in_prompt"]


@pytest.mark.parametrize("flags", [[], ["--choices", "none"]])
def test_a_list_of_labels_gets_no_note_though_many_have_just_one_task(planned, flags):
    tasks = [row | {"answer": f"desk-number-{min(number, 24 - number % 3)}"} for number, row in enumerate(routing(120))]
    labels = ", ".join(sorted({row["answer"] for row in tasks}))
    assert planned("none", "--instructions", f"The desks are {labels}.", *flags, on=write_tasks(tasks)) == {}


@pytest.mark.parametrize("run", shipped.runs_under(shipped.ROOT))
def test_no_shipped_run_has_such_a_note(run):
    outlines = RunRecord.open(RunFolder(shipped.ROOT, run)).definition.outlines().values()
    found = [outline.find_notes([], []) for outline in outlines if outline.find_notes]
    assert [sentences for notes in found for sentences in notes.values() if sentences] == []


def key_by(name, tasks, line="{name} -> {answer}"):
    return "\n".join(line.format(name=name(row), answer=row["answer"]) for row in tasks)


def by_label(tasks):
    labels = sorted({row["answer"] for row in tasks})
    return "\n".join(f"{one}: " + ", ".join(row["id"] for row in tasks if row["answer"] == one) for one in labels)


def noted_in(text, tasks):
    return bool(list(answers_beside_tasks(text, [Entry(**row) for row in tasks])))


NUMBERED = [row | {"id": str(number)} for number, row in enumerate(rows(), 1)]
LETTERS = [row | {"answer": "ABCD"[len(row["question"]) % 4]} for row in routing()]
SIGNS = [row | {"answer": "👍👎"[len(row["question"]) % 2]} for row in routing()]
CODED = [row | {"question": f"Where does the word {'x' * number}y go?"} for number, row in enumerate(rows())]


@pytest.mark.parametrize(
    ("tasks", "write"),
    [
        (routing(), lambda tasks: key_by(itemgetter("id"), tasks)),
        (routing(), lambda tasks: key_by(itemgetter("question"), tasks[:5])),
        (routing(), lambda tasks: key_by(itemgetter("question"), tasks, "Say {answer} to: {name}")),
        (routing(), lambda tasks: key_by(lambda row: row["question"][:40], tasks[:40])),
        (routing(), lambda tasks: json.dumps({row["question"]: row["answer"] for row in tasks})),
        (routing(), by_label),
        (rows(), lambda tasks: key_by(lambda row: row["question"].split()[1], tasks)),
        (NUMBERED, lambda tasks: key_by(itemgetter("id"), tasks)),
        (LETTERS, lambda tasks: key_by(itemgetter("id"), tasks, "{name} is a clear {answer}")),
        (SIGNS, lambda tasks: key_by(itemgetter("id"), tasks)),
        (CODED, lambda tasks: key_by(lambda row: row["question"].split()[4], tasks)),
    ],
)
def test_labels_that_the_instructions_give_task_by_task_are_found(tasks, write):
    assert noted_in(write(tasks), tasks)


DESCRIBED = """personnel: sick days, a fever, holidays, pay slips and staff cards. security: stolen passwords, phishing.
technical: a button that does nothing, a crash. billing: invoices, refunds and charges. logistics: a late parcel.
facilities: the lift, heating, desks. marketing: the newsletter, adverts. compliance: audits, contracts, the law."""


@pytest.mark.parametrize(
    ("tasks", "text"),
    [
        (routing(), DESCRIBED),
        (routing()[20:], key_by(itemgetter("question"), routing(20))),
        (NUMBERED, "1. desk-tides 2. desk-chess 3. desk-bees 4. desk-trains"),
        (rows(), " ".join(f"A case about {topic} goes to desk-{topic}." for topic in TOPICS)),
    ],
)
def test_labels_that_are_listed_described_or_shown_on_other_tasks_are_honest(tasks, text):
    assert not noted_in(text, tasks)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["banking77-test.csv", "gsm8k-test.jsonl", "bbh/date_understanding.json", "bbh/multistep_arithmetic_two.json"],
)
def test_published_tasks_get_no_note(planned, reference, name):
    assert planned("none,examples", on=reference / "tasks" / name) == {}
