"""A run's results are summarised as a question, an answer, tables and charts. The front ends draw nothing else."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from xplearn.campaign.blocks import Block

MOST_COLOURS = 10
"""A chart can tell this many arms apart."""


class Line(NamedTuple):
    label: str
    x: Sequence[float]
    y: Sequence[float]
    band: tuple[Sequence[float | None], Sequence[float | None]] | None = None
    """The band has a lower and an upper edge. None leaves a gap."""
    is_dashed: bool = False
    remark: str = ""
    """The legend adds this to the label."""
    is_example: bool = False
    """If true, the line is one seed of an arm, and takes no colour of its own."""


class Curves(NamedTuple):
    title: str
    lines: Sequence[Line]
    x_label: str
    is_share: bool = False
    has_log_x: bool = False


def needs_log_scale(lengths: Collection[int]) -> bool:
    """Return whether curves of these lengths differ too much to share a linear axis."""
    return bool(lengths) and max(lengths) >= 10 * min(lengths)


class Point(NamedTuple):
    """A point is a mean with any 95% interval."""

    label: str
    mean: float
    low: float | None
    high: float | None
    singles: Sequence[float] = ()
    """These values went into the mean."""
    remark: str = ""


class Intervals(NamedTuple):
    title: str
    points: Sequence[Point]
    is_share: bool = False
    are_differences: bool = False
    """If true, a line marks 0."""


class Scatter(NamedTuple):
    title: str
    points: Sequence[tuple[float, Point]]
    """Each point stands at its own x, which is an amount such as a cost."""
    x_label: str
    is_share: bool = False


class Bar(NamedTuple):
    label: str
    length: float
    text: str


class Bars(NamedTuple):
    groups: dict[str, Sequence[Bar]]
    """Each group has a title."""
    is_share: bool = False
    """Shares all have one scale. Otherwise each group has its own."""


Chart = Curves | Intervals | Scatter | Bars


@dataclass(kw_only=True)
class Summary:
    question: str = ""
    answer: list[str] = field(default_factory=list)
    """These few sentences say what was found."""
    terms: str = ""
    """This explains the terms of the answer to a newcomer, where the usual explanation does not fit."""
    key_findings: dict[str, str] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    charts: dict[str, list[Chart]] = field(default_factory=dict)
    """The charts are grouped by the name of their picture files."""
    memory_to_use: str = ""
    """The recommended method has this name, if it has a memory to export."""
    memories: dict[str, list[str]] = field(default_factory=dict)
    details: list[str] = field(default_factory=list)
    """A reader must know these beside the verdict, as they must the model and the cost."""
    unchecked: list[str] = field(default_factory=list)
    """The verdict says that these were not checked, though the run is accepted."""
    notes: dict[str, str] = field(default_factory=dict)
    """These notes for a reviewer are keyed by their kind."""

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Return the parts as one summary, with the first question that any of them asks."""
        whole = cls()
        for part in parts:
            whole.question = whole.question or part.question
            whole.terms = whole.terms or part.terms
            whole.answer += part.answer
            whole.key_findings |= part.key_findings
            whole.blocks += part.blocks
            whole.charts |= part.charts
            whole.memories |= part.memories
            whole.memory_to_use = whole.memory_to_use or part.memory_to_use
            whole.details += part.details
            whole.unchecked += part.unchecked
            whole.notes |= part.notes
        return whole
