import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.server import DROP, Response
from xplearn.core.errors import BadInput, Unavailable
from xplearn.tools.discovery import mcp_tools
from xplearn.tools.failure import ToolError
from xplearn.tools.mcp import RESTARTED, McpOutput, McpSession
from xplearn.tools.mcp_schemas import portable

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


def check_tools(session):
    add = session.tools()[0]
    assert (add.name, add.description, add.input_schema["required"]) == ("add", "Adds two numbers.", ["a", "b"])
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: session.call("add", {"a": n, "b": 1}), range(8)))
    assert sums == [McpOutput(str(n + 1), None) for n in range(8)]
    shot = session.call("screenshot", {})
    assert shot.text == "the page" and shot.image.startswith("data:image/") and len(shot.image) <= 1_500_000
    for name, message in (("fail", "no such page in ~/pages"), ("add", "required"), ("none", "Unknown tool")):
        with pytest.raises(ToolError, match=message):
            session.call(name, {})


@pytest.mark.slow
def test_a_stdio_server_works_quietly_without_our_keys_and_ends_with_us(env, capfd):
    env(OPENAI_API_KEY="sk-secret")
    with McpSession(shlex.join(SERVER), seconds=30) as session:
        check_tools(session)
        about = json.loads(session.call("about", {}).text)
    assert "OPENAI_API_KEY" not in about["variables"]
    assert about["session"] != os.getsid(0) and not psutil.pid_exists(about["pid"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.slow
def test_an_http_server_works_outlasts_a_timeout_and_is_unavailable_once_dead():
    with subprocess.Popen([*SERVER, "http"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url = f"http://127.0.0.1:{int(server.stdout.readline())}/mcp"
            with McpSession(url, seconds=30) as session:
                check_tools(session)
                with McpSession(url, seconds=0.5) as hasty:
                    with pytest.raises(ToolError, match=r"no answer within 0\.5 s"):
                        hasty.call("hang", {})
                    assert hasty.call("add", {"a": 1, "b": 1}).text == "2"
                server.kill()
                server.wait()
                for message in ("is lost", "cannot use the MCP server"):
                    with pytest.raises(Unavailable, match=message):
                        session.call("about", {})
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("server", "reason"),
    [
        (" ", "give a command line"),
        ("'open", "No closing quotation"),
        ("./none --key sk-secret", "No such file"),
        ("sh -c 'echo no browser >&2'", "its last line of output: no browser"),
    ],
)
def test_a_server_that_cannot_start_gives_one_line(server, reason, capfd):
    with pytest.raises(BadInput, match=reason) as raised, McpSession(server, seconds=30):
        pass
    assert "\n" not in str(raised.value) and "sk-secret" not in str(raised.value)
    assert capfd.readouterr() == ("", "")


def test_a_url_that_is_no_mcp_server_gives_one_line_without_its_key(serve):
    url = serve(lambda request: Response(b"no", 404)).url + "?key=sk-secret"
    with pytest.raises(BadInput, match="cannot use the MCP server") as raised, McpSession(url, seconds=30):
        pass
    assert "\n" not in str(raised.value) and "sk-secret" not in str(raised.value)


@pytest.fixture
def scripted(serve):
    """An MCP server over HTTP. Its one tool first gives the responses in `failures`, and then works."""

    def answer(request):
        if not request or "id" not in request:
            return Response(b"", 202 if request else 405)
        if request["method"] == "tools/call" and server.failures:
            return server.failures.pop()
        schema = {"type": "object", "properties": {"size": {"enum": [1, 2]}}}
        about = {"name": "s", "version": "1"}
        results = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about},
            "tools/list": {"tools": [{"name": "3d", "inputSchema": schema}]},
            "tools/call": {"content": [{"type": "text", "text": "drawn"}]},
        }
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        outcome = {"result": results[request["method"]]} if request["method"] in results else unknown
        return {"jsonrpc": "2.0", "id": request["id"]} | outcome

    server = serve(answer)
    server.failures = []
    return server


@pytest.mark.parametrize("failure", [DROP, Response(b"", 503), Response(b"", 429)])
def test_a_lost_call_is_sent_again_and_one_that_is_always_lost_is_the_models(scripted, trial, failure):
    (tool,) = mcp_tools([scripted.url], 30)
    assert (tool.name, "enum" in tool.parameters["properties"]["size"]) == ("_3d", False)
    use = trial(mcp=[scripted.url], offered=[tool])
    scripted.failures = [failure]
    assert use("_3d") == "drawn"
    scripted.failures = [failure]
    assert use("_3d") == f"{RESTARTED}\ndrawn"
    scripted.failures = [failure] * 3
    assert (use("_3d"), len(use.recorded())) == ("Error: the connection to the MCP server is lost", 3)


def test_choices_that_providers_refuse_in_an_enum_go_into_the_description():
    fields = {
        "enum": {"enum": ["a", "b"], "default": {"enum": [1]}},
        "size": {"type": "integer", "enum": [1, 2], "description": "In cm."},
        "marks": {"type": "array", "items": {"anyOf": [{"const": True}, {"enum": ['"']}]}},
        "any": {"type": "array"},
    }
    choices = [
        {"type": "boolean", "description": "Must be one of: true."},
        {"type": "string", "description": 'Must be one of: "\\"".'},
    ]
    assert portable({"$schema": "x", "properties": fields, "$defs": {"rate": {"enum": [1, 1.5]}}}) == {
        "type": "object",
        "properties": {
            "enum": fields["enum"],
            "size": {"type": "integer", "description": "In cm. Must be one of: 1, 2."},
            "marks": {"type": "array", "items": {"anyOf": choices}},
            "any": {"type": "array", "items": {}},
        },
        "$defs": {"rate": {"type": "number", "description": "Must be one of: 1, 1.5."}},
    }
