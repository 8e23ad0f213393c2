"""Tasks that a program holds in memory are saved as a file, with their images and documents beside it."""

import io
import json
import os
import re
import shutil
from collections.abc import Collection, Mapping
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.envs.task_file.attachments import has_a_usual_name, is_within, suffix_of

_MODES_OF_PNG = ("1", "L", "LA", "P", "RGB", "RGBA", "I;16")
_ONLY_ITS_TYPE = re.compile(r"<(?!NA>).+>")
"""An object with no text of its own is written so. pandas writes a missing value as <NA>."""


def save_tasks(tasks: Any, folder: Path, file_column: str | None, other_columns: Collection[object]) -> Path:
    """Save a data frame or a list of dicts. The `other_columns` serve another purpose than to name files."""

    @cache
    def names_files(column: object) -> bool:
        return column == file_column if file_column else has_a_usual_name(str(column)) and column not in other_columns

    path, files = folder / "tasks.json", _Files(folder)
    if hasattr(tasks, "columns") and hasattr(tasks, "to_json") and hasattr(tasks, "iloc"):  # pandas
        frame = tasks.copy()
        for column in (column for column, kind in frame.dtypes.items() if kind.kind == "O"):
            frame[column] = frame[column].astype(object).map(partial(files.save, is_a_name=names_files(column)))
        frame.to_json(path, orient="records", date_format="iso", double_precision=15)
        return path
    try:
        rows = [
            {column: files.save(cell, is_a_name=names_files(column)) for column, cell in row.items()}
            if isinstance(row, Mapping)
            else row
            for row in (tasks.to_dicts() if hasattr(tasks, "to_dicts") else tasks)
        ]
        path.write_text(json.dumps(rows, default=_as_plain))
    except TypeError:
        raise BadInput("tasks should be a file's path, a list of dicts, or a data frame") from None
    return path


def _as_plain(value: Any) -> object:
    return value.tolist() if hasattr(value, "tolist") else str(value)  # as text, NumPy shortens a long array


class _Files:
    def __init__(self, folder: Path) -> None:
        self._folder, self._numbers = folder, count(1)

    def save(self, cell: Any, *, is_a_name: bool) -> Any:
        """Return the name under which the cell's file is saved, or the cell itself if it has no file."""
        if isinstance(cell, list):
            return [self.save(one, is_a_name=is_a_name) for one in cell]
        if isinstance(cell, Mapping) and cell.keys() == {"bytes", "path"}:  # Hugging Face keeps a file so
            suffix = Path(cell["path"] or "").suffix
            return self._write(cell["bytes"], suffix) if cell["bytes"] else self.save(cell["path"], is_a_name=True)
        if isinstance(cell, bytes | bytearray | memoryview | io.BytesIO):
            return self._write(cell.getvalue() if isinstance(cell, io.BytesIO) else bytes(cell), "")
        if hasattr(cell, "getexif"):  # an image of Pillow's
            return self._write(_encoded(cell), "")
        if not isinstance(cell, str) and _ONLY_ITS_TYPE.fullmatch(str(cell)):
            problem = f"a task holds an object of the type {type(cell).__name__}"
            raise BadInput(f"{problem}; give a text, a number, or a file as its bytes or its path")
        if not (is_a_name and isinstance(cell, str | Path) and os.path.isfile(cell)):  # noqa: PTH113 (it may be long)
            return cell
        if isinstance(cell, str) and not is_within(Path(cell).resolve(), Path.cwd()):  # it may be a stranger's text
            problem = f"the file {brief(cell, 200)} is hidden, or outside the current folder"
            raise BadInput(f"{problem}; if the model should get it, give it as a pathlib.Path")
        return Path(shutil.copyfile(cell, self._new(Path(cell).suffix))).name

    def _write(self, content: bytes, suffix: str) -> str:
        path = self._new(suffix_of(content) or suffix or ".bin")
        path.write_bytes(content)
        return path.name

    def _new(self, suffix: str) -> Path:
        return self._folder / f"{next(self._numbers)}{suffix}"


def _encoded(image: Any) -> bytes:
    """Return the image without loss: as PNG, or as TIFF if PNG has no such mode."""
    from PIL import ImageOps

    content = io.BytesIO()
    try:
        ImageOps.exif_transpose(image).save(content, "png" if image.mode in _MODES_OF_PNG else "tiff")
    except Exception:  # Pillow raises several kinds
        raise BadInput(
            "a task's image is closed, or cannot be saved; give it open and as RGB, or by its path"
        ) from None
    return content.getvalue()
