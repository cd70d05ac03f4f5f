"""Runs a Compose project's services as plain processes, for want of a container engine.

Commands, environments, health checks and mounted files come from the project. Only places change: every host is
loopback, every port a free one, and every mount a folder of the test.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from support.servers import free_port, require, wait_for

ROOT = Path(__file__).parents[2]


class StandIn(ExitStack):
    def __init__(self, services, folder, postgres_port=None):
        super().__init__()
        self.services = services
        self.folder = folder
        self.broker_port = free_port()
        self.web_ports = {name: free_port() for name in services}
        self.processes = {}
        self._postgres_port = postgres_port
        self._path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self._path += os.pathsep + str(Path(require("mosquitto")).parent)

    def up(self):
        """Start each service once those that it depends on are ready, and wait until all are."""
        waiting, ready = set(self.services), set()

        def progress():
            for name in [name for name in waiting if ready >= set(self.services[name].get("depends_on", ()))]:
                waiting.remove(name)
                self._start(name)
            ready.update(name for name in set(self.services) - waiting - ready if self.is_ready(name))
            return ready == set(self.services)

        wait_for(progress, "every service to be healthy", seconds=180)
        return self

    def is_ready(self, name):
        status = self.processes[name].poll() if name in self.processes else None
        if "healthcheck" not in self.services[name]:
            assert not status, self.log(name)
            return status == 0
        assert status is None, self.log(name)
        return self.is_healthy(name)

    def is_healthy(self, name):
        form, *words = self.services[name]["healthcheck"]["test"]
        check = self._run(name, ["sh", "-c", *words] if form == "CMD-SHELL" else words, subprocess.DEVNULL)
        return check.wait() == 0

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def _start(self, name):
        service = self.services[name]
        if not service.get("command"):
            return  # PostgreSQL's command belongs to its image, so the test brings a server of its own
        for volume in service.get("volumes", ()):
            if volume["type"] == "bind":
                self._copy(name, Path(volume["source"]), self._places(name)[volume["target"]])
        entry_point = ["motejury"] if "build" in service else []
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = self._run(name, [*entry_point, *service["command"]], log)
        self.callback(self.kill, name)

    def _copy(self, name, source, target):
        if source.is_dir():
            for file in source.iterdir():
                self._copy(name, file, target / file.name)
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            # As root, Mosquitto would change to a user who cannot read the test's folder.
            stay = "user root\n" if source.name == "mosquitto.conf" else ""
            target.write_text(stay + self._relocate(name, source.read_text()))

    def _run(self, name, words, output):
        environment = {key: value for key, value in os.environ.items() if not key.startswith("MOTEJURY_")}
        environment |= self.services[name].get("environment", {}) | {"PATH": self._path}
        command = shlex.split(self._relocate(name, shlex.join(words)))
        return subprocess.Popen(command, env=environment, cwd=self.folder, stdout=output, stderr=output)

    def _places(self, name):
        places = {"/tmp": self.folder / name / "tmp", "/opt/compose/health.py": ROOT / "deploy/compose/health.py"}
        places["/tmp"].mkdir(parents=True, exist_ok=True)
        for volume in self.services[name].get("volumes", ()):
            if volume["type"] == "volume":
                places[volume["target"]] = self.folder / "volumes" / volume["source"]
                places[volume["target"]].mkdir(parents=True, exist_ok=True)
            else:
                places[volume["target"]] = self.folder / name / volume["target"].lstrip("/")
        return places

    def _relocate(self, name, text):
        changes = {
            "listener 1883": f"listener {self.broker_port} 127.0.0.1",
            "mosquitto:1883": f"127.0.0.1:{self.broker_port}",
            "postgres:5432": f"127.0.0.1:{self._postgres_port}",
            "0.0.0.0": "127.0.0.1",
            "1883": self.broker_port,
            "5432": self._postgres_port,
            "8000": self.web_ports[name],
            **self._places(name),
        }
        pattern = "|".join(map(re.escape, changes))
        return re.sub(rf"(?<![\w.])({pattern})\b", lambda match: str(changes[match[0]]), text)
