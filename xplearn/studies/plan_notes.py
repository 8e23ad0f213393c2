"""Before its first call, a study tells the user what it is about to do, and how it read their file."""

from xplearn.core.data import brief
from xplearn.core.text import counted, listed
from xplearn.envs.task_file.labels import COMMON_ANSWERS, LIST_OF_LABELS
from xplearn.envs.task_file.task import FileReading
from xplearn.methods.catalog import owner_of
from xplearn.methods.summaries.method import Retrieval
from xplearn.studies.design import CODES, describe_design, describe_duplicates, describe_seen, describe_tools
from xplearn.studies.gaia.inputs import GaiaInputs
from xplearn.studies.monitor import most_attempts
from xplearn.studies.reach import summaries_settings
from xplearn.studies.saved_memories import stored_experiences
from xplearn.studies.settings import StudyRetrieval, StudySettings
from xplearn.studies.starting import describe_start
from xplearn.studies.task_files import AGENTS_FOLDER
from xplearn.tools.specs import ToolSettings

_OF_RETRIEVAL = {
    "count": "retrieval.top_k (--top-k)",
    "threshold": "retrieval.threshold (--threshold)",
    "level": "retrieval.level",
    "tools": "retrieval.tools",
    "max_age_days": "retrieval.max_age_days",
}


def plan_notes(study: StudySettings, in_full: bool) -> list[str]:
    inputs = study.prepared
    design = describe_design(
        label=inputs.label,
        is_game=study.is_game,
        episodes=inputs.episodes,
        learn=None if study.is_stream else inputs.learn,
        keeps_learning=study.keep_learning,
        seeds=len(study.all_seeds),
        repeats=study.repeats,
        batch=study.batch,
        feedback=study.feedback,
    )
    lines = [design]
    if study.stop_early:
        lines.append("A method is scored only until it is beaten, or until the recommendation is firm.")
    if inputs.reading:
        lines += _how_it_was_read(inputs.reading, study.own_agent)
        first = inputs.tasks[0]
        lines.append(f"Scorer: {_scorer(study)}")
        lines += _about_the_judge(study) + _about_files(study)
        answer = f", and its answer is {brief(first.answer)}" if first.answer else ""
        lines.append(f"The first task is {brief(first.question, 200)}{answer}.")
    if agent := inputs.own_agent:
        hosts = "; ".join(f"{host} ({name})" for name, host in agent.hosts.items())
        lines.append(f"Agent: {agent.label}, with at most {agent.seconds:g} s and {inputs.max_steps:,} calls a task")
        lines.append(f"It calls the models that it names, at: {hosts}; or at any URL in its code")
    elif inputs.choices:
        labels = listed([brief(choice, 40) for choice in inputs.choices], 6)
        lines.append(f"The model is told that each answer is one of {labels}. To tell it none, give --choices none.")
    elif (last := inputs.instructions.rpartition("\n")[2]).startswith((LIST_OF_LABELS, COMMON_ANSWERS)):
        lines.append(f"The model is told {brief(last, 200)} To tell it no labels, give --choices none.")
    if inputs.has_unexplained_codes:
        lines.append(f"{CODES}. Say that with --instructions.")
    lines.append(f"Methods: {', '.join(plan.key for plan in inputs.methods)}")
    if study.models and study.own_agent:
        lines.append("The proxy puts each of these models in place of the one that the agent's calls name.")
    if study.learner_model:
        lines.append(f"The methods learn with {study.learner_model}.")
    lines += [describe_start(name, memory) for name, memory in inputs.start_from.items()]
    lines += describe_seen(inputs.seen_before)
    for name in dict.fromkeys(plan.name for plan in inputs.methods if plan.name not in study.methods):
        method = "a method that tries a task again" if name == "retry" else owner_of(name)
        lines.append(f"The control {name} was added, since {method} must be compared with it.")
    if inputs.private and inputs.kind == "tasks":
        lines.append("A study keeps your tasks private, unless you start it with --public.")
    if inputs.file_tools:
        kit = inputs.file_tools.kit
        lines += describe_tools([tool.name for tool in kit.tools], kit.sandbox, kit.withheld)
    if inputs.gaia:
        lines += _about_gaia(study, inputs.gaia, in_full)
    return lines + _about_the_store(study) + describe_duplicates(inputs.duplicates) + _idle_settings(study)


def _about_the_judge(study: StudySettings) -> list[str]:
    inputs = study.prepared
    if not inputs.judge:
        return []
    verdicts = len(study.all_seeds) * sum(most_attempts(study, plan) for plan in inputs.methods)
    rubric = brief(study.rubric, 200) if study.rubric else "that the answer says what the right one says"
    name = study.judge_model or "the run's model"
    blind = " It does not see the tasks' files." if inputs.has_files else ""
    return [
        f"The judge is {name}, and its rubric is {rubric}.{blind}",
        f"It gives at most {counted(verdicts, 'verdict')}, at a call each. No method is charged for them.",
    ]


