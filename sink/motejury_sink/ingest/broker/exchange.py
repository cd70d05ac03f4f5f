"""Who gets which message: the sessions, their subscriptions, and what is retained."""

import re
from collections.abc import Iterator
from typing import Any

from paho.mqtt.matcher import MQTTMatcher

from motejury_sink.ingest.broker.packets import Message
from motejury_sink.ingest.broker.sessions import Session
from motejury_sink.jobs import Complaints

MAX_SESSION_BYTES = 16 << 20
MAX_ABSENT_BYTES = 64 << 20
MAX_ABSENT_SESSIONS = 1000
MAX_RETAINED_BYTES = 32 << 20
MAX_FILTERS = 1000
MAX_FILTER_LENGTH = 1000
_FILTER = re.compile(r"((\+|[^+#/\0]*)/){0,100}(\+|#|[^+#/\0]*)")
_Tree: Any = MQTTMatcher


class Exchange:
    def __init__(self, complaints: Complaints) -> None:
        self._complaints = complaints
        self._sessions: dict[tuple[str, str], Session] = {}
        # The one that has been away longest comes first.
        self._absent: dict[Session, None] = {}
        self._absent_bytes = 0
        self._subscribers: dict[str, dict[Session, int]] = {}
        self._tree = _Tree()
        self._retained: dict[str, Message] = {}
        self._retained_bytes = 0

    def session_of(self, key: tuple[str, str]) -> Session | None:
        return self._sessions.get(key)

    def enter(self, key: tuple[str, str], is_lasting: bool) -> tuple[Session, bool]:
        """The session, and whether it was there before. Any earlier connection to it must have left."""
        if session := self._sessions.get(key):
            if is_lasting:
                self._no_longer_absent(session)
                return session, True
            self._forget(session)
        session = self._sessions[key] = Session(key, is_lasting)
        return session, False

    def leave(self, session: Session) -> None:
        session.transport = None
        if session.is_lasting:
            self._absent[session] = None
            self._absent_bytes += session.held_bytes
            self._make_room()
        else:
            self._forget(session)

    def subscribe(self, session: Session, topic_filter: str, qos: int) -> bool:
        is_sound = 0 < len(topic_filter) <= MAX_FILTER_LENGTH and _FILTER.fullmatch(topic_filter)
        if not is_sound or (len(session.filters) >= MAX_FILTERS and topic_filter not in session.filters):
            return False
        session.filters.add(topic_filter)
        subscribers = self._tree[topic_filter] = self._subscribers.setdefault(topic_filter, {})
        subscribers[session] = qos
        return True

    def unsubscribe(self, session: Session, topic_filter: str) -> None:
        if topic_filter in session.filters:
            session.filters.remove(topic_filter)
            del self._subscribers[topic_filter][session]
            if not self._subscribers[topic_filter]:
                del self._subscribers[topic_filter], self._tree[topic_filter]

    def send_retained(self, session: Session, topic_filter: str, qos: int) -> None:
        for message in self._retained_under(topic_filter):
            self._give(session, Message(message.topic, message.payload, min(message.qos, qos), True))

    def publish(self, message: Message) -> None:
        if message.retain:
            self._retain(message)
        wanted: dict[Session, int] = {}
        for subscribers in self._tree.iter_match(message.topic):
            for session, qos in subscribers.items():
                wanted[session] = max(wanted.get(session, 0), min(qos, message.qos))
        for session, qos in wanted.items():
            if qos or session.transport:
                self._give(session, Message(message.topic, message.payload, qos, False))
        self._make_room()

    def _retained_under(self, topic_filter: str) -> Iterator[Message]:
        tree = _Tree()
        tree[topic_filter] = True
        return (message for topic, message in self._retained.items() if any(tree.iter_match(topic)))

    def _retain(self, message: Message) -> None:
        if former := self._retained.pop(message.topic, None):
            self._retained_bytes -= former.size
        if message.payload and self._retained_bytes + message.size > MAX_RETAINED_BYTES:
            self._complaints.make("retained", f"the broker retains no more: its limit is {MAX_RETAINED_BYTES} bytes")
        elif message.payload:
            self._retained[message.topic] = message
            self._retained_bytes += message.size

    def _give(self, session: Session, message: Message) -> None:
        if session.held_bytes + message.size > MAX_SESSION_BYTES:
            self._complaints.make(
                f"behind {session.key}",
                f"the broker drops messages for {session.key[1][:100]!r}, which is {MAX_SESSION_BYTES} bytes behind",
            )
            return
        session.add(message)
        if session in self._absent:
            self._absent_bytes += message.size

    def _make_room(self) -> None:
        while len(self._absent) > MAX_ABSENT_SESSIONS or self._absent_bytes > MAX_ABSENT_BYTES:
            oldest = next(iter(self._absent))
            self._complaints.make("absent", f"the broker is full, and ends the session of {oldest.key[1][:100]!r}")
            self._forget(oldest)

    def _no_longer_absent(self, session: Session) -> None:
        if session in self._absent:
            del self._absent[session]
            self._absent_bytes -= session.held_bytes

    def _forget(self, session: Session) -> None:
        self._no_longer_absent(session)
        for topic_filter in list(session.filters):
            self.unsubscribe(session, topic_filter)
        del self._sessions[session.key]
