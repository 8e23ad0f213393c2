import base64
import io
import random
import zipfile

import pytest
from PIL import Image

from xplearn.core.errors import BadInput, Unavailable
from xplearn.tools import convert
from xplearn.tools.documents import kind_of, to_image_url, to_text
from xplearn.tools.failure import MaybeTransient, ToolError


def saved(save, *arguments, **options):
    content = io.BytesIO()
    save(content, *arguments, **options)
    return content.getvalue()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def xlsx():
    import openpyxl

    book = openpyxl.Workbook()
    for row in (["fruit", "count"], ["pear", 7]):
        book.active.append(row)
    return saved(book.save)


def pptx():
    import pptx

    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "On a slide"
    return saved(deck.save)


def docx():
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    body = f'<w:document xmlns:w="{space}"><w:body><w:p><w:r><w:t>In a letter</w:t></w:r></w:p></w:body></w:document>'
    return zipped({"word/document.xml": body})


PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]/Contents 4 0 R"
    b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>endobj\n"
    b"4 0 obj<</Length 37>>stream\nBT /F 9 Tf 20 90 Td (On a page) Tj ET\nendstream endobj\ntrailer\n<</Root 1 0 R>>\n"
)


@pytest.fixture
def file(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return write


def test_the_kind_goes_by_the_extension():
    assert list(map(kind_of, ["a.PNG", "a.mp3", "a.png.zip", "a"])) == ["image", "audio", "document", "document"]


def test_every_format_is_read_and_each_bad_member_of_a_zip_is_named(file, tmp_path):
    good = {
        "a.xlsx": (xlsx(), "| pear | 7 |"),
        "a.pptx": (pptx(), "On a slide"),
        "a.docx": (docx(), "In a letter"),
        "a.pdf": (PDF, "On a page"),
        "a.csv": ("\ufeff名,n\r\n梨,7\r\n", "| 梨 | 7 |"),
        "a.html": ("<h1>Title</h1><script>x()</script>", "# Title"),
        "in.zip": (zipped({"deep.py": "x = 1"}), "x = 1"),
    }
    bad = {f"bad{suffix}": (b"just words", "is corrupt") for suffix in (".xlsx", ".xls", ".docx", ".pptx", ".pdf")}
    bad |= {
        "cut.xlsx": (xlsx()[:2000], "is corrupt"),
        "bad.html": (b"\0\1\2", "is binary"),
        "scan.pdf": (PDF.replace(b"On a page", b" " * 9), "scanned images"),
        "talk.mp3": (b"ID3\0\xff\xfb", "is binary"),
    }
    members = good | bad
    text = to_text(file("all.zip", zipped({name: data for name, (data, _) in members.items()})), seconds=60)
    parts = dict(part.split("\n", 1) for part in text.replace("## File: deep.py", "").split("## File: ")[1:])
    for name, (_, expected) in members.items():
        assert expected in parts[name], name
        assert ("[not read" in parts[name]) == (name in bad), name
    assert str(tmp_path) not in text


def test_text_comes_back_as_it_is_through_a_link_to_a_nameless_file(file, tmp_path):
    (tmp_path / "a.jsonld").symlink_to(file("0a1b", '\ufeff{"名":  1}\n\n\n'.encode()))
    assert to_text(tmp_path / "a.jsonld", seconds=30) == '{"名":  1}\n\n\n'


def test_a_given_suffix_overrules_the_name(file):
    assert to_text(file("a.pdf", zipped({"b.md": "hi"})), seconds=30, suffix="ZIP") == "## File: b.md\n\nhi\n\n"


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.pdf", b"", "is empty"),
        ("a.txt", b" \n", "holds no text"),
        ("a.txt", b"\0\1\2", "is binary"),
        ("a.zip", b"just words", "is corrupt"),
        ("a.zip", zipped({str(number): "" for number in range(1001)}), "unpacks to more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_says_why(file, name, content, message):
    with pytest.raises(ToolError, match=message):
        to_text(file(name, content), seconds=30)


def test_a_file_that_went_missing_is_not_the_models_failure(tmp_path):
    with pytest.raises(Unavailable, match=r"^this machine could not read a file: No such file or directory$"):
        to_text(tmp_path / "a.txt", seconds=30)


def test_a_zip_is_bounded_in_size_and_depth(monkeypatch):
    nested = b"x"
    for _ in range(5):
        nested = zipped({"in.zip": nested})
    assert "inside too many archives" in convert.convert(nested, ".zip")
    monkeypatch.setattr(convert, "UNPACKED_LIMIT", 1000)
    with pytest.raises(convert.Unreadable, match="unpacks to more than"):
        convert.convert(zipped({"a.txt": "a" * 1001}), ".zip")


def test_endless_text_is_cut_with_a_note(file):
    text = to_text(file("a.zip", zipped({"a.txt": "a" * 6_000_000})), seconds=30)
    assert text[convert.TEXT_LIMIT :] == "\n[the rest is cut: the text is longer than 5,000,000 characters]"


def test_reading_is_bounded_in_time(file):
    with pytest.raises(ToolError, match=r"time limit of 0\.01 s"):
        to_text(file("a.pdf", PDF), seconds=0.01)


def test_a_missing_package_is_not_blamed_on_the_file(file, tmp_path, env):
    file("pdfplumber.py", b"raise ModuleNotFoundError(name='pdfplumber')")
    env(PYTHONPATH=str(tmp_path))
    with pytest.raises(BadInput, match="pdfplumber is missing"):
        to_text(file("a.pdf", PDF), seconds=30)


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("os.kill(os.getpid(), 15)", "from outside, by signal 15"),
        ("raise KeyboardInterrupt", "from outside, by signal 2"),
        ("raise OSError(28, 'No space left')", "No space left"),
    ],
)
def test_a_signal_or_a_full_disk_is_not_blamed_on_the_file(file, tmp_path, env, event, message):
    file("pdfplumber.py", f"import os\n{event}".encode())
    env(PYTHONPATH=str(tmp_path))
    with pytest.raises(Unavailable, match=message) as raised:
        to_text(file("a.pdf", PDF), seconds=30)
    assert not isinstance(raised.value, MaybeTransient)


