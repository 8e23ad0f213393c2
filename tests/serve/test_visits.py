from pathlib import Path

from tests.support.adventure import player
from tests.support.server import Response
from xplearn.envs.adventure.catalog import TREASURE_HUNT, offered
from xplearn.providers.resolve import Flags
from xplearn.serve.visits import Host, Sponsor


def test_a_call_that_is_sent_again_counts_against_the_visitors_allowance(serve, clock):
    server = serve(lambda request: Response(b"<html>") if len(server.requests) == 1 else player(request))
    host = Host(offered(["citadel"], None), [], Sponsor(10, Flags(None, server.url, "m"), False, Path()))
    list(host.watch(TREASURE_HUNT, True, episodes=1, steps=2, seed=1))
    assert (len(server.requests), host.calls_left) == (5, 5)
