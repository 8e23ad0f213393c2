"""A visitor can watch a run of the agent, within the model calls that the host allows."""

import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from xplearn.agents.jitrl.agent import MEMORY_ONLY
from xplearn.campaign import runner
from xplearn.campaign.episodes import EpisodeEnded, StepTaken
from xplearn.campaign.exploring import exploratory_campaign
from xplearn.campaign.loading import plan
from xplearn.campaign.output import RunOutput
from xplearn.campaign.resources import LocalResources
from xplearn.campaign.run_record import RunRecord
from xplearn.core.errors import BadInput
from xplearn.core.events import Event, Waiting
from xplearn.core.text import counted
from xplearn.envs.adventure.identity import Found
from xplearn.providers.budget import charge
from xplearn.providers.resolve import Flags
from xplearn.record.folder import RunFolder
from xplearn.record.stop_signal import StopSignal
from xplearn.report.step_views import StepView, view_of
from xplearn.serve.runs import ShownEpisode
from xplearn.studies.book_arms import adventure_arms, adventure_study

MOST_EPISODES, MOST_STEPS = 50, 60
PAUSE_AFTER_SECONDS, STOP_AFTER_SECONDS = 2.0, 120.0
"""A run pauses, and then stops, once its page has not asked for news for this long."""
DESERTED_AFTER_SECONDS = 15.0
"""After this long, a paused run gives way to another visitor who needs its calls or its place."""
SPARE_CALLS = 10
STOP_PRESSED = "you pressed Stop"
PAGE_CLOSED = "the page was closed or out of view, and another visitor was waiting"
UNWATCHED = "the page was closed or out of view for two minutes"
STILL_WORKS = "You can still play, watch the agent without a model, and browse the results and the recorded runs."


class Allowance:
    """The host lets visitors make this many model calls in all. Their runs are recorded under `root`.

    A run sets calls aside before it starts, and keeps to them as its budget, so runs side by side cannot overspend.
    """

    def __init__(self, calls: int, flags: Flags, small_model: bool, root: Path) -> None:
        self.calls, self.flags, self.small_model, self.root = calls, flags, small_model, root
        self.left = calls
        """This counts the calls that no ended run has made."""
        self._set_aside = 0
        self._changed = threading.Condition()

    def set_aside(self, wanted: int, while_waiting: Callable[[], None]) -> int:
        """Return the wanted calls, or all that are left. If other runs hold too many for that, wait for them to end."""
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: self._set_aside + min(wanted, self.left) <= self.left, 0.1):
                    granted = min(wanted, self.left)
                    self._set_aside += granted
                    return granted
            while_waiting()

    def settle(self, granted: int, made: int) -> None:
        with self._changed:
            self._set_aside -= granted
            self.left -= made
            self._changed.notify_all()

    def __str__(self) -> str:
        if self.left:
            return f"{self.left:,} of the {self.calls:,} model calls that this app allows its visitors are left."
        return f"This app allows its visitors {self.calls:,} model calls in all, and they are used up. {STILL_WORKS}"


class _WhileWatched(StopSignal):
    """A run checks this signal before each call, so it makes none unless its page has just asked for news.

    That holds even where no word of the visitor's leaving arrives, as when their network goes down.
    """

    def __init__(self) -> None:
        super().__init__()
        self.seen_at = monotonic() - PAUSE_AFTER_SECONDS

    def check(self) -> None:
        while self.reason is None and (silence := monotonic() - self.seen_at) >= PAUSE_AFTER_SECONDS:
            if silence > STOP_AFTER_SECONDS:
                self.request(UNWATCHED)
            sleep(0.05)
        super().check()


@dataclass(frozen=True)
class WatchSettings:
    game: Found
    episodes: int
    steps: int
    seed: int

    def __post_init__(self) -> None:
        if not (1 <= self.episodes <= MOST_EPISODES and 1 <= self.steps <= MOST_STEPS and self.seed >= 0):
            raise BadInput(f"Choose 1 to {MOST_EPISODES} episodes of 1 to {MOST_STEPS} steps, and a seed from 0 up.")


