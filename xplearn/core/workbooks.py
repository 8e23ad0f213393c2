"""The cells of an Excel workbook are read as text, with the signs and leading zeros that their formats show."""

import datetime
import io
import re
from collections.abc import Iterator
from typing import Any


def visible_sheets(content: bytes) -> dict[str, list[list[str]]]:
    """Return the rows of each sheet of an xlsx or xls file that is not hidden. A formula gives its stored value."""
    return dict(_xlsx_sheets(content) if content.startswith(b"PK") else _xls_sheets(content))


def _xlsx_sheets(content: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    import openpyxl  # type: ignore[import-untyped]

    for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs state a wrong size, which would cut the sheet short
            yield sheet.title, [[cell_text(cell.value, cell.number_format or "") for cell in row] for row in sheet]


def _xls_sheets(content: bytes) -> Iterator[tuple[str, list[list[str]]]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, formatting_info=True, logfile=io.StringIO())
    for sheet in book.sheets():
        if not sheet.visibility:
            yield sheet.name, [[xls_cell_text(cell, book) for cell in row] for row in sheet.get_rows()]


def xls_cell_text(cell: Any, book: Any) -> str:
    import xlrd

    value = cell.value
    if cell.ctype == xlrd.XL_CELL_DATE:
        moment = xlrd.xldate_as_datetime(value, book.datemode)
        value = moment.time() if value < 1 else moment
    elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
        value = bool(value)
    elif cell.ctype == xlrd.XL_CELL_ERROR:
        value = xlrd.error_text_from_code[value]
    number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    return cell_text(value, getattr(number_format, "format_str", None) or "")


def cell_text(value: object, number_format: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, number_format.partition(";")[0])
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _number(value: float, number_format: str) -> str:
    """Return the number with the percent sign, currency sign or leading zeros of its format, but never rounded."""
    if "%" in re.sub(r'"[^"]*"|[\\_*].', "", number_format):  # in quotes or escaped, the sign does not scale
        return f"{value * 100:.15g}%"
    text = str(value) if isinstance(value, int) else f"{value:.15g}"  # spreadsheets keep 15 digits
    if re.fullmatch("0+", number_format):
        return text.zfill(len(number_format)) if text.isdigit() else text
    sign = re.search("[$€£¥₹%]", re.sub(r"\[\$|[_*].", "", number_format))
    if not sign:
        return text
    return f"{text}%" if sign[0] == "%" else f"{sign[0]}{text}"
