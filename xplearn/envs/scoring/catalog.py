"""A built-in scorer is found by its name."""

from typing import Literal, NamedTuple

from xplearn.envs.gaia.scorer import is_correct
from xplearn.envs.scoring import reading
from xplearn.envs.scoring.exact import IsRight, contains, exact
from xplearn.envs.scoring.literals import same_literal

ScorerName = Literal["exact", "contains", "math", "literal", "gaia", "judge"]
JUDGE = "judge"
"""This scorer is a model, and so is none of the rules in `SCORERS`."""


class BuiltInScorer(NamedTuple):
    read: reading.Reader
    is_right: IsRight


SCORERS: dict[str, BuiltInScorer] = {
    "exact": BuiltInScorer(reading.without_remarks, exact),
    "contains": BuiltInScorer(reading.without_remarks, contains),
    "math": BuiltInScorer(reading.without_remarks, exact),  # the library is asked about what `exact` refuses
    "literal": BuiltInScorer(reading.as_code, same_literal),
    "gaia": BuiltInScorer(reading.first_line, lambda answer, expected, question: is_correct(answer, expected)),
}
