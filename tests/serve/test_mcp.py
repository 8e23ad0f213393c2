import asyncio
import json
import shlex
import socket
import subprocess
import sys
from contextlib import closing

import httpx2
import psutil
import pytest
from fastmcp import Client
from fastmcp.exceptions import ToolError

from tests.support.server import SHORTEST_WIN
from xplearn.core.errors import BadInput, Unavailable
from xplearn.envs.adventure.catalog import identify, open_game
from xplearn.envs.adventure.remote import RemoteGame
from xplearn.serve import mcp

SERVER = """
import os, sys
from xplearn.envs.adventure.catalog import identify
from xplearn.serve.mcp import serve
os.environ["XDG_CACHE_HOME"] = sys.argv[1]
serve({name: identify(name) for name in ["citadel", "textworld"]}, *map(int, sys.argv[2:]))
"""


@pytest.fixture(scope="module")
def command(request):
    return [sys.executable, "-c", SERVER, str(request.config.cache.mkdir("games"))]


@pytest.fixture(scope="module")
def http(command):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*command, str(port)]) as process:
        try:
            watched = psutil.Process(process.pid)
            while not any(end.status == psutil.CONN_LISTEN for end in watched.net_connections()):
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.05)
            yield f"http://127.0.0.1:{port}/mcp", watched
        finally:
            process.kill()


async def call(client, tool, **arguments):
    return (await client.call_tool(tool, arguments)).structured_content


def play(game, commands):
    game.reset(4)
    seen = [game.state(), game.forfeit_move(), game.state()]
    for command in commands:
        seen += [game.execute_action(command), game.state(), game.get_available_actions(), game.score, game.done]
    return seen


@pytest.mark.slow
def test_over_stdio_a_game_plays_as_in_process_until_the_server_is_lost(command):
    commands = ["", "dance", *SHORTEST_WIN, "go north"]
    before = set(psutil.Process().children())
    with closing(RemoteGame(shlex.join(command), "treasure-hunt")) as game:
        assert play(game, commands) == play(open_game(identify("book")), commands)
        assert game.victory
        (server,) = set(psutil.Process().children()) - before
        server.kill()
        with pytest.raises(Unavailable, match="lost"):
            game.reset()


@pytest.mark.slow
def test_over_http_an_emulator_plays_as_in_process_even_after_it_was_killed(http, command, monkeypatch):
    url, server = http
    monkeypatch.setenv("XDG_CACHE_HOME", command[-1])
    with closing(RemoteGame(url, "textworld")) as game, closing(open_game(identify("textworld"))) as local:
        commands = ["save", "\ud800 é", *local.state().goal.removeprefix("To win: ").split(", then ")]
        server.children()[0].kill()
        assert play(game, commands) == play(local, commands)
        assert game.victory
        emulators = server.children()
    assert psutil.wait_procs(emulators, timeout=20) == (emulators, [])


def test_clients_start_on_the_treasure_hunt_and_share_nothing(http):
    async def visit():
        async with Client(http[0]) as one, Client(http[0]) as other:
            assert {tool.name for tool in await one.list_tools()} == {"play_action", "reset_game", "get_valid_actions"}
            assert await call(one, "get_valid_actions") == {"result": open_game(identify("book")).state().actions}
            await call(one, "play_action", action="look around")
            assert await call(other, "reset_game", game="citadel") == open_game(identify("citadel")).state().plain()
            assert (await call(one, "play_action", action="look around"))["moves"] == 2
            assert await call(other, "reset_game") == open_game(identify("citadel")).state().plain()

    asyncio.run(visit())


def test_a_client_without_a_session_is_told_so(http):
    async def visit():
        async with Client(http[0], mode="2026-07-28") as client:
            await call(client, "get_valid_actions")

    with pytest.raises(ToolError, match="needs a session"):
        asyncio.run(visit())


@pytest.mark.parametrize("name", ["textworld:5", "../world.toml"])
def test_only_the_games_given_are_opened(http, name):
    with pytest.raises(BadInput, match="it has treasure-hunt, citadel, textworld"):
        RemoteGame(http[0], name)


def test_http_is_for_this_machine_and_not_for_web_pages(http):
    url, server = http
    assert {end.laddr.ip for end in server.net_connections() if end.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert httpx2.post(url, json={}, headers={"Host": "other.example"}).status_code == 421
    assert httpx2.post(url, json={}, headers={"Origin": "https://other.example"}).status_code == 403


def test_a_port_in_use_is_bad_input():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(BadInput, match="choose another"):
        mcp.serve({}, taken.getsockname()[1])


def test_clients_that_never_say_goodbye_lock_nobody_out_and_keep_their_games(http):
    headers = {"Accept": "application/json, text/event-stream"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}

    def post(client, session, method, **fields):
        return client.post(http[0], json={"jsonrpc": "2.0", "method": method} | fields, headers=headers | session)

    def move(client, session, action):
        params = {"name": "play_action", "arguments": {"action": action}}
        answer = post(client, session, "tools/call", id=2, params=params).text
        return json.loads(answer.partition("data:")[2])["result"]["structuredContent"]

    sessions = []
    with httpx2.Client(timeout=120) as client:
        for _ in range(mcp.MAX_GAMES + 1):
            answer = post(client, {}, "initialize", id=1, params=hello)
            sessions.append({"mcp-session-id": answer.headers["mcp-session-id"]})
            post(client, sessions[-1], "notifications/initialized")
            assert move(client, sessions[-1], "take rusty sword")["moves"] == 1
        assert move(client, sessions[0], "check inventory")["observation"] == "You hold: rusty sword."


def test_a_client_gets_no_short_commands_and_can_spend_a_move():
    async def visit():
        async with Client(mcp.build_server({})) as client:
            assert (await call(client, "play_action", action="n"))["observation"] == "That is not a command."
            assert (await call(client, "play_action", action=None))["moves"] == 2

    asyncio.run(visit())
