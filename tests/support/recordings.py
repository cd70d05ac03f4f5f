"""A recording as plain rows."""

from motejury_node.tables import iso_time


def values(readings):
    return [
        (iso_time(time), *rest)
        for chunk in readings.chunks()
        for time, *rest in zip(chunk.times, chunk.nodes, chunk.channels, chunk.values, strict=True)
    ]
