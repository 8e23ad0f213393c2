"""`--reuse` takes each answer to an identical request once, and the new run stands alone."""

import shutil
from pathlib import Path

from tests.support.provider import unique
from tests.support.runs import lines, many_arms, mend_hashes, only_run, write_lines
from tests.support.server import completion, wanderer

DRAWS = "return {'replies': [ask(run, f'Same {run.settings}').choices[0].message.content for _ in range(%d)]}"


def model(request):
    text = unique(request)
    return completion(text, id=text)


def replies(done):
    return done.json["arms"]["mine"]["figures"]["replies"]


def counts(done):
    return done.json["reuse"]["reused"]["calls"], done.json["reuse"]["paid"]["calls"]


def test_equal_requests_get_their_draws_once_and_the_rest_is_paid_for(own, cli):
    first = own(DRAWS % 2, model)
    more = own(DRAWS % 3, model, flags=["--reuse", "mine", "--same-model", "--set", "budget.calls=1"])
    assert (more.code, counts(more), len(own.server.requests), more.json["usage"]["calls"]) == (0, (2, 1), 1, 3)
    assert (replies(more)[:2], len(set(replies(more))), more.json["seed"]) == (replies(first), 3, first.json["seed"])
    named = {key: more.json["reuse"][key] for key in ("run", "manifest", "journal")}
    assert named == {"run": first.json["run"]} | {key: first.json["hashes"][key] for key in ("manifest", "journal")}
    shutil.rmtree(Path("cassettes", first.json["run"]))
    assert cli("audit", more.json["run"], "--code", "mine.py").code == 0


def test_another_request_is_paid_for(own):
    own("ask(run)\nreturn {}", model)
    assert counts(own("ask(run, temperature=0)\nreturn {}", model, flags=["--reuse", "mine", "--same-model"])) == (0, 1)


def test_resume_goes_on_reusing_and_takes_nothing_twice(own, cli):
    first = own(DRAWS % 3, model)
    stopped = own(
        "ask(run, f'Same {run.settings}'); ask(run, 'New')\n" + DRAWS % 3,
        model,
        flags=["--reuse", "mine", "--same-model", "--set", "budget.calls=0"],
    )
    run, source = stopped.json["run"], Path("cassettes", first.json["run"])
    assert (stopped.code, counts(stopped)) == (3, (1, 0))
    resume = ["resume", run, "--code", "mine.py", "--set", "budget.calls=2", "--json"]
    source.rename("away")
    assert "give --reuse with its path" in cli(*resume).err
    Path("away").rename(source)
    done = cli(*resume)
    assert (done.code, counts(done), replies(done)[:2]) == (0, (3, 2), replies(first)[1:])


def test_items_get_their_own_draws_again(own):
    body = "return {'replies': run.map(lambda _: ask(run).choices[0].message.content, range(%d))}"
    first, more = own(body % 6, model), own(body % 9, model, flags=["--reuse", "mine", "--same-model"])
    assert (counts(more), replies(more)[:6]) == ((6, 3), replies(first))


def test_a_new_arm_takes_no_draw_from_one_that_stays(cli, serve):
    server = serve(wanderer)
    first = cli("run", *many_arms(2, moves=3), "--base-url", server.url, "--json")
    more = cli("run", *many_arms(3, moves=3), "--base-url", server.url, "--reuse", "many", "--jobs", 3, "--json")
    assert (more.code, counts(more), more.json["arms"]["a1"]) == (0, (6, 3), first.json["arms"]["a1"])


def test_a_damaged_source_or_a_run_with_no_model_is_refused(own, cli):
    own(DRAWS % 1, model)
    assert "no effect" in cli("run", "7-1", "--reuse", "mine").refusal()
    cassette = only_run() / "mine.jsonl"
    cassette.write_text(cassette.read_text().replace("Same", "Sane"))
    assert "damaged" in own(DRAWS % 1, model, flags=["--reuse", "mine", "--same-model"]).refusal()


def test_a_call_cannot_pass_as_reused_without_a_source(own, cli):
    own(DRAWS % 1, model)
    request, response = lines(only_run() / "mine.jsonl")
    write_lines(only_run() / "mine.jsonl", [request | {"reused": "mine call 1"}, response])
    mend_hashes(only_run())
    assert "names no run that was reused" in cli("replay", "--code", "mine.py").out
