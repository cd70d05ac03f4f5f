"""What the sink asks of the child process, and how it runs one."""

import os
import subprocess
import sys

import msgspec

from motejury_node.detector.records import Place
from motejury_node.errors import UserError
from motejury_node.wire.messages import Digest
from motejury_sink.outliers.catalogue import Setting

MAX_SECONDS = 60


class Job(msgspec.Struct):
    method: str
    settings: dict[str, Setting]
    channels: list[str]
    digests: list[Digest]
    places: dict[str, Place]
    interval: float | None
    by_node: bool
    skip: int
    limit: int


class Flagged(msgspec.Struct):
    node: str
    start: float
    end: float
    values: dict[str, float]
    score: float


class Answer(msgspec.Struct):
    """`page` holds the flagged rows asked for, of `outliers` in all."""

    interval: float
    rows: int
    judged: int
    outliers: int
    page: list[Flagged]


def run_in_child(job: Job) -> Answer:
    """A process for each job gives its memory back, and can be stopped."""
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", "motejury_sink.outliers.stored.worker"],
            input=msgspec.msgpack.encode(job),
            stdout=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            timeout=MAX_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise UserError(f"{job.method} took over {MAX_SECONDS} seconds; choose fewer nodes or a shorter time") from None
    answer: Answer | str = msgspec.msgpack.decode(child.stdout, type=Answer | str)
    if isinstance(answer, str):
        raise UserError(answer)
    return answer
