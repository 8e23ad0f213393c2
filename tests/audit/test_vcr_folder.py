import os

import pytest

from tests.support.cassettes import interaction, write
from tests.support.server import completion
from xplearn.audit.vcr.folder import MOST_FILES_SHOWN, audit_cassettes
from xplearn.providers.table import MOONSHOT

GOOD = interaction(completion("Hi"))
OTHER_MODEL = interaction(completion("Hi", model="other"))
WEATHER = interaction({"sky": "blue"}, "https://example.org/weather")


def details(findings, name):
    return [check.detail for check in findings.checks if check.name == name]


def write_other_files(folder):
    (folder / "notes.md").write_text("interactions: many")
    (folder / "template.yaml").write_text("{% if broken %}: [")
    (folder / "settings.json").write_text('{"log": {"interactions": true}}')
    (folder / "program").write_bytes(bytes(range(256)))
    write(folder / ".git/old.yaml", OTHER_MODEL)


def test_each_cassette_is_audited_by_itself_and_the_usage_is_summed(tmp_path):
    for name in ("a.yaml", "deep/er/b.yml", "c.json", "test_without_a_suffix"):
        write(tmp_path / name, GOOD)  # test suites copy cassettes, so an ID may come again in another file
    write(tmp_path / "weather.yaml", WEATHER)
    write_other_files(tmp_path)
    findings = audit_cassettes(tmp_path, None, [])
    assert (findings.passed, findings.figures.calls, findings.figures.total_tokens) == (True, 4, 440)
    (total,) = details(findings, "cassettes")
    assert total.startswith("5 read, of which 4 passed and 0 failed; 1 had no reply")
    assert total.endswith("4 other files skipped")


def test_a_folder_without_a_cassette_gives_nothing(tmp_path):
    write_other_files(tmp_path)
    assert audit_cassettes(tmp_path, None, []) is None


def test_a_folder_without_a_call_to_a_model_neither_passes_nor_fails(tmp_path):
    write(tmp_path / "weather.yaml", WEATHER)
    findings = audit_cassettes(tmp_path, None, [])
    assert not findings.passed and all(check.status != "failed" for check in findings.checks)


def test_a_file_that_fails_is_named_and_the_options_reach_it(tmp_path):
    write(tmp_path / "a.yaml", GOOD)
    write(tmp_path / "sub/a.yaml", OTHER_MODEL)
    findings = audit_cassettes(tmp_path, None, [])
    total, file = details(findings, "gate requested_model")
    assert (findings.passed, total) == (False, "failed in 1 file, passed in 1 file")
    assert file.startswith('sub/a.yaml call 1: asked for "m", but "other" answered')
    assert audit_cassettes(tmp_path, None, ["other"]).passed
    assert details(audit_cassettes(tmp_path, MOONSHOT, ["other"]), "gate official_provider")[0] == "failed in 2 files"


@pytest.mark.parametrize(
    "content",
    [b"interactions:\n- request: [", b"interactions: [{request: 1}]", "interactions: []".encode("utf-16")],
    ids=["cut", "shape", "UTF-16"],
)
def test_a_cassette_that_cannot_be_read_is_named_and_the_others_are_still_audited(tmp_path, content):
    (tmp_path / "a.yaml").write_bytes(content)
    write(tmp_path / "b.yaml", GOOD)
    findings = audit_cassettes(tmp_path, None, [])
    assert (findings.passed, findings.figures.calls) == (False, 1)
    assert all(check.status != "failed" for check in findings.checks)
    assert details(findings, "unreadable files")[1].startswith(str(tmp_path / "a.yaml"))


@pytest.mark.skipif(os.name != "posix", reason="needs pipes and links")
def test_pipes_and_loops_are_passed_over_and_a_broken_link_is_named(tmp_path):
    write(tmp_path / "a.yaml", GOOD)
    os.mkfifo(tmp_path / "pipe.yaml")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert audit_cassettes(tmp_path, None, []).figures.calls == 1
    (tmp_path / "gone.yaml").symlink_to("nowhere")
    assert "gone.yaml" in details(audit_cassettes(tmp_path, None, []), "unreadable files")[1]


def test_the_findings_stay_short_however_many_files_fail(tmp_path):
    for number in range(3 * MOST_FILES_SHOWN):
        write(tmp_path / f"{number}.json", OTHER_MODEL)
        (tmp_path / f"{number}.yaml").write_text("interactions: [")
    findings = audit_cassettes(tmp_path, None, [])
    for name in ("gate requested_model", "unreadable files"):
        total, *files = details(findings, name)
        assert (len(files), "30 files" in total) == (MOST_FILES_SHOWN, True)
