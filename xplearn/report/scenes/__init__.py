"""What an agent did, step by step. The terminal, the report and the web app all show these scenes."""

from xplearn.arms.gaia.trials import Began, Ended, Stepped
from xplearn.arms.in_context import Decision
from xplearn.arms.jitrl.strand import Chose, EpisodeEnded
from xplearn.events import Event
from xplearn.report.scenes import gaia, in_context, jitrl
from xplearn.report.scenes.scene import Scene

SCENE_EVENTS = (Decision, Began, Stepped, Ended, Chose, EpisodeEnded)


def scene_of(event: Event) -> Scene | None:
    match event:
        case Decision():
            return in_context.decision(event)
        case Began():
            return gaia.began(event)
        case Stepped():
            return gaia.stepped(event)
        case Ended():
            return gaia.ended(event)
        case Chose():
            return jitrl.chose(event)
        case EpisodeEnded():
            return Scene(event.unit, f"episode {event.number}", jitrl.outcome(event), [])
    return None
