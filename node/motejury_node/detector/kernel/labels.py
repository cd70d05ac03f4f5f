"""Labels, kinds and flaws as the small numbers that flat state can hold."""

from typing import Final

UNCHECKED: Final = 0
NORMAL: Final = 1
EVENT: Final = 2
SUSPECT: Final = 3
ERROR: Final = 4
LABEL_NAMES: Final = ("unchecked", "normal", "event", "suspect", "error")

# The judge chooses among the first five.
SPIKE: Final = 1
STUCK: Final = 2
OFFSET: Final = 3
DRIFT: Final = 4
NOISE: Final = 5
RANGE: Final = 6
LOCAL: Final = 7
KIND_NAMES: Final = ("", "spike", "stuck", "offset", "drift", "noise", "range", "local")

# Why a value is impossible.
IS_CODE: Final = 1
TOO_LOW: Final = 2
TOO_HIGH: Final = 3
