"""Real servers on loopback."""

import os
import shutil
import socket
import subprocess
import time

import pytest


def require(program, *more_folders):
    """The program's path. Without it the test skips, or fails in CI."""
    found = shutil.which(program, path=os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, more_folders)]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, what, seconds=60):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Mosquitto:
    """A broker that can be killed and started again on the same port."""

    def __init__(self, folder, settings="allow_anonymous true"):
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.config = folder / f"mosquitto-{self.port}.conf"
        # As root, Mosquitto would change to a user who cannot read the test's folder.
        self.config.write_text(f"user root\nset_tcp_nodelay true\nlistener {self.port} 127.0.0.1\n{settings}\n")

    def start(self):
        self.process = subprocess.Popen([require("mosquitto"), "-c", self.config], stderr=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port), "Mosquitto")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker
