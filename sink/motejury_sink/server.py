"""A running sink: the web server, the MQTT link and the background jobs, in one event loop."""

import asyncio
import gc
import os
import socket
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass

import uvicorn

from motejury_node.errors import UserError
from motejury_node.mqtt import DEFAULT_PORTS, Broker
from motejury_sink.alerts.alerter import Alerter
from motejury_sink.alerts.targets import targets_of
from motejury_sink.api.app import create_app
from motejury_sink.ingest.link import GatewayLink
from motejury_sink.jobs import log, repeat
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from motejury_sink.store import gateways
from motejury_sink.store.upkeep import forget_old

SILENCE_CHECK_SECONDS = 5
GATEWAY_CHECK_SECONDS = 1
RETENTION_SECONDS = 3600
SHUTDOWN_SECONDS = 3


@dataclass(frozen=True)
class Running:
    url: str
    broker_url: str
    service: Sink


class _WebServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to whoever runs the sink."""
        yield


@contextmanager
def tuned_interpreter() -> Iterator[None]:
    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    # The default of 5 ms would be added to a request each time that it waits for the thread that stores.
    sys.setswitchinterval(0.0003)
    # A batch makes many objects and no cycles: looking for them after every 700 takes a quarter of the time.
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)


def _listen(host: str, port: int, option: str) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address[:2], family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "no such address"
        raise UserError(f"cannot listen on {host}:{port} ({cause}): choose another {option} or --host") from None
    # Connections inherit it. asyncio sets it itself only on sockets made for IPPROTO_TCP by name.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _listen_for_mqtt(settings: Settings) -> socket.socket:
    if settings.broker_port is not None:
        return _listen(settings.host, settings.broker_port, "--broker-port")
    try:
        return _listen(settings.host, DEFAULT_PORTS["mqtt"], "--broker-port")
    except UserError:
        listener = _listen(settings.host, 0, "--broker-port")
        log.warning(
            "port %d is taken, so the embedded broker is on port %d; to use the broker that is there, give --broker",
            DEFAULT_PORTS["mqtt"],
            listener.getsockname()[1],
        )
        return listener


def _url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


async def _broker_for(settings: Settings, stack: AsyncExitStack) -> Broker:
    if settings.broker is not None:
        return Broker.from_url(
            settings.broker, ca_file=settings.ca_file, cert_file=settings.cert_file, key_file=settings.key_file
        )
    from motejury_sink.ingest.broker import embedded_broker

    listener = stack.enter_context(_listen_for_mqtt(settings))
    return await stack.enter_async_context(embedded_broker(listener, settings.broker_passwords))


async def _await_stopped_gateways(sink: Sink) -> None:
    """Only time in which the sink could have noted a gateway's return counts against it."""
    listening_since = time.monotonic()
    while sink.is_connected and sink.health.is_well():
        if time.monotonic() - listening_since > gateways.RESTART_SECONDS:
            await asyncio.to_thread(sink.find_unreturned)
        await asyncio.sleep(GATEWAY_CHECK_SECONDS)


async def _stop(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Running]:
    """Serves until the block ends. An embedded broker is subscribed to on entry; any other, once it answers."""
    targets = targets_of(settings)
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_listen(settings.host, settings.port, "--port"))
        broker = await _broker_for(settings, stack)
        sink = Sink(settings)
        stack.callback(sink.close)
        stack.enter_context(tuned_interpreter())
        # Before anything is stored, so that a new target hears of every incident from now on.
        alerters = [Alerter(sink, target) for target in targets]
        link = GatewayLink(sink, broker)
        jobs = [link.run(), repeat(lambda: asyncio.to_thread(sink.judge, []), SILENCE_CHECK_SECONDS)]
        jobs += [sink.health.watch(), repeat(lambda: _await_stopped_gateways(sink), GATEWAY_CHECK_SECONDS)]
        jobs += [alerter.run() for alerter in alerters]
        if days := settings.keep_days:
            jobs.append(repeat(lambda: forget_old(sink.database, days), RETENTION_SECONDS))
        stack.push_async_callback(_stop, [asyncio.create_task(job) for job in jobs])
        if settings.broker is None:
            await asyncio.wait_for(link.subscribed.wait(), 60)
        config = uvicorn.Config(
            create_app(sink),
            ws="none",
            lifespan="on",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        server = _WebServer(config)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield Running(_url_of(listener), str(broker), sink)
        finally:
            sink.stopping.set()
            sink.database.hurry()
            server.should_exit = True
            await serving
