"""Sends the outbox to the sink until it is acknowledged. A broker's own acknowledgement proves nothing."""

import time
from collections.abc import Iterable

from motejury_node.agent.counters import Counters, log
from motejury_node.agent.disk.outbox import Outbox
from motejury_node.mqtt import Client

WINDOW = 16
_FIRST_WAIT, _LONGEST_WAIT = 1.0, 10.0
_COMPLAIN_AFTER = 10.0


class Courier:
    """While the sink is away, only one batch is resent at a time; its answer releases the rest."""

    def __init__(self, outbox: Outbox, topic: str, counters: Counters) -> None:
        self._outbox, self._topic, self._counters = outbox, topic, counters
        self._client: Client | None = None
        self._in_flight: dict[str, bytes] = {}
        self._wait = _FIRST_WAIT
        self._last_resent = self._last_answer = 0.0
        self._has_complained = False

    def start_over(self, client: Client | None) -> None:
        self._client = client
        self._in_flight.clear()
        self._wait = _FIRST_WAIT
        self.send()

    def send(self) -> None:
        if self._client is None or len(self._in_flight) >= WINDOW:
            return
        if not self._in_flight:
            self._last_resent = self._last_answer = time.monotonic()
        for parcel in self._outbox.waiting(WINDOW - len(self._in_flight), self._in_flight):
            self._in_flight[parcel.token] = parcel.payload
            self._client.send(self._topic, parcel.payload, qos=1)

    def acknowledge(self, tokens: Iterable[str]) -> None:
        tokens = list(tokens)
        self._outbox.acknowledge(tokens)
        if not [token for token in tokens if self._in_flight.pop(token, None)]:
            return
        self._last_resent = self._last_answer = time.monotonic()
        if self._has_complained:
            self._has_complained = False
            log.info("the sink answers again")
        if self._wait > _FIRST_WAIT:
            self.start_over(self._client)
        else:
            self.send()

    def resend_if_due(self) -> None:
        now = time.monotonic()
        if self._client is None or not self._in_flight or now - self._last_resent < self._wait:
            return
        # Taking turns keeps one batch that the sink cannot read from blocking the others.
        token = next(iter(self._in_flight))
        payload = self._in_flight[token] = self._in_flight.pop(token)
        self._client.send(self._topic, payload, qos=1)
        self._counters["resent_batches"] += 1
        self._last_resent, self._wait = now, min(self._wait * 1.5, _LONGEST_WAIT)
        if now - self._last_answer > _COMPLAIN_AFTER and not self._has_complained:
            self._has_complained = True
            log.warning(
                "the sink does not answer; reports wait in the outbox. Is it running, and may this login write %s?",
                self._topic,
            )
