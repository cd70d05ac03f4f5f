"""The running agent: joins the inputs, the gateway's core, the disk and the brokers."""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any, Literal

from motejury_node.agent.config import Config
from motejury_node.agent.counters import Counters, log
from motejury_node.agent.disk.storage import Storage
from motejury_node.agent.disk.tables import read_recording
from motejury_node.agent.traffic.connections import Connection
from motejury_node.agent.traffic.courier import Courier
from motejury_node.agent.traffic.home_assistant import HomeAssistant, warn_of_access_rules
from motejury_node.agent.traffic.intake import Intake
from motejury_node.agent.traffic.outputs import VerdictTopics
from motejury_node.agent.traffic.reconciler import Reconciler
from motejury_node.agent.traffic.streams import Stream
from motejury_node.agent.traffic.watch import TICK_SECONDS, Watch
from motejury_node.errors import UserError
from motejury_node.inputs.records import Item
from motejury_node.mqtt import Broker, Client, MessageHandler
from motejury_node.wire import codec
from motejury_node.wire.messages import Ack, Directory, Status
from motejury_node.wire.summaries import decode_summaries, encode_summaries
from motejury_node.wire.topics import every_gateway, gateway_of, topic

# Messages that arrive within this time are passed on together, which is far cheaper than one by one.
_GATHER_SECONDS = 0.005
_URGENT_COMMIT_SECONDS, _COMMIT_SECONDS = 0.05, 2.0
_STATUS_SECONDS = 60.0
_SUMMARIES_A_MESSAGE = 4000
_VALUES_A_CHUNK = 2000
_REPLAY_SAVE_SECONDS = 5.0
_SUMMARIES = every_gateway("summaries").removesuffix("+")


