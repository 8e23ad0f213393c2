"""Users' files are read with one-line errors, and xplearn's own are written atomically."""

import difflib
import json
import os
import stat
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError, ValidationInfo

from xplearn.core.data import brief, field_of, parse
from xplearn.core.errors import BadInput

M = TypeVar("M", bound=BaseModel)

MB = 1 << 20
TOML_LIMIT = 1 * MB
JSON_LIMIT = 256 * MB
DEPTH_LIMIT = 200


def check_file(path: Path, limit: int) -> None:
    """Raise BadInput unless this is a regular file within the limit. A device or a pipe could be read for ever."""
    try:
        status = path.stat()
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    if not stat.S_ISREG(status.st_mode):
        raise BadInput(f"{path}: not a file")
    if status.st_size > limit:
        raise BadInput(f"{path}: larger than the limit of {limit // MB:,} MB")


def read_bytes(path: Path, limit: int) -> bytes:
    check_file(path, limit)
    return path.read_bytes()


def read_text(path: Path, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError:
        in_excel = ', which Excel offers as "CSV UTF-8"' if path.suffix.lower() == ".csv" else ""
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8{in_excel}") from None


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, TOML_LIMIT)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path}: not valid TOML: {error}") from None


def read_json(path: Path, damaged: type[Exception] = BadInput) -> Any:
    text = read_text(path, JSON_LIMIT)
    try:
        return parse(text)
    except ValueError as error:
        raise damaged(f"{path}: not valid JSON: {error}") from None


def check_version(data: Any, known: int, source: object) -> None:
    version = field_of(data, "schema_version")
    if isinstance(version, int) and version > known:
        raise BadInput(f"{source}: schema version {version} is newer than {known}; upgrade xplearn to read it")


def read_model(model: type[M], path: Path) -> M:
    """Read a file into a model: as JSON if the model has a `schema_version`, as saved ones do, and else as TOML."""
    version = model.model_fields.get("schema_version")
    if version is None:
        return validate(model, read_toml(path), path)
    data = read_json(path)
    check_version(data, version.default, path)
    return validate(model, data, path)


def locate(name: str, shipped: Path, what: str, folder: Path = Path()) -> Path:
    """Return the shipped file of that name, or else the file at that path."""
    known = sorted(path.stem for path in shipped.glob("*.toml"))
    if name in known:
        return shipped / f"{name}.toml"
    path = folder / os.path.expanduser(name)  # noqa: PTH111 (Path.expanduser raises for unknown users)
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for names that are too long)
        raise BadInput(f"no {what} {brief(name)}: no such file, and the shipped ones are {', '.join(known)}")
    return path


def from_file(model: type[BaseModel], shipped: Path | None = None, what: str = "") -> BeforeValidator:
    """Return a validator that lets a campaign give a field as a path, or as the name of a file in `shipped`."""

    def load(name: str, folder: Path) -> BaseModel:
        path = locate(name, shipped, what or model.__name__.lower(), folder) if shipped else folder / name
        return read_model(model, path)

    return by_name(model, load, optional=shipped is None)


def by_name(model: type[BaseModel], load: Callable[[str, Path], BaseModel], optional: bool = False) -> BeforeValidator:
    """Return a validator that lets a campaign give a field as a name, or as `{ like = NAME }` with changed keys.

    A manifest is validated without a folder, so it cannot make this open a file.
    """

    def resolve(value: Any, info: ValidationInfo) -> Any:
        folder = info.context and info.context["folder"]
        if folder and isinstance(value, dict) and isinstance(value.get("like"), str):
            changes = {key: part for key, part in value.items() if key != "like"}
            return merged(load(value["like"], folder).model_dump(mode="json"), changes)
        return load(value, folder) if folder and isinstance(value, str) else value

    return BeforeValidator(resolve, json_schema_input_type=model | str | Like | (None if optional else str))


def beside_the_campaign(name: str | None, info: ValidationInfo) -> str | None:
    """Return the path of the named file if it lies beside the campaign, and otherwise the name unchanged."""
    folder = info.context and info.context["folder"]
    if name and folder and ("/" in name or "." in name) and os.path.lexists(folder / name):
        return str(folder / name)
    return name


class Like(BaseModel, extra="allow"):
    like: str


