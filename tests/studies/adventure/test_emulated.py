import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.support.adventure import episodes_of, jitrl, player
from tests.support.runs import failures, lines, mend_hashes, only_run, write_lines
from tests.support.study import pupil
from xplearn.envs.adventure.child import Child

GAMES = os.environ.get("XPLEARN_GAMES") and Path(os.environ["XPLEARN_GAMES"]).resolve()
TEXTWORLD = ["--game", "textworld", "--episodes", 2]
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["jericho", "textworld", "faiss", "fastmcp"]))
from xplearn.cli import invoke
sys.exit(invoke(["replay"]))
"""


def untimed(done, root=""):
    played = [episode | {"task": None} for episode in episodes_of(done, root=root)]  # a server words the opening anew
    return done.json["arms"]["agent"] | {"seconds": 0, "played": played}


def replays_without_extras():
    return (
        subprocess.run([sys.executable, "-c", WITHOUT_EXTRAS], env=os.environ | {"PYTHONHASHSEED": "77"}).returncode
        == 0
    )


@pytest.mark.slow
def test_a_generated_game_is_recorded_resumed_mid_episode_and_replayed_without_an_emulator(adventure, cli):
    whole = untimed(adventure(*TEXTWORLD, "--root", "whole"), "whole")
    assert adventure(*TEXTWORLD, "--set", "budget.calls=12").code == 3
    assert untimed(cli("resume", only_run(), "--set", "budget.calls=99", "--json")) == whole
    assert whole["max_score"] == 3
    assert whole["methods"]["jitrl"]["figures"]["steps_with_neighbours"] > 0
    assert replays_without_extras()
    assert sorted(path.name for path in Path().iterdir()) == ["cassettes", "evidence", "whole"]

    records = lines(only_run() / "agent-jitrl-1.jsonl")
    [record for record in records if record.get("name") == "game"][-1]["value"]["state"]["score"] = 99.0
    write_lines(only_run() / "agent-jitrl-1.jsonl", records)
    mend_hashes(only_run())
    assert "score of 99" in failures(cli("audit", only_run(), "--json"))["replay"]


def at_call(number, deed):
    calls = itertools.count(1)

    def model(request):
        if next(calls) == number:
            deed()
        return player(request)

    return model


@pytest.mark.slow
def test_a_sigterm_to_the_whole_job_leaves_no_mark_on_the_result(adventure, cli, serve):
    whole = untimed(adventure(*TEXTWORLD, "--root", "whole"), "whole")

    def terminate():
        for process in [*job.children(recursive=True), job]:
            process.terminate()

    flags = [*TEXTWORLD, "--base-url", serve(at_call(3, terminate)).url, "--model", "m", "--seed", 1, "-n", 4]
    job = psutil.Popen([sys.executable, "-m", "xplearn", "adventure", *map(str, flags)], start_new_session=True)
    assert job.wait() == 3
    assert untimed(cli("resume", only_run(), "--json")) == whole
    assert whole["methods"]["jitrl"]["causes"] == {}


@pytest.mark.slow
def test_a_fault_of_the_game_ends_the_episode_and_not_the_run(adventure, cli, monkeypatch):
    steps, ask = itertools.count(1), Child.ask

    def crashing(child, seconds, method, *arguments):
        if method == "step" and next(steps) in (2, 4):  # the third brings the new emulator back to its position
            child._process.send_signal(signal.SIGSEGV)
        return ask(child, seconds, method, *arguments)

    monkeypatch.setattr(Child, "ask", crashing)
    done = adventure(*TEXTWORLD)
    assert [len(episode["steps"]) for episode in episodes_of(done)] == [1, 4]
    assert [episode.get("cause") for episode in episodes_of(done)] == ["emulator_fault", None]
    assert jitrl(done)["causes"] == {"emulator_fault": 1}
    assert done.code == 0
    assert cli("replay").code == 0


@pytest.mark.slow
def test_the_agent_plays_through_an_mcp_server_with_the_same_results_even_if_it_is_killed(adventure):
    server, others = f"{sys.executable} -m xplearn mcp treasure-hunt", set(psutil.Process().children())

    def kill():
        (started,) = set(psutil.Process().children()) - others
        started.kill()

    disturbed = adventure("--episodes", 2, "--mcp", server, model=at_call(3, kill))
    assert "is lost" in disturbed.err
    assert untimed(disturbed) == untimed(adventure("--episodes", 2))


@pytest.mark.skipif(not GAMES, reason="XPLEARN_GAMES does not name a folder of story files")
def test_a_zork_run_stays_out_of_git_and_replays_without_jericho(adventure, cli):
    done = adventure("--game", "Zork I", "--games", GAMES, "--episodes", 2, "--memory", "m.jsonl")
    assert (done.code, untimed(done)["max_score"], replays_without_extras()) == (0, 350, True)
    assert "--private" in cli("pack", only_run()).refusal()
    subprocess.run(["git", "init", "-q"], check=True)
    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard"], text=True).split()
    assert set(seen) <= {".gitignore", ".m.jsonl.lock"}


@pytest.mark.skipif(not GAMES, reason="XPLEARN_GAMES does not name a folder of story files")
def test_a_campaign_may_name_a_story_file_beside_it_and_the_run_keeps_no_path(cli):
    Path("plans").mkdir()
    Path("plans/story.z5").write_bytes(next(GAMES.rglob("zork1.z5")).read_bytes())
    arm = 'kind = "study"\nenvironment = "story.z5"\nmethods = ["jitrl"]\n'
    arm += 'priors = "flat"\nmemory = false\nepisodes = 1\nmax_steps = 1'
    Path("plans/c.toml").write_text(f'name = "c"\ngates = ["episode_counts"]\n[arms.a]\n{arm}')
    assert (cli("run", "plans/c.toml").code, "plans" in (only_run() / "manifest.json").read_text()) == (0, False)


@pytest.mark.skipif(not GAMES, reason="XPLEARN_GAMES does not name a folder of story files")
def test_a_study_of_a_story_file_says_how_to_resume_it(cli, serve):
    story = next(GAMES.rglob("zork1.z5"))
    flags = ["--base-url", serve(pupil()).url, "--model", "m", "--set", "budget.calls=1"]
    assert f"--game {story}" in cli("study", story, "--methods", "none", *flags).err
