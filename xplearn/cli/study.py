"""`xplearn study` turns its flags into a campaign that compares ways of learning."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Context, Option

from xplearn.cli import options
from xplearn.cli.options import switch, takes
from xplearn.methods.retrieval import DEFAULT_EMBEDDING_MODEL

BESIDE_AN_AGENT = "; a judge, or a method that learns by asking a model, needs a model besides your agent's"


def _column(part: str) -> Any:
    return takes("NAME", f"The file's column of {part}s, if it has none of the usual names.")


@options.shared(
    options.for_model, options.for_agent, options.for_gaia, options.for_store, options.for_reuse, options.for_new_run
)
def study(
    context: Context,
    environment: Annotated[
        str,
        Argument(
            metavar="ENV",
            help="What to learn on: your file of questions and answers, as CSV, JSON, JSONL, Parquet or Excel; the"
            " shipped tasks routing; gaia; or a game, which is textworld, gym:ID, a world such as book, or a story"
            " file.",
        ),
    ],
    methods: Annotated[
        str | None,
        Option(
            metavar="A,B,...",
            help="The ways of learning. Each is compared with the first. Choose from none, retry, copy-nearest,"
            " classifier, history, examples, random-examples, blend, summaries, placebo, reflexion, expel,"
            " reasoning-bank, ace, cheatsheet, gepa, jitrl, q-learning, and your own from --code. By default"
            " none,examples, and on labels classifier,blend too.",
        ),
    ] = None,
    models: Annotated[
        str, takes("A,B,...", "Run each method on each of these models. One may be PROVIDER:NAME or NAME@URL.")
    ] = "",
    learner_model: Annotated[
        str | None, takes("NAME", "The model with which methods learn. By default the one that answers.")
    ] = None,
    episodes: Annotated[
        int | None, takes("N", "Draw N tasks at random (by default all), or play N episodes (by default 10).", min=1)
    ] = None,
    seeds: Annotated[int, takes("N", "Repeat the study N times, each with its own seed and order.", min=1)] = 1,
    feedback: Annotated[
        Literal["none", "score", "answer"] | None,
        Option(
            help="What a method is told after each task: nothing, its score, or also the right answer. By default"
            " answer on a file of tasks, and otherwise score."
        ),
    ] = None,
    learn: Annotated[
        int | None, takes("N", "Learn on N tasks, then score the others with no more learning.", min=0)
    ] = None,
    stop_early: Annotated[
        bool,
        switch(
            "--stop-early",
            "Learn on 200 tasks, or half if that is less. Then score each method only until it is beaten, or the"
            " recommendation is firm.",
        ),
    ] = False,
    start_from: Annotated[
        list[str] | None,
        takes("FILE", "Start a method from this exported memory. Tasks that it has seen are left out."),
    ] = None,
    batch: Annotated[int, takes("N", "Learn after every N tasks, so that those N can run at once.", min=1)] = 1,
    repeats: Annotated[int, takes("N", "Put each scored task to each method N times.", min=1, max=10)] = 1,
    attempts: Annotated[
        int | None,
        takes("N", "Give a method that retries at most N attempts at a task. By default 3, or 4 to learn.", min=2),
    ] = None,
    instructions: Annotated[str, takes("TEXT|FILE", "Instructions that the model gets with every task.")] = "",
    choices: Annotated[
        str,
        takes(
            "A,B,...",
            "Tell the model that every answer is one of these. By default it is told the file's labels,"
            " and with none it is told none.",
        ),
    ] = "",
    question_column: Annotated[str | None, _column("question")] = None,
    answer_column: Annotated[str | None, _column("answer")] = None,
    id_column: Annotated[str | None, _column("id")] = None,
    question_template: Annotated[
        str | None, takes("TEXT", "Build the question from several columns, as in '{context}\\n{question}'.")
    ] = None,
    answer_pattern: Annotated[
        str | None, takes("REGEX", "Take the right answer out of a longer cell: the last match, or its first group.")
    ] = None,
    answer_list: Annotated[
        Literal["any", "all", "set"] | None,
        Option(help="What a list of answers means: any of them is right, all in their order, or all in any order."),
    ] = None,
    give_column: Annotated[
        list[str] | None, takes("NAME", "Give your agent this column, though it looks as if it held the answer.")
    ] = None,
    sheet: Annotated[str | None, takes("NAME", "The workbook's sheet, or the JSON file's list, to read.")] = None,
    file_column: Annotated[
        str | None, takes("NAME", "The column that names or holds each task's image or file, or none.")
    ] = None,
    tools: Annotated[str, takes("A,B", "Give the agent these tools on a file of tasks: python, web.")] = "",
    scorer: Annotated[
        str | None,
        takes(
            "NAME",
            "How answers are scored: exact (the default), contains, math, literal, gaia, judge, or your own"
            " FILE.py:FUNCTION.",
        ),
    ] = None,
    rubric: Annotated[
        str, takes("TEXT|FILE", "What an answer must do for the judge to pass it. The file then needs no answers.")
    ] = "",
    judge_model: Annotated[str | None, takes("NAME", "The model that judges. By default the one that answers.")] = None,
    in_order: Annotated[bool, switch("--in-order", "Take the tasks in the file's order, and not at random.")] = False,
    public: Annotated[
        bool, switch("--public", "Declare that your tasks may be shared. Otherwise git ignores the run.")
    ] = False,
    retrieval: Annotated[
        Literal["semantic", "keyword", "both"] | None,
        Option(help="Find similar past tasks by meaning (the default), by words, or both ways."),
    ] = None,
    embedding_model: Annotated[
        str | None,
        takes("NAME", f"The model that measures similarity of meaning. By default {DEFAULT_EMBEDDING_MODEL}."),
    ] = None,
    max_steps: Annotated[int | None, takes("N", "End each attempt after at most N steps.", min=1)] = None,
    time_limit: Annotated[
        float | None, takes("SECONDS", "Your agent's time for a task, besides waiting for models. By default 1200.")
    ] = None,
    code: options.Code = None,
    small_model: options.SmallModel = False,
    seed: Annotated[int, takes("N", "The first random seed.", min=0)] = 0,
    settings: options.Settings = None,
    games: options.Games = None,
    memory: options.Memory = None,
    root: options.Root = Path(),
) -> int:
    """Compare ways of learning from experience on your own tasks, or in a game.

    Example: xplearn study routing --methods none,examples --dry-run
    """
    from xplearn.cli.execute import OTHER_MODEL, RunOptions, model_flags, plan_run, start
    from xplearn.core.files import validate
    from xplearn.studies.flags import StudyFlags, as_a_value, study_campaign, with_the_runs_model

    typed = {name: context.params[name] for name in StudyFlags.model_fields} | {"give_column": list(give_column or ())}
    flags = validate(StudyFlags, {name: as_a_value(name, value) for name, value in typed.items()}, "study")
    campaign, resources = study_campaign(flags, options.resources(context), settings or [])
    model = with_the_runs_model(model_flags(context), flags, campaign)
    without_key = BESIDE_AN_AGENT + OTHER_MODEL if resources.agent else OTHER_MODEL
    planned = plan_run(context, campaign, resources, own_tasks=True, without_key=without_key, flags=model)
    return start(planned, RunOptions.of(context))
