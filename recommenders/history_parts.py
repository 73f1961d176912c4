"""For models that need never see the whole history at once."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from nextclick.recommenders.interface import Context, Update


class FitsInParts(ABC):
    """A recommender that has no weights, and is fitted on a long history with only a part of it in memory."""

    @abstractmethod
    def fit_parts(self, parts: Iterable[Update], context: Context) -> None:
        """Does what `fit` would with the parts end to end. There is at least one, of whole sessions, packed."""
