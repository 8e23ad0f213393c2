"""A manifest states everything that was fixed before a run's first call."""

import json
import platform
import re
import subprocess
from datetime import datetime
from functools import cache
from importlib import metadata
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, Field

from xplearn.core.data import Count, Data, unless_empty
from xplearn.core.shipped import PACKAGE
from xplearn.core.version import __version__

SCHEMA_VERSION = 3
"""The manifest, and the cassettes and the journal beside it, share one format version."""

D = TypeVar("D")
RunId = Annotated[str, Field(pattern=r"^[a-z0-9][A-Za-z0-9_-]*$", max_length=100)]
RunOutcome = Literal["accepted", "rejected", "unfinished", "damaged"]


def version_order(version: str) -> list[int]:
    """Return a key by which releases sort from the oldest to the newest."""
    return [int(number) for number in re.findall(r"\d{1,9}", version)]


def _zoned(text: str) -> str:
    if datetime.fromisoformat(text).tzinfo is None:
        raise ValueError("should be a time with its zone, such as 2026-01-31T12:00:00Z")
    return text


Time = Annotated[str, AfterValidator(_zoned)]


class Software(Data):
    package_version: str
    source_commit: str | None
    """The commit ends in `-dirty` if the package had uncommitted changes."""
    python: str
    platform: str


class EarlierAttempt(Data):
    run: str
    outcome: RunOutcome


class RelatedRun(EarlierAttempt):
    """A related run is another run in the author's folder that shares an environment or a task with this one."""

    differences: list[str]
    headline: str
    """The headline is its first finding, as its stored evidence gave it."""
    had_other_claims: bool
    tasks_not_here: int
    their_scores: dict[str, str]
    """Its score is given for each task that this run leaves out. If it has rows, all of their tasks are given."""


Relation = RelatedRun | Literal["private"] | None
"""What a run may say of another: a description, only that it is related but private, or nothing if it is unrelated."""


class Manifest(Data, Generic[D]):
    schema_version: Literal[1, 2, 3] = 3
    run: RunId
    started_at: Time
    software: Software
    earlier_attempts: list[EarlierAttempt]
    related_runs: list[RelatedRun] = unless_empty([])
    private_runs: Count = unless_empty(0)
    """This many further related runs are private. A public run says nothing else of them."""
    definition: D


@cache
def this_software() -> Software:
    return Software(
        package_version=__version__,
        source_commit=_checkout_commit() if (PACKAGE.parent / ".git").exists() else _installed_commit(),
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
    )


def _checkout_commit() -> str | None:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=PACKAGE, capture_output=True, text=True, check=True)
        return done.stdout.strip()

    try:
        dirty = git("--no-optional-locks", "status", "--porcelain", ".")
        return git("rev-parse", "HEAD") + ("-dirty" if dirty else "")
    except (OSError, subprocess.CalledProcessError):
        return None


def _installed_commit() -> str | None:
    """Return the commit that pip noted if it installed xplearn from a git URL, or else None."""
    for distribution in metadata.distributions(name="xplearn"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if commit := origin.get("vcs_info", {}).get("commit_id"):
            return str(commit)
    return None
