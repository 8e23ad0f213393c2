"""The program that turns one document into text, run as a child: `convert.py PATH SUFFIX`. It imports no xplearn.

Each format goes straight to its own markitdown converter. The MarkItDown class would guess from the content, pass a
damaged file off as plain text, and send audio, even from inside a zip, to a web service.
"""

import io
import os
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

REFUSED, NOT_INSTALLED = 3, 4  # exit statuses
TEXT_LIMIT = 5_000_000
UNPACKED_LIMIT = 256 << 20
MEMBER_LIMIT = 1000
DEPTH_LIMIT = 3

CONVERTERS = {
    ".csv": "CsvConverter",
    ".docx": "DocxConverter",
    ".htm": "HtmlConverter",
    ".html": "HtmlConverter",
    ".pdf": "PdfConverter",
    ".pptx": "PptxConverter",
    ".xls": "XlsConverter",
    ".xlsm": "XlsxConverter",
    ".xlsx": "XlsxConverter",
}


class Unreadable(Exception):
    """The message completes "the file ..."."""


class NotInstalled(Exception):
    pass


def convert(content: bytes, suffix: str, depth: int = 0) -> str:
    if not content:
        raise Unreadable("is empty")
    try:
        text = _gather(_members(content, depth)) if suffix == ".zip" else _document(content, suffix)
    except (Unreadable, NotInstalled):
        raise
    except MemoryError:
        raise Unreadable("is too large to read") from None
    except Exception:  # each parser has errors of its own, and their words may hold paths
        raise Unreadable(f"is corrupt, locked with a password, or not really {suffix}") from None
    if not text.strip():
        raise Unreadable("holds no text" + ("; its pages may be scanned images" if suffix == ".pdf" else ""))
    return text


def _document(content: bytes, suffix: str) -> str:
    if suffix not in CONVERTERS:
        return _plain(content)
    if suffix == ".csv":
        content = _plain(content).encode()
    if suffix in (".htm", ".html") and b"\0" in content[:1024]:
        raise Unreadable("is binary, and not really HTML")
    try:
        import markitdown.converters
    except ImportError as error:
        raise NotInstalled(error.name) from None
    if suffix.startswith(".xls"):
        return _sheets(content)
    converter = getattr(markitdown.converters, CONVERTERS[suffix])()
    try:
        info = markitdown.StreamInfo(extension=suffix, charset="utf-8")
        return str(converter.convert(io.BytesIO(content), info).markdown)
    except markitdown.MissingDependencyException:
        raise NotInstalled(f"markitdown's reader of {suffix}") from None


def _sheets(content: bytes) -> str:
    """As markitdown does it, but that it would turn "NA" into NaN and 00501 into 501, and round numbers."""
    import pandas
    from markitdown.converters import HtmlConverter

    sheets = pandas.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=str, keep_default_na=False)
    tables = {name: sheet.to_html(index=False, header=False, na_rep="") for name, sheet in sheets.items()}
    return "\n\n".join(f"## {name}\n{HtmlConverter().convert_string(table).markdown}" for name, table in tables.items())


def _plain(content: bytes) -> str:
    try:
        if b"\0" not in content:
            return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    raise Unreadable("is not UTF-8 text: it is corrupt, in another encoding, or in a format that cannot be read")


def _members(content: bytes, depth: int) -> Iterator[str]:
    if depth >= DEPTH_LIMIT:
        raise Unreadable("is an archive inside too many archives")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = [one for one in archive.infolist() if not one.is_dir() and not one.filename.startswith("__MACOSX/")]
        if len(members) > MEMBER_LIMIT or sum(member.file_size for member in members) > UNPACKED_LIMIT:
            raise Unreadable(f"unpacks to more than {MEMBER_LIMIT:,} files or {UNPACKED_LIMIT >> 20} MB")
        for member in members:
            try:
                text = convert(_unpack(archive, member), PurePosixPath(member.filename).suffix.lower(), depth + 1)
            except Unreadable as error:
                text = f"[not read: this file {error}]"
            yield f"## File: {member.filename}\n\n{text.strip()}\n\n"


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # with no size, zipfile inflates first and checks afterwards
    except Exception:
        raise Unreadable("is corrupt or locked with a password") from None


def _gather(parts: Iterator[str]) -> str:
    text = ""
    for part in parts:
        text += part
        if len(text) > TEXT_LIMIT:
            break
    return text


def _offline(event: str, arguments: object) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise PermissionError("a converter may not use the network")


def main(path: str, suffix: str) -> int:
    with os.fdopen(os.dup(1), "wb") as result:
        for noisy in (1, 2):  # parsers print warnings
            os.dup2(os.open(os.devnull, os.O_WRONLY), noisy)
        sys.addaudithook(_offline)
        try:
            status, text = 0, convert(Path(path).read_bytes(), suffix)
        except OSError as error:
            status, text = REFUSED, f"cannot be opened: {error.strerror}"
        except Unreadable as error:
            status, text = REFUSED, str(error)
        except NotInstalled as error:
            status, text = NOT_INSTALLED, str(error)
        if len(text) > TEXT_LIMIT:
            text = f"{text[:TEXT_LIMIT]}\n[the rest is cut: the text is longer than {TEXT_LIMIT:,} characters]"
        result.write(text.encode(errors="replace"))
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
