from typing import NamedTuple

from xplearn.report.blocks import Block


class Part(NamedTuple):
    label: str
    body: Block = ""


class Scene(NamedTuple):
    unit: str
    episode: str
    """This is empty if the unit has only one episode."""
    title: str
    parts: list[Part]
    is_turned: bool = False
    """This is true if a memory changed the choice."""

    @property
    def heading(self) -> str:
        return ", ".join(filter(None, (self.unit, self.episode, self.title)))


def filled(*parts: Part) -> list[Part]:
    return [part for part in parts if part.body]
