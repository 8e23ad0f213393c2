from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from xplearn.core.errors import BadInput
from xplearn.record.folder import RunFolder, find_run


def create(name="7-2-any"):
    return RunFolder.create(Path(), name, lambda run: {"run": run})


def test_runs_that_start_together_get_names_of_their_own():
    with ThreadPoolExecutor(8) as pool:
        folders = list(pool.map(create, ["same"] * 16))
    assert len({folder.id for folder in folders}) == 16
    assert all(folder.read_manifest() == {"run": folder.id} for folder in folders)


def test_a_run_is_found_by_its_id_its_campaign_or_any_of_its_paths(monkeypatch):
    folder = create()
    create("7-2")
    folder.derived.mkdir(parents=True)
    folder.evidence.touch()
    for name in (folder.id, "7-2-any", folder.record, folder.manifest, folder.evidence, f"{folder.derived}/"):
        assert find_run(str(name), Path()) == folder
    whole = folder.record.resolve()
    monkeypatch.chdir(whole)
    assert find_run(".", Path()).record == find_run("manifest.json", Path()).record == whole


def test_a_campaign_with_two_runs_names_neither():
    create(), create()
    with pytest.raises(BadInput, match="has 2 runs"):
        find_run("7-2-any", Path())
