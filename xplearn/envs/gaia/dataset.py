"""A data set is the practice set, or a copy of GAIA in any of the layouts in which people have it."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from xplearn.core.data import brief, parse
from xplearn.core.errors import BadInput
from xplearn.core.files import JSON_LIMIT, check_file, read_text, validate
from xplearn.core.tables import LFS_POINTER, Row, jsonl_rows, parquet_rows
from xplearn.envs.gaia.task import Annotation, GaiaTask

Split = Literal["validation", "test"]

PRACTICE = Path(__file__).parent / "practice"
EDITION = "2023"
PLACEHOLDER = "0-0-0-0-0"

HIDDEN = "?"
"""The test split has this in place of each answer."""

_SPLITS: dict[str, Split] = {"validation": "validation", "test": "test"}
_METADATA = re.compile(r"metadata(\.level\d)?\.(jsonl|parquet)", re.IGNORECASE)
_NUMBERING = re.compile(r"^\d+[.)](?!\d)\s*")


@dataclass(frozen=True)
class Dataset:
    kind: Literal["gaia", "practice"]
    split: Split
    folder: Path
    tasks: list[GaiaTask]
    annotations: dict[str, Annotation]
    all_ids: list[str]
    """The ids include that of the placeholder row, which is never run but which the leaderboard counts."""

    def attachment(self, task: GaiaTask) -> Path | None:
        """Return the path of the task's attachment, or None if the task has none.

        The file may not exist. In a Hugging Face cache it is a link to a file with no extension.
        """
        return self.folder / task.file_name if task.file_name else None


def load_dataset(path: Path | None, split: Split | None) -> Dataset:
    """Load the data set at `path`, or the practice set if there is no path.

    With no `split`, load the split that the path leads to, or else validation.
    """
    if path is None and split == "test":
        raise BadInput("the practice set has no test split; name a copy of GAIA with --dataset")
    rows: dict[str, Row] = {}
    try:
        # The path is not resolved, since in a Hugging Face cache that would lead away from the attachments.
        files = _find(Path(os.path.abspath(os.path.expanduser(path or PRACTICE))), split)  # noqa: PTH100, PTH111
        for file in files:
            for row in _read(file):
                row.claim_id("task_id", rows)
    except OSError as error:
        raise BadInput(f"{error.filename or path}: {error.strerror}") from None
    real = {task_id: row for task_id, row in rows.items() if task_id != PLACEHOLDER}
    if not real:
        raise BadInput(f"{files[0]}: holds no tasks")
    split = _settle_split(files[0], split, {row.text("Final answer").strip() for row in real.values()})
    tasks = [_task(task_id, row, split, files[0]) for task_id, row in real.items()]
    annotations = {task_id: found for task_id, row in real.items() if (found := _annotation(row))}
    is_practice = path is None or set(tasks) <= set(load_dataset(None, None).tasks)
    return Dataset("practice" if is_practice else "gaia", split, files[0].parent, tasks, annotations, list(rows))


def _find(path: Path, split: Split | None) -> list[Path]:
    if not path.is_dir():
        return [path]
    wanted = split or "validation"
    for folder in (path, path / wanted, path / EDITION / wanted):
        for name in ("metadata.jsonl", "metadata.parquet"):
            if os.path.lexists(folder / name):
                return [folder / name]
        # These repeat the rows of the whole file, so they count only where that is absent.
        if subsets := sorted(folder.glob("metadata.level[0-9].parquet")):
            return subsets
    other = "test" if wanted == "validation" else "validation"
    if (path / other).is_dir() or (path / EDITION / other).is_dir():
        raise BadInput(f"{path}: has no metadata for the {wanted} split; for the other one, use --split {other}")
    raise BadInput(f"{path}: no metadata.jsonl or metadata.parquet here, in {wanted} or in {EDITION}/{wanted}")


def _read(file: Path) -> Iterator[Row]:
    check_file(file, JSON_LIMIT)
    with file.open("rb") as stream:
        start = stream.read(100)
    if start.startswith(LFS_POINTER):
        raise BadInput(f"{file}: a git-lfs pointer, not the data; run `git lfs pull` there, or use --download")
    if start.startswith(b"PAR1") or file.suffix == ".parquet":
        return parquet_rows(file)
    return jsonl_rows(io.StringIO(read_text(file, JSON_LIMIT), newline=None), file)


def _settle_split(file: Path, asked: Split | None, answers: set[str]) -> Split:
    named = _SPLITS.get(file.parent.name.lower())
    if asked and named and asked != named:
        raise BadInput(f"{file.parent}: this folder holds the {named} split, but the {asked} split was asked for")
    if answers == {HIDDEN}:
        if asked == "validation":
            raise BadInput(f'{file}: every answer is "?", so this is the test split, not validation')
        return "test"
    if asked == "test" and not named and not answers <= {HIDDEN, ""}:
        raise BadInput(f"{file}: holds answers, so it is not the test split")
    return asked or named or "validation"


def _task(task_id: str, row: Row, split: Split, metadata: Path) -> GaiaTask:
    question = row.required("Question")
    level = row.required("Level").strip()
    if level not in ("1", "2", "3"):
        raise row.bad(f'"Level" should be 1, 2 or 3, not {brief(row.fields["Level"])}')
    answer = row.required("Final answer") if split == "validation" else None
    if answer and answer.strip() == HIDDEN:  # the scorer would mark an empty reply correct
        raise row.bad('"Final answer" is "?", as in the test split, but other rows have answers')
    name = row.text("file_name").strip()
    if name in (".", "..") or re.search(r"[/\\:\x00-\x1f]", name):
        raise row.bad(f'"file_name" should be the plain name of a file beside the metadata, not {brief(name)}')
    if name.casefold() == metadata.name.casefold() or _METADATA.fullmatch(name):
        raise row.bad('"file_name" names the metadata, which would show the solver the answers')
    fields = {"id": task_id, "question": question, "level": int(level), "answer": answer, "file_name": name or None}
    return validate(GaiaTask, fields, row.place)


def _annotation(row: Row) -> Annotation | None:
    notes = row.fields.get("Annotator Metadata")
    if isinstance(notes, str):
        try:
            notes = parse(notes) if notes.strip() else None
        except ValueError:
            raise row.bad('"Annotator Metadata" is text, but not valid JSON') from None
    if not notes:
        return None
    if not isinstance(notes, dict):
        raise row.bad(f'"Annotator Metadata" should be a JSON object, not {brief(notes, 30)}')
    inner = Row(row.place, notes)
    steps = _items(inner.text("Steps"))
    tools = [tool for tool in _items(inner.text("Tools")) if tool.rstrip(".").lower() != "none"]
    return Annotation(steps=steps, tools=tools) if steps else None


def _items(text: str) -> list[str]:
    return [item for line in text.splitlines() if (item := _NUMBERING.sub("", line.strip()))]
