"""Reads version 1 of the detector's state: JSON Lines of nested objects, whose fields are matched to today's slots."""

import io
import json
import math
from collections import defaultdict
from typing import Any, Final

from motejury_node.detector.hosted import HostedSeries
from motejury_node.detector.kernel import labels, tuning
from motejury_node.detector.kernel import slots as at
from motejury_node.detector.kernel.arrays import Floats
from motejury_node.detector.kernel.floats import DAY, TINY
from motejury_node.detector.kernel.past import day_length
from motejury_node.detector.kernel.series import row_of
from motejury_node.detector.network import Network

_HABITS: Final = {
    at.MOVES: "moves",
    at.FALLS: "falls",
    at.REPEATS: "repeats",
    at.FAST_LEVEL: "fast_level",
    at.MID_LEVEL: "mid_level",
    at.SLOW_LEVEL: "slow_level",
    at.LEARNED: "learned",
    at.COMPARED: "compared",
    at.LOWEST: "lowest",
    at.HIGHEST: "highest",
    at.TODAY_LOWEST: "fast_level",
    at.TODAY_HIGHEST: "fast_level",
}
_SCALES: Final = {
    at.FAST_SCALE: "fast_move",
    at.MID_SCALE: "mid_move",
    at.SWING: "slow_move",
    at.FAST_RESIDUAL_SCALE: "fast",
    at.MID_RESIDUAL_SCALE: "mid",
    at.SLOW_RESIDUAL_SCALE: "slow",
}
_TEXTURE: Final = {
    at.ROUGHNESS: "short",
    at.RECENT_REPEATS: "repeats",
    at.REPEATS_BEFORE_RUN: "repeats_before_run",
    at.ROUGHNESS_BEFORE_RUN: "roughness_before_run",
}
_LINK: Final = {
    at.COUNT: "learned",
    at.PRESENT: "present",
    at.THEIRS: "theirs",
    at.THEIR_FAST_LEVEL: "their_fast_level",
    at.THEIR_MID_LEVEL: "their_mid_level",
    at.GAIN: "gain",
    at.FAST_OFFSET: "mid_offset",  # the fast one of version 1 followed a fault
    at.MID_OFFSET: "mid_offset",
    at.SPREAD: "mid_spread",
    at.THEIR_FAST_SCALE: "their_fast_move",
    at.OUR_MEAN: "our_mean",
    at.THEIR_MEAN: "their_mean",
    at.OUR_VARIANCE: "our_variance",
    at.THEIR_VARIANCE: "their_variance",
    at.COVARIANCE: "covariance",
}
_RHYTHM: Final = ("last", "before_leap", "since_leap", "late_in_a_row")


