"""`motejury node check`: what an agent with these settings would hear. It publishes and stores nothing."""

import asyncio
import contextlib
import time
from collections.abc import Callable

from motejury_node.agent.config import Config
from motejury_node.agent.core.gateway import Gateway
from motejury_node.agent.core.learned import Learned
from motejury_node.agent.core.ledger import Ledger
from motejury_node.agent.core.registry import Registry
from motejury_node.agent.counters import Counters, printable
from motejury_node.agent.disk.state import StateFolder
from motejury_node.agent.disk.tables import read_entries, read_recording
from motejury_node.agent.traffic.intake import Intake
from motejury_node.agent.traffic.streams import Stream
from motejury_node.errors import UserError
from motejury_node.inputs.records import Item, Reading
from motejury_node.inputs.sources import Source
from motejury_node.mqtt import connect
from motejury_node.wire.messages import Directory
from motejury_node.wire.summaries import decode_summaries
from motejury_node.wire.topics import every_gateway, gateway_of

_VALUES_OF_A_RECORDING = 20_000
_MOST_ROWS = 200


class Check:
    def __init__(self, config: Config, say: Callable[[str], None]) -> None:
        self._config, self._say = config, say
        self._brokers = config.brokers()
        self._name = config.name or (config.state and StateFolder(config.state).saved_name()) or "unnamed"
        self._counters = Counters()
        self._intake = Intake(config.live_inputs(), self._name, self._counters)
        registry = Registry(read_entries(config.nodes), Directory(""), {})
        self._gateway = Gateway(config, self._name, Learned(), registry, Ledger({}), self._counters)
        self._latest: dict[tuple[str, str], float] = {}
        self._gateways: set[str] = set()

    async def run(self, seconds: float) -> None:
        config, say = self._config, self._say
        places = self._gateway.registry.places()
        if config.learn_from:
            history = read_recording(config.learn_from, config.table, places)
            say(f"{config.learn_from} holds {len(history)} values of {len(history.nodes)} nodes to learn from.")
        if config.recording:
            for chunk in read_recording(config.recording, config.table, places).chunks(0, _VALUES_OF_A_RECORDING):
                self._gateway.replay(chunk.times, chunk.nodes, chunk.channels, chunk.values)
                self._latest = dict(zip(zip(chunk.nodes, chunk.channels, strict=True), chunk.values, strict=True))
                break
        say(f"The settings are valid. Gateway name: {self._name}")
        await self._listen(seconds if self._intake.sources else 0)
        self._gateway.settle_held()
        self._describe()

    async def _listen(self, seconds: float) -> None:
        main, sensors = self._brokers
        async with contextlib.AsyncExitStack() as connections:
            client = await connections.enter_async_context(connect(main, on_message=self._hear))
            await client.listen([every_gateway("summaries")], qos=0)
            self._say(f"Connected to {main}")
            if sensors:
                client = await connections.enter_async_context(connect(sensors, on_message=self._hear))
                self._say(f"Connected to {sensors}, for the sensors")
            await client.listen(self._intake.filters, qos=0)
            lines = [source for source in self._intake.sources if source.settings.has_lines]
            places = [*self._intake.filters, *(str(s.settings.serial or s.settings.file) for s in lines)]
            if places:
                self._say(f"Listening for {seconds:g} s to {'  '.join(places)}")
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    await asyncio.gather(client.until_lost(), *(self._read(each) for each in lines))

    async def _read(self, source: Source) -> None:
        async for items in Stream(source, self._intake, self._counters, {}):
            self._take(items)
            await asyncio.sleep(0)

    def _hear(self, topic: str, payload: bytes, retained: bool) -> None:
        if not topic.startswith(every_gateway("summaries")[:-1]):
            self._take(self._intake.message(topic, payload, retained, time.time()))
        elif gateway_of(topic) != self._name:
            try:
                self._gateway.hear(gateway_of(topic), decode_summaries(payload))
                self._gateways.add(gateway_of(topic))
            except UserError as error:
                self._counters.trouble("bad_messages", f"skipped a message on {topic[:200]}: {error}")

    def _take(self, items: list[Item]) -> None:
        self._gateway.take(items, time.time())
        for report in self._gateway.drain().reports:
            if report.kind == "clock":
                self._say(printable(f"{report.node}: {report.reason}"))
        for item in items:
            if isinstance(item, Reading) and len(self._latest) < self._config.max_series:
                self._latest |= {(item.node, channel): value for channel, value in item.values.items()}

    def _describe(self) -> None:
        say, counters, detector = self._say, self._counters, self._gateway.detector
        nodes = {node for node, _ in self._latest}
        say(f"\nHeard {len(self._latest)} series of {len(nodes)} nodes; {counters['bad_messages']} messages were bad.")
        if not nodes:
            say("Sensors may report minutes apart: try --seconds 600. Other topics need an [[inputs]] table.")
            return
        rows = [("node", "channel", "latest", "neighbours")] + [
            (node, channel, f"{value:g}", ", ".join(detector.neighbours(node, channel)) or "none")
            for (node, channel), value in sorted(self._latest.items())[:_MOST_ROWS]
        ]
        widths = [max(len(row[column]) for row in rows) for column in range(3)]
        for row in rows:
            say(printable("  ".join([*(cell.ljust(width) for cell, width in zip(row, widths, strict=False)), row[3]])))
        if len(self._latest) > _MOST_ROWS:
            say(f"and {len(self._latest) - _MOST_ROWS} more")
        if self._gateways:
            say(printable(f"Other gateways: {', '.join(sorted(self._gateways))}"))
        if self._config.nodes and (unlisted := sorted(nodes - set(self._gateway.registry.entries))):
            say(printable(f"Not in {self._config.nodes}: {', '.join(unlisted[:_MOST_ROWS])}"))
