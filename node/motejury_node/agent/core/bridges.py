"""Tells a silent sensor from a bridge that is down, and from a gateway that was not listening."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from motejury_node.detector import Verdict
from motejury_node.pipeline.host_clock import TOLERANCE
from motejury_node.wire.messages import Report

_LEAST_GRACE = 10.0
_UNKNOWN_GAP = 3600.0
_LONGEST_WAKE = 600.0
# A gateway that hears a series sends a summary of it at least every 20 readings.
_READINGS_BETWEEN_SUMMARIES = 25


class Pace(Struct, array_like=True, gc=False):
    """How a node is heard. `gap` is the longest recent wait between its readings."""

    bridge: str
    last: float
    gap: float = 0.0
    is_silent: bool = False

    def note(self, time: float) -> None:
        gap = time - self.last
        if gap > 0:
            # An outage is not the node's pace, so the gap grows by steps.
            self.gap = max(min(gap, 2 * self.gap) if self.gap > 1 else gap, 0.9 * self.gap)
            self.last, self.is_silent = time, False


class _Bridge(Struct, gc=False):
    """A device in deep sleep says that it is offline between any two readings. `nap` is for how long, or 0."""

    last_heard: float = 0.0
    back_at: float = 0.0
    says_offline: bool = False
    is_reported: bool = False
    is_quiet: bool = False
    changed_at: float = 0.0
    awake: float = 0.0
    nap: float = 0.0

    def change(self, online: bool, now: float) -> None:
        lasted, self.changed_at = now - self.changed_at, now
        if not online:
            self.awake = lasted
        if self.awake > _LONGEST_WAKE or (online and self.awake >= lasted):
            self.nap = 0.0
        elif online:
            # An outage is not a nap, so that grows by steps.
            self.nap = min(lasted, 2 * self.nap or lasted)

    def is_overdue(self, pace: Pace, listening_since: float, now: float) -> bool:
        last = max(pace.last, self.last_heard, self.changed_at if self.nap else 0.0)
        if now >= listening_since - TOLERANCE:
            last = max(last, listening_since)
        return now > last + 2 * max(pace.gap or _UNKNOWN_GAP, self.nap)

    def has_woken_since(self, time: float) -> bool:
        """Whether it has been through a whole wake, in which every sensor had its turn."""
        return bool(self.nap) and self.says_offline and not self.is_reported and self.back_at > time


class Silence(Struct, array_like=True, gc=False):
    """A `silent` verdict that waits to be told from an outage."""

    time: float
    score: float
    reason: str
    noticed: float

    def verdict(self, node: str, channel: str) -> Verdict:
        nan = float("nan")
        return Verdict(self.time, node, channel, nan, "error", "silent", self.score, nan, self.reason)


class Bridges:
    """Unless it `may_blame`, it only notes that it `has_suspects`, so that the caller can check its own link first."""

    def __init__(self, gateway: str, paces: dict[str, Pace], silences: dict[str, dict[str, Silence]]) -> None:
        self.paces = paces
        self.silences = silences
        self.reports: list[Report] = []
        self.listening_since = 0.0
        self.may_blame, self.has_suspects = True, False
        self._suffix = f"@{gateway}"
        self._bridges = {pace.bridge: _Bridge() for pace in paces.values()}
        self._reported_before: set[str] = set()

    def heard(self, node: str, channels: dict[str, float], name: str, time: float) -> None:
        pace = self.paces.get(node)
        if pace is None:
            self.paces[node] = Pace(name, time)
        elif time >= pace.last:
            pace.note(time)
            pace.bridge = name
        else:
            return
        if waiting := self.silences.get(node):
            for channel in channels:
                waiting.pop(channel, None)
        bridge = self._bridges.get(name) or self._add(name)
        bridge.last_heard, bridge.changed_at = time, bridge.changed_at or time
        if bridge.is_quiet:
            bridge.is_quiet, bridge.back_at = False, time
        if bridge.says_offline or bridge.is_reported:
            self.says(name, True, time)

    def says(self, name: str, online: bool, now: float) -> None:
        """A bridge's own word. One that has never relayed a reading is of no concern."""
        bridge = self._add(name) if self._node_name(name) in self._reported_before else self._bridges.get(name)
        if bridge is None:
            return
        if online and (bridge.says_offline or bridge.is_reported):
            bridge.back_at = now
        if online and bridge.is_reported:
            bridge.is_reported = False
            self.reports.append(Report(now, self._node_name(name), "", "normal", reason=f"{name} is back"))
        if online == bridge.says_offline:
            bridge.change(online, now)
        bridge.says_offline = not online

    def is_down(self, name: str, now: float, reason: str) -> None:
        bridge = self._bridges.get(name) or self._add(name)
        if not bridge.is_reported:
            bridge.is_reported = True
            self.reports.append(Report(now, self._node_name(name), "", "error", "bridge", score=1.0, reason=reason))

    def assume_reported(self, node_name: str) -> None:
        self._reported_before.add(node_name)
        for name in list(self._bridges):
            if self._node_name(name) == node_name:
                self._add(name)

    def withhold(self, verdict: Verdict, now: float) -> bool:
        """False if the node has no bridge and has had every chance to be heard."""
        pace = self.paces.get(verdict.node)
        if pace and not pace.bridge and not _is_excused(pace, self.listening_since, now):
            return False
        silence = Silence(verdict.time, verdict.score, verdict.reason, now)
        self.silences.setdefault(verdict.node, {})[verdict.channel] = silence
        return True

    def release(self, now: float, heard_elsewhere: Callable[[str, str], float]) -> list[Verdict]:
        """The silences that no outage explains. Call it only while the gateway can hear."""
        offline = {name for name, bridge in self._bridges.items() if bridge.says_offline and not bridge.is_reported}
        self.silences = {node: waiting for node, waiting in self.silences.items() if waiting}
        if not offline and not self.silences:
            return []
        members = Counter(pace.bridge for pace in self.paces.values() if not pace.is_silent)
        for pace in self.paces.values() if offline else ():
            is_overdue = pace.bridge in offline and self._bridges[pace.bridge].is_overdue(
                pace, self.listening_since, now
            )
            if is_overdue and self._is_sure():
                self.is_down(pace.bridge, now, f"{pace.bridge} says that it is offline; {_count(members[pace.bridge])}")

        released = []
        unheard: Counter[str] = Counter()
        for node, waiting in self.silences.items():
            pace = self.paces.get(node) or Pace("", 0.0)
            bridge = self._bridges.get(pace.bridge) or _Bridge()
            since = max(self.listening_since, bridge.back_at)
            noticed = min(silence.noticed for silence in waiting.values())
            was_missed = bridge.has_woken_since(max(noticed, self.listening_since))
            if not was_missed and (bridge.is_reported or bridge.says_offline or _is_excused(pace, since, now)):
                continue
            elsewhere = max(heard_elsewhere(node, channel) for channel in waiting)
            if elsewhere and now < elsewhere + _READINGS_BETWEEN_SUMMARIES * pace.gap:
                continue
            if not was_missed and pace.bridge and members[pace.bridge] > 1 and bridge.last_heard < noticed:
                unheard[pace.bridge] += 1
                # If it all went quiet at once, the first reading to come through says nothing of the other nodes.
                bridge.is_quiet |= bridge.last_heard < (pace.last + noticed) / 2
                continue
            if not self._is_sure():
                continue
            pace.is_silent = True
            released += [silence.verdict(node, channel) for channel, silence in waiting.items()]
            waiting.clear()
        for name, count in unheard.items():
            if count > members[name] / 2 and self._is_sure():
                self.is_down(name, now, f"nothing comes through {name}; {_count(members[name])}")
        return released

    def rewind(self, now: float, seconds: float) -> None:
        """As `Detector.rewind`."""

        def back(time: float) -> float:
            return time - seconds if time > now else time

        self.listening_since = now
        for pace in self.paces.values():
            pace.last = back(pace.last)
        for each in self._bridges.values():
            each.last_heard, each.back_at, each.changed_at = map(back, (each.last_heard, each.back_at, each.changed_at))
        for waiting in self.silences.values():
            for silence in waiting.values():
                silence.time, silence.noticed = min(silence.time, now), min(silence.noticed, now)

    def forget(self, node: str) -> None:
        self.paces.pop(node, None)
        self.silences.pop(node, None)

    def _is_sure(self) -> bool:
        self.has_suspects = not self.may_blame
        return self.may_blame

    def _add(self, name: str) -> _Bridge:
        bridge = self._bridges.setdefault(name, _Bridge())
        if self._node_name(name) in self._reported_before:
            self._reported_before.remove(self._node_name(name))
            bridge.is_reported = True
        return bridge

    def _node_name(self, name: str) -> str:
        """Every site has a bridge called zigbee2mqtt, so at the sink it carries its gateway's name."""
        return name[-100:] + self._suffix


def _is_excused(pace: Pace, since: float, now: float) -> bool:
    """Whether the node has yet to get a fair chance to be heard. The past needs none."""
    return since - TOLERANCE <= now < since + max(3 * (pace.gap or _UNKNOWN_GAP), _LEAST_GRACE)


def _count(nodes: int) -> str:
    return f"{nodes} node is behind it" if nodes == 1 else f"{nodes} nodes are behind it"
