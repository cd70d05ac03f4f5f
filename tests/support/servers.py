"""Real servers on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import threading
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


class Proxy:
    """A link to a port on loopback. While it is cut it passes nothing, not even a hang-up."""

    def __init__(self, url):
        self._target = "127.0.0.1", int(url.rpartition(":")[2])
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._listener.getsockname()[1]}"
        self._is_whole = threading.Event()
        self._sockets = [self._listener]
        self.cut, self.mend = self._is_whole.clear, self._is_whole.set

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._sockets.append(near := self._listener.accept()[0])
                self._is_whole.wait()
                self._sockets.append(far := socket.create_connection(self._target))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=self._pass, args=ends, daemon=True).start()

    def _pass(self, source, target):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self._is_whole.wait()
                target.sendall(data)
        self._is_whole.wait()
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        self.mend()
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()
        return self

    def __exit__(self, *_):
        self.mend()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._accepting.join()
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()
