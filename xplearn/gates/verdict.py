from xplearn.core.data import Data


class Verdict(Data):
    """A verdict is the outcome of judging a gate or a claim."""

    name: str
    passed: bool
    detail: str
