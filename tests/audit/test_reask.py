from contextlib import nullcontext

import pytest

from tests.support.runs import failures, statuses
from tests.support.server import error
from tests.support.study import pupil, rows, write_tasks
from xplearn.audit.reask import Reasked, judge
from xplearn.core.errors import Mismatch

honest = pupil(knows=lambda request: True)


def counting(tokens):
    return lambda request: honest(request) | {"usage": {"prompt_tokens": tokens, "completion_tokens": 10}}


@pytest.fixture
def reask(study, serve, audit):
    """Records a study at this temperature, and asks the reviewer's model again."""
    write_tasks(rows(8))

    def run(model, *flags, temperature=0):
        made = study("none", "--set", f"model.temperature={temperature}", model=honest)
        server = serve(model)
        done = audit(made, "--reask", 5, "--base-url", server.url, *flags)
        done.sent, done.recorded = server.requests, made.requests
        return done

    return run


def test_the_same_model_passes_and_gets_only_recorded_requests(reask):
    done = reask(honest, "--model", "theirs")
    assert (done.code, statuses(done)["reask"], len(done.sent)) == (0, "passed", 5)
    assert all(sent["model"] == "theirs" and sent | {"model": "m"} in done.recorded for sent in done.sent)
    assert len({str(sent) for sent in done.sent}) == 5


def test_other_replies_and_other_counts_fail(reask):
    assert "your server says" in failures(reask(pupil()))["reask"]
    assert "recorded with 100 tokens, and your server counts 90" in failures(reask(counting(90)))["reask"]


def test_above_temperature_0_only_the_tokens_are_compared_and_the_result_says_so(reask):
    (check,) = (check for check in reask(pupil(), temperature=0.7).json["checks"] if check["name"] == "reask")
    assert (check["status"], "nothing is shown about the replies" in check["detail"]) == ("passed", True)


def test_a_server_that_fails_leaves_the_run_unverified_and_not_failed(reask):
    done = reask(lambda request: error(404, message="No such model."))
    assert (done.code, statuses(done)["reask"], failures(done)) == (1, "not checked", {})


@pytest.mark.parametrize(
    ("flags", "said"),
    [(["--reask", 3], "needs your own server"), (["--model", "m"], "only --reask"), (["--reask", 0], "--reask")],
)
def test_flags_that_cannot_work_are_refused(cli, flags, said):
    assert said in cli("audit", "7-1", *flags).refusal()


@pytest.mark.parametrize(("length", "differing", "fails"), [(40, 7, False), (40, 8, True), (41, 23, False)])
def test_only_many_differing_short_replies_fail(length, differing, fails):
    found = [Reasked(f"call {n}", (9, 9), ("a" * length, "ab"[n < differing] * length)) for n in range(23)]
    with pytest.raises(Mismatch) if fails else nullcontext():
        assert ("differing: call 0" in judge(found)) == (length == 40)
