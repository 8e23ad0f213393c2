"""One of several methods is recommended: the cheapest that is about as good as the best, with how sure that is."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from xplearn import stats
from xplearn.core.data import Data
from xplearn.stats import ALPHA
from xplearn.stats.leads import Lead
from xplearn.stats.orders import Scores, Table

AS_GOOD = 0.03
"""A cheaper method is preferred if it is no further behind the leader than this."""
FIRM = 0.05
"""A pick is firm if no method can be further ahead of it than this."""
RISK_OF_A_BOUND = 0.015
"""The bound on how far a pick is behind fails this often at most. It is less than 2%, as the bound is approximate."""
RISK_AT_THE_END = 0.005
"""A bound at the end of a stream takes less risk, since it reaches beyond the tasks that were scored."""

CostUnit = Literal["dollars", "tokens", "calls"]


class Candidate(NamedTuple):
    scores: Scores
    cost: float
    """The method costs this much a task in use, without its learning."""
    middle_scores: Sequence[float] = ()
    late_scores: Sequence[float] = ()
    """If the methods learned while they were scored, these are the scores on the middle and the last third."""


class Recommendation(Data):
    method: str
    firm: bool
    """If true, no method is more than 5 points better. Otherwise the method is a best guess."""
    contenders: list[str]
    """Any of these methods may be the best. The highest score comes first."""
    behind_at_most: float
    """No method is further ahead of the recommended one than this, with 98% confidence."""
    more_tasks: int | None
    """About so many more tasks would make it firm. It is null if it is firm, or if no number can be given."""
    scores: dict[str, float]
    """Each method that competed had this mean score on its first attempts."""
    cost_in_use: dict[str, float]
    """Each method that competed costs this much a task, without its learning."""
    cost_unit: CostUnit


class _Field:
    """A field holds the candidates' scores, and compares any two of them. `share` is its part of each risk."""

    def __init__(self, candidates: Mapping[str, Candidate], share: float) -> None:
        self._share = share
        self._whole = {name: Table.of(one.scores) for name, one in candidates.items()}
        self._middle = {name: Table.of([one.middle_scores]) for name, one in candidates.items() if one.middle_scores}
        self._late = {name: Table.of([one.late_scores]) for name, one in candidates.items() if one.late_scores}
        self.means = {name: table.mean() for name, table in self._whole.items()}
        self._late_means = {name: table.mean() for name, table in self._late.items()}

    def beats(self, name: str, other: str) -> bool:
        """Return whether `name` is shown to be better. On a stream it must be so at the end too."""
        if self.means[name] <= self.means[other]:
            return False
        if not Lead(self._whole[name].less(self._whole[other]), ALPHA * self._share).is_shown:
            return False
        return not self._late or self._late_lead(other, name).at_most < 0

    def leads_over(self, pick: str, contenders: Sequence[str]) -> list[Lead]:
        """Return each other contender's lead on all tasks and, on a stream, every other method's lead at its end."""
        risk = RISK_OF_A_BOUND * self._share
        whole = [Lead(self._whole[name].less(self._whole[pick]), risk) for name in contenders if name != pick]
        return whole + [self._late_lead(name, pick) for name in self._late if name != pick]

    def is_as_good(self, name: str, others: Sequence[str]) -> bool:
        """Return whether the method is near the leader, and on a stream near the leader of the last third too."""
        gaps = [means[other] - means[name] for means in (self.means, self._late_means) if means for other in others]
        return stats.rounded(max(gaps)) <= AS_GOOD

    def _late_lead(self, name: str, over: str) -> Lead:
        """A lead that grew from the middle third to the last is taken to grow on, up to the stream's last task."""
        late = self._late[name].less(self._late[over])
        earlier = self._middle[name].less(self._middle[over]) if self._middle else late
        growth = max(late.mean() - earlier.mean(), 0.0)
        return Lead(late, RISK_AT_THE_END * self._share, allowance=growth / 2)


def recommend(candidates: Mapping[str, Candidate], cost_unit: CostUnit, share: float | None = None) -> Recommendation:
    """Choose among methods that ran the same tasks. Of equally cheap ones, the better is taken, and then the first.

    Each claim about two methods takes `share` of the risk. By default the rivals of one method share it equally.
    """
    field = _Field(candidates, share or share_among(len(candidates)))
    ranked = sorted(candidates, key=lambda name: -field.means[name])
    contenders = [name for name in ranked if not any(field.beats(other, name) for other in ranked)]
    qualified = [name for name in contenders if field.is_as_good(name, contenders)]
    pick = min(qualified, key=lambda name: candidates[name].cost, default=contenders[0])

    leads = field.leads_over(pick, contenders)
    behind_at_most = max([0.0, *(lead.at_most for lead in leads)])
    is_firm = bool(qualified) and behind_at_most <= FIRM
    more_tasks = None
    if qualified and not is_firm:
        tasks = len(candidates[pick].scores[0])
        times_as_many = max(lead.times_as_many_tasks(FIRM) for lead in leads)
        more_tasks = _roughly(tasks * (times_as_many - 1))
    return Recommendation(
        method=pick,
        firm=is_firm,
        contenders=contenders,
        behind_at_most=behind_at_most,
        more_tasks=more_tasks,
        scores={name: stats.rounded(mean) for name, mean in field.means.items()},
        cost_in_use={name: stats.rounded(one.cost, 9) for name, one in candidates.items()},
        cost_unit=cost_unit,
    )


def share_among(methods: int) -> float:
    return 1 / max(methods - 1, 1)


def _roughly(tasks: float) -> int | None:
    """Round up to two digits, and to at least ten."""
    if tasks == math.inf:
        return None
    digits = len(str(math.ceil(max(tasks, 1))))
    step: int = 10 ** max(digits - 2, 1)
    return max(math.ceil(tasks / step), 1) * step
