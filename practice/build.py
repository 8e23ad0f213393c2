"""Writing the families out in GAIA's format."""

import json
from collections.abc import Sequence
from pathlib import Path
from random import Random

from practice import calculations, lookups, tables
from practice.family import Family

FAMILIES = (
    lookups.RECORD,
    calculations.DAYS,
    tables.VOIDED,
    lookups.CORRECTION,
    calculations.BASE,
    tables.SECOND_SHEET,
    lookups.NOTES,
    calculations.CAESAR,
    lookups.MINUTES,
    tables.UNIT,
    calculations.SCRIPT,
    tables.UPDATES,
)


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for stale in folder.glob("practice-[0-9][0-9][0-9].*"):
        stale.unlink()
    # A generator each, so that a change to one family leaves the others, and runs recorded on them, as they are.
    columns = [family.drafts(Random(family.drafts.__name__)) for family in FAMILIES]
    lines: list[str] = []
    for one_of_each in zip(*columns, strict=True):
        for family, draft in zip(FAMILIES, one_of_each, strict=True):
            task_id, file_name = f"practice-{len(lines) + 1:03}", ""
            if draft.attachment is not None:
                file_name = f"{task_id}.{family.extension}"
                (folder / file_name).write_bytes(draft.attachment)
            row = {
                "task_id": task_id,
                "Question": draft.question,
                "Level": family.level,
                "Final answer": str(draft.answer),
                "file_name": file_name,
                "Annotator Metadata": _method(family),
            }
            lines.append(json.dumps(row, ensure_ascii=False) + "\n")
    (folder / "metadata.jsonl").write_bytes("".join(lines).encode())


def _method(family: Family) -> dict[str, str]:
    return {
        "Steps": _numbered(family.steps),
        "Number of steps": str(len(family.steps)),
        "Tools": _numbered(family.tools),
        "Number of tools": str(len(family.tools)),
    }


def _numbered(items: Sequence[str]) -> str:
    return "\n".join(f"{number}. {item}" for number, item in enumerate(items, 1))
