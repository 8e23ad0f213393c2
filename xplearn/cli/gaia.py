"""`xplearn gaia` turns the book's flags into a study."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.cli.terminal import note
from xplearn.core.errors import BadInput
from xplearn.methods.retrieval import DEFAULT_EMBEDDING_MODEL

SMALL_SUMMARY = 200
"""A small model writes at most this many characters in each part of an experience."""


@options.shared(options.for_gaia, options.for_store, options.for_model, options.for_reuse, options.for_new_run)
def gaia(
    context: Context,
    learning_mode: Annotated[bool, switch("--learning-mode", "Store an experience from each solved task.")] = False,
    apply_experience: Annotated[bool, switch("--apply-experience", "Retrieve experiences for each task.")] = False,
    compare: Annotated[bool, switch("--compare", "Run each task with and without experience.")] = False,
    unrelated: Annotated[bool, switch("--unrelated", "With --compare, also try unrelated experiences.")] = False,
    repeats: Annotated[int, takes("N", "Try each task N times under each condition.", min=1, max=10)] = 1,
    start: Annotated[int | None, takes("N", "The first task's position. By default 0.", min=0)] = None,
    end: Annotated[int | None, takes("N", "Stop before this position. By default 20.", min=0)] = None,
    task_ids: Annotated[list[str] | None, takes("ID", "Run only the task with this id.", "--q")] = None,
    skip: Annotated[bool, switch("--skip", "Leave out tasks that earlier runs did in the same mode.")] = False,
    blacklist: Annotated[
        Path | None, takes("FILE", "Leave out the task ids in this file, one a line.", "--blacklist_file_path")
    ] = None,
    split: Annotated[
        Literal["validation", "test"] | None, Option(help="The data set's split. By default validation.")
    ] = None,
    preload_kb: Annotated[
        bool, switch("--preload-kb", "Start with experiences made from GAIA's own solutions to other tasks.")
    ] = False,
    validation_file: options.ValidationFile = None,
    retrieval: options.RetrievalMode = "both",
    embedding_model: options.EmbeddingModel = DEFAULT_EMBEDDING_MODEL,
    top_k: options.TopK = 3,
    threshold: options.Threshold = 0.3,
    summary_model: Annotated[
        str | None, takes("NAME", "The model that writes experiences. By default --model.")
    ] = None,
    summary_prompt: Annotated[str | None, takes("FILE", "The prompt for writing experiences, as TOML.")] = None,
    small_model: options.SmallModel = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
    output: Annotated[
        Path | None, takes("PATH", "A .json file that gets a copy of the evidence, or a folder to use as --root.")
    ] = None,
    root: options.Root = Path(),
) -> int:
    """Solve GAIA tasks, learn from the solved ones, and measure the gain.

    This is the book's Experiment 8-1. With no data set, it runs on a practice set that is not GAIA.
    """
    from xplearn.archive.earlier_work import LEARNING, earlier_work
    from xplearn.campaign.exploring import exploratory_campaign
    from xplearn.cli import execute
    from xplearn.studies.book_arms import GAIA_RUN, gaia_study

    if unrelated and not compare:
        raise BadInput("--unrelated works only with --compare; give both")
    retrieves = compare or apply_experience
    if preload_kb and not retrieves:
        raise BadInput("--preload-kb has no effect without --apply-experience or --compare")
    if validation_file and not preload_kb:
        raise BadInput("--validation-file is what --preload-kb reads; the tasks to run come from --dataset")
    learns = learning_mode and not compare
    if (summary_model or summary_prompt) and not learns:
        flag = "--summary-model" if summary_model else "--summary-prompt"
        raise BadInput(f"{flag} would have no effect, since only --learning-mode without --compare writes summaries")
    copy = output if output and output.suffix.lower() == ".json" else None
    if output and not copy:
        if root not in (Path(), output):
            raise BadInput("--output and --root name two root folders; give one of them, or a .json file as --output")
        root = output
    resources = replace(options.resources(context), root=root)
    how = replace(execute.RunOptions.of(context), copy=copy)
    notes = []
    if task_ids and (start is not None or end is not None):
        notes.append("--q names the tasks, so --start and --end have no effect.")
    if compare and learning_mode:
        notes.append("Learning is off during a comparison: the store stays frozen.")
    if resources.kb_path and resources.experience_db and (retrieval == "keyword" or not retrieves):
        notes.append("--kb-path has no effect, since --experience-db names the store and no vectors are needed.")
    if learns and apply_experience and (how.jobs or 1) > 1:
        notes.append("--jobs has no effect, since each task must wait for what the one before it teaches.")

    if compare:
        methods = ["none", "summaries", "placebo"] if unrelated else ["none", "summaries"]
    else:
        methods = ["summaries" if apply_experience or learns else "none"]
    only_learns = learns and not apply_experience
    positions = {"start": start or 0, "end": 20 if end is None else end}
    # Where --set names the methods, `summaries` may be among them, and must then have the book's settings.
    has_summaries = "summaries" in methods or any(map(_names_summaries, settings or []))
    arm: dict[str, Any] = gaia_study(["summaries"] if has_summaries else methods) | {
        "methods": methods,
        "split": split,
        "learn" if only_learns else "evaluate": {"ids": task_ids} if task_ids else positions,
        "repeats": repeats,
        "keep_learning": learns and apply_experience,
        "start_from_store": True,
        "preload": "others" if preload_kb else "no",
        "small_model": small_model,
    }
    arm["retrieval"] = {"mode": retrieval, "embedding_model": embedding_model}
    if has_summaries:
        arm["settings"]["summaries"] |= {"count": top_k, "threshold": threshold}
    if learns and (summary := _summary_settings(summary_model, summary_prompt, small_model)):
        arm["settings"]["summaries"]["summary"] = summary
    if not has_summaries:
        idle = options.given(context, "retrieval", "embedding_model", "top_k", "threshold")
        notes += [f"{flag} has no effect, since nothing is retrieved." for flag in idle]
    elif only_learns:  # the plan names the other settings of retrieval
        idle = options.given(context, "retrieval", "embedding_model")
        notes += [f"{flag} has no effect, since nothing is retrieved." for flag in idle]
    if blacklist:
        arm["leave_out"] = sorted(set(_listed_ids(blacklist)))
        if not arm["leave_out"]:
            notes.append(f"--blacklist_file_path has no effect, since {blacklist} lists no id.")
    if skip:
        earlier = earlier_work(root, [LEARNING] if only_learns else methods, learns)
        arm["already_done"] = sorted(earlier.tasks)
        notes.append(f"--skip: tasks that earlier runs in this folder did in the same mode: {len(earlier.tasks):,}.")
        for run in earlier.unreadable_runs:
            notes.append(f"--skip cannot tell which tasks {run} did, since an older release left it without evidence.")
    campaign = exploratory_campaign(GAIA_RUN, {"gaia": arm}, seed, settings or [], has_short_replies=small_model)
    planned = execute.plan_run(context, campaign, resources)
    note(*notes)
    return execute.start(planned, how)


def _names_summaries(setting: str) -> bool:
    """Return whether this value of --set makes `summaries` one of the methods."""
    key, _, value = setting.partition("=")
    is_of_methods = key.strip() in ("arms.gaia.methods", "arms.gaia.conditions")
    return is_of_methods and ("summaries" in value or "experience" in value)


def _summary_settings(model: str | None, prompt: str | None, is_small_model: bool) -> dict[str, Any]:
    settings = {"model": model, "prompt": prompt, "text_limit": SMALL_SUMMARY if is_small_model else None}
    return {key: value for key, value in settings.items() if value}


def _listed_ids(path: Path) -> list[str]:
    """Return the ids in a file: one a line, or set apart by spaces, commas or quotes. `#` starts a comment."""
    from xplearn.core.files import MB, read_text

    words = re.split(r"""[\s,;"'\[\]]+""", re.sub(r"#.*", "", read_text(path, MB)))
    return [word for word in words if re.search(r"\w", word)]
