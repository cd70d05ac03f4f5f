"""The order of day, month and year in each file of a recording."""

from collections import defaultdict
from collections.abc import Callable

from motejury_node.tables.dates import YEAR_FIRST, DateEvidence
from motejury_node.tables.sources import Source
from motejury_node.tables.times import AmbiguousDateError


class DateOrders:
    """A file that does not settle its order waits for the others whose dates have the same mark."""

    def __init__(self) -> None:
        self._settled: dict[str, str] = {}
        self._waiting: dict[Source, DateEvidence] = {}
        self._pooled: dict[str, DateEvidence] = defaultdict(DateEvidence)

    def choose(self, source: Source, gather: Callable[[], DateEvidence], stamp: str) -> tuple[str, bool]:
        """The order, and whether the dates exist in another too. Raises AmbiguousDateError; then ask once more."""
        if own := self._waiting.get(source):
            pooled = self._pooled[own.mark]
            custom = pooled.customary() or (None if YEAR_FIRST in pooled.fitting() else own.customary())
            choices = (self._settled.get(own.mark), custom, *self._settled.values())
            order = next((order for order in choices if order in own.fitting()), None)
        else:
            own = self._waiting[source] = gather()
            order = own.fitting()[0] if len(own.fitting()) == 1 else None
            if order:
                self._settled.setdefault(own.mark, order)
            else:
                self._pooled[own.mark].include(own)
        if order is None:
            raise AmbiguousDateError(stamp, own.fitting())
        return order, len(own.possible()) > 1
