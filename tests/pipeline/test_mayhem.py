"""Random faults, clock steps, link cuts, kills and dismissals, through an agent's core and disk to a sink's alerts.

Time is simulated, and the test carries the messages. `MOTEJURY_SEEDS` sets how many runs there are.
"""

import json
import math
import os
import random
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest

from motejury_node.agent import Config
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk.storage import Storage
from motejury_node.agent.traffic.reconciler import Reconciler
from motejury_node.inputs.records import Reading
from motejury_node.wire import codec
from motejury_node.wire.messages import Batch, Status
from motejury_sink.alerts.alerter import Alerter
from motejury_sink.ingest.holdings import holdings_of
from motejury_sink.operations import set_status
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from motejury_sink.store.incidents import incidents_by_id, spans_at
from support.sinks import PERIOD, START

HOUR, DAY, TICK = 3600.0, 86400.0, 20.0
CLOCK_ERRORS = (0, 0, 0, 2 * HOUR, -2 * HOUR, DAY, 600, -100)
# From the mildest to the gravest.
FAULTS = ("offset", "range", "silent")
# A level that holds for hours and moves with its neighbours could be real, and the judge may say so.
KINDS = {"": (), "offset": ("offset", "local"), "range": ("range",), "silent": ("silent",)}
FRAGILE, SOUND = "abc", "defg"
LEARNING_STEPS, ROUNDS, BLOWS_A_ROUND, CALM_STEPS = 120, 4, 6, 45


@dataclass
class Sensor:
    """Its `clock` is `none`, `own`, or the `gateway`'s. `dismissed` is the fault that an operator has waved off."""

    clock: str
    clock_error: float = 0.0
    fault: str = ""
    dismissed: str = ""


class Inbox:
    """An alert target. `standing` holds the incidents that its reader believes to be open and unanswered."""

    key = name = "inbox"

    def __init__(self):
        self.standing = set()

    def deliver(self, alert):
        (self.standing.discard if alert.is_closing else self.standing.add)(json.loads(alert.payload)["data"]["id"])


class Site:
    """A gateway and a sink, each with its own idea of `time.time`."""

    def __init__(self, seed, folder, monkeypatch, opened):
        self.dice, self.noise = random.Random(seed), random.Random(seed)
        self.now, self.clock_error, self._shown_error = START, 0.0, 0.0
        monkeypatch.setattr(time, "time", lambda: self.now + self._shown_error)
        clocks = self.dice.choice([["none"], ["own"], ["gateway"], ["none", "own"], ["none", "own", "gateway"]])
        self.sensors = {name: Sensor(self.dice.choice(clocks)) for name in FRAGILE + SOUND}
        self.cut, self.backlog, self.reports, self.story = "", [], [], []
        self.had = {name: set() for name in self.sensors}
        self.sink = opened.enter_context(closing(Sink(Settings(db=folder / "sink.db"))))
        self.inbox = Inbox()
        self.alerter = Alerter(self.sink, self.inbox)
        self._config = Config(broker="", state=folder / "state", name="gw")
        self._agent = opened.enter_context(ExitStack())
        self.start_agent()

    def start_agent(self):
        self._shown_error = self.clock_error
        self.storage = self._agent.enter_context(Storage(self._config, Counters()))
        self.storage.gateway.resume_live(time.time())
        self.storage.gateway.apply(self.storage.directory, time.time())
        self._reconciler = Reconciler(self.storage.outbox, self.storage.gateway, Counters())

    def kill_agent(self):
        self._agent.close()
        self.storage = None

    def run(self, steps):
        for _ in range(steps):
            self._shown_error = self.clock_error
            for _ in range(round(PERIOD / TICK)):
                self.now += TICK
                if self.storage and not self.backlog:
                    self.storage.gateway.tick(time.time(), is_listening=self.cut != "broker")
                self._hear([])
            if self.cut != "bridge":
                self._hear([self._reading(name) for name, each in self.sensors.items() if each.fault != "silent"])
            if self.storage:
                self.storage.drain()
                self.storage.outbox.commit()
            if self.storage and self.cut in ("", "bridge"):
                self._send()
            self._shown_error = 0.0
            self.sink.grouper.catch_up()
            self.alerter.plan()
            while self.alerter.deliver_next():
                pass

    def _reading(self, name):
        sensor = self.sensors[name]
        self.had[name].add(sensor.fault)
        value = 20 + math.sin(self.now / 9000) + self.noise.gauss(0, 0.05) + 15 * (sensor.fault == "offset")
        stamp = {"none": None, "own": self.now + sensor.clock_error, "gateway": self.now + self.clock_error}
        return Reading(name, stamp[sensor.clock], {"temperature": -127 if sensor.fault == "range" else value}, "mqtt")

    def _hear(self, readings):
        """While the agent is away, its lasting session keeps the readings. A cut broker gets none."""
        if self.cut != "broker":
            self.backlog += readings
        while self.storage and self.backlog:
            items = [self.backlog.pop(0)]
            self.storage.journal.note_items(items, time.time())
            self.storage.gateway.take(items, time.time())

    def _send(self):
        outbox = self.storage.outbox
        status = Status("online", time.time(), standing=self._reconciler.mark())
        parcels = outbox.waiting(10_000, ())
        batches = [("gw", codec.decode(parcel.payload, Batch)) for parcel in parcels]
        self.reports += [report for _, batch in batches for report in batch.reports]
        self._shown_error = 0.0
        self.sink.store(batches, [("gw", status)])
        self.sink.grouper.catch_up()
        nodes = self.sink.nodes.current().values()
        with self.sink.database.read() as reader:
            holdings = holdings_of(reader, nodes, {"gw": status})
        self._shown_error = self.clock_error
        outbox.acknowledge(parcel.token for parcel in parcels)
        for each in holdings.values():
            self._reconciler.compare(each)

    def lose_touch(self, steps):
        self._shown_error = 0.0
        self.sink.store([], [("gw", Status("offline"))])
        self.run(steps)

    def incident_of(self, name):
        identity = self.sink.nodes.current()[name].channels["temperature"].incident
        with self.sink.database.read() as reader:
            return incidents_by_id(reader, [identity or ""]).get(identity)

    def tell(self, *words):
        self.story.append(f"{(self.now - START) / PERIOD:.0f}: {' '.join(map(str, words))}")


