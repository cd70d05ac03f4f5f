"""Signs, in the values of a file, that one of its columns was misread."""

from datetime import UTC, datetime, tzinfo

import numpy as np
from numpy.typing import NDArray

from motejury_node.errors import UserError
from motejury_node.tables.readings.layout import Layout
from motejury_node.tables.sheet import Sheet
from motejury_node.tables.sources import some
from motejury_node.tables.times import iso_time


def check_node_column(
    sheet: Sheet, layout: Layout, times: NDArray[np.float64], series: NDArray[np.int32], values: NDArray[np.float64]
) -> None:
    """A wrong choice would mix sensors into one series."""
    if sheet.options.node_column or sheet.options.each_column or len(times) < 4:
        return
    order = np.lexsort((times, series))
    is_clash = (np.diff(series[order]) == 0) & (np.diff(times[order]) == 0) & (np.diff(values[order]) != 0)
    if is_clash.mean() <= 0.2:
        return
    if layout.node is None:
        raise UserError(
            f"{sheet.name} has several rows for each time, but no node column among {some(sheet.header)}; "
            "name it with --node-column or, if the rows are all from one node, give --each-column channel"
        )
    if not sheet.options.time_column:
        raise UserError(
            f"{sheet.name} has several different values for one node and time, so a column among "
            f"{some(sheet.header)} may be misread; give --node-column or --time-column, even if only to confirm it"
        )


def check_hours(sheet: Sheet, zone: tzinfo | None, times: NDArray[np.float64], series: NDArray[np.int32]) -> None:
    """A 12-hour clock with no AM or PM would shuffle afternoons into mornings."""
    if sheet.options.time_format or sheet.options.period or len(times) < 4:
        return
    offset = datetime.fromtimestamp(times[0], zone or UTC).utcoffset()
    hours = (times + (offset.total_seconds() if offset else 0)) % 86400 // 3600
    if hours.min() < 1 or hours.max() != 12:
        return
    order = np.argsort(series, kind="stable")
    steps = np.where(np.diff(series[order]) == 0, np.diff(times[order]), 0)
    back = order[:-1][steps < 0]
    if 0 < 2 * len(back) < (steps > 0).sum() and (hours[back] == 12).all() and steps.min() > -12 * 3600:
        raise UserError(
            f"{sheet.name}: the times go back after 12 o'clock on {iso_time(times[back[0]])[:10]} and never reach 13, "
            "as on a 12-hour clock with no AM or PM; export them with 24 hours, or confirm them with --time-format"
        )
