"""Reaching an MQTT broker: addresses, credentials, TLS, and staying connected."""

import asyncio
import contextlib
import logging
import os
import random
import re
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from motejury_node.errors import UserError
from motejury_node.mqtt_client import Client, HungUpError, MessageHandler, NoConnectionError

__all__ = ["Broker", "BrokerError", "Client", "MessageHandler", "Will", "connect", "secret", "stay_connected"]

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}
KEEP_ALIVE_SECONDS = 30
SESSION_SECONDS = 7 * 86400
_MOST_IN_FLIGHT = 65_535
_FIRST_WAIT, _LONGEST_WAIT = 0.1, 15.0
_REMINDER_SECONDS = 600
# By the words of OpenSSL's complaint. From 3.13 on, Python holds certificates to RFC 5280.
_CERTIFICATE_ADVICE = (
    ("issuer certificate|self.signed", "a private CA needs ca_file, with the CA that signed it"),
    ("mismatch", "its subjectAltName must list the host in the broker's address"),
    ("expired|not yet valid", "check this machine's clock, and the dates of the certificate and its CA"),
    (
        "key usage|key identifier|basic constraints",
        "it or its CA lacks an extension that Python 3.13 and later require: "
        "issue them again as docs/raspberry-pi.md shows",
    ),
)

log = logging.getLogger("motejury.mqtt")


def secret(variable: str, file: Path | None = None) -> str | None:
    """From the environment variable, or else from `file`, or the file that the variable with `_FILE` added names."""
    path = file or os.environ.get(f"{variable}_FILE")
    if os.environ.get(variable) or not path:
        return os.environ.get(variable) or None
    try:
        return Path(path).read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise UserError(f"cannot read the secret in {path}: {cause}") from None


@dataclass(frozen=True)
class Broker:
    """Where a broker is and how to log in. Its text form holds no secret."""

    scheme: str
    host: str
    port: int
    path: str = ""
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = field(default=None, repr=False, compare=False)

    @classmethod
    def from_url(
        cls,
        url: str,
        *,
        username: str | None = None,
        password_file: Path | None = None,
        ca_file: Path | None = None,
        cert_file: Path | None = None,
        key_file: Path | None = None,
        environment: str = "MOTEJURY_BROKER",
    ) -> Self:
        """Whatever is not given comes from `environment` + `_USERNAME`, `_PASSWORD`, `_CA_FILE` and so on."""

        def variable(name: str) -> str | None:
            return os.environ.get(f"{environment}_{name}") or None

        try:
            parts = urlsplit(url.strip())
            port = DEFAULT_PORTS[parts.scheme] if parts.port is None else parts.port
            host = (parts.hostname or "").encode("idna").decode()
        except (KeyError, ValueError):
            host = ""
        if not host or not port or "@" in parts.path + parts.query + parts.fragment:
            shown = "…@" + url.rpartition("@")[2] if "@" in url else url
            raise UserError(f"broker address {shown!r} should read mqtt://host:port, or mqtts, ws or wss")

        username = unquote(parts.username or "") or username or variable("USERNAME")
        password = unquote(parts.password or "") or secret(f"{environment}_PASSWORD", password_file)
        if password and not username:
            raise UserError(f"the broker's password needs a user name: set {environment}_USERNAME")

        files = ca_file or variable("CA_FILE"), cert_file or variable("CERT_FILE"), key_file or variable("KEY_FILE")
        is_secure = parts.scheme in ("mqtts", "wss")
        if any(files) and not is_secure:
            raise UserError(f"certificates are given, but {parts.scheme}:// does not use TLS: write {parts.scheme}s://")
        path = f"{parts.path}?{parts.query}" if parts.query else parts.path
        return cls(parts.scheme, host, port, path, username, password, _tls_context(*files) if is_secure else None)

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"


def _tls_context(
    ca_file: Path | str | None, cert_file: Path | str | None, key_file: Path | str | None
) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise UserError(f"cannot load the CA certificate {ca_file}: {error.strerror}") from None
    if key_file and not cert_file:
        raise UserError(f"the client key {key_file} needs its certificate too")
    if cert_file:
        try:
            # With no password at all, OpenSSL would wait at the terminal for one.
            context.load_cert_chain(cert_file, key_file, password="")
        except OSError as error:
            raise UserError(f"cannot load the client certificate {cert_file} and its key: {error.strerror}") from None
    return context


@dataclass(frozen=True)
class Will:
    """Published and retained by the broker if the connection ends without a goodbye."""

    topic: str
    payload: bytes


