"""Each shipped method that has a memory saves it in one of these forms."""

from xplearn.agents.q_learner import QTable
from xplearn.core.data import Data
from xplearn.methods.ace import AceState
from xplearn.methods.cheatsheet import CheatsheetState
from xplearn.methods.controls import CopyNearestState
from xplearn.methods.examples import ExamplesState
from xplearn.methods.expel import ExpelState
from xplearn.methods.gepa import GepaState
from xplearn.methods.history import HistoryState
from xplearn.methods.jitrl import JitrlState
from xplearn.methods.labels.methods import BlendState, ClassifierState
from xplearn.methods.reasoning_bank import ReasoningBankState
from xplearn.methods.reflexion import ReflexionState
from xplearn.methods.summaries.method import SummariesState

STATES: dict[str, type[Data]] = {
    "copy-nearest": CopyNearestState,
    "history": HistoryState,
    "classifier": ClassifierState,
    "examples": ExamplesState,
    "random-examples": ExamplesState,
    "blend": BlendState,
    "summaries": SummariesState,
    "reflexion": ReflexionState,
    "expel": ExpelState,
    "reasoning-bank": ReasoningBankState,
    "ace": AceState,
    "cheatsheet": CheatsheetState,
    "gepa": GepaState,
    "jitrl": JitrlState,
    "jitrl-static": JitrlState,
    "q-learning": QTable,
}
