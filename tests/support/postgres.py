"""A real PostgreSQL server on loopback, started once for all tests."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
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


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server
