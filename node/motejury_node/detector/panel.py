"""The spatial check: a series' neighbours, and what they say about one reading."""

from typing import Final

from motejury_node.detector.beacon import FAULTY, FROZEN, JUMPED, ROUGH, Beacon
from motejury_node.detector.channel import Channel
from motejury_node.detector.habits import FAST_RATE
from motejury_node.detector.link import VOTES_AFTER, Link
from motejury_node.detector.roster import MOST_WITHOUT_POSITIONS, NEAREST, Roster
from motejury_node.detector.window import Frame, View, side

_FAR: Final = 1e9
_REVIEW_EVERY: Final = 128


class Panel:
    def __init__(self, roster: Roster, turn: int) -> None:
        self.roster = roster
        self.turn = turn  # the last node that was tried, where there are no positions
        self.links: list[Link] = []
        self.revision = -1
        self.since_review = 0
        self.skipped = 0
        self.is_quiet = False  # at the last comparison

    def review(self, node: str, time: float, period: float) -> None:
        """Keep the list of neighbours current, at a cost that does not grow with the network."""
        self.since_review += self.skipped + 1
        changed = self.revision != self.roster.revision
        if self.since_review < _REVIEW_EVERY and not (changed and (self.revision < 0 or self.since_review >= 8)):
            return
        self.revision, self.since_review = self.roster.revision, 0
        self.links = [link for link in self.links if self.roster.beacons.get(link.beacon.node) is link.beacon]
        if not self.roster.is_placed(node):
            self._try_others(node, not changed)
        elif changed or any(_is_gone(link.beacon, time, period) for link in self.links):
            self._take_nearest(node, time, period)

    def preview(self, node: str) -> list[str]:
        """The neighbours as they will be after the next review, which a new series has not had yet."""
        draft = Panel(self.roster, self.turn)
        draft.links = self.links
        if self.revision != self.roster.revision:
            draft.review(node, 0.0, 0.0)
        return [link.beacon.node for link in draft.links]

    def _take_nearest(self, node: str, time: float, period: float) -> None:
        chosen = self.roster.nearest(node, NEAREST)
        gone = len([beacon for beacon in chosen if _is_gone(beacon, time, period)])
        if gone:
            chosen = self.roster.nearest(node, NEAREST + gone)
        known = {link.beacon.node: link for link in self.links}
        self.links = [known.get(beacon.node) or Link(beacon) for beacon in chosen]

    def _try_others(self, node: str, may_swap: bool) -> None:
        """Without positions, the neighbour that predicts worst makes way for the next node heard."""
        others = len(self.roster.beacons) - 1
        if may_swap and len(self.links) >= MOST_WITHOUT_POSITIONS and others > len(self.links):
            self.links.remove(max(self.links, key=_misfit))
        taken = {node, *[link.beacon.node for link in self.links]}
        while len(self.links) < min(others, MOST_WITHOUT_POSITIONS):
            self.turn += 1
            beacon = self.roster.heard(self.turn)
            if beacon.node not in taken:
                taken.add(beacon.node)
                self.links.append(Link(beacon))

    def compare(self, frame: Frame, floor: float, period: float, channel: Channel) -> None:
        """Fill in the frame's view of the neighbours."""
        # Half a period ahead, so that an out-of-phase neighbour is matched by its nearest reading.
        time = frame.time + 0.47 * period
        level = frame.level
        voters = faulty = changed = jumped = rough = frozen = 0
        total = mid = their_step = 0.0
        for link in self.links:
            note = link.beacon.newest
            if note.time > time:
                note = link.beacon.at(time)
            if note.state & FAULTY or link.beacon.is_stale(note, time, period):
                faulty += 1 if note.state & FAULTY else 0
                frozen += 1 if note.state & FROZEN else 0
                link.present = link.votes = False
                continue
            if not link.present or frame.gap > 12.5:
                link.resume(level, note.value)
            step = note.value - link.theirs
            if channel.turn == 0.0:
                link.theirs = note.value
            else:
                step = channel.shortest(step)
                link.theirs += step
                apart = level - link.implied()
                link.unwind(apart - channel.shortest(apart))
            link.present = True
            link.votes = link.learned >= VOTES_AFTER
            link.measure(frame.x)
            if link.votes:
                spread = floor / max(link.mid_spread, floor)
                link.weight = spread * spread
                voters += 1
                total += link.weight
                mid += link.weight * link.mid
                their_step += link.weight * link.gain * step
                changed += 1 if step != 0.0 else 0
                jumped += 1 if note.state & JUMPED and time - note.time < 2.2 * period else 0
                rough += 1 if note.state & ROUGH else 0
                frozen += 1 if note.state & FROZEN else 0
        per_voter, per_link = 1.0 / max(voters, 1), 1.0 / max(len(self.links), 1)
        frame.view = View()
        frame.view.voters = voters
        frame.changed, frame.jumped, frame.view.rough = changed * per_voter, jumped * per_voter, rough * per_voter
        frame.view.frozen, frame.view.faulty = frozen * per_link, faulty * per_link
        total = max(total, 1e-300)
        frame.their_step = their_step / total
        self._settle(frame, mid / total, floor)

    def _settle(self, frame: Frame, first_mean: float, floor: float) -> None:
        """Average again, with little weight on a neighbour that is far from the rest."""
        total = fast = mid = slow = their_fast = their_mid = discord = 0.0
        for link in self.links:
            if link.votes:
                apart = (link.mid - first_mean) / max(link.mid_spread, floor)
                discord += min(abs(apart), 20.0)
                weight = link.weight / (1.0 + 0.25 * apart * apart)
                total += weight
                fast += weight * link.fast
                mid += weight * link.mid
                slow += weight * link.slow
                their_fast += weight * link.gain * (link.theirs - link.their_fast_level)
                their_mid += weight * link.gain * (link.theirs - link.their_mid_level)
        share = 1.0 / max(total, 1e-300)
        frame.view.fast, frame.view.mid, frame.view.slow = fast * share, mid * share, slow * share
        frame.view.their_fast, frame.view.their_mid = their_fast * share, their_mid * share
        frame.view.discord = discord / max(frame.view.voters, 1)

    def find_allies(self, frame: Frame, fast_move: float, mid_move: float, floor: float) -> None:
        """The one or two neighbours most on our side. At an event's edge they are all that a node has."""
        fast_least = fast_second = mid_least = mid_second = slow_least = _FAR
        top = second = mid_top = mid_runner_up = -_FAR
        fast_side, mid_side, slow_side = (
            side(frame.view.fast, floor),
            side(frame.view.mid, floor),
            side(frame.view.slow, floor),
        )
        fast_way, mid_way = side(fast_move, floor), side(mid_move, floor)
        for link in self.links:
            if not link.votes:
                continue
            size = fast_side * link.fast / max(link.fast_spread, floor)
            fast_second, fast_least = min(fast_second, max(fast_least, size)), min(fast_least, size)
            size = mid_side * link.mid / max(link.mid_spread, floor)
            mid_second, mid_least = min(mid_second, max(mid_least, size)), min(mid_least, size)
            slow_least = min(slow_least, slow_side * link.slow / max(link.slow_spread, floor))
            size = fast_way * link.gain * (link.theirs - link.their_fast_level)
            size /= max(link.gain * link.their_fast_move, floor)
            second, top = max(second, min(top, size)), max(top, size)
            size = mid_way * link.gain * (link.theirs - link.their_mid_level)
            size /= max(link.gain * link.their_mid_move, floor)
            mid_runner_up, mid_top = max(mid_runner_up, min(mid_top, size)), max(mid_top, size)
        if frame.view.voters < 2:
            fast_second, mid_second, second, mid_runner_up = fast_least, mid_least, top, mid_top
        frame.view.fast_least, frame.view.fast_second = fast_least, fast_second
        frame.view.mid_least, frame.view.mid_second, frame.view.slow_least = mid_least, mid_second, slow_least
        frame.view.their_top, frame.view.their_second = top, second
        frame.view.their_mid_top, frame.view.their_mid_second = mid_top, mid_runner_up

    def learn(self, frame: Frame, sound: bool, floor: float, slow_rate: float, fits_gain: bool) -> None:
        spike, readings = frame.x - frame.level, self.skipped + 1
        fast_rate = readings * FAST_RATE / (1.0 + 0.7 * self.skipped * FAST_RATE)
        self.skipped = 0
        for link in self.links:
            if link.present:
                if sound:
                    link.learn(frame.level, spike, floor, slow_rate, readings)
                    if fits_gain and link.learned & 15 < readings:
                        link.fit_gain()
                else:
                    link.relax()
                link.follow(frame, spike, floor, fast_rate)

    def watch(self, frame: Frame) -> None:
        """Until a series has moved it has no scale to compare by, and can only see whether the neighbours move."""
        changed = 0
        for link in self.links:
            changed += 1 if link.beacon.newest.value != link.theirs else 0
            link.theirs = link.beacon.newest.value
        frame.changed = changed / max(len(self.links), 1)

    def skip(self, frame: Frame) -> None:
        """On a calm stretch, take the neighbours to stand as they did. They seldom send news anyway."""
        self.skipped += 1
        frame.view, frame.weight = frame.before.view, 0
        frame.their_step = frame.changed = frame.jumped = 0.0

    def witnesses(self) -> tuple[tuple[str, float], ...]:
        return tuple([(link.beacon.node, link.implied()) for link in self.links if link.votes])


def _misfit(link: Link) -> float:
    return link.mid_spread if link.present else _FAR * _FAR


def _is_gone(beacon: Beacon, time: float, period: float) -> bool:
    return time - beacon.newest.time > 5.0 * max(beacon.longest_pause, 20.0 * period)
