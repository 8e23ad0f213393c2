"""The published JSON Schemas come from the models. `make schemas` writes them, and a test fails if they drift."""

import ast
import inspect
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from xplearn.agents.jitrl.episodes import RememberedEpisode
from xplearn.agents.player.memory import Memory
from xplearn.agents.q_learner import QTable
from xplearn.campaign.definition import Campaign
from xplearn.campaign.episodes import Episode
from xplearn.campaign.evidence import Evidence
from xplearn.campaign.run_record import RunManifest
from xplearn.core.data import pretty
from xplearn.envs.treasure_hunt.world import World
from xplearn.memories.file import MemoryFile
from xplearn.memories.states import STATES
from xplearn.methods.summaries.experience import Experience
from xplearn.record.cassette import CassetteRecord
from xplearn.record.journal import JournalRecord
from xplearn.studies.shorthands import short_keys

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
    "method-memory": MemoryFile,
}


class _Described(GenerateJsonSchema):
    """This describes each field by its docstring. Pydantic can, but would parse the source in every command."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        for kind in schema["cls"].__mro__:
            for name, docstring in _field_docstrings(kind):
                described["properties"].get(name, {}).setdefault("description", docstring)
        return described


def _field_docstrings(kind: type) -> Iterator[tuple[str, str]]:
    if kind.__module__.startswith("xplearn.") and "[" not in kind.__name__:  # a generic with its types has no source
        (definition,) = ast.parse(inspect.getsource(kind)).body
        for statements in pairwise(ast.iter_child_nodes(definition)):
            match statements:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(docstring))):
                    yield name, inspect.cleandoc(docstring)


def schema_files() -> dict[str, bytes]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schemas: dict[str, Any] = {
        name: dialect | TypeAdapter(model).json_schema(schema_generator=_Described) for name, model in FORMATS.items()
    }
    _add_what_a_file_may_write(schemas["campaign"])
    _add_the_shipped_states(schemas["method-memory"])
    return {f"{name}.schema.json": pretty(schema) for name, schema in schemas.items()}


def _add_what_a_file_may_write(campaign: dict[str, Any]) -> None:
    """Add the keys of a campaign file that `expand` resolves before the models see them."""
    models = campaign["$defs"]
    swept = {key: models["SweepArm"]["properties"][key] for key in ("seeds", "tune", "against")}
    for arm in (model for name, model in models.items() if name.endswith("Arm")):
        arm["properties"] = swept | {"grid": {"type": "object"}} | arm["properties"]
    models["MemoryAloneArm"]["properties"] |= swept
    models["StudyArm"]["properties"] |= {key: {} for key in short_keys()}
    (any_arm,) = campaign["properties"]["arms"]["patternProperties"].values()
    any_arm["oneOf"].append({"$ref": "#/$defs/MemoryAloneArm"})


def _add_the_shipped_states(memory: dict[str, Any]) -> None:
    """Hold `state` to the form that its method reads, where that is a shipped one."""
    memory["allOf"] = []
    for name, model in STATES.items():
        state = model.model_json_schema(schema_generator=_Described)
        memory["$defs"] |= state.pop("$defs", {})
        is_this_method = {"properties": {"method": {"properties": {"name": {"const": name}}}}}
        memory["allOf"].append({"if": is_this_method, "then": {"properties": {"state": state}}})


if __name__ == "__main__":
    for file_name, content in schema_files().items():
        (Path(sys.argv[1]) / file_name).write_bytes(content)
