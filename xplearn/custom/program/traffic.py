"""The evidence says where a program's requests went, and whether any could have gone round the proxy."""

from xplearn.campaign.summary import Summary
from xplearn.core.data import Data


class Traffic(Data):
    def summary(self) -> Summary:
        """Return the `details` and `notes` that a reader should have."""
        return Summary()
