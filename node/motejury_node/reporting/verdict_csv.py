"""Verdicts as rows of CSV, for `scan --out` and the agent's `--out`."""

import math
from typing import Final

import msgspec

from motejury_node.detector.records import NORMAL, QARTOD_FLAGS, SILENT, Verdict
from motejury_node.reporting.track import rounded
from motejury_node.tables.times import iso_time
from motejury_node.tables.writing import csv_cell

VERDICT_HEADER: Final = b"time,node,channel,value,label,kind,score,estimate,flag,reason\n"

_SCORES: Final = [format(thousandths / 1000, "g") for thousandths in range(1001)]
# From the end of the value to the start of the estimate, by score.
_NORMAL_MIDDLES: Final = [f",{NORMAL},,{score}," for score in _SCORES]


def verdict_rows(verdicts: list[Verdict]) -> bytes:
    """One row for each reading. A `silent` verdict stands for readings that never came, and has none."""
    # This writes the same shortest digits as repr, several times as fast.
    values = msgspec.json.encode([verdict.value for verdict in verdicts]).decode()[1:-1].split(",")
    times: dict[float, str] = {}
    cells: dict[str, str] = {}
    parts: list[str] = []
    time, time_text = math.nan, ""
    for index in range(len(verdicts)):
        verdict, value = verdicts[index], values[index]
        if verdict.time != time:
            time = verdict.time
            time_text = times.get(time) or times.setdefault(time, iso_time(time))
        node = cells.get(verdict.node) or _remember(cells, verdict.node)
        channel = cells.get(verdict.channel) or _remember(cells, verdict.channel)
        reason = (cells.get(verdict.reason) or _remember(cells, verdict.reason)) if verdict.reason else ""
        score = int(verdict.score * 1000 + 0.5)
        if verdict.label == NORMAL and verdict.estimate == verdict.value:
            parts.append(f"{time_text},{node},{channel},{value}{_NORMAL_MIDDLES[score]}{value},1,{reason}\n")
        elif verdict.kind != SILENT:
            judgement = f"{verdict.label},{verdict.kind},{_SCORES[score]}"
            estimate = value if verdict.estimate == verdict.value else csv_cell(rounded(verdict.estimate))
            flag = QARTOD_FLAGS[verdict.label]
            parts.append(f"{time_text},{node},{channel},{value},{judgement},{estimate},{flag},{reason}\n")
    return "".join(parts).encode()


def _remember(cells: dict[str, str], text: str) -> str:
    cell = cells[text] = csv_cell(text)
    return cell
