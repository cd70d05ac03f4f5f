"""The sink without its sockets: what the API, the MQTT link and the background jobs share."""

import asyncio
import contextlib
from collections import Counter
from collections.abc import Sequence

from motejury_node.detector import Verdict
from motejury_node.wire.messages import Batch, Directory, Status
from motejury_sink.health import StoreHealth
from motejury_sink.incidents.grouper import Grouper
from motejury_sink.ingest.batches import store_batches
from motejury_sink.ingest.posted import HostedDetector, Reading
from motejury_sink.operations import directory_of
from motejury_sink.settings import Settings
from motejury_sink.store.database import Database, Ledger
from motejury_sink.store.gateways import note_status, note_unreturned, unreturned
from motejury_sink.store.nodes import NodeCache


class Sink:
    """Every method but `pause` blocks, and is safe from any thread."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.db)
        self.health = StoreHealth(self.database)
        self.nodes = NodeCache(self.database)
        self.grouper = Grouper(self.database)
        self._detector = HostedDetector(self.database)
        self.counts: Counter[str] = Counter()
        # None where the sink has no MQTT link.
        self.is_connected: bool | None = None
        self.stopping = asyncio.Event()
        self._directory = 0, directory_of(())

    def ingest(self, gateway: str, batch: Batch) -> None:
        """Store a batch and bring the incidents up to date."""
        self.store([(gateway, batch)])
        self.grouper.catch_up()

    def store(self, batches: Sequence[tuple[str, Batch]], statuses: Sequence[tuple[str, Status | None]] = ()) -> Ledger:
        """On disk when it returns."""
        with self.database.write() as writer:
            added = store_batches(writer, batches)
            for gateway, status in statuses:
                note_status(writer, gateway, status)
        self.counts["reports"] += added
        self.counts["repeated_reports"] += sum(len(batch.reports) for _, batch in batches) - added
        self.counts["digests"] += sum(len(batch.digests) for _, batch in batches)
        return writer.ledger

    def judge(self, readings: Sequence[Reading]) -> list[Verdict]:
        """Pass posted readings to the sink's own detector. With none, it looks for series that have gone silent."""
        verdicts = self._detector.judge(readings)
        self.counts["posted_values"] += sum(len(values) for _, _, values in readings)
        if verdicts and self.ledger().is_behind:
            self.grouper.step()
        return verdicts

    def find_unreturned(self) -> None:
        """Begin an outage for each gateway that stopped and has not come back."""
        with self.database.read() as reader:
            if not unreturned(reader, self.settings.gateways):
                return
        with self.database.write() as writer:
            note_unreturned(writer, self.settings.gateways)

    def ledger(self) -> Ledger:
        with self.database.read() as reader:
            return reader.read_ledger()

    def directory(self) -> Directory:
        edited = self.ledger().edited
        if edited != self._directory[0]:
            self._directory = edited, directory_of(self.nodes.current().values())
        return self._directory[1]

    async def pause(self, seconds: float) -> bool:
        """Sleep, and return whether the sink is still running."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.stopping.wait()
        return not self.stopping.is_set()

    def close(self) -> None:
        self.database.close()
