"""These functions choose the recorded runs that the web app shows, and give their episodes and results."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from textwrap import shorten

from xplearn.campaign.attempts import definition_of
from xplearn.campaign.episodes import Episode
from xplearn.campaign.run_record import RunRecord
from xplearn.campaign.stored import replayed_or_stored, stored_output
from xplearn.core import shipped
from xplearn.core.errors import NotReplayable
from xplearn.record.folder import RunFolder, all_runs, campaign_of, shipped_run
from xplearn.report import html, plots
from xplearn.report.step_views import StepView, is_task, name_of, outcome, views_of

_SHIPPED_LABELS = {
    "jitrl-local": "A text adventure, with and without a memory",
    "gaia-local": "Questions, with and without experience",
    "7-2-local": "The treasure hunt: Q-learning and a model",
}


@dataclass
class ShownEpisode:
    label: str
    steps: list[list[StepView]]
    """This holds the views of each step. The first step also has the opening, and the last has the ending."""
    question: str = ""


def matching(episodes: list[ShownEpisode], search: str) -> list[int]:
    """Return the indices of the episodes whose label or question holds each word of the search."""
    words = search.casefold().split()
    texts = (f"{episode.label} {episode.question}".casefold() for episode in episodes)
    return [index for index, text in enumerate(texts) if all(word in text for word in words)]


def next_step(episodes: list[ShownEpisode], episode: int, step: int) -> tuple[int, int]:
    """Return the episode's index and the step's number that come next, going on into the next episode."""
    is_at_end = 0 <= episode < len(episodes) - 1 and step >= len(episodes[episode].steps)
    return (episode + 1, 1) if is_at_end else (episode, step + 1)


def previous_step(episodes: list[ShownEpisode], episode: int, step: int) -> tuple[int, int]:
    is_at_start = 0 < episode < len(episodes) and step <= 1
    return (episode - 1, len(episodes[episode - 1].steps)) if is_at_start else (episode, step - 1)


def shipped_studies() -> list[RunFolder]:
    """Return the shipped studies of methods. A checkout also holds its owner's runs, which visitors must not see."""
    listed = shipped.runs_under(shipped.ROOT)
    return [run for run in all_runs(shipped.ROOT) if run.id in listed and _count_methods(run)]


def studies_first(runs: Iterable[RunFolder]) -> list[RunFolder]:
    """Return the host's own studies, then the shipped ones from the largest down, and then the other runs."""
    listed = shipped.runs_under(shipped.ROOT)

    def place(run: RunFolder) -> tuple[bool, int]:
        methods = _count_methods(run)
        is_own_study = methods > 0 and run.id not in listed
        return (False, 0) if is_own_study else (True, -methods)

    return sorted(runs, key=place)


def _count_methods(run: RunFolder) -> int:
    return sum(len(outline.methods) for outline in definition_of(run).outlines().values())


def label_of(run: RunFolder) -> str:
    name = campaign_of(run)
    if name in _SHIPPED_LABELS and run.root == shipped.ROOT and run == shipped_run(name):
        return _SHIPPED_LABELS[name]
    title = run.read_manifest()["definition"].get("title")
    return f"{title} ({run.id})" if title else run.id


@cache
def replayed(run: RunFolder) -> tuple[list[ShownEpisode], str]:
    """Replay a run, and return its episodes with a sentence on what the replay showed."""
    output = replayed_or_stored(run, falls_back_on=NotReplayable)
    evidence = output.evidence
    episodes = [episode for episode in output.episodes() if episode.steps]
    has_many_units = len({episode.unit for episode in episodes}) > 1
    checked = output.caveat or "The run was replayed from its record, with no model, and gave the same results."
    verdict = "It passed every check of its protocol." if evidence.accepted else f"The run is {evidence.verdict}."
    return [_shown(episode, has_many_units) for episode in episodes], f"{checked} {verdict}"


@cache
def results_html(run: RunFolder) -> str:
    output = stored_output(RunRecord.open(run), run.evidence, "only its results are shown")
    return html.results(output, plots.draw(output.evidence))


def _shown(episode: Episode, with_unit: bool) -> ShownEpisode:
    *views, ending = views_of(episode)
    first_step = len(views) - len(episode.steps)  # an opening may come before it
    steps = [[view] for view in views[first_step:]]
    steps[0] = views[: first_step + 1]
    steps[-1].append(ending)
    name = f"{episode.unit}, {name_of(episode)}" if with_unit else name_of(episode).capitalize()
    question = episode.task.question if episode.task and is_task(episode) else ""
    label = ": ".join(filter(None, (name, shorten(question[:1000], 60), outcome(episode))))
    return ShownEpisode(label, steps, question)