class WatchedRun:
    """A real run on a thread of its own. With an allowance it uses the model, and without one the memory alone."""

    def __init__(
        self,
        settings: WatchSettings,
        allowance: Allowance | None,
        tell_host: Callable[[str], None],
        on_wait: Callable[[], None],
    ) -> None:
        """`on_wait` is called again and again while other runs hold the calls that this one needs."""
        self._on_wait = on_wait
        self.settings = settings
        self.episodes: list[ShownEpisode] = []
        self.scores: list[float] = []
        """These are the scores of the episodes that were played to their end."""
        self.latest: StepView | None = None
        self.has_ended = False
        self._allowance = allowance
        self._tell_host = tell_host
        self._status = "Starting."
        self._wins = 0
        self._signal = _WhileWatched()
        threading.Thread(target=self._work, daemon=True).start()

    @property
    def has_a_model(self) -> bool:
        return self._allowance is not None

    def status(self) -> str:
        """Return what the run is doing, or how it ended. The run goes on only while this is asked for."""
        self._signal.seen_at = monotonic()
        if self._visitor_stopped_it and not self.has_ended:
            return "Stopping. No new model call will be made." if self._allowance else "Stopping."
        return self._status

    def pause(self) -> None:
        """Make no further call until the page asks for news again."""
        self._signal.seen_at = min(self._signal.seen_at, monotonic() - PAUSE_AFTER_SECONDS)

    @property
    def is_deserted(self) -> bool:
        return monotonic() - self._signal.seen_at > DESERTED_AFTER_SECONDS

    def stop(self, reason: str) -> None:
        self._signal.request(reason)

    @property
    def _visitor_stopped_it(self) -> bool:
        return self._signal.reason in (STOP_PRESSED, PAGE_CLOSED, UNWATCHED)

    def _work(self) -> None:
        try:
            self._status = self._with_model(self._allowance) if self._allowance else self._with_memory_alone()
        except Exception as error:  # its text may quote the provider or name a path, which is for the host alone
            if self._visitor_stopped_it:
                self._status = self._stopped()
            else:
                self._tell_host(f"A visitor's run failed: {error!r}")
                self._status = "The run failed. The reason is in the terminal in which this app was started."
        finally:
            self.has_ended = True

    def _with_memory_alone(self) -> str:
        with tempfile.TemporaryDirectory(prefix="xplearn-") as root:
            return self._ending(self._advance(*self._create(MEMORY_ONLY, Flags(), Path(root), [])))

    def _with_model(self, allowance: Allowance) -> str:
        # A step takes at most three calls, and scoring an episode takes one. The spare ones are for failed tries.
        wanted = self.settings.episodes * (3 * self.settings.steps + 1) + SPARE_CALLS
        granted, made = allowance.set_aside(wanted, self._wait_for_calls), 0
        try:
            if not granted:
                return str(allowance)
            self._signal.check()
            agent, budget = {"small_model": allowance.small_model}, [f"budget.calls={granted}"]
            folder, live = self._create(agent, allowance.flags, allowance.root, budget)
            made = granted  # all count as made unless the record shows otherwise
            try:
                output = self._advance(folder, live)
            finally:
                made = _calls_made(folder)
        finally:
            allowance.settle(granted, made)
        if output.stop_reason and made == granted and not self._visitor_stopped_it:
            return f"The run stopped early, at its limit of {granted:,} model calls. {allowance}"
        return f"{self._ending(output)} It made {counted(made, 'model call')}. {allowance}"

    def _wait_for_calls(self) -> None:
        self._status = "Another visitor's run is using the model calls that are left. Yours starts when that one ends."
        self._on_wait()
        self._signal.check()

    def _create(
        self, agent: dict[str, Any], flags: Flags, root: Path, budget: list[str]
    ) -> tuple[RunFolder, runner.Live]:
        asked = self.settings
        arm = adventure_study(asked.game.asked_as, asked.episodes, asked.steps) | agent
        campaign = exploratory_campaign("adventure", adventure_arms(arm), asked.seed, budget)
        planned = plan(campaign, flags, [], LocalResources(root=root), fallback=True)
        live = runner.Live(planned.access, resources=planned.resources, stop_signal=self._signal)
        return runner.create(planned.definition, root), live

    def _advance(self, folder: RunFolder, live: runner.Live) -> RunOutput:
        self._status = "The agent is choosing its first move."
        return runner.advance(folder, lambda _: live, self._note)

    def _note(self, event: Event) -> None:
        match event, view_of(event):
            case Waiting(), _:
                self._status = "A request failed, and will be sent again."
            case StepTaken(episode=episode), StepView() as view:
                if episode.moves == 1:
                    self.episodes.append(ShownEpisode(f"Episode {episode.number}: unfinished", []))
                self.episodes[-1].steps.append([view])
                self.latest = view
                self._status = f"Playing episode {episode.number} of {self.settings.episodes}, step {episode.moves}."
            case EpisodeEnded(episode=episode), StepView() as view if episode.finished and episode.score is not None:
                self.scores.append(episode.score)
                self._wins += bool(episode.victory)
                if episode.moves:
                    self.episodes[-1].label = f"Episode {episode.number}: {view.title}"
                    self.episodes[-1].steps[-1].append(view)

    def _ending(self, output: RunOutput) -> str:
        if not output.stop_reason:
            return f"Finished. The agent won {self._wins} of {counted(len(self.scores), 'episode')}."
        if self._visitor_stopped_it:
            return self._stopped()
        # The reason may quote the provider's error, which is for the host alone.
        self._tell_host(f"A visitor's run stopped: {output.stop_reason}")
        cause = "the model's server or the game failed"
        if "few_failures" in output.stop_reason:
            cause = "too many of the agent's moves failed"
        return f"The run stopped early, since {cause}. You can try again."

    def _stopped(self) -> str:
        return f"The run stopped, since {self._signal.reason}."


def _calls_made(folder: RunFolder) -> int:
    record = RunRecord.open(folder)
    assert record.definition.model is not None
    return sum(charge(exchange, record.definition.model).calls for exchange in record.exchanges())
