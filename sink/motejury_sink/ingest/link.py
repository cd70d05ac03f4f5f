"""The MQTT side: store what gateways send, then acknowledge it, and answer their statuses.

Nothing here needs to survive a crash, since a gateway resends each batch until it is acknowledged.
"""

import asyncio
import contextlib
import time
from collections import defaultdict, deque

import msgspec

from motejury_node.errors import UserError
from motejury_node.limits import MAX_NAME_BYTES
from motejury_node.mqtt import Broker, Client, stay_connected
from motejury_node.wire import codec
from motejury_node.wire.messages import Ack, Batch, Holdings, Status
from motejury_node.wire.topics import PREFIX, Stream, every_gateway, gateway_of, topic
from motejury_sink.ingest.holdings import holdings_of
from motejury_sink.jobs import Complaints, repeat
from motejury_sink.operations import EMPTY_DIRECTORY
from motejury_sink.service import Sink
from motejury_sink.store.gateways import OVERDUE_SECONDS, note_overdue

MAX_WAITING_BYTES = 64 << 20
MAX_STATUS_BYTES = 64 << 10
ITEMS_A_COMMIT = 10_000
# Reports are grouped before they are acknowledged, unless more than this many changes wait.
SMALL_BACKLOG = 1000
# However busy storing is, grouping gets a turn this often.
GROUPING_SECONDS = 1.0
# Gateways answer an acknowledgement with more, so only a pause this long ends a burst.
BURST_PAUSE_SECONDS = 0.02
IDLE_SECONDS = 0.5

_STATUS_PREFIX = f"{PREFIX}/status/"


def _size(name: str, payload: bytes) -> int:
    """What a waiting message costs in memory, roughly."""
    return len(name) + len(payload) + 200


