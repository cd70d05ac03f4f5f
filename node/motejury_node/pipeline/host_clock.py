"""How far to believe the clock of the machine that receives the readings, once it has jumped.

The nodes whose own stamps kept time until then are the judges. Time runs on as if nothing had happened until one of
them follows the jump. With no such nodes, the jump is taken to be a correction.
"""

from msgspec import Struct

from motejury_node.wire.messages import Report

TOLERANCE = 300.0
# A shorter step back, or pause, is not worth the name.
LEAST_JUMP = 30.0
_PATIENCE = 3 * TOLERANCE


class HostClock(Struct):
    """`lead` is how far it is ahead of the time in use. `skews` are the jumps that each node has yet to follow.

    The lead `is_guessed` after a jump while the host was stopped, since nothing tells for how long that was.
    """

    node: str = "clock"
    lead: float = 0.0
    jumped_at: float = 0.0
    is_contradicted: bool = False
    is_reported: bool = False
    is_guessed: bool = False
    timekeepers: set[str] = set()
    skews: dict[str, float] = {}
    excused: set[str] = set()

    def jump(self, seconds: float, wall: float) -> None:
        self.lead += seconds
        self.jumped_at = wall - self.lead

    def is_followed_by(self, name: str, stamp: float, wall: float) -> bool:
        now = wall - self.lead
        # After a sleep, a backlog leads from the old time to the new.
        is_on_the_way = name in self.timekeepers and now + TOLERANCE < stamp < wall
        return is_on_the_way or abs(stamp - wall) < min(abs(stamp - now), TOLERANCE)

    def correct_guess(self, name: str, stamp: float, wall: float) -> None:
        behind = stamp - (wall - self.lead)
        if name in self.timekeepers and behind > LEAST_JUMP and not self.is_contradicted:
            self.jump(-behind, wall)

    def is_unopposed(self, wall: float) -> bool:
        is_overdue = wall - self.lead - self.jumped_at > _PATIENCE and not self.is_contradicted
        return is_overdue or not self.timekeepers or abs(self.lead) < LEAST_JUMP

    def adopt(self) -> float:
        """Go by this clock again. Returns the seconds by which that moves the time in use."""
        seconds, self.lead, self.is_contradicted, self.is_guessed = self.lead, 0.0, False, False
        for name in self.timekeepers.union(self.skews):
            self.skews[name] = self.skews.get(name, 0.0) + seconds
        return seconds

    def keeps_time(self, name: str, now: float) -> None:
        if self.skews:
            self.forget(name)
        self.timekeepers.add(name)
        # The first readings after a jump may have been on their way since before it.
        if abs(self.lead) > TOLERANCE and now - self.jumped_at > TOLERANCE:
            self.is_contradicted = True

    def excuses(self, name: str, lag: float) -> bool:
        """Whether a node's clock is out by just what this one jumped."""
        if name in self.skews and abs(lag - self.skews[name]) <= TOLERANCE:
            self.excused.add(name)
        else:
            self.excused.discard(name)
        self.timekeepers.discard(name)
        return name in self.excused

    def forget(self, name: str) -> None:
        self.timekeepers.discard(name)
        self.excused.discard(name)
        self.skews.pop(name, None)

    def review(self, now: float) -> list[Report]:
        """A report, if its standing has changed."""
        if self.is_reported == (self.is_contradicted or bool(self.excused)) or (self.lead and self.is_reported):
            return []
        self.is_reported = not self.is_reported
        if not self.is_reported:
            return [Report(now, self.node, "", "normal", reason="it agrees with the nodes' clocks again")]
        seconds = self.lead if self.is_contradicted else self.skews[min(self.excused)]
        reason = (
            f"this machine's clock was set {'forward' if seconds > 0 else 'back'} by {abs(seconds) / 60:.0f} minutes, "
            + ("and the nodes' were not; theirs are used" if self.is_contradicted else "and some nodes' were not")
        )
        return [Report(now, self.node, "", "error", "clock", score=1.0, reason=reason)]
