"""What the agent has done and what went wrong, for the status topic and the log."""

import logging
import time
from collections import Counter

from motejury_node.inputs.records import Recent

_QUIET_SECONDS = 600
_LINES_A_MINUTE = 20

log = logging.getLogger("motejury.node")


def printable(text: str) -> str:
    """A sensor's name must not steer the terminal, or forge a line in the log."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)


class Counters(Counter[str]):
    def __init__(self) -> None:
        super().__init__()
        self._said_at: Recent[int, float] = Recent()
        self._lines: Counter[str] = Counter()
        self._minute = 0.0

    def trouble(self, counter: str, message: str, count: int = 1) -> None:
        """Count it and say it, though never so often that the log could fill a card."""
        self[counter] += count
        now = time.monotonic()
        if now - self._minute > 60:
            self._minute = now
            self._lines.clear()
        said_at = self._said_at.get(hash(message))
        if self._lines[counter] < _LINES_A_MINUTE and (said_at is None or now - said_at > _QUIET_SECONDS):
            self._lines[counter] += 1
            self._said_at.put(hash(message), now)
            log.warning("%s (%s: %d)", printable(message[:500]), counter, self[counter])