def load(file: io.BufferedIOBase, network: Network) -> None:
    for text in file:
        # Version 1 let fields come and go. One that is missing was zero.
        line = json.loads(text, object_hook=lambda fields: defaultdict(int, fields))
        if "series" in line:
            _load_series(network.host_again(line["series"]["node"], line["channel"]), line["series"], line["links"])
        elif beacon := network.beacon(line["beacon"]["node"], line["key"]):
            notes, count = line["beacon"]["notes"], line["beacon"]["count"]
            for number in range(max(count - len(notes), 0), count):
                note = notes[number % len(notes)]
                beacon.add(note["time"] // DAY, note["time"] % DAY, note["value"], note["state"])


def _copy(values: Floats, first: int, names: dict[int, str], stored: dict[str, Any]) -> None:
    for slot, name in names.items():
        values[first + slot] = float(stored[name])


def _load_series(series: HostedSeries, stored: dict[str, Any], links: dict[str, Any]) -> None:
    state, old = series.state, stored["state"]
    series.serial, series.is_silent, series.turn = stored["serial"], stored["is_silent"], stored["panel"]["turn"]
    for name in _RHYTHM:
        setattr(series, name, old["rhythm"][name])
    _copy(state, 0, {at.GAPS: "gaps", at.PERIOD: "period", at.LONGEST_PAUSE: "longest"}, old["rhythm"])
    _copy(state, 0, {at.POSSIBLE: "possible", at.JUDGED: "judged_possible"}, stored)
    _copy(state, 0, {at.SENT_VALUE: "value", at.SENT_STATE: "state", at.UNSENT: "unsent"}, stored["sender"])
    _copy(state, 0, _TEXTURE, old["texture"])
    _load_habits(state, old["habits"])
    _load_window(series, old["window"])
    _load_standing(state, old)

    series.meet_again(list(links))
    series.revision = 0
    for number, link in enumerate(links.values()):
        first = number * at.LINK_SIZE
        _copy(series.links, first, _LINK, link)
        # Version 1 did not keep how closely quick moves are shared. Slow ones are the best guess.
        moves = series.links[first + at.THEIR_SQUARED_MOVES] = float(link["their_fast_move"]) ** 2
        slope = link["covariance"] / max(link["their_variance"], TINY * TINY)
        series.links[first + at.SHARED_MOVES] = 0.5 * slope * moves


def _load_habits(state: Floats, habits: dict[str, Any]) -> None:
    _copy(state, 0, _HABITS, habits)
    for slot, name in _SCALES.items():
        state[slot] = float(habits[name]["usual"])
    state[at.STEP_SCALE] = float(habits["unit"]) if habits["unit"] > TINY else 0.0
    state[at.SQUARED_MOVES] = state[at.FAST_SCALE] ** 2
    state[at.DAYS] = float(math.ceil(state[at.LEARNED] / day_length(state)))
    for slot, peak in (
        (at.STEP_PEAKS, habits["step_peak"]),
        (at.MOVE_PEAKS, habits["mid_move"]["peak"]),
        (at.RESIDUAL_PEAKS, habits["mid"]["peak"]),
        (at.RUN_PEAKS, habits["longest_run"]),
    ):
        state[slot + at.USUAL] = state[slot + at.RECORD] = float(peak)
    for number, hour in enumerate(habits["hours"]):
        if hour["count"]:
            _copy(state, number, {at.HOURLY_MOVE: "move", at.HOURLY_RESIDUAL: "slow"}, hour)


def _load_window(series: HostedSeries, window: dict[str, Any]) -> None:
    state, ring, frames, received = series.state, series.ring, window["frames"], window["received"]
    for number in range(received - at.RING_ROWS, received):
        frame, row = frames[max(number, 0) % len(frames)], row_of(number)
        _copy(ring, row, {at.VALUE: "value", at.X: "x", at.GAP: "gap"}, frame)
        ring[row + at.DAY], ring[row + at.SECOND] = frame["time"] // DAY, frame["time"] % DAY
        why = frame["impossible"]
        flaw = labels.TOO_LOW if "least" in why else labels.TOO_HIGH if "most" in why else labels.IS_CODE
        ring[row + at.FLAW] = float(flaw) if why else 0.0
    state[at.NEWEST], state[at.PENDING] = float((received - 1) % at.RING_ROWS), float(received - window["judged"])
    state[at.NEWEST_RUN] = float(frames[(received - 1) % len(frames)]["run"])
    judged = frames[(window["judged"] - 1) % len(frames)]
    _copy(state, 0, {at.RUN: "run", at.LAST_REJECTED: "x"}, judged)
    _copy(state, 0, {at.VOTERS: "voters", at.LAST_MID_RESIDUAL: "mid", at.LAST_SLOW_RESIDUAL: "slow"}, judged["view"])


def _load_standing(state: Floats, old: dict[str, Any]) -> None:
    standing = old["standing"]
    state[at.LABEL] = float(list(labels.LABEL_NAMES).index(standing["label"]))
    state[at.KIND] = float(list(labels.KIND_NAMES).index(standing["kind"]))
    _copy(state, 0, {at.LABEL_AGE: "age", at.LEVEL_BEFORE: "level_before_event"}, standing)
    state[at.LAST_ESTIMATE] = state[at.LAST_REJECTED]
    if state[at.LABEL] == labels.ERROR:
        value, residual = state[at.LAST_REJECTED], state[at.LAST_MID_RESIDUAL]
        estimate = value - residual if state[at.VOTERS] else float(standing["last_good"])
        state[at.LAST_ESTIMATE] = state[at.FAST_LEVEL] = state[at.MID_LEVEL] = estimate
        state[at.SINCE_ERROR] = 0.0
        if state[at.KIND] == labels.OFFSET or old["jump"]["size"]:  # else it came gradually, and may be real
            state[at.JUMPS] = value - estimate
    state[at.AWAKE] = tuning.AWAKE_READINGS
