"""Background work that outlives failures, and says so without flooding the log."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from motejury_node.errors import UserError

QUIET_SECONDS = 60
MAX_SUBJECTS = 100
RETRY_SECONDS = 1.0

log = logging.getLogger("motejury.sink")


class Complaints:
    """Logs each subject at most once a minute."""

    def __init__(self) -> None:
        self._subjects: set[str] = set()
        self._since = time.monotonic()

    def make(self, subject: str, message: str, error: Exception | None = None) -> None:
        if time.monotonic() - self._since > QUIET_SECONDS:
            self._subjects, self._since = set(), time.monotonic()
        if subject not in self._subjects and len(self._subjects) < MAX_SUBJECTS:
            self._subjects.add(subject)
            log.warning("%s", message, exc_info=error)


async def repeat(job: Callable[[], Awaitable[object]], pause: float) -> None:
    """Until cancelled."""
    complaints = Complaints()
    while True:
        try:
            await job()
        except Exception as error:
            is_expected = isinstance(error, UserError)
            complaints.make(str(error), f"{error}; will keep trying", None if is_expected else error)
            await asyncio.sleep(RETRY_SECONDS)
        await asyncio.sleep(pause)