class GatewayLink:
    def __init__(self, sink: Sink, broker: Broker) -> None:
        self._sink = sink
        self._broker = broker
        self._client: Client | None = None
        self._waiting: deque[tuple[str, bytes]] = deque()
        self._waiting_bytes = 0
        self._arrived = asyncio.Event()
        self._complaints = Complaints()
        self._statuses: list[tuple[str, Status | None]] = []
        self._directories: dict[str, str] = {}
        self._asking: dict[str, Status] = {}
        self._turn_due: float | None = None
        self._listening_since = 0.0
        self.subscribed = asyncio.Event()
        sink.is_connected = False

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(stay_connected(self._broker, self._session, on_message=self._hear, on_lost=self._lost))
            tasks.create_task(repeat(self._work, 0))
            tasks.create_task(repeat(self._send_directories, 0.25))
            tasks.create_task(repeat(lambda: asyncio.to_thread(self._find_overdue), OVERDUE_SECONDS / 10))

    async def _session(self, client: Client) -> None:
        settings = self._sink.settings
        share = f"$share/{settings.share}/" if settings.share else ""
        self._client = client
        # Statuses are never shared: a shared subscription gets no retained message.
        await client.listen([*(share + each for each in self._filters("reports")), *self._filters("status")])
        self._sink.is_connected = True
        self._listening_since = time.monotonic()
        self.subscribed.set()
        await client.until_lost()

    def _filters(self, stream: Stream) -> list[str]:
        return [topic(stream, gateway) for gateway in self._sink.settings.gateways] or [every_gateway(stream)]

    def _lost(self) -> None:
        self._client = None
        self._sink.is_connected = False

    def _hear(self, name: str, payload: bytes, retained: bool) -> None:
        counts = self._sink.counts
        counts["messages"] += 1
        size = _size(name, payload)
        # A status is not resent, so it may use a reserve.
        if self._waiting_bytes + size > MAX_WAITING_BYTES * (2 if name.startswith(_STATUS_PREFIX) else 1):
            counts["dropped_messages"] += 1
            self._complaints.make(
                "", f"over {MAX_WAITING_BYTES} bytes wait to be stored; gateways will resend the rest"
            )
            return
        self._waiting.append((name, payload))
        self._waiting_bytes += size
        self._arrived.set()

    async def _work(self) -> None:
        """Storing comes first. Grouping takes the pauses, and also whatever another sink has left undone."""
        self._arrived.clear()
        batches = self._take_batches()
        if batches or self._statuses:
            is_behind = await self._store(batches)
        else:
            is_behind = (await asyncio.to_thread(self._sink.ledger)).is_behind
        if self._asking and not (is_behind and self._waiting):
            await self._send_holdings()
        if not is_behind:
            self._turn_due = None
            await self._await_more(IDLE_SECONDS)
            return
        self._turn_due = self._turn_due or time.monotonic() + GROUPING_SECONDS
        if batches:
            await self._await_more(BURST_PAUSE_SECONDS)
        if not self._waiting or time.monotonic() > self._turn_due:
            await asyncio.to_thread(self._sink.grouper.step)
            self._turn_due = None

    async def _await_more(self, seconds: float) -> None:
        if not self._waiting:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await self._arrived.wait()

    def _take_batches(self) -> list[tuple[str, Batch]]:
        batches = []
        items = 0
        while self._waiting and items < ITEMS_A_COMMIT:
            name, payload = self._waiting.popleft()
            self._waiting_bytes -= _size(name, payload)
            gateway = gateway_of(name)
            try:
                if not 0 < len(gateway) <= MAX_NAME_BYTES:
                    raise UserError(f"a gateway's name should have 1 to {MAX_NAME_BYTES} characters")
                if name.startswith(_STATUS_PREFIX):
                    self._take_status(gateway, payload)
                else:
                    batch = codec.decode(payload, Batch)
                    batches.append((gateway, batch))
                    items += 1 + len(batch.reports) + len(batch.digests) + len(batch.nodes)
            except UserError as error:
                self._sink.counts["malformed_messages"] += 1
                self._complaints.make(name, f"ignored a message on {name[:300]!r}: {error}")
        return batches

    def _take_status(self, gateway: str, payload: bytes) -> None:
        if len(payload) > MAX_STATUS_BYTES:
            raise UserError(f"status message is over the limit of {MAX_STATUS_BYTES} bytes")
        try:
            status = msgspec.json.decode(payload, type=Status) if payload else None
        except (ValueError, RecursionError) as error:
            raise UserError(f"status message is malformed: {error}") from None
        self._statuses.append((gateway, status))
        self._asking.pop(gateway, None)
        if status and status.state == "online":
            if status.standing:
                self._asking[gateway] = status
            self._directories[gateway] = status.directory_revision or EMPTY_DIRECTORY
        else:
            self._directories.pop(gateway, None)

    async def _store(self, batches: list[tuple[str, Batch]]) -> bool:
        """Returns whether grouping is behind. If the database fails, statuses wait and gateways resend batches."""
        ledger = await asyncio.to_thread(self._sink.store, batches, self._statuses)
        self._statuses = []
        try:
            if ledger.is_behind and ledger.reported - ledger.grouped <= SMALL_BACKLOG:
                return await asyncio.to_thread(self._sink.grouper.step)
            return ledger.is_behind
        finally:
            self._acknowledge(batches)

    def _acknowledge(self, batches: list[tuple[str, Batch]]) -> None:
        tokens = defaultdict(list)
        for gateway, batch in batches:
            tokens[gateway].append(batch.token)
        if self._client:
            for gateway, own in tokens.items():
                self._client.send(topic("acks", gateway), codec.encode(Ack(tuple(own))))

    async def _send_holdings(self) -> None:
        """Between two stores, so that no acknowledgement overtakes them. If lost, the next status asks again."""
        asking, self._asking = self._asking, {}

        def look_up() -> dict[str, Holdings]:
            nodes = self._sink.nodes.current().values()
            with self._sink.database.read() as reader:
                return holdings_of(reader, nodes, asking)

        for gateway, holdings in (await asyncio.to_thread(look_up)).items():
            if self._client:
                self._client.send(topic("acks", gateway), codec.encode(Ack((), holdings)))

    def _find_overdue(self) -> None:
        """Silence says something of a gateway only if the sink was listening, and has stored all that it heard."""
        has_listened = self._sink.is_connected and time.monotonic() - self._listening_since > OVERDUE_SECONDS
        if has_listened and not self._statuses and not self._waiting:
            with self._sink.database.write() as writer:
                note_overdue(writer, self._sink.settings.gateways)

    async def _send_directories(self) -> None:
        if not self._directories or not self._client:
            return
        directory = await asyncio.to_thread(self._sink.directory)
        behind = [gateway for gateway, revision in self._directories.items() if revision != directory.revision]
        if behind and self._client:
            payload = codec.encode(directory)
            for gateway in behind:
                # If this one is lost, the gateway's next status asks again.
                self._client.send(topic("directory", gateway), payload, qos=1)
                self._directories[gateway] = directory.revision
