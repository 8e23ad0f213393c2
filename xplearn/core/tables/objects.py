"""JSON, JSONL and Parquet files hold their rows as objects, whose values have types."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from xplearn.core.data import brief, field_of, parse
from xplearn.core.errors import BadInput
from xplearn.core.tables.row import IsHeader, Row
from xplearn.core.text import listed

_ONE_A_LINE = "each line should hold one whole object, as after `jq -c . FILE > rows.jsonl`"


def jsonl_rows(lines: Iterable[str], path: Path) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            fields = _parse(line.strip())
        except ValueError as error:
            reason = str(error).replace("at line 1 column", "at column")
            raise BadInput(f"{place}: not valid JSON: {reason}; {_ONE_A_LINE}") from None
        if not isinstance(fields, dict):
            raise BadInput(f"{place}: should be a JSON object, not {brief(fields, 30)}")
        yield Row(place, fields)


def json_rows(text: str, path: Path, is_header: IsHeader | None, part: str | None) -> Iterator[Row]:
    """Yield the rows of an array, of an object of columns or of rows by id, or of the list that `part` names."""
    try:
        rows = _parse(text)
    except ValueError as error:
        if str(error).startswith("trailing characters"):
            problem = f"more follows its first JSON value ({error})"
            raise BadInput(f"{path}: {problem}; if it has several objects, one after another, {_ONE_A_LINE}") from None
        raise BadInput(f"{path}: not valid JSON: {error}") from None
    while isinstance(rows, dict) and len(rows) == 1 and isinstance(inner := next(iter(rows.values())), dict):
        rows = inner
    if isinstance(rows, dict) and len(rows) > 1 and part is None:
        rows = _data_frame(rows, is_header) or rows
    lists = (_lists_of_rows(rows) or _tasks_by_id(rows, is_header)) if isinstance(rows, dict) else {}
    beside = None
    if lists:
        beside = _texts({name: value for name, value in rows.items() if name not in lists})
        rows = lists[only_part(list(lists), part, path, "lists of rows")]
    else:
        refuse_sheet(path, part)
        rows = (_rows_by_id(rows) or [rows]) if isinstance(rows, dict) else rows
    for number, fields in enumerate(rows, 1):
        place = f"{path}, row {number}"
        if isinstance(fields, list):  # its columns are known by their numbers
            fields = {str(column): value for column, value in enumerate(fields, 1)}
        if not isinstance(fields, dict):
            raise BadInput(f"{place}: should be a JSON object, not {brief(fields, 30)}")
        yield Row(place, fields, beside=beside)


def _parse(text: str) -> Any:
    """Parse JSON, in which Python may have written NaN for a missing value."""
    try:
        return parse(text)
    except ValueError:
        from_json(text, allow_inf_nan=True)  # this raises if anything else is wrong
        return json.loads(text, parse_constant=_as_missing)


def _as_missing(constant: str) -> None:
    if constant != "NaN":
        raise ValueError(f"it has no {constant}, so write that in quotes")


def _rows_by_id(value: object) -> list[dict[str, Any]]:
    """Return the rows of an object that has one for each id. Else return none."""
    if isinstance(value, dict) and len(value) > 1 and all(isinstance(one, dict) for one in value.values()):
        return [{"id": name} | fields for name, fields in value.items()]
    return []


def _tasks_by_id(fields: dict[str, Any], is_header: IsHeader | None) -> dict[str, Any]:
    """Return the rows of each field that has a task for each id. A row's numbers or its columns show it as a task."""
    if is_header is None or is_header(list(fields)):
        return {}
    found = {name: rows for name, value in fields.items() if (rows := _rows_by_id(value))}
    return {name: rows for name, rows in found.items() if str(rows[0]["id"]).isdigit() or is_header(list(rows[0]))}


def _texts(fields: dict[str, Any]) -> dict[str, str | list[str]]:
    """Return the texts and lists of texts in an object. A nested one has a name such as `metadata.prompt`."""
    texts: dict[str, str | list[str]] = {}
    for name, value in fields.items():
        if isinstance(value, dict):
            texts |= {f"{name}.{inner}": text for inner, text in _texts(value).items()}
        elif isinstance(value, str) or (isinstance(value, list) and all(isinstance(one, str) for one in value)):
            texts[name] = value
    return {name: text for name, text in texts.items() if "".join(text).strip()}


def _data_frame(frame: dict[str, Any], is_header: IsHeader | None) -> list[dict[str, Any]]:
    """Return the rows of an object that names each column once, as a data frame saves it. Else return none."""
    names, columns = list(frame), list(frame.values())
    if frame.keys() - {"index"} == {"columns", "data"} and all(isinstance(one, list) for one in columns):
        names, rows = list(map(str, frame["columns"])), frame["data"]
        is_a_frame = all(isinstance(row, list) and len(row) == len(names) for row in rows)
    elif all(isinstance(one, dict) and one.keys() == columns[0].keys() for one in columns):
        index = list(columns[0])
        rows = ([column[key] for column in columns] for key in index)
        is_numbered = all(map(str.isdigit, index)) and not all(map(str.isdigit, names))
        is_a_frame = is_numbered or bool(is_header and is_header(names) and not is_header(index))
    else:
        rows = zip(*columns, strict=True) if all(isinstance(one, list) for one in columns) else None
        is_a_frame = bool(rows and len(set(map(len, columns))) == 1 and is_header and is_header(names))
    return [dict(zip(names, row, strict=True)) for row in rows] if is_a_frame else []


def _lists_of_rows(fields: dict[str, Any]) -> dict[str, Any]:
    of_objects = {name: one for name, one in fields.items() if _holds(one, dict)}
    return of_objects or {name: one for name, one in fields.items() if _holds(one, list)}


def refuse_sheet(path: Path, sheet: str | None) -> None:
    if sheet is not None:
        raise BadInput(f"{path}: --sheet would have no effect, since this file holds one table")


def _holds(value: object, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], kind)


def only_part(names: list[str], chosen: str | None, path: Path, what: str) -> str:
    """Return the name of the chosen sheet or list, or else of the only one."""
    if chosen is None and len(names) == 1:
        return names[0]
    if chosen in names:
        return chosen
    raise BadInput(f"{path}: its {what} are {listed([brief(name) for name in names])}; choose one with --sheet")


def parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    number = 0
    try:
        with path.open("rb") as stream:
            file = pyarrow.parquet.ParquetFile(stream)
            schema = file.schema_arrow
            classes = _class_names(schema.metadata or {})
            # As a Python float, the 32-bit number 0.1 would be 0.10000000149.
            as_text = [one.with_type(pyarrow.string()) if one.type == pyarrow.float32() else one for one in schema]
            for batch in file.iter_batches():
                for fields in batch.cast(pyarrow.schema(as_text)).to_pylist():
                    number += 1
                    fields |= {column: names.get(fields.get(column)) for column, names in classes.items()}
                    yield Row(f"{path}, row {number}", fields)
    except (pyarrow.ArrowException, OSError, ValueError):
        raise BadInput(f"{path}: not a whole parquet file; download it again") from None


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, dict[Any, str]]:
    """Return what the numbers in each column of classes stand for. Hugging Face keeps that beside the rows."""
    features = field_of(field_of(parse(metadata.get(b"huggingface", b"{}")), "info"), "features")
    found = {column: field_of(feature, "names") for column, feature in (features or {}).items()}
    return {column: dict(enumerate(names)) for column, names in found.items() if isinstance(names, list)}
