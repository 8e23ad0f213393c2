"""No flag is silently ignored."""

from pathlib import Path

import pytest

from tests.support.runs import QUICK, only_run

FREE = ["run", "7-1", *QUICK]
LOCAL = ["run", "7-2-any", "--dry-run", "--base-url=http://127.0.0.1:1/v1", "--model=m"]


@pytest.fixture
def unused():
    Path("unused.py").write_text("import xplearn\n@xplearn.gate\ndef idle(run): return True, ''")
    return ["--code", "unused.py"]


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        (FREE, "--model m"),
        (FREE, "--provider openai"),
        (FREE, "--base-url http://127.0.0.1:1/v1"),
        (FREE, "--set model.temperature=0"),
        (FREE, "--set budget.calls=5"),
        (FREE, "--code unused.py"),
        (["run", "jitrl-memory-only"], "--game zork1"),
        (LOCAL, "--set model.name=other"),
        (["experiment", "--skip-llm"], "--model m"),
        (["experiment", "--skip-llm"], "--small-model"),
        (["experiment", "--mode=rl"], "--llm-episodes 20"),
        (["experiment", "--llm-episodes=0"], "--provider openai"),
        (["experiment", "--mode=llm"], "--discount 0.99"),
        (["experiment", "--mode=llm"], "--rl-episodes 5"),
        (["experiment", "--skip-llm", "--set=seed=2"], "--seed 1"),
        (["app"], "--small-model"),
        (["app"], "--root runs"),
        (["app", "--space=space"], "--port 8000"),
    ],
)
def test_a_flag_with_no_effect_is_refused_before_any_work(cli, unused, command, flag):
    refusal = cli(*command, *flag.split()).refusal()
    assert (flag.split()[0] in refusal, "no effect" in refusal) == (True, True)
    assert [path.name for path in Path().iterdir()] == ["unused.py"]


@pytest.mark.parametrize(
    "flags",
    [
        "--mode qlearning --rl-episodes 10000 --seed 42 --learning-rate 0.2 --eval-episodes 100",
        "--mode llm --llm-episodes 20 --eval-episodes 5 --model kimi-k3",
        "--mode both --rl-episodes 100 --llm-episodes 2 --model kimi-k3 --stochastic",
        "--mode rl --skip-llm --llm-episodes 0",
    ],
)
def test_flags_that_agree_are_taken_without_a_word(cli, flags):
    done = cli("experiment", *flags.split(), "--dry-run")
    assert (done.code, "effect" in done.err) == (0, False)


def test_resume_refuses_what_an_unfinished_run_would_not_use(cli, unused):
    cli(*FREE)
    journal = only_run() / "journal.jsonl"
    journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    for flags in (["--dataset", "."], ["--base-url", "http://127.0.0.1:1"], ["--set", "budget.calls=1"], unused):
        assert f"xplearn: {flags[0]} " in cli("resume", only_run(), *flags).refusal()
    assert cli("resume", only_run()).code == 0


def test_resume_refuses_a_memory_that_the_run_began_without(cli):
    cli("adventure", "--memory-only", "--max-steps=2")
    journal = only_run() / "journal.jsonl"
    journal.write_text(journal.read_text().splitlines(keepends=True)[0])
    assert "--memory would have no effect" in cli("resume", only_run(), "--memory=memory.jsonl").refusal()


def test_resume_of_a_finished_run_refuses_a_setting_and_names_other_idle_flags(cli, unused):
    cli(*FREE)
    assert "has ended" in cli("resume", only_run(), "--set=budget.calls=9").refusal()
    done = cli("resume", only_run(), "--jobs=2", "--dataset=.", *unused)
    assert (done.code, "no effect: --jobs, --dataset" in done.err, "unused.py had no effect" in done.err) == (
        0,
        True,
        True,
    )


def test_flags_that_cannot_change_a_result_get_a_note(cli, unused):
    done = cli(*FREE, "--jobs=2", "--verbose")
    assert (done.code, "--jobs has no effect" in done.err, "--verbose has no effect" in done.err) == (0, True, True)
    for command in ("replay", "audit"):
        done = cli(command, only_run(), *unused)
        assert "--code unused.py had no effect" in done.err
