"""This package turns events into scenes, each one step of an agent, for the terminal, the report and the web app."""

from xplearn.core.events import Event
from xplearn.report.scenes import gaia, in_context, jitrl
from xplearn.report.scenes.scene import Scene
from xplearn.study.adventure.seed_run import Chose, EpisodeEnded
from xplearn.study.gaia.trials import StepTaken, TrialBegan, TrialEnded
from xplearn.study.in_context import Decision

SCENE_EVENTS = (Decision, TrialBegan, StepTaken, TrialEnded, Chose, EpisodeEnded)


def scene_of(event: Event) -> Scene | None:
    match event:
        case Decision():
            return in_context.decision(event)
        case TrialBegan():
            return gaia.began(event)
        case StepTaken():
            return gaia.stepped(event)
        case TrialEnded():
            return gaia.ended(event)
        case Chose():
            return jitrl.chose(event)
        case EpisodeEnded():
            return Scene(event.unit, f"episode {event.number}", jitrl.outcome(event), [])
    return None
