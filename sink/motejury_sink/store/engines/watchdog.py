"""Ends waits on sockets that never answer.

Neither the server's own time limits nor TCP's help when the server is frozen, or a proxy swallows everything.
"""

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_LOOK_SECONDS = 0.25


class Watchdog:
    def __init__(self, patience: float) -> None:
        self.patience = patience
        self._lock = threading.Lock()
        self._waiting_since: dict[int, float] = {}
        self._is_running = False

    @contextmanager
    def watching(self, descriptor: int) -> Iterator[None]:
        """Shuts the socket down if the block takes too long, and then raises TimeoutError."""
        # The driver may close its own descriptor, whose number could then be another socket's.
        own = os.dup(descriptor)
        with self._lock:
            self._waiting_since[own] = time.monotonic()
            if not self._is_running:
                self._is_running = True
                threading.Thread(target=self._watch, name="database watchdog", daemon=True).start()
        try:
            yield
        finally:
            with self._lock:
                was_cut = self._waiting_since.pop(own, None) is None
            os.close(own)
            if was_cut:
                raise TimeoutError(f"no answer within {self.patience:g} s")

    def longest_wait(self) -> float:
        with self._lock:
            now = time.monotonic()
            return now - min(self._waiting_since.values(), default=now)

    def _watch(self) -> None:
        while True:
            time.sleep(_LOOK_SECONDS)
            with self._lock:
                if not self._waiting_since:
                    self._is_running = False
                    return
                for descriptor, since in list(self._waiting_since.items()):
                    if time.monotonic() - since > self.patience:
                        del self._waiting_since[descriptor]
                        with suppress(OSError), socket.socket(fileno=os.dup(descriptor)) as connection:
                            connection.shutdown(socket.SHUT_RDWR)