def break_or_mend(site):
    name = site.dice.choice(FRAGILE)
    sensor = site.sensors[name]
    graver = FAULTS[FAULTS.index(sensor.fault) + 1 :] if sensor.fault else FAULTS
    # A sensor that has come back from a long pause is rightly given longer for the next.
    graver = [fault for fault in graver if fault != "silent" or fault not in site.had[name]]
    sensor.fault = site.dice.choice([*graver, *[""] * bool(sensor.fault)])
    # An offset that soon comes back is the same wavering fault, so its dismissal may hold.
    if sensor.dismissed != "offset" or sensor.fault not in ("", "offset"):
        sensor.dismissed = ""
    site.had[name].add(sensor.fault)
    site.tell(name, sensor.fault or "mended")


def set_device_clock(site):
    """One at a time, since clocks that agree outvote the gateway's."""
    name = site.dice.choice(list(site.sensors))
    for each in site.sensors.values():
        each.clock_error = 0.0
    site.sensors[name].clock_error = error = site.dice.choice(CLOCK_ERRORS)
    site.tell("clock of", name, error)


def set_gateway_clock(site):
    site.clock_error = site.dice.choice(CLOCK_ERRORS)
    site.tell("gateway's clock", site.clock_error)


def cut_link(site):
    """Between the gateway and the sink, the gateway and its one broker, or the sensors and that broker."""
    site.cut, steps = site.dice.choice(["uplink", "broker", "bridge"]), site.dice.choice([2, 15, 40])
    site.tell("cut", site.cut, steps)
    (site.run if site.cut == "bridge" else site.lose_touch)(steps)
    if site.dice.random() < 0.5:
        site.dice.choice([break_or_mend, set_gateway_clock, kill])(site)
        site.run(3)
    site.cut = ""


def kill(site):
    steps = site.dice.choice([0, 2, 20])
    site.tell("kill", steps)
    site.kill_agent()
    site.lose_touch(steps)
    if site.dice.random() < 0.3:
        set_gateway_clock(site)
    site.start_agent()


def save(site):
    site.tell("save")
    site.storage.drain()
    assert site.storage.save()


def dismiss(site):
    """Whatever an operator has been alerted to."""
    for name in FRAGILE:
        incident = site.incident_of(name)
        if incident and incident.id in site.inbox.standing:
            site.tell("dismiss", incident.kind, *incident.nodes)
            site.inbox.standing.remove(incident.id)
            with site.sink.database.write() as writer:
                set_status(writer, incident, "dismissed")
            for node in incident.nodes:
                sensor = site.sensors[node]
                if site.sink.nodes.current()[node].channels["temperature"].kind in KINDS[sensor.fault]:
                    sensor.dismissed = sensor.fault


BLOWS = (*[break_or_mend] * 3, set_device_clock, *[set_gateway_clock] * 2, cut_link, kill, save, dismiss)


def check(site):
    nodes = site.sink.nodes.current()
    with site.sink.database.read() as reader:
        spans = spans_at(reader, site.sensors, 0.0)
    open_faults = {span.node for span in spans if span.channel and span.label == "error" and span.end is None}
    for name, sensor in site.sensors.items():
        shown = nodes[name].channels["temperature"]
        blamed = {r.kind for r in site.reports if (r.node, r.channel, r.label) == (name, "temperature", "error")}
        assert "silent" in site.had[name] or "silent" not in blamed, f"{name} was blamed for an outage"
        assert any(site.had[name]) or not blamed, f"{name} is sound"
        if not sensor.fault:
            assert shown.label != "error", f"{name} is well"
            assert name not in open_faults, f"{name} has a fault that never ends"
            continue
        assert shown.kind in KINDS[sensor.fault], f"{name} is {sensor.fault} and shows {shown.label} {shown.kind}"
        assert nodes[name].state in ("error", shown.label)
        incident = site.incident_of(name)
        assert incident, f"{name} has no incident"
        assert incident.end is None
        if sensor.dismissed != sensor.fault:
            assert incident.status == "new", f"{name} is still dismissed"
            assert incident.id in site.inbox.standing, f"nobody was alerted to {name}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("MOTEJURY_SEEDS", 4))))
def test_every_lasting_fault_is_shown_and_alerted_and_no_sound_sensor_is_blamed(seed, tmp_path, monkeypatch):
    with ExitStack() as opened:
        site = Site(seed, tmp_path, monkeypatch, opened)
        opened.callback(lambda: print(*site.story, sep="\n"))
        site.run(LEARNING_STEPS)
        for _ in range(ROUNDS):
            for _ in range(BLOWS_A_ROUND):
                site.dice.choice(BLOWS)(site)
                site.run(site.dice.choice([1, 3, 8, 20]))
            site.run(CALM_STEPS)
            site.tell("check")
            check(site)
            if site.dice.random() < 0.5:
                dismiss(site)
