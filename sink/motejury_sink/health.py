"""Whether the sink can keep what it is sent. A database that answers reads may still be full, or damaged."""

import asyncio
import secrets
import time

from motejury_node.wire.codec import MAX_MESSAGE_BYTES
from motejury_sink.jobs import repeat
from motejury_sink.store.database import Database, DatabaseError

RECOVERY_SECONDS = 1.0
# A search for damage reads everything, so it rests at least this long, and this many times as long as it took.
SHORTEST_REST_SECONDS, REST_FACTOR = 5.0, 200


class StoreHealth:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._failures_overcome = 0
        self._rest = 0.0

    def is_well(self) -> bool:
        """Waits for no query."""
        database = self._database
        try:
            database.check_present()
        except DatabaseError:
            return False
        has_failed = database.is_damaged or database.failures > self._failures_overcome
        return not has_failed and not database.engine.struggle()

    def try_recovery(self) -> None:
        """A failure is over once a write as large as a batch succeeds: a nearly full disk still takes a small one."""
        if sign := self._database.engine.struggle():
            raise DatabaseError(f"the database {self._database.engine.name} is in trouble: {sign}")
        failures = self._database.failures
        if failures > self._failures_overcome and not self._database.is_damaged:
            # Random, so that nothing can compress it.
            for filler in (secrets.token_hex(MAX_MESSAGE_BYTES // 2), ""):
                with self._database.write() as writer:
                    writer.save_note("trial", filler)
            self._failures_overcome = failures

    async def watch(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(lambda: asyncio.to_thread(self.try_recovery), RECOVERY_SECONDS))
            tasks.create_task(repeat(self._search_for_damage, SHORTEST_REST_SECONDS))

    async def _search_for_damage(self) -> None:
        await asyncio.sleep(self._rest)
        began = time.monotonic()
        try:
            await asyncio.to_thread(self._database.check_whole)
        finally:
            self._rest = REST_FACTOR * (time.monotonic() - began)
