"""A real PostgreSQL server on loopback, started once for all tests."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import pytest

from support.servers import free_port, require, wait_for


class Postgres:
    """A server that can be stopped and started again on the same port."""

    def __init__(self):
        self.programs = Path(require("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin")))).resolve().parent
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="motejury-postgres-"))
        # PostgreSQL refuses to run as root.
        self._as_user = {"user": "nobody", "cwd": "/"} if os.geteuid() == 0 else {}
        if self._as_user:
            shutil.chown(self.folder, "nobody")
        command = [
            self.programs / "initdb",
            "-D",
            self.folder,
            "-U",
            "motejury",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(command, check=True, capture_output=True, **self._as_user)

    def url(self, name):
        return f"postgresql://motejury@127.0.0.1:{self.port}/{name}"

    def start(self):
        command = [self.programs / "postgres", "-D", self.folder, "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        # Only the machine's crash would show the difference.
        self.process = subprocess.Popen([*command, "-c", "fsync=off"], stderr=subprocess.DEVNULL, **self._as_user)
        ready = [self.programs / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        wait_for(lambda: subprocess.run(ready, check=False).returncode == 0, "PostgreSQL")
        return self

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        """The address of an empty schema, which is much quicker to make than a database."""
        import psycopg

        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url('postgres')}?options=-csearch_path%3D{name}"

    __enter__ = start

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Relay:
    """Stands before a server. Connections that it has frozen stay open, and pass nothing more in either direction."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._target, self.port = port, self._listener.getsockname()[1]
        self._ends, self._frozen = [], set()
        self._freezing_word = None
        self.swallowed = 0

    def freeze(self):
        self._frozen.update(self._ends)

    def freeze_at(self, word):
        """The next connection that carries it."""
        self._freezing_word = word

    def _accept(self):
        with suppress(OSError):
            while True:
                ends = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._target))
                self._ends += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._pass_on, args=pair, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if self._freezing_word and self._freezing_word in data:
                    self._freezing_word = None
                    self._frozen.update((source, target))
                if source in self._frozen:
                    self.swallowed += 1
                else:
                    target.sendall(data)
            if source not in self._frozen:
                target.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for each in (self._listener, *self._ends):
            with each, suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