class Agent:
    """`run` returns when a finite input has ended and the sink has acknowledged all of it. Cancel it to stop."""

    def __init__(self, config: Config) -> None:
        config.check()
        self.config = config
        self.ready = asyncio.Event()
        self.counters = Counters()
        self._brokers = config.brokers()
        self._flush_due: asyncio.TimerHandle | None = None
        self._committed_at = 0.0
        self._is_save_asked = False

    async def run(self) -> None:
        with Storage(self.config, self.counters) as self._storage:
            self._assemble()
            connecting = [asyncio.create_task(each.run()) for each in self._connections]
            work = [asyncio.create_task(job) for job in self._jobs()]
            try:
                try:
                    done, _ = await asyncio.wait([*connecting, *work], return_when=asyncio.FIRST_COMPLETED)
                except asyncio.CancelledError:
                    await _cancel(work)
                    self._gateway.settle_held()
                    await self._save()
                    await self._say_goodbye()
                    raise
                done.pop().result()
                await _cancel(work)
                await self._say_goodbye()
            except Exception:
                for connection in self._connections:
                    connection.drop()
                raise
            finally:
                await _cancel([*work, *connecting])
                if self._flush_due:
                    self._flush_due.cancel()
                self._storage.drain()
                self._outbox.commit()

    async def _say_goodbye(self) -> None:
        await asyncio.gather(*(connection.say_goodbye() for connection in self._connections))

    def _assemble(self) -> None:
        config, storage = self.config, self._storage
        self._gateway, self._outbox, name = storage.gateway, storage.outbox, storage.name
        self._intake = Intake(config.live_inputs(), name, self.counters, storage.learned.owners)
        self._courier = Courier(self._outbox, topic("reports", name), self.counters)
        self._reconciler = Reconciler(self._outbox, self._gateway, self.counters)
        registry = self._gateway.registry
        home = HomeAssistant(name, registry, storage.learned.shown, config.units) if config.home_assistant else None
        self._topics = VerdictTopics(name, registry, home, self.counters)
        self._own_summaries, self._acks, self._directory = (topic(s, name) for s in ("summaries", "acks", "directory"))
        if not config.recording:
            self._gateway.resume_live(time.time())
        self._gateway.apply(storage.directory, time.time())

        self._connect(name)
        if home:
            warn_of_access_rules(name, self._local.broker.username)

    def _connect(self, name: str) -> None:
        main, sensors = self._brokers
        # The Things Stack's server keeps no session, and takes nothing but downlinks.
        is_full_broker = all(each.format != "things_stack" for each in self.config.inputs)
        own = {self._acks: 1, self._directory: 1, every_gateway("summaries"): 0}
        status = topic("status", name)

        def connection(
            broker: Broker, role: str, own: dict[str, int], readings: list[str], status: str, hear: MessageHandler
        ) -> Connection:
            identifier, lasting = self._storage.folder.client_id(role), readings if is_full_broker else []
            subscriptions = own | dict.fromkeys(readings, 0)
            return Connection(broker, identifier, subscriptions, lasting, status, self._status, hear, self._rewire)

        filters = self._intake.filters
        self._main = connection(main, "main", own, [] if sensors else filters, status, self._hear)
        self._sensors = self._local = self._main
        if sensors:
            self._sensors = connection(sensors, "sensors", {}, filters, status if is_full_broker else "", self._read)
            self._local = self._sensors if is_full_broker else self._main
        self._connections = list(dict.fromkeys([self._main, self._sensors]))
        self._sink_client: Client | None = None

    def _jobs(self) -> list[Coroutine[Any, Any, None]]:
        followed = self._storage.learned.followed
        lines = [source for source in self._intake.sources if source.settings.has_lines]
        jobs = [self._read_lines(Stream(source, self._intake, self.counters, followed)) for source in lines]
        jobs += [self._keep_sending(), self._keep_saving()]
        if self.config.recording:
            return [*jobs, self._replay()]
        watch = Watch(self._gateway, self._sensors if self._intake.filters else None, self._sensors is not self._main)
        return [*jobs, watch.keep_time(), watch.confirm_silences()]

    def _status(self, state: Literal["online", "stopped"]) -> Status:
        counters = {**self._gateway.counts(), **+self.counters, "outbox_batches": self._outbox.saved_batches}
        # A recording's reports are of the past, and say nothing of what stands now.
        standing = "" if self.config.recording else self._reconciler.mark()
        return Status(state, time.time(), self._storage.directory.revision, counters, standing)

    def _rewire(self) -> None:
        client = self._main.client if self._main.is_subscribed else None
        if self._sink_client is not client:
            self._sink_client = client
            self._courier.start_over(client)
        if self._topics.client is not self._local.client:
            self._topics.client = self._local.client
            self._topics.announce_all()
        is_connected = all(connection.is_subscribed for connection in self._connections)
        self._storage.folder.show_connected(is_connected)
        (self.ready.set if is_connected else self.ready.clear)()

    def _hear(self, name: str, payload: bytes, retained: bool) -> None:
        try:
            if name.startswith(_SUMMARIES):
                if name != self._own_summaries and not retained:
                    self._gateway.hear(gateway_of(name), decode_summaries(payload))
                    if self._intake.filters:
                        self._storage.journal.note_summaries(gateway_of(name), payload, time.time())
            elif name == self._acks:
                self._take_ack(codec.decode(payload, Ack))
            elif name == self._directory:
                self._apply(codec.decode(payload, Directory))
            else:
                self._read(name, payload, retained)
        except UserError as error:
            self.counters.trouble("bad_messages", f"skipped a message on {name[:200]}: {error}")

    def _read(self, name: str, payload: bytes, retained: bool) -> None:
        arrival = time.time()
        items = self._intake.message(name, payload, retained, arrival)
        self._storage.journal.note_items(items, arrival)
        self._take(items, arrival)
        if self._flush_due is None:
            self._flush_due = asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._flush)

    def _take(self, items: list[Item], arrival: float) -> None:
        self._topics.note_units(items)
        self._gateway.take(items, arrival)

    def _take_ack(self, ack: Ack) -> None:
        self._courier.acknowledge(ack.tokens)
        if ack.holdings and not self.config.recording:
            self._flush()
            self._reconciler.compare(ack.holdings)
            self._commit()

    def _apply(self, directory: Directory) -> None:
        if directory != self._storage.directory:
            self._storage.directory = directory
            self._outbox.keep_directory(directory)
            self._gateway.apply(directory, time.time())
            self._topics.announce_all()
            self._flush()
            self._outbox.commit()
            self._is_save_asked = True
        self._courier.start_over(self._sink_client)
        self._main.publish_status()

    def _flush(self) -> None:
        if self._flush_due:
            self._flush_due.cancel()
            self._flush_due = None
        out = self._storage.drain()
        if client := self._main.client:
            for at in range(0, len(out.summaries), _SUMMARIES_A_MESSAGE):
                client.send(self._own_summaries, encode_summaries(out.summaries[at : at + _SUMMARIES_A_MESSAGE]))
        if self.config.publish_verdicts:
            self._topics.publish(out.verdicts)
        for node in out.gone:
            self._topics.remove(node)
        wait = _URGENT_COMMIT_SECONDS if self._outbox.is_urgent else _COMMIT_SECONDS
        if time.monotonic() - self._committed_at >= wait:
            self._commit()

    def _commit(self) -> None:
        self._outbox.commit()
        self._committed_at = time.monotonic()
        self._courier.send()

    async def _save(self) -> None:
        self._flush()
        await self._storage.save_aside()
        self._courier.send()

    async def _keep_sending(self) -> None:
        status_at = time.monotonic()
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._is_save_asked |= self._storage.folder.answer_acceptances(self._accept_level)
            self._flush()
            self._courier.resend_if_due()
            if time.monotonic() - status_at > _STATUS_SECONDS:
                status_at = time.monotonic()
                for connection in self._connections:
                    connection.publish_status()

    async def _keep_saving(self) -> None:
        storage, counts = self._storage, self._gateway.detector.counts
        judged = counts.readings
        while True:
            await asyncio.sleep(TICK_SECONDS)
            has_news = judged != counts.readings or storage.journal.size
            if self._is_save_asked or (has_news and storage.is_save_due(self.config.save_interval)):
                judged, self._is_save_asked = counts.readings, False
                await self._save()

    def _accept_level(self, node: str, channel: str | None) -> bool:
        is_known = self._gateway.detector.accept(node, channel)
        outcome = "accepted the new level of" if is_known else "cannot accept a level: there is no series"
        log.warning("%s %s", outcome, f"{node} {channel or ''}".strip())
        return is_known

    async def _read_lines(self, stream: Stream) -> None:
        await self._first_attempts()
        async for items in stream:
            # A file is read again from the saved position, and standard input may be too.
            if stream.is_serial:
                self._storage.journal.note_items(items, time.time())
            self._take(items, time.time())
            await self._pass_on(is_recording=not self._gateway.is_live)
        if self.counters["bad_messages"] and not self._gateway.counts()["nodes"]:
            raise UserError("standard input held no reading that could be read")
        await self._finish()

    async def _replay(self) -> None:
        assert self.config.recording
        progress, gateway, storage = self._storage.learned.recording, self._gateway, self._storage
        readings = read_recording(self.config.recording, self.config.table, gateway.registry.places())
        if progress.position and readings.fingerprint(progress.position) != progress.mark:
            log.warning("%s is not the recording that was read before: starting at its top", self.config.recording)
            progress.position = 0
        elif progress.position:
            log.info("resuming after %d of %d values", progress.position, len(readings))
        storage.mark_recording = readings.fingerprint
        await self._first_attempts()
        for chunk in readings.chunks(progress.position, _VALUES_A_CHUNK):
            gateway.replay(chunk.times, chunk.nodes, chunk.channels, chunk.values)
            progress.position = chunk.position
            if storage.is_save_due(min(self.config.save_interval, _REPLAY_SAVE_SECONDS)):
                await self._save()
            await self._pass_on(is_recording=True)
        await self._finish()

    async def _first_attempts(self) -> None:
        for connection in self._connections:
            await connection.has_tried.wait()

    async def _pass_on(self, is_recording: bool) -> None:
        """A recording can wait, so it does, before a limit could cost a report."""
        self._flush()
        await asyncio.sleep(0)
        while is_recording and self._outbox.is_half_full:
            self.counters.trouble("input_pauses", "the outbox is half full: the recording waits for the sink")
            await asyncio.sleep(TICK_SECONDS)
            self._commit()
        for connection in self._connections if is_recording else ():
            if connection.client:
                await connection.client.drain()

    async def _finish(self) -> None:
        self._gateway.finish()
        await self._save()
        while not self._outbox.is_empty:
            await asyncio.sleep(0.01)
        self._commit()
        judged, bad = self._gateway.counts()["readings"], self.counters["bad_messages"]
        log.info("the sink has acknowledged everything: %d values judged, %d bad messages or lines", judged, bad)


async def _cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
