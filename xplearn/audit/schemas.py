"""The published JSON Schemas come from the models. `make schemas` writes them, and a test fails if they drift."""

import sys
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.agents.player.memory import Memory
from xplearn.agents.q_learner import QTable
from xplearn.campaign.definition import Campaign
from xplearn.campaign.episodes import Episode
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.run_record import RunManifest
from xplearn.core.data import pretty
from xplearn.envs.treasure_hunt.world import World
from xplearn.methods.summaries.experience import Experience
from xplearn.record.cassette import CassetteRecord
from xplearn.record.journal import JournalRecord

FORMATS: dict[str, Any] = {
    "campaign": Campaign,
    "world": World,
    "manifest": RunManifest,
    "cassette": CassetteRecord,
    "journal": JournalRecord,
    "evidence": Evidence,
    "episode": Episode,
    "q-table": QTable,
    "memory": Memory,
    "experience": Experience,
    "jitrl-memory": RememberedEpisode,
}


def schema_files() -> dict[str, bytes]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schemas: dict[str, Any] = {name: dialect | TypeAdapter(model).json_schema() for name, model in FORMATS.items()}
    # A file may give any arm these keys, which `expand` resolves before the models see them.
    kinds = schemas["campaign"]["$defs"]
    for arm in (kind for name, kind in kinds.items() if name.endswith("Arm")):
        swept = {key: kinds["SweepArm"]["properties"][key] for key in ("seeds", "tune", "against")}
        arm["properties"] = swept | {"grid": {"type": "object"}} | arm["properties"]
    return {f"{name}.schema.json": pretty(schema) for name, schema in schemas.items()}


if __name__ == "__main__":
    for file_name, content in schema_files().items():
        (Path(sys.argv[1]) / file_name).write_bytes(content)