def merged(base: Any, changes: Any) -> Any:
    """Return the base with these changes. A table within a table keeps the keys that the changes leave out."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: merged(base.get(key), part) for key, part in changes.items()}


def validate(model: type[M], data: Any, source: object, folder: Path | None = None) -> M:
    try:
        return model.model_validate(data, context={"folder": folder} if folder else None)
    except ValidationError as error:
        # A mistyped key also makes the right one missing. The typo is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        parts = [str(source), _place(data, first["loc"]), _explain(model, first)]
        raise BadInput(": ".join(part for part in parts if part)) from None


def suggest(word: object, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(str(word)[:100], known, n=1)
    return f"; did you mean {brief(close[0])}?" if close else ""


def _explain(model: type[BaseModel], problem: Mapping[str, Any]) -> str:
    match problem["type"]:
        case "extra_forbidden":
            return "unknown key" + suggest(problem["loc"][-1], _keys_at(model, problem["loc"][:-1]))
        case "missing":
            return "missing"
        case "union_tag_not_found":
            return f"missing the key {problem['ctx']['discriminator']}"
        case "union_tag_invalid":
            return f"{brief(problem['ctx']['tag'])} is not one of {problem['ctx']['expected_tags']}"
        case "value_error":
            return str(problem["ctx"]["error"])
        case "too_long" | "too_short":
            return str(problem["msg"]).replace(" after validation", "")
        case "model_type" | "dict_type" | "model_attributes_type":
            return f"should be a table of keys, not {brief(problem['input'])}"
    return f"{problem['msg'].removeprefix('Input ')}, not {brief(problem['input'])}"


def _keys_at(model: type[BaseModel], steps: Sequence[str | int]) -> list[str]:
    """Return the keys that the table at this place may have. The steps include the tags of unions."""
    schema = model.model_json_schema()

    def kinds(part: Any) -> list[Any]:
        part = schema["$defs"][part["$ref"].rpartition("/")[2]] if "$ref" in part else part
        return [kind for one in part.get("anyOf", part.get("oneOf", [])) for kind in kinds(one)] or [part]

    here = kinds(schema)
    for step in steps:
        tagged = [kind for kind in here if any(one.get("const") == step for one in kind.get("properties", {}).values())]
        inner = [
            kind.get("properties", {}).get(step)
            or kind.get("items")
            or kind.get("additionalProperties")
            or next(iter(kind.get("patternProperties", {}).values()), None)
            for kind in here
        ]
        here = tagged or [kind for part in inner if isinstance(part, dict) for kind in kinds(part)]
    return sorted({key for kind in here for key in kind.get("properties", ())})


def _place(data: Any, steps: Sequence[str | int]) -> str:
    """Return a path such as `rooms["storage"].exits[0].to`, which shows list entries by name where they have one."""
    place = ""
    for position, step in enumerate(steps, 1):
        if isinstance(data, list) and isinstance(step, int):
            data = data[step]
            name = field_of(data, "name")
            place += f"[{brief(name) if isinstance(name, str) else step}]"
        elif isinstance(data, dict) and step in data:
            data = data[step]
            if step != "of":  # the user wrote the keys of a sweep's inner arm beside the sweep's own
                place += f".{step}"
        elif position == len(steps) and step not in ("[key]", *_tags(data)):
            place += f".{step}"  # a missing key; other steps that the data lacks are pydantic's own labels
    return place.removeprefix(".")


def _tags(data: Any) -> tuple[Any, ...]:
    return (data.get("kind"), data.get("name")) if isinstance(data, dict) else (data,)


def write_json(path: Path, value: object) -> None:
    """Write a value with indentation, part by part. Raise BadInput, and write nothing, if it could not be read back."""

    def parts() -> Iterator[bytes]:
        size, pieces = 1, json.JSONEncoder(indent=1, ensure_ascii=False).iterencode(value)
        while part := "".join(islice(pieces, 10_000)).encode():
            if (size := size + len(part)) > JSON_LIMIT:
                raise BadInput(f"{path}: would be larger than the limit of {JSON_LIMIT // MB} MB; use smaller runs")
            if b"\n" + b" " * DEPTH_LIMIT in part:
                raise BadInput(f"{path}: would be nested past the limit of {DEPTH_LIMIT} levels")
            yield part
        yield b"\n"

    write_whole(path, parts())


def write_whole(path: Path, content: bytes | Iterable[bytes]) -> None:
    """Write a file atomically. After a crash or a full disk, it holds either the old content or the new."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    partial.unlink(missing_ok=True)
    try:
        with partial.open("xb") as file:
            file.writelines([content] if isinstance(content, bytes) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    sync_folder(path.parent)


def write_new(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write the files and return their paths. Raise BadInput, and write none, if one exists with other content."""
    for name, content in files.items():
        if (folder / name).exists() and read_bytes(folder / name, JSON_LIMIT) != content:
            raise BadInput(f"{folder / name}: exists with other content, and is left as it is")
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]


def appendable(line: bytes, after: bytes) -> bytes:
    """Return a line with its line end. It also begins with one if the text that it comes after ends without one."""
    is_open = after and not after.endswith(b"\n")
    return b"\n" + line + b"\n" if is_open else line + b"\n"


def sync_folder(folder: Path) -> None:
    """Make a new name in the folder survive a power cut. Windows cannot open folders, and does not need this."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
