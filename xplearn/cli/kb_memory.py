"""With --memory, the commands of `xplearn kb` browse a method's memory. A file needs none of the method's code."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from typer import Context

from xplearn.cli import options
from xplearn.cli.terminal import note, note_next, say, say_json, shortened
from xplearn.core.errors import BadInput
from xplearn.core.text import counted

if TYPE_CHECKING:
    from xplearn.memories.entries import Entry
    from xplearn.methods.retrieval.search import SearchSettings


class _Opened(NamedTuple):
    entries: "list[Entry]"
    retrieval: "SearchSettings"
    title: str


def list_entries(context: Context, as_json: bool) -> int:
    entries, _, title = _open(context)
    note(f"{title}:" if entries else f"{title}, is empty.")
    if as_json:
        say_json(list(map(_plain, entries)))
    elif entries:
        say(*map(_line, entries))
        note_next("To read one", "kb", "show", entries[0].id, *context.obj.words[2:])
    return 0


def show(context: Context, name: str, as_json: bool) -> int:
    from xplearn.cli.screen import describe_notes
    from xplearn.core.data import brief

    entry = next((entry for entry in _open(context).entries if entry.id == name), None)
    if entry is None:
        raise BadInput(f"{brief(name)} matches no entry; `xplearn kb list` shows their ids")
    if as_json:
        say_json(_plain(entry))
    else:
        say(*describe_notes(entry.notes(), limit=100_000))
    return 0


def search(context: Context, question: str, as_json: bool) -> int:
    """Show the entries that are most like the question. They are searched as in their study, unless a flag differs."""
    from xplearn.memories.loaded import retrieval_for, vector_cache
    from xplearn.methods.store import Store

    options.refuse(context, ["level", "tool", "max_age_days"], "only a store of experiences has that filter")
    entries, saved, _ = _open(context)
    flags = context.params
    if options.given(context, "retrieval"):
        saved = saved.model_copy(update={"mode": flags["retrieval"]})
    embedding_model = flags["embedding_model"] if options.given(context, "embedding_model") else None
    retrieval = retrieval_for(saved, embedding_model, flags["memory"], "--embedding-model")
    store: Store[Entry] = Store(None, lambda: retrieval.open(None if retrieval.mode == "keyword" else vector_cache()))
    for entry in entries:
        store.add(entry.text, entry)
    hits = store.search(question, flags["top_k"], flags["threshold"], keep=lambda entry: True)
    if entries and not hits:
        note(f"No entry has a similarity of {flags['threshold']:g} or more.")
    if as_json:
        say_json([_plain(hit.item) | {"semantic": None, "keyword": None} | hit.similarities for hit in hits])
    else:
        say(*(f"{_line(hit.item)}  ({hit.how_similar()})" for hit in hits))
    return 0


def _open(context: Context) -> _Opened:
    from xplearn.cli.screen import progress_only
    from xplearn.memories.file import read_memory
    from xplearn.record.folder import find_run
    from xplearn.studies.exporting import memory_of

    options.refuse(context, ["kb_path", "experience_db"], "--memory takes the place of a store")
    name, run = context.params["memory"], context.params["run"]
    if run:
        memory = memory_of(find_run(run, Path(context.params["root"]), or_shipped=True), name, emit=progress_only())
    elif name.lower().endswith(".jsonl"):
        return _open_adventures(Path(name))
    else:
        memory = read_memory(Path(name))
    source = memory.source
    model = f" with {source.model}" if source.model else ""
    later = f", and from {counted(source.learned_since, 'attempt')} since" if source.learned_since else ""
    origin = f"The memory of {memory.method.name}, learned on {source.tasks}{model} in {source.run}{later}"
    return _Opened(memory.entries(), memory.context.retrieval, origin)


def _open_adventures(path: Path) -> _Opened:
    """Open the file that `xplearn adventure --memory` keeps."""
    from xplearn.agents.jitrl.episodes import RememberedEpisode
    from xplearn.core.files import JSON_LIMIT, check_file
    from xplearn.core.line_store import LineStore
    from xplearn.memories.entries import entries_of
    from xplearn.methods.retrieval.search import SearchSettings

    check_file(path, JSON_LIMIT)
    episodes = [episode.plain() for episode in LineStore(path, RememberedEpisode).lines.values()]
    return _Opened(entries_of({"episodes": episodes}, is_shipped=True), SearchSettings(), "The memory of jitrl")


def _plain(entry: "Entry") -> dict[str, Any]:
    return {"id": entry.id, "entry": entry.value}


def _line(entry: "Entry") -> str:
    return f"{entry.id}  {shortened(' '.join(entry.text.split()), 90)}"