def test_a_file_whose_reader_is_always_killed_does_not_hold_up_the_run(file, tmp_path, env, trial):
    file("pdfplumber.py", b"import os\nos.kill(os.getpid(), 9)")
    env(PYTHONPATH=str(tmp_path))
    assert trial(file=file("a.pdf", PDF))("read_file").startswith("Error: the file's reader was killed")


def opened(url):
    return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2])))


def test_a_large_image_is_scaled_and_made_to_fit(file):
    noise = Image.frombytes("RGB", (2000, 1000), random.Random(0).randbytes(6_000_000))
    url = to_image_url(file("a.bmp", saved(noise.save, "bmp")))
    assert url.startswith("data:image/jpeg;base64,") and len(url) <= 1_500_000
    assert opened(url).size == (1568, 784)


@pytest.mark.parametrize(("mode", "colour", "shade"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 257 * 100, 100)])
def test_clear_and_deep_images_keep_their_look(file, mode, colour, shade):
    image = opened(to_image_url(file("a.png", saved(Image.new(mode, (4, 2), colour).save, "png"))))
    assert (image.format, image.size, image.getpixel((0, 0))) == ("PNG", (4, 2), (shade,) * 3)


def test_a_photograph_is_turned_upright(file):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert opened(to_image_url(file("a.jpg", saved(Image.new("RGB", (4, 2)).save, "jpeg", exif=exif)))).size == (2, 4)


def test_a_corrupt_image_says_so(file):
    for content in (b"just words", saved(Image.effect_noise((99, 99), 50).save, "png")[:500]):
        with pytest.raises(ToolError, match="corrupt"):
            to_image_url(file("a.png", content))


def test_a_sheets_cells_reach_the_model_as_they_are(tmp_path):
    from openpyxl import Workbook

    book, rows = (
        Workbook(),
        [["code", "amount"], ["NA", 1234567.89], ["00501", 0.5], [None, 12345678901.25], ["x" * 80, 7]],
    )
    for row in rows:
        book.active.append(row)
    book.save("cells.xlsx")
    text = to_text(tmp_path / "cells.xlsx", seconds=60)
    assert [row for row in rows if f"| {row[0] or ''} | {row[1]} |" not in text] == []
