"""Things that go wrong with sensors: they change `values` and leave `clean` alone."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from motejury_node.detector.kernel import traits
from motejury_node.errors import UserError
from motejury_simulator.worlds.choices import between, either_sign, pick, require_known
from motejury_simulator.worlds.events import plant_random_event
from motejury_simulator.worlds.fault_shapes import SHAPES, USUAL_SHAPES, Victim
from motejury_simulator.worlds.recording import KINDS, Episode, Indices, Recording, Truth
from motejury_simulator.worlds.sampling import quantised
from motejury_simulator.worlds.survey import Survey

SINGLE_FAULT_SHAPES = tuple(SHAPES)
COMBINED_WEIGHTS = {"several": 0.9, "frozen_network": 0.08, "during_event": 0.6}
USUAL_FAULT_SHAPES = (*USUAL_SHAPES, *COMBINED_WEIGHTS)
COMBINED_WEIGHTS |= {"from_birth": 0.1, "long": 0.5, "bad_batch": 0.012, "sonde": 0.2, "turned": 0.5}
FAULT_SHAPES = (*SHAPES, *COMBINED_WEIGHTS)
FROM_BIRTH = ("flicker", "flicker", "flicker", "stuck_at", "stuck_at", "noise", "burst", "restless", "offset")
LONG = ("offset", "offset", "stuck", "stuck_at", "noise", "gain", "burst")
GLITCHES = ("spike", "burst", "flicker")
WHOLE_NODE = ("spike", "stuck", "code", "battery", "noise")  # these often strike every channel of a node
UNLIKE_EVENTS = (
    "spike",
    "burst",
    "stuck",
    "stuck_at",
    "noise",
    "code",
    "flicker",
)  # recognisable even on every node at once
_SPOILING = [KINDS.index(kind) for kind in ("stuck", "offset", "noise")]
MARGIN = 8  # sound steps kept between two faults of a series


def plant_faults(
    recording: Recording,
    seed: int = 0,
    *,
    rate: float = 1.0,
    share: float = 1.0,
    shapes: Sequence[str] = USUAL_FAULT_SHAPES,
) -> list[Episode]:
    """Plant about `rate` faults for every 1,000 steps of each series, on a `share` of the nodes."""
    require_known("fault shape", shapes, FAULT_SHAPES)
    if not (0 <= rate < math.inf and 0 <= share <= 1):
        raise UserError("The fault rate must be zero or more, and the share of nodes between 0 and 1.")
    rng, survey, already = np.random.default_rng([seed, 6]), Survey(recording), len(recording.episodes)
    frail = rng.permutation(len(recording.nodes))[: math.ceil(share * len(recording.nodes))]
    saboteur = _Saboteur(survey, rng, frail, [shape for shape in shapes if shape in SHAPES] or list(USUAL_SHAPES))
    weights = [
        SHAPES[shape].weight if shape in SHAPES else COMBINED_WEIGHTS[shape] * survey.wide_share**2 for shape in shapes
    ]
    wanted = math.ceil(rate * recording.steps * len(frail) * len(recording.channels) / 1000) if shapes else 0
    for _ in range(3 * wanted):  # a try fails if its place is taken
        if len(recording.episodes) - already >= wanted:
            break
        saboteur.strike(pick(rng, shapes, weights))
    return [episode for episode in recording.episodes[already:] if episode.shape in SHAPES]


def plant_fault(
    recording: Recording,
    shape: str,
    node: int,
    start: int,
    length: int,
    *,
    channel: int = 0,
    size: float | None = None,
    seed: int = 0,
) -> Episode:
    """Plant one fault. `size` is in the channel's unit, and blatant by default."""
    require_known("fault shape", [shape], SINGLE_FAULT_SHAPES)
    survey = Survey(recording)
    survey.require_inside(node, [channel], start, length)
    if size is None:
        scale = survey.scale(channel, node)
        size = max(5 * _smallest_size(survey, shape, channel, node, start), 10 * scale.spread, 2 * scale.swing)
    episode = _plant(survey, np.random.default_rng([seed, 7]), shape, channel, node, start, length, size, varied=False)
    if episode is None:
        raise UserError(f"{recording.nodes[node]} has no reading that a {shape} fault from step {start} would change.")
    return episode


