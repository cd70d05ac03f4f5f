"""Delivering one target's alerts, in order, until each gets through."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor, wait

from motejury_sink.alerts.planning import enrol, has_plans, plan_alerts
from motejury_sink.alerts.targets import Alert, DeliveryError, Target
from motejury_sink.jobs import Complaints, log, repeat
from motejury_sink.service import Sink
from motejury_sink.store.database import Reader, Writer, to_json

POLL_SECONDS = 0.5
# While one sink delivers an alert the others leave it alone. If it dies, its lease soon runs out.
LEASE_SECONDS = 5
LONGEST_WAIT = 600
GIVE_UP_SECONDS = 7 * 86400


def _postpone(writer: Writer, alert: Alert, seconds: float) -> None:
    sql = "UPDATE alerts SET due = ?, body = ? WHERE revision = ?"
    writer.execute(sql, time.time() + seconds, to_json(alert), alert.revision)


def _remove(writer: Writer, alert: Alert) -> None:
    writer.execute("DELETE FROM alerts WHERE revision = ?", alert.revision)


class Alerter:
    def __init__(self, sink: Sink, target: Target) -> None:
        self._sink = sink
        self._target = target
        self._complaints = Complaints()
        self._is_gone = False
        with sink.database.write() as writer:
            enrol(writer, target.key)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(repeat(lambda: asyncio.to_thread(self.plan), POLL_SECONDS))
            tasks.create_task(repeat(self._deliver_all, POLL_SECONDS))

    def plan(self) -> None:
        with self._sink.database.read() as reader:
            if self._is_gone or not has_plans(reader, self._target.key):
                return
        with self._sink.database.write() as writer:
            plan_alerts(writer, self._target.key, self._sink.settings.public_url)

    async def _deliver_all(self) -> None:
        while await asyncio.to_thread(self.deliver_next):
            pass

    def deliver_next(self) -> bool:
        """Returns whether one got through."""
        alert = self._claim()
        if alert is None:
            return False
        try:
            with ThreadPoolExecutor(1) as thread:
                delivery = thread.submit(self._target.deliver, alert)
                while wait([delivery], LEASE_SECONDS / 3).not_done:
                    with self._sink.database.write() as writer:
                        _postpone(writer, alert, LEASE_SECONDS)
                delivery.result()
        except DeliveryError as error:
            self._note_failure(alert, error)
            return False
        self._sink.counts["alerts"] += 1
        with self._sink.database.write() as writer:
            _remove(writer, alert)
        return True

    def _due(self, reader: Reader) -> Alert | None:
        sql = (
            "SELECT body FROM alerts WHERE due <= ? AND revision = (SELECT min(revision) FROM alerts WHERE target = ?)"
        )
        return reader.record(Alert, sql, time.time(), self._target.key)

    def _claim(self) -> Alert | None:
        with self._sink.database.read() as reader:
            if self._is_gone or self._due(reader) is None:
                return None
        with self._sink.database.write() as writer:
            if alert := self._due(writer):
                _postpone(writer, alert, LEASE_SECONDS)
        return alert

    def _note_failure(self, alert: Alert, error: DeliveryError) -> None:
        self._sink.counts["alert_failures"] += 1
        name = self._target.name
        alert.attempts += 1
        with self._sink.database.write() as writer:
            if time.time() - alert.made > GIVE_UP_SECONDS:
                _remove(writer, alert)
                log.warning("gave up on alert %s to %s after a week: %s", alert.id, name, error)
                return
            _postpone(writer, alert, min(2 ** (alert.attempts - 1), LONGEST_WAIT))
        self._is_gone = error.is_final
        plan = "it gets no more until the sink is restarted" if error.is_final else "will keep trying"
        self._complaints.make(str(error), f"cannot deliver an alert to {name}: {error}; {plan}")
