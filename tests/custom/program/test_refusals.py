"""A request that the proxy refuses is the set-up's failure, and enters no score unless the author allows it."""

import json
from pathlib import Path

import pytest

from tests.support.programs import command, rows

ROOT = "'http://' + urlsplit(os.environ['OPENAI_BASE_URL']).netloc"


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("post({}, '/realtime', method='GET', upgrade='websocket')", "WebSocket"),
        ("post(chat('Hi'), '/../chat/completions')", "unusual character"),
        ("post(chat('Hi'), '/chat/completions?key=my-secret')", "query"),
        ("post([], '/embeddings')", "JSON object"),
        ("post({'model': 'm', 'background': True}, '/responses')", "background"),
        ("post(chat('Hi'), x_xplearn_tag='long' * 5000)", "x-xplearn-tag"),
        (f"post(chat('Hi'), '/v1/chat/completions', {ROOT})", "whole base URL"),
        (f"post({{}}, '/v1/models', {ROOT}, 'GET')", "whole base URL"),
    ],
)
@pytest.mark.slow
def test_a_refusal_stops_the_program_before_it_can_score_it(record, provider, no_bubblewrap, call, reason):
    done = record(f"ask('First'); row(1, score={call}.status == 200)")
    assert (done.code, done.json["accepted"]) == (3, False)
    assert reason in done.err
    assert "my-secret" not in done.err + json.dumps(done.json)
    assert provider.prompts == ["First"]
    assert not Path("rows.jsonl").exists()


@pytest.mark.slow
def test_a_route_that_the_author_allows_gets_its_error_and_the_audit_says_so(record, provider, cli):
    stopped = record("ask('First'); row(1, status=post({}, '/realtime/m', method='GET', upgrade='websocket').status)")
    assert "--allow-refused 'GET /realtime/m'" in stopped.err
    done = record(name="again", flags=["--reuse", "mine", "--allow-refused", "GET /realtime*"])
    assert (done.code, rows(done)) == (0, [{"task": "1", "status": 400}])
    assert done.json["arms"]["program"]["refused_routes"] == ["GET /realtime/m"]
    assert len(provider.requests) == 1
    audited = cli("audit", "again", "--json", *command())
    assert audited.code == 0
    assert "GET /realtime/m" in {note["kind"]: note["detail"] for note in audited.json["notes"]}["refused_routes"]


def test_allowing_one_route_allows_no_other(record):
    body = "post({}, '/realtime', method='GET', upgrade='websocket'); row(1, score=post([], '/embeddings').status)"
    done = record(body, flags=["--allow-refused", "GET /realtime"])
    assert (done.code, "POST /embeddings" in done.err) == (3, True)


def test_a_visitor_without_the_proxys_path_is_turned_away_and_stops_nothing(record, provider):
    body = """
    url = urlsplit(os.environ["OPENAI_BASE_URL"])
    visitor = http.client.HTTPConnection(url.netloc)
    visitor.request("GET", "/")
    row(1, status=visitor.getresponse().status, host=url.hostname)
    row(2, length=len(url.path.split("/")[1]), reply=ask('Yes'))
    """
    first, second = rows(record(body))
    assert (first["status"], first["host"]) == (404, "127.0.0.1")
    assert second["length"] == 24
    assert provider.prompts == ["Yes"]
