"""A workbook's cells are shown with their addresses, fills, percentages and formulas."""

import colorsys
import io
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from xplearn.core.workbooks import cell_text, xls_cell_text
from xplearn.tools.formats.tables import markdown_table

Cells = dict[tuple[int, int], str]
"""Each cell that has a value or a fill is keyed by its row and column, counted from 1."""

# A cell names a theme's colour by its place in this order, which is not the order in the theme's file.
_THEME = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")


def workbook_text(content: bytes) -> str:
    """Return a table for each sheet of an xlsx or xls file. The content decides which, since names often lie."""
    sheets = _xlsx_sheets(content) if content.startswith(b"PK") else _xls_sheets(content)
    return "\n\n".join(f"## {name}\n{_table(cells)}" for name, cells in sheets)


def _table(cells: Cells) -> str:
    from openpyxl.utils import get_column_letter  # type: ignore[import-untyped]

    if not cells:
        return "This sheet is empty."
    rows, columns = (sorted(set(numbers)) for numbers in zip(*cells, strict=True))
    body = [[str(row), *(cells.get((row, column), "") for column in columns)] for row in rows]
    return markdown_table([["row", *map(get_column_letter, columns)], *body])


def _xlsx_sheets(content: bytes) -> Iterator[tuple[str, Cells]]:
    import openpyxl  # type: ignore[import-untyped]

    # openpyxl gives either the formulas or their stored values, so the file is read twice.
    values, formulas = (
        openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=stored) for stored in (True, False)
    )
    palette = _Palette(values)
    for sheet, formula_sheet in zip(values.worksheets, formulas.worksheets, strict=True):
        sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
        formula_sheet.reset_dimensions()
        cells: Cells = {}
        for row, formula_row in zip(sheet.iter_rows(), formula_sheet.iter_rows(), strict=True):
            for cell, written in zip(row, formula_row, strict=True):
                if text := _with_fill(_xlsx_value(cell, written), palette.fill(cell.fill)):
                    cells[cell.row, cell.column] = text
        yield sheet.title, cells


def _xlsx_value(cell: Any, written: Any) -> str:
    text = cell_text(cell.value, cell.number_format or "")
    if written.data_type != "f":
        return text
    formula = written.value if isinstance(written.value, str) else getattr(written.value, "text", "")
    if cell.value is None and cell.data_type != "str":  # "str" marks a stored value that is the empty text
        return f"{formula} [formula with no stored value]"
    # Programs that cannot calculate store 0 for every formula.
    return f"{text} [stored for the formula {formula}]" if cell.value == 0 and cell.data_type == "n" else text


class _Palette:
    def __init__(self, book: Any) -> None:
        from openpyxl.writer.theme import theme_xml  # type: ignore[import-untyped]
        from openpyxl.xml.functions import fromstring  # type: ignore[import-untyped]

        scheme = fromstring(book.loaded_theme or theme_xml.encode()).find(".//{*}clrScheme")
        colours = [None if scheme is None else scheme.find(f"{{*}}{name}/*") for name in _THEME]
        self._theme = [None if one is None else one.get("lastClr") or one.get("val") for one in colours]
        self._indexed = [*list(book._colors)[:64], "000000", "FFFFFF"]  # the last two are the system's own

    def fill(self, fill: Any) -> str:
        """Return a fill's colour as `#RRGGBB`, or nothing for a cell without a fill."""
        if fill is None or not fill.fill_type:
            return ""
        if fill.tagname == "gradientFill":
            return " to ".join(self._colour(stop.color) for stop in fill.stop)
        colour = self._colour(fill.fgColor)
        return colour if fill.fill_type == "solid" else f"{colour} pattern on {self._colour(fill.bgColor)}"

    def _colour(self, colour: Any) -> str:
        rgb = colour.value
        if colour.type != "rgb":
            listed = self._theme if colour.type == "theme" else self._indexed
            rgb = listed[colour.value] if colour.type != "auto" and 0 <= colour.value < len(listed) else None
        return _tinted(rgb[-6:], colour.tint) if re.fullmatch("[0-9A-Fa-f]{6,8}", rgb or "") else "of unknown colour"


@cache
def _tinted(rgb: str, tint: float) -> str:
    """Return the colour made lighter by a positive tint, or darker by a negative one."""
    hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in bytes.fromhex(rgb)))
    lightness += tint * (lightness if tint < 0 else 1 - lightness)
    return "#" + bytes(round(part * 255) for part in colorsys.hls_to_rgb(hue, lightness, saturation)).hex().upper()


def _xls_sheets(content: bytes) -> Iterator[tuple[str, Cells]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, ragged_rows=True)
    for sheet in book.sheets():
        cells: Cells = {}
        for row, in_row in enumerate(sheet.get_rows()):
            for column, cell in enumerate(in_row):
                style = book.xf_list[cell.xf_index]
                rgb = style.background.fill_pattern and book.colour_map.get(style.background.pattern_colour_index)
                if text := _with_fill(xls_cell_text(cell, book), f"#{bytes(rgb).hex().upper()}" if rgb else ""):
                    cells[row + 1, column + 1] = text
        yield sheet.name, cells


def _with_fill(text: str, fill: str) -> str:
    return f"{text} [fill {fill}]".lstrip() if fill else text
