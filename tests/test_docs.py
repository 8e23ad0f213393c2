"""The examples in the docs work."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.gaia import reply
from tests.support.server import wanderer
from tests.support.study import pupil, system_of, write_tasks
from xplearn import TreasureHuntGame
from xplearn.core import shipped

DOCS = shipped.ROOT / "docs"
PAGES = [*sorted(shipped.ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))]


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_example_world_can_be_won():
    Path("cellar.toml").write_text(example("worlds.md", "toml"))
    game = TreasureHuntGame("cellar.toml")
    for action in [
        "take brass key",
        "take club",
        "take ale",
        "go down",
        "use ale",
        "attack with club",
        "go east",
        "take goblet",
    ]:
        game.execute_action(action)
    assert game.victory


@pytest.mark.slow
def test_the_example_campaign_runs(cli, serve):
    Path("mine.toml").write_text(example("campaigns.md", "toml"))
    assert cli("run", "mine.toml", "--base-url", serve(wanderer).url, "--model", "m", "--jobs", 2).code == 0


@pytest.mark.parametrize(("page", "printed"), [("worlds.md", "take rusty sword"), ("treasure-hunt.md", "True")])
@pytest.mark.slow
def test_the_python_examples_run(page, printed, capsys):
    exec(example(page, "python"), {})
    assert printed in capsys.readouterr().out


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def shell(script, **options):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(["bash", "-ec", script], env=os.environ | {"PATH": path}, text=True, **options)


def transcripts(page):
    """Return each command that a page shows after a prompt, with the output below it."""
    blocks = re.findall(r"```console\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    return [pair for block in blocks for pair in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block)]


def pattern_of(shown):
    """A line of three dots stands for any lines, and three dots at the end of a line stand for the rest of it."""
    lines = [
        r"(?:.*\n)*?" if line.strip() == "..." else re.sub(r"\\ \\.\\.\\.$", ".*", re.escape(line)) + r" *\n"
        for line in shown.splitlines()
    ]
    return re.sub(r"\d{8}T\d{6}Z", r"\\d{8}T\\d{6}Z(?:-\\d+)?", "".join(lines))


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if transcripts(page)], ids=lambda page: page.name)
def test_the_output_that_a_page_shows_is_what_its_commands_print(page):
    for command, shown in transcripts(page):
        printed = shell(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
        assert re.fullmatch(rf"\n*{pattern_of(shown)}\n*", printed), f"$ {command}\n{printed}"


def run_commands(page, url=""):
    """Run a page's shell blocks as one script. Lines with make are left out, since CI itself runs them."""
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    script = re.sub(r"(?m)^make .*", "", "".join(blocks)).replace("http://localhost:11434/v1", url)
    done = shell(script, capture_output=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.mark.slow
def test_the_commands_of_the_readme_work():
    printed = run_commands(shipped.ROOT / "README.md")
    assert all(part in printed for part in ("== Retrieving", "ACCEPTED", "It can spend at most"))


@pytest.mark.slow
def test_the_tutorial_leads_to_a_signed_bundle_and_to_a_memory_in_use(serve):
    def model(request):
        if "response_format" in request:
            return reply(request, '{"answer": "blue"}')
        return reply(request, [*re.findall(r"Right answer: (\w+)", system_of(request))[-1:], "blue"][0])

    server = serve(model)
    printed = run_commands(DOCS / "tutorial.md", server.url)
    assert all(part in printed for part in ("\nstopped\n", "No method is shown to beat", "passed       signature"))
    assert ("\nPASSED" in printed, len(server.requests)) == (True, 24 + 24 + 1)
    assert printed.endswith("\ngreen\n")


@pytest.mark.slow
def test_the_example_experiment_runs_and_passes_its_audit(serve):
    Path("doubling.py").write_text(example("your-experiment.md", "python"))
    server = serve(
        lambda request: reply(request, str(2 * int(re.search(r"\d+", request["messages"][0]["content"])[0])))
    )
    assert "held      it doubles well" in run_commands(DOCS / "your-experiment.md", server.url)


@pytest.mark.slow
def test_the_example_method_runs_and_replays(serve):
    Path("mine.py").write_text(example("methods.md", "python"))
    assert "verified" in run_commands(DOCS / "methods.md", serve(pupil()).url)


@pytest.mark.slow
def test_the_example_scorer_runs(cli, serve):
    Path("mine.py").write_text(example("task-files.md", "python"))
    flags = ["--code", "mine.py", "--base-url", serve(pupil(knows=bool)).url, "--model", "m", "--json"]
    done = cli("study", write_tasks([{"question": "All about bees", "answer": "BEES"}]), "--methods", "none", *flags)
    assert done.json["arms"]["study"]["methods"]["none"]["score"]["mean"] == 1


@pytest.mark.slow
def test_the_example_sweep_runs(cli):
    arm = re.findall(r"```toml\n(.*?)```", (DOCS / "campaigns.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    Path("mine.toml").write_text(f'name = "mine"\ngates = ["episode_counts"]\n{arm}episodes = 2\neval_episodes = 0')
    assert list(cli("run", "mine.toml", "--json").json["arms"]) == ["q-1", "q-2", "q-3", "q-4"]
