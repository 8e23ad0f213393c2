"""Small attachments that carry no author, no clock time and nothing of the machine that built them."""

import csv
import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

from openpyxl import Workbook  # type: ignore[import-untyped]
from pptx import Presentation

Rows = Sequence[Sequence[str | int]]

_XML = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>'
_SCHEMAS = "http://schemas.openxmlformats.org"


def as_csv(rows: Rows) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def as_zip(members: Mapping[str, bytes]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o644 << 16
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def as_xlsx(sheets: Mapping[str, Rows]) -> bytes:
    book, content = Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return _anonymous(content)


def as_pptx(slides: Sequence[tuple[str, str, str]]) -> bytes:
    """Each slide is a title, a body and the speaker's notes."""
    deck, content = Presentation(), io.BytesIO()
    layout = deck.slide_layouts[1]
    for title, body, notes in slides:
        slide = deck.slides.add_slide(layout)
        slide.placeholders[0].text, slide.placeholders[1].text = title, body
        slide.notes_slide.notes_text_frame.text = notes
    for unused in [other for other in deck.slide_layouts if other != layout]:
        deck.slide_layouts.remove(unused)
    deck.save(content)
    return _anonymous(content)


def _anonymous(package: io.BytesIO) -> bytes:
    """Without the parts that name an author, a time or a printer, and without the references to them."""
    personal = "(?:docProps|printerSettings)/"
    reference = re.compile(f"<(?:Override|Relationship) [^>]*{personal}[^>]*/>".encode())
    with zipfile.ZipFile(package) as archive:
        kept = [name for name in archive.namelist() if not re.search(personal, name)]
        return as_zip({name: reference.sub(b"", archive.read(name)) for name in kept})


def as_docx(paragraphs: Sequence[str]) -> bytes:
    body = "".join(f"<w:p><w:r><w:t>{escape(paragraph)}</w:t></w:r></w:p>" for paragraph in paragraphs)
    parts = {
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Override PartName="/word/document.xml" '
        'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
        "_rels/.rels": f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships"><Relationship Id="rId1" '
        f'Type="{_SCHEMAS}/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/>'
        "</Relationships>",
        "word/document.xml": f'<w:document xmlns:w="{_SCHEMAS}/wordprocessingml/2006/main">'
        f"<w:body>{body}</w:body></w:document>",
    }
    return as_zip({name: (_XML + part).encode() for name, part in parts.items()})


def as_pdf(lines: Sequence[str]) -> bytes:
    """One page in a font that every reader has, which limits the text to ASCII."""
    shown = " ".join("(" + re.sub(r"[\\()]", r"\\\g<0>", line) + ") Tj T*" for line in lines)
    stream = f"BT /F1 11 Tf 16 TL 56 780 Td {shown} ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents 4 0 R /Resources <</Font <</F1 5 0 R>> >> >>",
        f"<< /Length {len(stream)} >>\nstream\n{stream}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
    ]
    body, index = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    size = len(objects) + 1
    end = f"xref\n0 {size}\n{index}trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return (body + end).encode("ascii")
