from xplearn.core.data import Data


class Verdict(Data):
    """Of a gate or a claim."""

    name: str
    passed: bool
    detail: str
