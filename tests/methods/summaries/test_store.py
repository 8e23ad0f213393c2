from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.experiences import experience
from xplearn.core.errors import BadInput
from xplearn.methods.summaries.files import open_store

PATH = Path("store.jsonl")


def tasks():
    return [entry.task for entry in open_store(PATH).lines.values()]


@pytest.fixture
def two():
    for task in "ab":
        open_store(PATH).add(experience(task, f"问题\u2028{task}"))
    return PATH.read_bytes()


@pytest.mark.parametrize(
    "save",
    [lambda b: b"\xef\xbb\xbf" + b, lambda b: b.replace(b"\n", b"\r\n\r\n"), lambda b: b.rstrip(), lambda b: b + b],
)
def test_a_store_saved_by_an_editor_or_joined_with_itself_reads_and_grows_alike(two, save):
    PATH.write_bytes(save(two))
    open_store(PATH).add(experience("c"))
    assert tasks() == ["a", "b", "c"]


def test_a_line_cut_by_a_crash_at_any_byte_is_replaced(two):
    for size in range(two.index(b"\n") + 1, len(two) - 1, 7):
        PATH.write_bytes(two[:size])
        open_store(PATH).add(experience("c"))
        assert tasks() == ["a", "c"]


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda b: b[2:], "line 1"),
        (lambda b: b + b"my notes", "line 3"),
        (lambda b: b.replace(b'"schema_version":1', b'"schema_version":2'), "upgrade xplearn"),
        (lambda b: b'{\n "md5": {"question": "the book\'s format"}\n}', "line 1"),
        (lambda b: b.decode().encode("utf-16"), "UTF-8"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_never_written(two, damage, named):
    store = open_store(PATH)
    PATH.write_bytes(damage(two) + b" ")
    for work in (lambda: open_store(PATH), lambda: store.add(experience("c"))):
        with pytest.raises(BadInput, match=named):
            work()
    assert PATH.read_bytes() == damage(two) + b" "


def test_writers_side_by_side_lose_nothing_and_repeat_nothing():
    def write(store):
        for number in range(15):
            store.add(experience(str(number)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [open_store(PATH) for _ in range(4)]))
    assert (len(tasks()), PATH.read_bytes().count(b"\n")) == (15, 15)
