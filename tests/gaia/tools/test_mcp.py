import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.server import Response
from xplearn.errors import BadInput, Stopped
from xplearn.gaia.tools.failure import ToolError
from xplearn.gaia.tools.mcp import McpOutput, McpSession

SERVER = [sys.executable, str(Path(__file__).with_name("mcp_server.py"))]


def check_tools(session):
    add = session.tools()[0]
    assert (add.name, add.description, add.parameters["required"]) == ("add", "Adds two numbers.", ["a", "b"])
    with ThreadPoolExecutor(4) as pool:
        sums = list(pool.map(lambda n: session.call("add", {"a": n, "b": 1}), range(8)))
    assert sums == [McpOutput(str(n + 1), None) for n in range(8)]
    shot = session.call("screenshot", {})
    assert shot.text == "the page" and shot.image.startswith("data:image/") and len(shot.image) <= 1_500_000
    for name, message in (("fail", "no such page in ~/pages"), ("add", "required"), ("none", "Unknown tool")):
        with pytest.raises(ToolError, match=message):
            session.call(name, {})


def test_a_stdio_server_works_quietly_without_our_keys_and_ends_with_us(env, capfd):
    env(OPENAI_API_KEY="sk-secret")
    with McpSession(shlex.join(SERVER), seconds=30) as session:
        check_tools(session)
        about = json.loads(session.call("about", {}).text)
    assert "OPENAI_API_KEY" not in about["variables"]
    assert about["session"] != os.getsid(0) and not psutil.pid_exists(about["pid"])
    assert capfd.readouterr() == ("", "")


def test_an_http_server_works_outlasts_a_timeout_and_stops_the_run_by_dying():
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
                with pytest.raises(Stopped, match="is lost"):
                    session.call("about", {})
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("server", "reason"),
    [
        (" ", "give a command line"),
        ("'open", "No closing quotation"),
        ("./none --key sk-secret", "No such file"),
        ("sh -c 'echo no browser >&2'", "its last words: no browser"),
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
