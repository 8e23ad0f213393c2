"""The commands of `xplearn kb` browse an experience store, or any method's memory."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Typer

from xplearn.cli import kb_memory, options
from xplearn.cli.options import takes
from xplearn.cli.terminal import note, note_next, say, say_json, shortened
from xplearn.core.errors import BadInput
from xplearn.methods.retrieval import DEFAULT_EMBEDDING_MODEL

if TYPE_CHECKING:
    from xplearn.methods.summaries.experience import Experience
    from xplearn.record.folder import RunFolder

EMPTY_STORE = (
    "The store is empty. `xplearn gaia --learning-mode` fills it, and `xplearn kb list --run gaia-local` shows what a"
    " shipped run learned."
)

app = Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def _top(context: Context) -> None:
    """Browse a method's memory, or the experiences that `xplearn gaia` has stored."""
    if context.invoked_subcommand is None:
        say(*context.get_help().splitlines())


def _which_store(
    kb_path: options.KbPath = None,
    experience_db: options.ExperienceDb = None,
    run: Annotated[str | None, takes("RUN", "Browse what this run learned, and not a store.", "--run")] = None,
    memory: Annotated[
        str | None, takes("FILE", "Browse this memory. With --run, name the method in place of a file.", "--memory")
    ] = None,
    code: options.Code = None,
    root: options.Root = Path(),
) -> None:
    """These options say which experiences `_open` reads."""


@app.command("list")
@options.shared(_which_store)
def list_experiences(context: Context, as_json: options.Json = False) -> int:
    """List the experiences, each with its id and its task."""
    if context.params["memory"] is not None:
        return kb_memory.list_entries(context, as_json)
    found = _open(context)
    if as_json:
        say_json([{"id": experience.id} | experience.plain() for experience in found])
    elif found:
        say(*map(_line, found))
        note_next("To read one", "kb", "show", found[0].id, *context.obj.words[2:])
    return 0


@app.command()
@options.shared(_which_store)
def show(
    context: Context,
    name: Annotated[str, Argument(metavar="ID", help="The start of an experience's id, or its task's id.")],
    as_json: options.Json = False,
) -> int:
    """Show one experience in full."""
    from xplearn.cli.screen import describe_notes
    from xplearn.core.data import brief

    if context.params["memory"] is not None:
        return kb_memory.show(context, name, as_json)
    stored = _open(context)
    of_the_task = [experience for experience in stored if experience.task == name]
    found = of_the_task or [experience for experience in stored if experience.id.startswith(name)]
    if len(found) != 1:
        raise BadInput(f"{brief(name)} matches {len(found) or 'no'} experiences; `xplearn kb list` shows their ids")
    if as_json:
        say_json({"id": found[0].id} | found[0].plain())
    else:
        say(*describe_notes(found[0].notes(), limit=100_000))
    return 0


@app.command()
@options.shared(_which_store)
def search(
    context: Context,
    question: Annotated[str, Argument(metavar="QUESTION", help="The question to find experiences for.")],
    retrieval: options.RetrievalMode = "both",
    embedding_model: options.EmbeddingModel = DEFAULT_EMBEDDING_MODEL,
    top_k: options.TopK = 3,
    threshold: options.Threshold = 0.3,
    level: Annotated[int | None, takes("N", "Find only experiences from GAIA tasks of this level.", min=1)] = None,
    tool: Annotated[list[str] | None, takes("NAME", "Find only experiences in which this tool was used.")] = None,
    max_age_days: Annotated[float | None, takes("N", "Find only experiences from the last N days.", min=0)] = None,
    as_json: options.Json = False,
) -> int:
    """Show what a task with this question would retrieve."""
    from xplearn.core.files import validate
    from xplearn.methods.retrieval.search import SearchSettings
    from xplearn.methods.store import Store
    from xplearn.methods.summaries.files import VECTORS, default_folder
    from xplearn.methods.summaries.method import Retrieval
    from xplearn.record.chain import now
    from xplearn.studies.book_arms import PER_PROMPT

    if context.params["memory"] is not None:
        return kb_memory.search(context, question, as_json)
    index = validate(SearchSettings, {"mode": retrieval, "embedding_model": embedding_model}, "kb search")
    asked = {"count": top_k, "per_prompt": min(max(top_k, PER_PROMPT), 1000), "threshold": threshold}
    filters = {"level": "same", "tools": tool or [], "max_age_days": max_age_days}
    settings = validate(Retrieval, asked | filters, "kb search")
    if retrieval == "keyword" and embedding_model != SearchSettings().embedding_model:
        note("--embedding-model has no effect, since --retrieval is keyword.")
    hits = []
    if stored := list({experience.id: experience for experience in _open(context)}.values()):
        named, today = options.resources(context), now()
        folder = named.kb_path or default_folder(named.root, stored[0].data)
        cache = folder / VECTORS if folder.is_dir() else None
        store: Store[Experience] = Store(None, lambda: index.open(cache))
        for experience in stored:
            store.add(experience.question, experience)
        hits = settings.related(store, question, lambda experience: settings.allows(experience, level, today))
        if not hits:
            note(f"No experience passes the filters with a similarity of {threshold:g} or more.")
    if as_json:
        unfound = {"semantic": None, "keyword": None}
        say_json([{"id": hit.item.id} | unfound | hit.similarities | hit.item.plain() for hit in hits])
    else:
        say(*(f"{_line(hit.item)}  ({hit.how_similar()})" for hit in hits))
    return 0


def learned_in(folder: "RunFolder") -> "list[Experience]":
    from xplearn.core.files import read_model
    from xplearn.methods.summaries.experience import Experiences

    paths = sorted(folder.derived.glob("*.learned.json"))
    return [experience for path in paths for experience in read_model(Experiences, path).experiences]


def read_stores(root: Path, kb_path: Path | None, file: Path | None) -> "list[Experience]":
    """Return the experiences of the store that the flags name, or else of both default stores."""
    from xplearn.methods.summaries.files import FILE_NAME, default_folder, name_existing, open_store

    named = file or (kb_path and kb_path / FILE_NAME)
    defaults = [default_folder(root, data) for data in ("gaia", "practice")]
    if named and not named.exists():
        raise BadInput(f"{named}: no such store; {name_existing([kb_path, *defaults])}")
    paths = [named] if named else [folder / FILE_NAME for folder in defaults]
    return [experience for path in paths for experience in open_store(path).lines.values()]


def _open(context: Context) -> "list[Experience]":
    from xplearn.record.folder import find_run

    run, named = context.params["run"], options.resources(context)
    if run and (named.experience_db or named.kb_path):
        raise BadInput("--run takes the place of a store; leave out either it, or --experience-db and --kb-path")
    if run:
        found = learned_in(find_run(run, named.root, or_shipped=True))
    else:
        found = read_stores(named.root, named.kb_path, named.experience_db)
    if not found:
        note(f"The run {run} learned no experience; --memory METHOD shows a memory." if run else EMPTY_STORE)
    return found


def _line(experience: "Experience") -> str:
    question = shortened(" ".join(experience.question.split()), 70)
    return f"{experience.id}  {experience.task}  level {experience.level}  {question}"
