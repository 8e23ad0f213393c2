"""A run has two folders under one root, `cassettes/RUN/` and `evidence/RUN/`."""

import itertools
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from filelock import FileLock, Timeout

from xplearn.core import shipped
from xplearn.core.data import brief
from xplearn.core.errors import BadInput, Mismatch
from xplearn.core.files import check_version, read_json, sync_folder, write_json
from xplearn.core.private import ignore_folder
from xplearn.record.manifest import SCHEMA_VERSION

JOURNAL = "journal"
EPISODES = "episodes.jsonl"
KEPT = ".kept-"
"""Files with this prefix lie beside the evidence until the run ends, and spare `resume` some work."""


@dataclass(frozen=True)
class RunFolder:
    root: Path
    id: str

    @property
    def record(self) -> Path:
        return self.root / "cassettes" / self.id

    @property
    def manifest(self) -> Path:
        return self.record / "manifest.json"

    @property
    def journal(self) -> Path:
        return self.cassette(JOURNAL)

    def cassette(self, unit: str) -> Path:
        return self.record / f"{unit}.jsonl"

    @property
    def derived(self) -> Path:
        return self.root / "evidence" / self.id

    @property
    def evidence(self) -> Path:
        return self.derived / "evidence.json"

    @property
    def episodes(self) -> Path:
        return self.derived / EPISODES

    def read_manifest(self) -> Any:
        if not self.manifest.exists():
            raise Mismatch(f"{self.manifest}: missing")
        manifest = read_json(self.manifest, damaged=Mismatch)
        check_version(manifest, SCHEMA_VERSION, self.manifest)
        return manifest

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the lock that allows one writer at a time. The system frees it when its process dies in any way."""
        if not self.record.is_dir():
            raise BadInput(f"{self.record}: missing, so there is no record of this run")
        for path in (self.derived, *self.record.iterdir()):
            if path.is_symlink():  # in an untrusted folder, a link could redirect our writes to any file
                raise BadInput(f"{path}: a symbolic link, which xplearn does not write through; use a copy")
        try:
            lock = FileLock(self.record / ".lock").acquire(blocking=False)
        except Timeout:
            raise BadInput(f"{self.id} is being written by another process; wait for that to end") from None
        with lock:
            yield

    @classmethod
    def create(
        cls, root: Path, name: str, manifest_for: Callable[[str], dict[str, Any]], private: bool = False
    ) -> Self:
        """Create a run's folder atomically with its manifest in it, under a name that no other run has."""
        stamp = f"{name}-{datetime.now(UTC):%Y%m%dT%H%M%SZ}"
        draft = root / "cassettes" / f".new-{uuid.uuid4().hex}"
        try:
            if private:
                ignore_folder(draft)
            for number in itertools.count(1):
                folder = cls(root, stamp if number == 1 else f"{stamp}-{number}")
                if folder.record.exists() or folder.derived.exists():
                    continue
                write_json(draft / folder.manifest.name, manifest_for(folder.id))
                try:
                    draft.rename(folder.record)
                except OSError:
                    if not folder.record.exists():  # else another process took the name just now
                        raise
                else:
                    break
            sync_folder(draft.parent)
        except OSError as error:
            raise BadInput(f"cannot write to {draft.parent}: {error.strerror}") from None
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return folder


def all_runs(root: Path) -> list[RunFolder]:
    """Return the runs under a root. Evidence without cassettes counts too, so that a check of every run fails on it."""
    folders = [path for side in ("cassettes", "evidence") for path in (root / side).glob("[!.]*")]
    return [RunFolder(root, name) for name in sorted({path.name for path in folders if path.is_dir()})]


def find_run(name: str, root: Path, *, or_shipped: bool = False) -> RunFolder:
    """Find a run by any of its paths, by its id, or by its campaign's name if that campaign has just one run."""
    if os.path.exists(name):  # noqa: PTH110 (Path.exists raises for names that are too long)
        for path in (Path(name), Path(name).resolve()):
            for folder in (path, path.parent):
                if folder.parent.name in ("cassettes", "evidence") and folder.is_dir() and folder.name != "..":
                    return RunFolder(folder.parent.parent, folder.name)
    runs = all_runs(root)
    found = [run for run in runs if run.id == name] or [run for run in runs if campaign_of(run) == name]
    if not found and or_shipped:
        found = [run for run in all_runs(shipped.ROOT) if name in (run.id, campaign_of(run))][:1]
    if len(found) > 1:
        raise BadInput(f"{name} has {len(found)} runs; name one, such as {found[-1].id}")
    if not found:
        raise BadInput(
            f"no run {brief(name, 200)} in {root / 'cassettes'}; `xplearn list` shows the runs that there are, and"
            " --root names another folder"
        )
    return found[0]


def shipped_run(campaign: str) -> RunFolder:
    """Return the shipped run of a campaign. That is the oldest, since a checkout may also hold the user's own runs."""
    for folder in all_runs(shipped.ROOT):
        if campaign_of(folder) == campaign:
            return folder
    raise BadInput(f"no run of {campaign} is in {shipped.ROOT / 'cassettes'}")


def campaign_of(run: RunFolder) -> str:
    return run.id.partition("T")[0].rpartition("-")[0]  # campaign names are lower-case
