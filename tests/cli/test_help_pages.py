import gettext
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from rich.cells import cell_len

from xplearn.cli import app, help_pages
from xplearn.core import shipped

PAGES = [[], ["experiment"], ["gaia"], ["adventure"]]
CATALOG = help_pages.LOCALES / "zh/LC_MESSAGES/xplearn.mo"


@pytest.fixture
def page_in(cli, monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLUMNS", "80")

    def show(locale, page):
        monkeypatch.setenv("LANG", locale)
        return cli(*page, "--help").out

    return show


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_every_help_string_has_a_chinese_translation(page_in, monkeypatch, page):
    asked = []
    monkeypatch.setattr(help_pages, "_", lambda text: asked.append(text) or gettext.gettext(text))
    chinese = page_in("zh_CN.UTF-8", page)
    assert [text for text in asked if not re.search("[\u4e00-\u9fff]", gettext.gettext(text))] == []
    assert not re.search(r"\b(the|default|Options|Usage)\b", chinese)
    assert max(map(cell_len, chinese.splitlines())) <= 80
    english = page_in("de_DE.UTF-8", page)
    assert english.isascii()
    assert re.findall(r"(?m)^  (?:-|xplearn)\S*", chinese) == re.findall(r"(?m)^  (?:-|xplearn)\S*", english)


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="gettext's msgfmt is not installed")
def test_the_compiled_catalog_matches_its_source():
    subprocess.run(["msgfmt", "--check-format", "-o", "fresh.mo", CATALOG.with_suffix(".po")], check=True)
    with Path("fresh.mo").open("rb") as fresh, CATALOG.open("rb") as shipped:
        assert gettext.GNUTranslations(fresh)._catalog == gettext.GNUTranslations(shipped)._catalog


def test_every_command_is_listed_under_a_title(page_in):
    groups = re.findall(r"(?m)^(\S.*):\n((?:  .*\n)+)", page_in("C", []))
    listed = {name: title for title, rows in groups for name in re.findall(r"(?m)^  ([a-z]+)  ", rows)}
    assert len(listed) == len(app.registered_commands) + len(app.registered_groups)
    assert (listed["replay"], listed["gaia"]) == ("Verify a result", "Run the book's experiments")


@pytest.mark.parametrize("page", help_pages.EXAMPLES)
def test_the_examples_work(cli, page):
    for example in help_pages.EXAMPLES[page]:
        words = shlex.split(example)[1:]
        done = cli(*words, *["--dry-run"] * (page != "xplearn"))
        assert done.code == 0, (example, done.err)
        for key in re.findall(r"\w+_API_KEY", help_pages.EXAMPLES[page][example]):
            assert f"needs {key}" in done.err


def test_the_links_of_the_chinese_readme_lead_somewhere():
    targets = re.findall(r"\]\((?!https:)([^)#]+)", (shipped.ROOT / "README.zh.md").read_text(encoding="utf-8"))
    assert "docs/book.md" in targets
    assert [target for target in targets if not (shipped.ROOT / target).exists()] == []
