import json
import time

import pytest
from fastapi.testclient import TestClient

from motejury_sink.alerts.alerter import Alerter
from motejury_sink.alerts.targets import Webhook
from motejury_sink.api.app import create_app
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from support.sinks import WEBHOOK_SECRET, Receiver


@pytest.fixture(params=["sqlite", "postgresql"])
def address(request, tmp_path):
    """An empty database of each kind."""
    return tmp_path / "sink.db" if request.param == "sqlite" else request.getfixturevalue("postgres").new_database()


@pytest.fixture
def sink(address):
    sink = Sink(Settings(db=address))
    yield sink
    sink.close()


@pytest.fixture(scope="session")
def _app(tmp_path_factory):
    """Building the routes costs more than most tests, so one application serves every test's sink."""
    sink = Sink(Settings(db=tmp_path_factory.mktemp("app") / "unused.db"))
    sink.close()
    return create_app(sink)


@pytest.fixture
def client(sink, _app):
    _app.state.sink = sink
    with TestClient(_app, base_url="http://127.0.0.1") as client:
        yield client


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def now(monkeypatch):
    """The sink's clock, which stands still at the list's one item."""
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])
    return now


@pytest.fixture
def after(now, receiver):
    """Lets some seconds pass, and returns what the receiver got."""

    def run(alerter, seconds=5):
        before = len(receiver.posts)
        alerter.plan()
        now[0] += seconds
        alerter.plan()
        while alerter.deliver_next():
            pass
        return [json.loads(body) for _, body in receiver.posts[before:]]

    return run


@pytest.fixture
def alerter(sink, receiver):
    return Alerter(sink, Webhook(receiver.url, WEBHOOK_SECRET))