class _Saboteur:
    """Draws where, when and how badly."""

    def __init__(self, survey: Survey, rng: Generator, frail: Indices, shapes: list[str]) -> None:
        self._survey, self._recording, self._rng, self._frail, self._shapes = (
            survey,
            survey.recording,
            rng,
            frail,
            shapes,
        )
        self._weights = [SHAPES[shape].weight for shape in shapes]

    def strike(self, shape: str) -> None:
        rng, recording = self._rng, self._recording
        channel, node = int(rng.integers(len(recording.channels))), int(self._frail[rng.integers(len(self._frail))])
        earliest = int(self._survey.ready[channel, node])
        if earliest >= recording.steps:
            return
        if shape == "fouling" and rng.random() < 0.5:
            start = 0
        start = int(rng.integers(earliest, recording.steps))
        if shape == "several":
            self._several(channel, start)
        elif shape == "frozen_network":
            self._freeze(start)
        elif shape == "during_event":
            self._during_event()
        elif shape == "from_birth":
            shape = pick(rng, FROM_BIRTH)
            length = recording.steps if rng.random() < 0.7 and shape != "offset" else int(between(rng, 40, 1000))
            self._try(shape, channel, node, 0, length)
        elif shape == "bad_batch":
            self._bad_batch(channel, start * (rng.random() < 0.5))
        elif shape == "sonde":
            self._sonde(node, start)
        elif shape == "turned":
            for vane in range(len(recording.channels)):
                if self._survey.scale(vane, node).turn:
                    self._try("offset", vane, node, start, int(between(rng, 100, 2000)))
        elif shape == "long":
            self._try(pick(rng, LONG), channel, node, start, int(between(rng, 400, 5000)))
        else:
            length = self._length(shape)
            whole_node = shape in WHOLE_NODE and rng.random() < 0.25
            for struck in range(len(recording.channels)) if whole_node else [channel]:
                self._try(shape, struck, node, start, length)

    def _several(self, channel: int, start: int) -> None:
        rng, alike, shape = self._rng, self._rng.random() < 0.65, self._shape()
        is_vast = rng.random() < 0.4
        most = 1.0 if alike and shape in UNLIKE_EVENTS else 0.7 if is_vast else 0.35
        count = max(2, round(rng.uniform(0.1, most) * len(self._recording.nodes)))
        length, stagger = min(self._length(shape), 300), pick(rng, (1, 1, 4, 30))
        for node in rng.permutation(self._frail)[:count].tolist():
            if not alike:
                shape = self._shape()
                length = self._length(shape)
            self._try(shape, channel, node, start + int(rng.integers(stagger)), length, swings=7 * is_vast)

    def _bad_batch(self, channel: int, start: int) -> None:
        """Most of the network's sensors are of one make, with one weakness."""
        shape = pick(self._rng, ("restless", "restless", "flicker"))
        for node in self._frail[self._rng.random(len(self._frail)) < 0.7].tolist():
            self._try(shape, channel, node, start, self._recording.steps)

    def _sonde(self, node: int, start: int) -> None:
        flags = [self._survey.scale(channel, node).flags for channel in range(len(self._recording.channels))]
        for channel in range(len(flags)) if any(each & traits.COMPENSATED for each in flags) else ():
            if flags[channel] & traits.THERMOMETER:
                self._try(pick(self._rng, LONG), channel, node, start, int(between(self._rng, 50, 1500)), swings=4)

    def _freeze(self, start: int) -> None:
        length = int(between(self._rng, 15, 200))
        for channel in range(len(self._recording.channels)):
            for node in self._frail.tolist():
                self._try("stuck", channel, node, start, length)

    def _during_event(self) -> None:
        rng = self._rng
        events = [episode for episode in self._recording.episodes if episode.truth == Truth.EVENT]
        event = pick(rng, events) if events else plant_random_event(self._survey, rng, "local")
        if event and len(nodes := np.intersect1d(event.nodes, self._frail)):
            shape = self._shape()
            start = int(rng.integers(event.start - 5, (event.start + event.stop) // 2 + 1))
            self._try(shape, pick(rng, event.channels), int(rng.choice(nodes)), start, self._length(shape))

    def _shape(self) -> str:
        return pick(self._rng, self._shapes, self._weights)

    def _length(self, shape: str) -> int:
        if self._rng.random() < SHAPES[shape].lasting:
            return self._recording.steps
        return int(between(self._rng, *SHAPES[shape].lengths))

    def _try(self, shape: str, channel: int, node: int, start: int, length: int, swings: float = 0) -> None:
        survey, rng = self._survey, self._rng
        if start and not survey.ready[channel, node] <= start <= self._recording.steps - SHAPES[shape].lengths[0]:
            return
        if not _is_knowable(survey, shape, channel, node, start):
            return
        around = self._recording.truth[channel, max(start - MARGIN, 0) : start + length + MARGIN, node]
        if ((around == Truth.ERROR) | (around == Truth.IGNORE)).any():
            return
        scale, smallest = survey.scale(channel, node), _smallest_size(survey, shape, channel, node, start)
        smallest = max(smallest, swings * scale.swing)
        largest = pick(rng, (3 * smallest, 15 * scale.spread, 6 * scale.swing, 30 * scale.swing), (5, 2, 3, 1.5))
        if not start and shape not in ("restless", "fouling", "offset"):  # only the neighbours show that it is wrong
            smallest = max(smallest, 8 * float(np.nanstd(self._recording.clean[channel])))
            largest = 20 * smallest
        elif shape in GLITCHES and rng.random() < 0.12:
            largest = 1000 * smallest
        size = between(rng, smallest, max(largest, 2 * smallest)) * either_sign(rng)
        if scale.turn:
            size = math.copysign(rng.uniform(0.15, 0.5) * scale.turn, size)
        elif shape in GLITCHES and scale.low == 0 and abs(size) > scale.reach and not scale.flags & traits.UNIFORM:
            size = abs(size) if scale.high == math.inf else size
        episode = _plant(survey, rng, shape, channel, node, start, length, size, varied=True)
        if episode and scale.flags & traits.THERMOMETER and shape not in GLITCHES:
            _spoil_compensated(survey, rng, episode)


def _is_knowable(survey: Survey, shape: str, channel: int, node: int, start: int) -> bool:
    """Whether this fault on this quantity could be told from what the quantity really does."""
    scale, nodes = survey.scale(channel, node), len(survey.recording.nodes)
    if shape == "fouling":
        return (
            bool(scale.flags & traits.HAS_ZERO)
            and not scale.flags & (traits.SWITCHES | traits.UNIFORM)
            and survey.has_twin(channel, node)
        )
    if not start and (nodes < 3 or scale.flags & traits.BURSTS):
        return False
    if shape in ("blocked", "latched"):
        wanted = traits.SATURATES if shape == "latched" else traits.RESTS
        return nodes > 2 and bool(scale.flags & wanted) and scale.spread < 0.7 * scale.swing
    if scale.turn:
        return shape in ("stuck", "stuck_at") or (shape == "offset" and nodes > 2)
    if scale.flags & traits.SWITCHES:
        return bool(start) and (shape in GLITCHES or (shape == "stuck" and not scale.flags & traits.HOLDS))
    return not (scale.flags & traits.BURSTS and shape in ("clipping", "gain", "restless", "stuck_jitter"))


def _spoil_compensated(survey: Survey, rng: Generator, fault: Episode) -> None:
    """A sonde works out conductivity, oxygen and pH with its own thermometer, so a gross fault there spoils them."""
    recording, (source,), (node,) = survey.recording, fault.channels, fault.nodes
    at = (slice(fault.start, fault.stop), node)
    wrong = (recording.values[source][at] - recording.clean[source][at]) / survey.scale(source, node).swing
    is_certain = (recording.truth[source][at] == Truth.ERROR) & np.isin(recording.kind[source][at], _SPOILING)
    if np.count_nonzero(is_certain) < 10 or (size := np.abs(wrong[is_certain]).mean()) < 1:
        return
    for channel in range(len(recording.channels)):
        scale = survey.scale(channel, node)
        if scale.flags & traits.COMPENSATED and (fault.shape == "noise" or rng.random() < size**2 / (size**2 + 60)):
            struck = is_certain & (recording.truth[channel][at] != Truth.ERROR)
            change = wrong / size * max(scale.swing, 4 * scale.step) * between(rng, 0.5, 8) * either_sign(rng)
            recording.values[channel][at][struck] += quantised(change, scale.resolution)[struck]
            recording.truth[channel][at][struck] = Truth.ERROR
            recording.kind[channel][at][struck] = KINDS.index("noise" if fault.shape == "noise" else "offset")


def _smallest_size(survey: Survey, shape: str, channel: int, node: int, start: int) -> float:
    by_step = SHAPES[shape].steps * survey.step_near(channel, node, start)
    scale = survey.scale(channel, node)
    smallest = max(by_step, SHAPES[shape].spreads * scale.spread, SHAPES[shape].swings * scale.swing * survey.shortness)
    # It must also stand out against what such a quantity really does now and then.
    if shape in GLITCHES and scale.flags & (traits.SWITCHES | traits.BURSTS):
        return max(smallest, (12 if scale.flags & traits.SWITCHES else 6) * scale.reach)
    if shape == "fouling":
        return smallest
    if scale.flags & traits.UNIFORM:  # even the air pressure differs a little from place to place
        return max(
            smallest,
            0.5 * scale.peak_step,
            (4e-4 if shape == "noise" else 1e-3 if shape in GLITCHES else 2e-3) * scale.level,
        )
    if scale.flags & traits.BURSTS:
        return max(smallest, 2 * scale.peak_step)
    return max(smallest, (0.35 if shape == "noise" else 0.9) * scale.peak_step)


def _plant(
    survey: Survey,
    rng: Generator,
    shape: str,
    channel: int,
    node: int,
    start: int,
    length: int,
    size: float,
    varied: bool,
) -> Episode | None:
    """None if no reading would change."""
    recording, scale = survey.recording, survey.scale(channel, node)
    series = recording.clean[channel, :, node]
    steps = start + np.flatnonzero(~np.isnan(series[start : start + length]))
    if not len(steps):
        return None
    earlier = series[:start][~np.isnan(series[:start])]
    clean = series[steps]
    victim = Victim(rng, clean, float(earlier[-1] if len(earlier) else clean[0]), scale, size, varied)
    damage = SHAPES[shape].damage(victim)
    values, faint = damage.values, damage.faint
    if scale.turn:
        values = values % scale.turn
    elif shape != "code" and victim.sometimes(0.7):  # most firmware keeps its output within the possible
        values = values.clip(scale.low, scale.high)
        faint = faint | ((values != damage.values) & (np.abs(values - clean) < 4 * scale.step))
    faint = faint | (shape == "offset" and not start and varied)  # it may as well be somewhere else
    struck = ~np.full(len(steps), damage.spared)
    if not (values != clean)[struck].any():
        return None
    truth = np.full(len(steps), np.where(faint, Truth.IGNORE, Truth.ERROR))
    kind = np.where(damage.pinned, KINDS.index("stuck"), KINDS.index(damage.kind))
    kind = np.where((values < scale.low) | (values > scale.high), KINDS.index("range"), kind)
    steps = steps[struck]
    recording.values[channel, steps, node] = values[struck]
    recording.truth[channel, steps, node] = truth[struck]
    recording.kind[channel, steps, node] = kind[struck]
    overall = Truth.ERROR if (truth[struck] == Truth.ERROR).any() else Truth.IGNORE
    episode = Episode(overall, shape, (node,), (channel,), int(steps[0]), int(steps[-1]) + 1)
    recording.episodes.append(episode)
    return episode
