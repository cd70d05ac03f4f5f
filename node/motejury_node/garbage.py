"""Keeps the garbage collector out of the way of bulk runs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def seldom_collecting_garbage() -> Iterator[None]:
    """A bulk run holds millions of live objects, which the collector would walk again and again for nothing."""
    usual = gc.get_threshold()
    gc.set_threshold(200_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