def _about_files(study: StudySettings) -> list[str]:
    inputs = study.prepared
    if not (inputs.reading and inputs.reading.file):
        return []
    count = counted(sum(task.attachment is not None for task in inputs.tasks), "task")
    receiver = f"Your agent gets the path of a copy in {AGENTS_FOLDER}/." if study.own_agent else "The model gets them."
    seen = "A memory may keep what a tool reads of one, and show it with other tasks."
    return [f"The column {brief(inputs.reading.file)} has the files of {count}. {receiver} {seen}"]


def _about_gaia(study: StudySettings, gaia: GaiaInputs, in_full: bool) -> list[str]:
    inputs, lines = study.prepared, [f"The tasks are from the {gaia.split} split."]
    for what, tasks in (("learn from", inputs.tasks[: inputs.learn]), ("score", inputs.scored_tasks)):
        if tasks and in_full:
            lines += [f"Tasks to {what}: {len(tasks)}", *(f"  {task.id}" for task in tasks)]
    lines += [f"Missing attachment: {name}" for name in gaia.missing]
    return lines + describe_tools([tool.name for tool in gaia.kit.tools], gaia.kit.sandbox, gaia.kit.withheld)


def _about_the_store(study: StudySettings) -> list[str]:
    saved = study.prepared.memories.get("summaries")
    if (
        saved is None
        or "summaries" in study.prepared.start_from
        or (study.learns and not (saved.start or saved.not_preloaded))
    ):
        return []
    line = f"Experiences at the start: {len(saved.start):,}"
    preloaded = sum(experience.run is None for experience in stored_experiences(study.prepared))
    if preloaded or saved.not_preloaded:
        ids = f" ({listed(saved.not_preloaded)})" if saved.not_preloaded else ""
        line += f", of which preloaded: {preloaded:,}; left out of preloading, since they are evaluated:"
        line += f" {len(saved.not_preloaded):,}{ids}"
    if not (saved.start or study.learns):  # only a dry run gets this far
        return [line, "The store is empty or missing, so a real run would be refused."]
    return [line]


def _idle_settings(study: StudySettings) -> list[str]:
    """Return a note for each setting that was changed in vain. Users often give several commands the same flags."""
    gaia, summaries = study.prepared.gaia, summaries_settings(study)
    idle = {}
    if summaries and not study.gives_advice:
        for key, name in _OF_RETRIEVAL.items():
            if getattr(summaries, key) != getattr(Retrieval(), key):
                idle[name] = "nothing is retrieved"
    if study.retrieval.mode == "keyword" and study.retrieval.embedding_model != StudyRetrieval().embedding_model:
        idle["retrieval.embedding_model (--embedding-model)"] = "retrieval is by keyword"
    if gaia and not gaia.tools.python and gaia.tools.memory_mb != ToolSettings().memory_mb:
        idle["tools.memory_mb"] = "the Python tool is off"
    if gaia and gaia.tools.transcriber and not gaia.kit.transcriber:
        idle["tools.transcriber"] = "no task has audio"
    return [f"{key} has no effect, since {reason}" for key, reason in idle.items()]


def _scorer(study: StudySettings) -> str:
    inputs = study.prepared
    if not (inputs.has_expected_answers or study.scorer):
        return "the agent itself"
    unless = ", unless the agent returns a score" if study.own_agent and not study.scorer else ""
    return f"{study.own_scorer or inputs.scorer}{unless}"


def _how_it_was_read(reading: FileReading, is_for_an_agent: bool) -> list[str]:
    def names(columns: list[str], most: int = 12) -> str:
        return listed([brief(column) for column in columns], most) if columns else "in no column"

    rule = f" ({reading.answer_rule})" if reading.answer_rule else ""
    asked = "the same for every file" if reading.question == [reading.file] else names(reading.question)
    taken = f"Columns: the question is {asked}; the answer is {names(reading.answer)}{rule}"
    lines = [f"{taken}; the id is {brief(reading.id)}." if reading.id else f"{taken}."]
    if not reading.question:
        lines.append("Methods take the agent's first message for the question. --question-column names another.")
    if reading.given:
        lines.append(f"The agent also gets the columns {names(reading.given, 100)}.")
    if reading.ignored and is_for_an_agent:
        withheld = names(reading.ignored, 100)
        lines.append(f"In case they give the answer away, the agent gets these only with --give-column: {withheld}.")
    elif reading.ignored:
        lines.append(f"Ignored columns, which the model never sees: {names(reading.ignored, 100)}.")
    if reading.conflicts:
        rows = counted(reading.conflicts, "row")
        lines.append(f"The file has {rows} with an earlier row's question and another answer. The first answer counts.")
    if reading.encoding:
        lines.append(f"The file is read as {reading.encoding}. If its accents come out wrong, save it as UTF-8.")
    return lines
