import json
from pathlib import Path

import pytest

from tests.support.runs import lines, only_run
from tests.support.server import Response, completion, error
from xplearn.record.redaction import scrub_answer, scrub_error

KEY = "Zq8w-made/up-key-0123456789"


@pytest.mark.parametrize(
    ("message", "secret"),
    [
        (f"Bad key {KEY}.", KEY),
        ("Your account org-0a1b2c3d<ak-f9e8d7c6> request reached max RPM: 3", "0a1b2c3d"),
        ("Your account org-0a1b2c3d<ak-f9e8d7c6> request reached max RPM: 3", "f9e8d7c6"),
        ("Incorrect API key provided: sk-proj-****************wxyz.", "wxyz"),
        ("Incorrect API key provided: Zq8w-mad*******6789.", "6789"),
        ("Refused:\norg-AbCdEf", "AbCdEf"),
        ("for user_2abcDEF0123456", "2abcDEF"),
        ("Got Bearer abcdefgh12345", "abcdefgh"),
    ],
)
def test_keys_masked_keys_and_accounts_leave_an_error_which_stays_json(message, secret):
    text = json.dumps({"error": {"message": message}})
    for written in (text, text.replace("<", "\\u003c").replace("/", "\\/")):
        assert secret not in json.loads(scrub_error(written, [KEY]))["error"]["message"]


def test_the_cause_of_an_error_is_kept():
    text = '{"error": {"code": "organization_usage_limit_exceeded", "message": "task-42 failed: user_not_found"}}'
    assert scrub_error(text, [KEY]) == text


def test_an_answer_keeps_what_only_looks_like_a_secret():
    text = "***ACTION***: take org-chart, said ollama"
    assert scrub_answer(text, ["ollama", KEY]) == text


@pytest.mark.parametrize(
    "response",
    [
        error(401, message=f"Bad key {KEY}", msh_org_id="acct-77", x_request_id=f"id-{KEY}"),
        Response({"error": {"message": "No."}, "user_id": "acct-77"}),
        Response(completion(f"Your key is {KEY}"), headers={"set-cookie": "acct-77"}),
    ],
)
def test_no_key_or_account_reaches_a_file_or_the_screen(strict, env, response):
    env(LLM_API_KEY=KEY)
    done, server = strict(response, flags=["--verbose"])
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert lines(only_run() / "llm.jsonl")[1]["type"] == "response"
    written = done.out + done.err + "".join(path.read_text() for path in Path().rglob("*") if path.is_file())
    assert KEY not in written
    assert "acct-77" not in written


@pytest.mark.parametrize(
    "flags",
    [
        ["--model", KEY],
        ["--base-url", f"http://localhost:1/v1?key={KEY}"],
        ["--base-url", f"http://me:{KEY}@localhost:1/v1"],
        ["--base-url", f"http://localhost:1/{KEY}/v1"],
        ["--base-url", KEY],
        ["--provider", KEY],
        ["--set", f"model.api_key={KEY}"],
    ],
)
def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(cli, env, flags):
    env(LLM_API_KEY=KEY)
    assert KEY not in cli("run", "7-2-local", *flags).refusal()


@pytest.mark.parametrize(
    "echo", ["Zq7secret01+89/c\\u003d\\u003D", "Zq7secret01\\u002B89\\/c==", "Zq7secret01%2B89%2Fc%3D&#61;"]
)
def test_a_key_is_struck_however_its_punctuation_is_escaped(echo):
    assert scrub_answer(f'"bad key {echo}."', ["Zq7secret01+89/c=="]) == '"bad key [redacted]."'