async def _open(
    broker: Broker, identifier: str, will: Will | None, on_message: MessageHandler | None, is_lasting: bool
) -> Client:
    async def attempt(properties: Properties | None) -> Client:
        is_websocket = broker.scheme in ("ws", "wss")
        mqtt = paho.Client(
            CallbackAPIVersion.VERSION2,
            identifier,
            clean_session=None if properties else not is_lasting,
            protocol=paho.MQTTv5 if properties else paho.MQTTv311,
            transport="websockets" if is_websocket else "tcp",
            reconnect_on_failure=False,
        )
        if broker.username:
            mqtt.username_pw_set(broker.username, broker.password)
        if broker.tls:
            mqtt.tls_set_context(broker.tls)
        if is_websocket:
            mqtt.ws_set_options(broker.path or "/mqtt")
        if will:
            mqtt.will_set(will.topic, will.payload, qos=1, retain=True)
        options: dict[str, Any] = {"clean_start": False, "properties": properties} if properties else {}
        client = Client(mqtt, on_message)
        try:
            await client.open(lambda: mqtt.connect(broker.host, broker.port, KEEP_ALIVE_SECONDS, **options))
        except asyncio.CancelledError:
            await client.leave()
            raise
        except BaseException:
            client.drop()
            raise
        return client

    if is_lasting:
        # Under MQTT 3.1.1 Mosquitto keeps 20 messages in flight, and drops what a burst adds past its queue.
        properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        properties.SessionExpiryInterval, properties.ReceiveMaximum = SESSION_SECONDS, _MOST_IN_FLIGHT
        try:
            return await attempt(properties)
        except NoConnectionError as error:
            if not isinstance(error, HungUpError) and "protocol version" not in str(error):
                raise
    return await attempt(None)


def _trouble(broker: Broker, error: BaseException, was_connected: bool) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if was_connected:
        return f"lost the broker at {broker}"
    cause = str(error)
    if "authorized" in cause or "password" in cause:
        cause = f"it refuses the login of {broker.username}" if broker.username else "it wants a user name and password"
    elif "CERTIFICATE_VERIFY_FAILED" in cause:
        advice = next((advice for words, advice in _CERTIFICATE_ADVICE if re.search(words, cause, re.IGNORECASE)), "")
        cause = f"its certificate is not trusted{advice and '; '}{advice} ({cause})"
    elif not cause:
        cause = "it does not answer; check the port, whether it wants TLS, and any client certificate"
    return f"cannot connect to the broker at {broker}: {cause}"


@contextlib.asynccontextmanager
async def connect(
    broker: Broker,
    *,
    identifier: str | None = None,
    will: Will | None = None,
    on_message: MessageHandler | None = None,
    is_lasting: bool = False,
) -> AsyncIterator[Client]:
    """One connection. Raises BrokerError, naming the cause, if it cannot be made or is lost.

    If the session `is_lasting`, the broker keeps what comes for this `identifier` at QoS 1 while it is away.
    """
    was_connected = False
    trouble = None
    try:
        client = await _open(broker, identifier or f"motejury{os.urandom(7).hex()}", will, on_message, is_lasting)
        was_connected = True
        try:
            yield client
        except Exception:
            client.drop()
            raise
        finally:
            await client.leave()
    except* NoConnectionError as errors:
        trouble = _trouble(broker, errors, was_connected)
    if trouble:
        raise BrokerError(trouble)


class BrokerError(UserError):
    """The broker cannot be reached."""


async def stay_connected(
    broker: Broker,
    session: Callable[[Client], Awaitable[None]],
    *,
    identifier: str | None = None,
    will: Callable[[], Will] | None = None,
    on_message: MessageHandler | None = None,
    on_lost: Callable[[], None] | None = None,
    is_lasting: bool = False,
    prepare: Callable[[], Awaitable[None]] | None = None,
) -> None:
    """Run `session` on each connection until it returns. `prepare` runs before each, and `will` makes its will."""
    wait = _FIRST_WAIT
    said, said_at = "", 0.0
    while True:
        began = time.monotonic()
        try:
            if prepare:
                await prepare()
            async with connect(
                broker,
                identifier=identifier,
                will=will() if will else None,
                on_message=on_message,
                is_lasting=is_lasting,
            ) as client:
                log.info("connected to the broker at %s", broker)
                said = ""
                await session(client)
                return
        except BrokerError as error:
            if str(error) != said or began - said_at > _REMINDER_SECONDS:
                said, said_at = str(error), began
                log.warning("%s; will keep trying", error)
        if on_lost:
            on_lost()
        if time.monotonic() - began > _LONGEST_WAIT:
            wait = _FIRST_WAIT
        # Jitter keeps a fleet from returning all at once.
        await asyncio.sleep(wait * random.uniform(0.5, 1))
        wait = min(wait * 1.6, _LONGEST_WAIT)
