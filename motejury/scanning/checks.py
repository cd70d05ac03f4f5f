"""Whether a recording agrees with the settings and the nodes file that came with it."""

from collections.abc import Mapping

import numpy as np

from motejury_node.detector import Place, Settings
from motejury_node.errors import UserError
from motejury_node.reporting import ReportSettings
from motejury_node.tables import iso_time
from motejury_node.tables.readings import Readings
from motejury_node.tables.sources import some

YEAR = 365 * 86400


def check_settings(recording: Readings, settings: Settings, report_settings: ReportSettings) -> None:
    """A misspelt channel would otherwise lose its limit or its type without a word."""
    for channel in (*settings.channels, *report_settings.limits):
        if channel not in recording.channels:
            raise UserError(f"the recording has no channel {channel!r}; it has {some(recording.channels)}")
    if len(recording.series_names) > settings.max_series:
        raise UserError(
            f"the recording has {len(recording.series_names):,} series; max_series is {settings.max_series:,}"
        )


def notes_on_places(recording: Readings, places: Mapping[str, Place]) -> list[str]:
    unlisted = [node for node in recording.nodes if node not in places]
    if not places or not unlisted:
        return []
    if len(unlisted) == len(recording.nodes):
        raise UserError(
            f"the nodes file lists none of the recording's nodes: it has {some(places, 4)}, "
            f"and the recording has {some(unlisted, 4)}"
        )
    return [f"not in the nodes file: {some(unlisted)}"]


def notes_on_channels(recording: Readings) -> list[str]:
    if len(recording.nodes) < 2 or len(recording.channels) < len(recording.series_names):
        return []
    return [
        "no two nodes share a channel's name, so each was judged alone; "
        "give like columns the same name, with --channel-name or --header"
    ]


def notes_on_clashes(recording: Readings) -> list[str]:
    """Local times that are taken as UTC show themselves when the clocks go back."""
    times, series, values = recording.times, recording.series, recording.values
    clashes = (times[1:] == times[:-1]) & (series[1:] == series[:-1]) & (values[1:] != values[:-1])
    if not clashes.any():
        return []
    first = clashes.argmax()
    return [
        f"different values for one sensor and time, first {' '.join(recording.series_names[series[first]])} at "
        f"{iso_time(times[first])} ({clashes.sum():,} of them); if the clocks went back then, give --timezone"
    ]


def notes_on_times(recording: Readings) -> list[str]:
    """Names the nodes whose clock puts a few readings far from all the others, such as in 1970."""
    times = recording.times
    early, late = times[len(times) // 10], times[-1 - len(times) // 10]
    margin = max(YEAR, 2 * (late - early))
    first, stop = np.searchsorted(times, [early - margin, late + margin])
    strays = np.r_[:first, stop : len(times)]
    if not len(strays):
        return []
    nodes = sorted({recording.series_names[series][0] for series in np.unique(recording.series[strays])})
    return [
        f"check the clock of {some(nodes)}: values dated far from the rest, "
        f"such as {iso_time(times[strays[0]])} ({len(strays):,} of them)"
    ]
