import pytest
from fastapi.testclient import TestClient

from motejury_sink.api.app import create_app
from motejury_sink.service import Sink
from motejury_sink.settings import Settings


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
