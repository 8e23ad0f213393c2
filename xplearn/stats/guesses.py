"""A tally of guesses shows whether they were right more often than luck can explain."""

from dataclasses import dataclass

LUCK = 0.001
"""A result is put down to luck unless it is at most this likely."""


@dataclass
class Guesses:
    made: int = 0
    right: int = 0
    expected: float = 0.0
    """Luck alone would have made so many right."""

    def add(self, is_right: bool, chance: float) -> None:
        self.made += 1
        self.right += is_right
        self.expected += chance

    @property
    def accuracy(self) -> float:
        return self.right / self.made if self.made else 0.0

    @property
    def beats_luck(self) -> bool:
        """Test with the mean chance, which errs towards luck where the chances differ."""
        if self.right <= self.expected:
            return False
        from scipy.special import bdtrc

        return bool(bdtrc(self.right - 1, self.made, self.expected / self.made) <= LUCK)
