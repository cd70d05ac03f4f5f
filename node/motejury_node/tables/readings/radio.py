"""rtl_433's logs: several fields name a device, and it sends each message several times."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from motejury_node.limits import REPEAT_SECONDS

RADIO_FIELDS = frozenset(
    {"model", "type", "subtype", "mic", "mod", "freq", "freq1", "freq2", "rssi", "snr", "noise", "sequence_num"}
    | {"test", "startup", "newbattery", "transmit", "button"}
)
_IDENTITY = ("model", "channel", "id")
_TELLTALES = ("mic", "protocol", "mod", "codes", "battery_ok", "temperature_C", "temperature_F")


def find_identity(header: Sequence[str]) -> tuple[int, ...]:
    """The columns that together name a device, or none if this is not such a log."""
    if "time" not in header or "model" not in header or not any(name in header for name in _TELLTALES):
        return ()
    return tuple(header.index(name) for name in _IDENTITY if name in header)


def short_names(ids: dict[str, str], nodes: Collection[str], known: Collection[str]) -> dict[str, str]:
    """A device goes by its id alone, unless another shares that or the nodes file has its name in full."""
    uses = Counter([*ids.values(), *nodes])
    return {name: short for name, short in ids.items() if short and uses[short] == 1 and name not in known}


def find_repeats(
    times: NDArray[np.float64], series: NDArray[np.int32], values: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """By value and not by row, as the copies in a burst can differ in a field, or alternate with others."""
    order = np.lexsort((times, values, series))
    is_repeat = np.zeros(len(order), bool)
    is_close = (np.diff(series[order]) == 0) & (np.diff(values[order]) == 0) & (np.diff(times[order]) <= REPEAT_SECONDS)
    counted_at = 0.0
    for index, time, follows in zip(order.tolist(), times[order].tolist(), [False, *is_close.tolist()], strict=False):
        if follows and time - counted_at <= REPEAT_SECONDS:
            is_repeat[index] = True
        else:
            counted_at = time
    return is_repeat
