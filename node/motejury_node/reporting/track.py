"""What the reporter remembers of one series."""

import math
from typing import Any, Final

from motejury_node.detector.records import NORMAL, Verdict
from motejury_node.reporting.settings import Limit
from motejury_node.wire.messages import Digest, Sample

RECENT: Final = 8
FEWEST_SAMPLES: Final = 5  # enough for the sink to see the series' pace and direction
LARGEST: Final = 1.7e308  # that the wire carries

DAY: Final = 86400.0
DIGEST_INTERVALS: Final = (1.0, 10.0, 60.0, 300.0, 900.0, 1800.0, 3600.0, 7200.0, 21600.0, 43200.0, DAY, 7 * DAY)
READINGS_PER_DIGEST: Final = 50
# Slow sensors settle for fewer, or the sink would hear of an hourly one only once a week.
READINGS_PER_DAILY_DIGEST: Final = 20

# A limit is over once the value is this many usual steps inside it, or has been inside for this many readings.
LIMIT_MARGIN_STEPS: Final = 4
LIMIT_MIN_READINGS: Final = 3
LIMIT_MAX_READINGS: Final = 30


def bounded(number: float) -> float:
    return max(-LARGEST, min(LARGEST, number))


def rounded(number: float) -> float:
    """For computed figures, whose further digits mean nothing. A large counter keeps its decimals."""
    return bounded(round(number, 3)) if abs(number) >= 1e4 else float(format(number, ".7g"))


def sample_of(verdict: Verdict) -> Sample:
    has_estimate = verdict.estimate != verdict.value and math.isfinite(verdict.estimate)
    return Sample(verdict.time, bounded(verdict.value), rounded(verdict.estimate) if has_estimate else None)


class Track:
    def __init__(self, node: str, channel: str, limit: Limit | None) -> None:
        self.node = node
        self.channel = channel
        self.has_limit = limit is not None
        self.low = -math.inf if limit is None or limit.low is None else limit.low
        self.high = math.inf if limit is None or limit.high is None else limit.high

        # The last report. Before the first, the sink takes a series to be normal.
        self.label: str = NORMAL
        self.kind = ""
        self.unsent = 0  # readings since that report
        self.other_kind = ""
        self.other_kind_run = 0
        self.patience = 0

        self.age = 0  # readings into an event, suspect or lasting error; 0 outside one
        self.baseline = 0.0
        self.peak: Verdict | None = None

        self.past_limit = False
        self.inside_run = 0

        self.recent: list[Verdict] = []  # a ring, whose oldest is at `oldest`
        self.oldest = 0

        # The open digest.
        self.count = 0
        self.start = 0.0
        self.end = 0.0
        self.due = 0.0
        self.least = 0.0
        self.greatest = 0.0
        self.total = 0.0
        self.correction = 0.0  # the sum of estimate minus value

    def remember(self, verdict: Verdict) -> None:
        self.unsent += 1
        if len(self.recent) < RECENT:
            self.recent.append(verdict)
        else:
            self.recent[self.oldest] = verdict
            self.oldest = (self.oldest + 1) % RECENT

    def rewind(self, now: float, seconds: float) -> None:
        if self.recent and self.in_order()[-1].time > now:
            self.recent = [self._reading(each.time - seconds, each.value, each.estimate) for each in self.recent]
            if self.peak is not None:
                self.peak = self._reading(self.peak.time - seconds, self.peak.value, self.peak.estimate)
            self.start -= seconds
            self.end -= seconds
            self.due -= seconds

    def in_order(self) -> list[Verdict]:
        return self.recent[self.oldest :] + self.recent[: self.oldest]

    def take_samples(self) -> tuple[Sample, ...]:
        """The latest readings, fewer if a report has just carried them, after the episode's peak if that is older."""
        verdicts = self.in_order()[-max(self.unsent, FEWEST_SAMPLES) :]
        self.unsent = 0
        if self.peak is not None and verdicts and self.peak.time < verdicts[0].time:
            verdicts.insert(0, self.peak)
        self.peak = None
        return tuple([sample_of(verdict) for verdict in verdicts])

    def usual_interval(self) -> float:
        """The digest interval that suits the recent pace. The longest gap is left out: it may be an outage."""
        verdicts = self.in_order()
        gaps = sorted([verdicts[i].time - verdicts[i - 1].time for i in range(1, len(verdicts))])
        period = sum(gaps[:-1]) / (len(gaps) - 1)
        for interval in DIGEST_INTERVALS:
            if interval >= period * (READINGS_PER_DIGEST if interval < DAY else READINGS_PER_DAILY_DIGEST):
                return interval
        return 28 * DAY

    def take_digest(self) -> Digest:
        count, self.count = self.count, 0
        least, greatest = bounded(self.least), bounded(self.greatest)
        # Rounding or an overflow must not put the mean outside its readings.
        mean = max(least, min(greatest, rounded(self.total / count)))
        is_corrected = self.correction != 0 and math.isfinite(self.correction)
        estimate = rounded((self.total + self.correction) / count) if is_corrected else mean
        return Digest(self.node, self.channel, self.start, self.end, count, least, mean, greatest, estimate)

    def check_limit(self, value: float) -> None:
        """Settle whether the series counts as past its limit, now that it reads `value`."""
        if not self.has_limit:
            self.past_limit = False  # it may have had one before a restart
        elif value < self.low or value > self.high:
            self.past_limit = True
            self.inside_run = 0
        elif self.past_limit:
            self.inside_run += 1
            is_clear = min(value - self.low, self.high - value) > LIMIT_MARGIN_STEPS * self._usual_step()
            self.past_limit = self.inside_run < (LIMIT_MIN_READINGS if is_clear else LIMIT_MAX_READINGS)

    def _usual_step(self) -> float:
        values = [verdict.value for verdict in self.in_order()]
        steps = sorted([abs(values[i] - values[i - 1]) for i in range(1, len(values)) if values[i] != values[i - 1]])
        return steps[(len(steps) - 1) // 2] if steps else math.inf

    def state(self) -> tuple[object, ...]:
        return (
            (self.label, self.kind, self.unsent, self.other_kind, self.other_kind_run, self.patience),
            (self.age, self.baseline, self.past_limit, self.inside_run),
            (self.count, self.start, self.end, self.due, self.least, self.greatest, self.total, self.correction),
            [(verdict.time, verdict.value, verdict.estimate) for verdict in self.in_order()],
            None if self.peak is None else (self.peak.time, self.peak.value, self.peak.estimate),
        )

    def load(self, state: Any) -> None:
        reported, episode, digest, recent, peak = state
        self.label, self.kind, self.unsent, self.other_kind, self.other_kind_run, self.patience = reported
        self.age, self.baseline, self.past_limit, self.inside_run = episode
        self.count, self.start, self.end, self.due, self.least, self.greatest, self.total, self.correction = digest
        self.recent = [self._reading(time, value, estimate) for time, value, estimate in recent]
        self.peak = None if peak is None else self._reading(peak[0], peak[1], peak[2])

    def _reading(self, time: float, value: float, estimate: float) -> Verdict:
        return Verdict(time, self.node, self.channel, value, NORMAL, "", 0.0, estimate, "")
