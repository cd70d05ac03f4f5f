"""The limits that several parts enforce."""

from typing import Final

MAX_NAME_BYTES: Final = 200
MAX_SERIES: Final = 100_000
MAX_TEXT_LENGTH: Final = 1000
# A radio sends each reading several times, and the same value within this long is a repeat.
REPEAT_SECONDS: Final = 5.0
