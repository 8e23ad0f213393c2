"""A replay may repeat all that is pinned, and still give more: a first failure, or one more file of failures."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import PurePosixPath

from xplearn.core.data import brief
from xplearn.custom.program import outputs
from xplearn.custom.program.ending import Output
from xplearn.custom.program.replaying import Replay
from xplearn.custom.program.written import counterparts, shape_of
from xplearn.proxy.program.launching import PRINTED
from xplearn.record.blobs import Blobs


def additions(recorded: Sequence[Output], replay: Replay, blobs: Blobs) -> Iterator[str]:
    """Describe what only the replay gives, if that may be a result."""
    by_name = {output.recorded.name: output for output in recorded}
    pairs = counterparts(by_name, replay.written.names)
    for name, again in (dict(zip(PRINTED, PRINTED, strict=True)) | pairs).items():
        for line in _added_lines(name, by_name.get(name), replay.written.content(again) or b"", replay, blobs):
            yield f"{brief(line, 200)} in {name}"
    places = {_place_of(name) for name, output in by_name.items() if output.verified and name not in PRINTED}
    places -= {_place_of(name) for name, output in by_name.items() if output.replayed is None}
    for name in sorted(set(replay.written.files).difference(by_name, pairs.values())):
        if _place_of(name) in places:
            yield f"the file {name}"


def _added_lines(name: str, output: Output | None, content: bytes, replay: Replay, blobs: Blobs) -> Collection[str]:
    """A stream on which nothing was printed has no output in the record."""
    mask = replay.tolerance.masked
    if output is None:
        ours, theirs = outputs.parts_of(name, b"", mask), outputs.parts_of(name, content, mask)
    elif output.recorded.sha256:
        ours, theirs = output.parts(blobs.get(output.recorded.sha256), mask), output.parts(content, mask)
    else:
        return []
    unverified = output.unverified if output else []
    if ours.form != "bytes" and not ours.content and name not in PRINTED:
        return outputs.verified_texts(theirs, outputs.pins_of(theirs, theirs).unverified)
    if not ours.form == theirs.form == "lines":
        return []
    added = outputs.added_lines(ours, unverified, theirs)
    if name in PRINTED or unverified:  # libraries print other things on other machines
        return [line for line in added if outputs.may_be_a_verdict(line) or outputs.names_a_score(line)]
    return added


def _place_of(name: str) -> tuple[str, str]:
    """The files of one list share a folder and a suffix. In the program's own folder, they are named alike too."""
    path = PurePosixPath(name)
    return shape_of(str(path.parent) if path.parent.name else name), path.suffix
