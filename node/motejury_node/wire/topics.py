"""MQTT topics. Each ends in a gateway's name, so that a broker's access rules can tie it to one client."""

from typing import Literal
from urllib.parse import quote, unquote

PREFIX = "motejury/v1"

# Gateways write summaries, reports, status and verdicts; the sink writes acks and directory; sensors write readings.
Stream = Literal["summaries", "reports", "status", "acks", "directory", "readings", "verdicts"]


def topic_level(name: str) -> str:
    """Any text as one topic level, with no separator or wildcard left in it."""
    return quote(name, safe="")


def topic(stream: Stream, gateway: str) -> str:
    return f"{PREFIX}/{stream}/{topic_level(gateway)}"


def every_gateway(stream: Stream) -> str:
    return f"{PREFIX}/{stream}/+"


def gateway_of(topic: str) -> str:
    return unquote(topic.rpartition("/")[2])
