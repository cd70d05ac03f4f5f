import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import httpx

from support.servers import free_port, is_listening, wait_for


@contextmanager
def demo(folder, *arguments, **environment):
    """It runs in `folder`, which is also its home and its place for temporary files."""
    environment = os.environ | {"TMPDIR": str(folder), "HOME": str(folder)} | environment
    command = [sys.executable, "-m", "motejury", "demo", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def address_of(process):
    return re.search(r"http://127\.0\.0\.1:(\d+)/", process.stdout.readline())


def items(address, what):
    return httpx.get(f"{address[0]}api/v1/{what}", trust_env=False, timeout=30).json()["items"]


def assert_stops_cleanly(process, number, folder):
    process.send_signal(number)
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (0, "")
    assert list(folder.iterdir()) == []
    with suppress(ProcessLookupError):
        os.killpg(process.pid, 0)
        raise AssertionError("a process of the demo is still running")


def test_shows_an_error_and_an_event_on_a_free_port_and_stops_on_ctrl_c(tmp_path):
    with ExitStack() as stack:
        # If this fails, something else has taken the usual port, which serves as well.
        with suppress(OSError):
            stack.enter_context(socket.create_server(("127.0.0.1", 8000)))
        process = stack.enter_context(demo(tmp_path))
        address = address_of(process)
        assert address[1] != "8000"
        wait_for(lambda: {"error", "event"} <= {item["label"] for item in items(address, "incidents")}, "incidents")
        nodes = items(address, "nodes")
        assert len(nodes) == 37 and all(node["x"] is not None for node in nodes)
        assert {node["gateway"] for node in nodes} == {"gw1", "gw2", "gw3"}
        assert_stops_cleanly(process, signal.SIGINT, tmp_path)
        assert not is_listening(int(address[1]))


def test_takes_a_port_ignores_a_real_set_up_and_stops_on_sigterm(tmp_path):
    port = free_port()
    with demo(tmp_path, "--port", str(port), MOTEJURY_BROKER_PASSWORD_FILE=str(tmp_path / "absent")) as process:
        address = address_of(process)
        assert int(address[1]) == port
        wait_for(lambda: items(address, "nodes"), "nodes")
        assert_stops_cleanly(process, signal.SIGTERM, tmp_path)


def test_a_chosen_port_that_is_taken_is_an_error(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        with demo(tmp_path, "--port", port) as process:
            _, errors = process.communicate(timeout=60)
    assert process.returncode == 1
    assert port in errors and "Traceback" not in errors
    assert list(tmp_path.iterdir()) == []
