"""Each release keeps its campaigns as it shipped them, with their worlds and prompts filled in.

A run is audited against its own release's copy, so a later edit to a campaign cannot make an honest run fail.
`make schemas` writes the current release's file, and a test fails if it drifts from `campaigns/`.
"""

from pathlib import Path
from typing import Any

from pydantic import Field

from xplearn.campaign.definition import Campaign, Definition
from xplearn.campaign.loading import CAMPAIGNS, load_campaign
from xplearn.core.data import Data, Sha256, canonical, digest
from xplearn.core.files import read_json, validate
from xplearn.core.version import __version__
from xplearn.envs.gaia.dataset import load_dataset

FOLDER = CAMPAIGNS / "released"


class Release(Data):
    campaigns: dict[str, dict[str, Any]]
    practice: list[Sha256]
    """Each task of the practice set has its hash here, in order."""
    studies: dict[str, Sha256] = Field(default={})
    """Each campaign with a study has a hash of its tasks and of its methods' settings."""


def study_inputs(plan: Campaign | Definition) -> str | None:
    """Return the hash of what a run copies into its studies, or None if it has none."""
    inputs = {name: fixed for name, arm in plan.arms.items() if (fixed := arm.fixed_inputs())}
    return digest(inputs) if inputs else None


def releases() -> dict[str, Release]:
    """Return every release that this version knows, by its version number."""
    return {path.stem: validate(Release, read_json(path), path) for path in FOLDER.glob("*.json")}


def current_release() -> bytes:
    """Return the file of this release, with one campaign on each line."""
    names = sorted(path.stem for path in CAMPAIGNS.glob("*.toml"))
    campaigns = b",\n".join(canonical(name) + b":" + canonical(load_campaign(name).plain()) for name in names)
    practice = canonical([digest(task.plain()) for task in load_dataset(None, None).tasks])
    studies = canonical({name: found for name in names if (found := study_inputs(load_campaign(name)))})
    return b'{"campaigns":{\n%s\n},\n"practice":%s,\n"studies":%s}\n' % (campaigns, practice, studies)


if __name__ == "__main__":
    Path(FOLDER, f"{__version__}.json").write_bytes(current_release())
