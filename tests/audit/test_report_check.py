import io
import re
import shutil
from pathlib import Path

import pytest
from matplotlib.image import imread, imsave

from tests.support.runs import QUICK, failures, statuses
from xplearn.report import plots
from xplearn.report.plots import write_plots


@pytest.fixture
def report(cli):
    done = cli("run", "7-1", *QUICK, "--set", "name=mine", "--json")
    return Path("evidence", done.json["run"], "report.html")


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert re.search(old, text)
    path.write_text(re.sub(old, new, text, count=1), encoding="utf-8")


def detail(done, name):
    return next(check["detail"] for check in done.json["checks"] if check["name"] == name)


@pytest.mark.parametrize(
    ("old", "new"),
    [(r"won \d+ of 20", "won 20 of 20"), ("</main>", "<p>A great gain.</p></main>"), ('<meta name="generator".*', "")],
)
def test_an_edited_report_fails_until_it_is_rebuilt(report, cli, audit, old, new):
    edit(report, old, new)
    assert "does not follow from the record" in failures(audit("mine"))["report"]
    cli("finalize", "mine")
    assert statuses(audit("mine"))["report"] == "passed"


def test_a_report_that_came_alone_is_held_against_the_run_that_it_names(report, audit):
    sent = Path(shutil.copy(report, "sent.html"))
    sent.write_bytes(sent.read_bytes().replace(b"\n", b"\r\n"))
    assert statuses(audit(sent))["report"] == "passed"
    edit(sent, r"won \d+ of 20", "won 20 of 20")
    assert "won 20 of 20" in failures(audit(sent))["report"]


def test_a_note_cannot_be_taken_out_of_a_report(report, cli, audit):
    second = cli("run", "7-1", *QUICK, "--set", "name=mine", "--set", "seed=2", "--json").json["run"]
    edit(Path("evidence", second, "report.html"), r'(?s)<section class="notes">.*?</section>\n', "")
    assert "report" in failures(audit(second))


def test_a_report_of_a_later_release_is_not_checked_and_one_of_an_earlier_release_is_impossible(report, audit):
    edit(report, r'content="xplearn [^"]*"', 'content="xplearn 9.0.0"')
    done = audit("mine")
    assert (statuses(done)["report"], "`xplearn finalize mine-" in detail(done, "report")) == ("not checked", True)
    edit(report, "xplearn 9.0.0", "xplearn 0.1.0")
    assert "report" in failures(audit("mine"))


def test_a_plot_that_was_painted_over_or_added_fails(report, cli, audit, monkeypatch):
    monkeypatch.setattr(plots, "write_plots", write_plots)
    cli("finalize", "mine")
    assert statuses(audit("mine"))["report"] == "passed"
    plot = report.with_name("learning.png")
    pixels = imread(io.BytesIO(plot.read_bytes()))
    pixels[100:103, 100:103, :3] = 0.5
    imsave(plot, pixels)
    assert "learning.png is not a plot that the record gives" in failures(audit("mine"))["report"]
    plot.rename(plot.with_name("gain.png"))
    assert "gain.png is not a plot" in failures(audit("mine"))["report"]
