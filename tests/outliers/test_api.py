"""The methods over a sink's stored data."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import schemathesis
from fastapi.testclient import TestClient
from hypothesis import given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from motejury_node.detector.records import Place
from motejury_node.wire.messages import Batch, Digest, NodeEntry
from motejury_sink.api.app import create_app
from motejury_sink.outliers import METHODS, api
from motejury_sink.outliers.stored import job, worker
from motejury_sink.service import Sink
from motejury_sink.settings import Settings

MIDNIGHT = 1772582400  # 2026-03-04
NODES = tuple(NodeEntry(f"n{number}", number % 6 * 10.0, number // 6 * 10.0) for number in range(36))


def hour_of(node, channel, hour, mean):
    start = MIDNIGHT + 3600.0 * hour
    return Digest(node, channel, start, start + 3540, 60, mean - 1, mean, mean + 1, mean)


def digests():
    """The day warms by more than n14's error at 03:00, and n20's humidity is once far out."""
    for hour in range(24):
        for node in NODES:
            warm = 10 + node.x / 20 + node.y / 50 + hour + 6 * ((hour, node.node) == (3, "n14"))
            yield hour_of(node.node, "temperature", hour, warm)
            yield hour_of(node.node, "humidity", hour, 50 + node.x + hour % 3 + 500 * ((hour, node.node) == (5, "n20")))


@pytest.fixture(scope="module")
def sink(tmp_path_factory):
    sink = Sink(Settings(db=str(tmp_path_factory.mktemp("outliers") / "sink.db")))
    sink.ingest("shed", Batch("first", digests=tuple(digests()), nodes=NODES))
    yield sink
    sink.close()


@pytest.fixture(scope="module")
def client(sink):
    return TestClient(create_app(sink), base_url="http://127.0.0.1")


@pytest.fixture
def in_this_process(monkeypatch):
    """Spares each request the child's imports."""
    monkeypatch.setattr(api, "run_in_child", worker.answer)


def ask(client, query, status=200):
    response = client.get(f"/api/v1/outliers?{query}")
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == ("application/json" if status == 200 else "application/problem+json")
    return response.json()


def test_the_request_in_the_docs_finds_a_node_that_disagrees_with_its_neighbours(client):
    docs = (Path(__file__).parents[2] / "docs" / "outliers.md").read_text()
    found = ask(client, re.search(r"curl '.*/api/v1/outliers\?(.*)'", docs)[1])
    assert (found["rows"], found["judged"], found["interval"]) == (864, 864, 3600)
    assert found["items"][0].pop("score") > 3
    assert found["items"][0] == {
        "node": "n14",
        "time": "2026-03-04T03:00:00Z",
        "end": "2026-03-04T03:59:00Z",
        "values": {"temperature": pytest.approx(20.4)},
    }


def test_a_refusal_in_the_child_reaches_the_client(client):
    assert "at least 3 rows" in ask(client, "method=zscore&channel=humidity&node=n1&interval=1e6", 422)["detail"]


def test_a_child_that_overruns_is_stopped(client, monkeypatch):
    monkeypatch.setattr(job, "MAX_SECONDS", 0.01)
    assert "took over 0.01 seconds" in ask(client, "method=lof&channel=humidity", 422)["detail"]


@pytest.mark.usefixtures("in_this_process")
@pytest.mark.parametrize("method", METHODS)
def test_every_method_runs_on_two_channels(client, method):
    found = ask(client, f"method={method}&channel=humidity&channel=temperature&limit=10000")
    assert found["judged"] == 864
    nodes = [item["node"] for item in found["items"] if item["time"] == "2026-03-04T05:00:00Z"]
    assert "n20" in nodes or method == "scatterplot"  # It spreads the blame over the neighbours, and flags none.


@pytest.mark.usefixtures("in_this_process")
def test_filters_intervals_and_by_node(client):
    assert ask(client, "method=iqr&channel=humidity&node=n1&node=n2&until=2026-03-04T09:30:00Z")["rows"] == 20
    [halves] = ask(client, "method=zscore&channel=humidity&interval=7200")["items"]
    assert (halves["time"], halves["values"]) == ("2026-03-04T04:00:00Z", {"humidity": 321.5})
    found = ask(client, "method=zscore&channel=humidity&by_node=true")
    assert [(item["node"], item["score"]) for item in found["items"]] == [("n20", pytest.approx(23**0.5, abs=0.01))]


@pytest.mark.usefixtures("in_this_process")
def test_pages_join_up(client):
    query = "method=knn&channel=humidity&channel=temperature&top=5"
    first = ask(client, f"{query}&limit=3")
    second = ask(client, f"{query}&limit=3&cursor={first['next']}")
    assert (first["outliers"], second["next"]) == (5, None)
    assert first["items"] + second["items"] == ask(client, query)["items"]


def test_single_readings_near_the_same_tick_share_a_row():
    def reading(node, minute, value):
        time = MIDNIGHT + 60.0 * minute + (node.x - 25) / 10 + minute / 7
        return Digest(node.node, "t", time, time, 1, value, value, value, value)

    readings = [
        reading(node, minute, 9.0 * ((minute, node.node) == (1, "n8"))) for minute in range(3) for node in NODES
    ]
    places = {node.node: Place(node.x, node.y) for node in NODES}
    found = worker.answer(job.Job("spatial", {}, ["t"], readings, places, None, False, 0, 10))
    assert found.interval == 60
    assert (found.judged, [(row.node, row.score > 5) for row in found.page]) == (108, [("n8", True)])


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("method=best&channel=humidity", "no method 'best'"),
        ("method=iqr", "channel"),
        ("method=iqr&channel=humidity&k=3", "iqr has no parameter 'k'"),
        ("method=iqr&channel=humidity&treshold=3", "treshold"),
        ("method=iqr&channel=humidity&threshold=nan", "threshold"),
        ("method=iqr&channel=humidity&cursor=-1", "cursor"),
        ("method=moran&channel=humidity&by_node=true", "cannot judge by_node"),
        ("method=iqr" + "&channel=humidity" * (api.MAX_CHANNELS + 1), "at most 16"),
        ("method=iqr&channel=humidity" + "&node=n1" * (api.MAX_NODES + 1), "at most 200"),
    ],
    ids=lambda text: text[:50],
)
def test_a_bad_request_is_a_problem_that_names_its_cause(client, query, message):
    assert message in ask(client, query, 422)["detail"]


def test_a_channel_with_no_readings_is_not_found(client):
    assert "no readings of 'rain'" in ask(client, "method=iqr&channel=humidity&channel=rain", 404)["detail"]


def test_too_much_data_is_refused(client, monkeypatch):
    monkeypatch.setattr(api, "MAX_DIGESTS", 863)
    assert "more than 863" in ask(client, "method=iqr&channel=humidity", 422)["detail"]


def test_while_jobs_run_ingest_goes_on_and_one_more_is_refused(sink, client, monkeypatch):
    all_started, may_finish = threading.Barrier(api.MAX_JOBS + 1), threading.Event()

    def held(work):
        all_started.wait(30)
        may_finish.wait(30)
        return worker.answer(work)

    monkeypatch.setattr(api, "run_in_child", held)
    with ThreadPoolExecutor() as pool:
        running = [pool.submit(ask, client, "method=iqr&channel=humidity") for _ in range(api.MAX_JOBS)]
        try:
            all_started.wait(30)
            sink.ingest("shed", Batch("second", digests=(hour_of("n1", "light", 0, 3.0),)))
            ask(client, "method=iqr&channel=humidity", 429)
            assert not any(request.done() for request in running)
        finally:
            may_finish.set()
    assert [request.result()["outliers"] for request in running] == [1, 1]


def test_the_methods_are_listed(client):
    methods = client.get("/api/v1/outliers/methods").json()["items"]
    assert [method["name"] for method in methods] == list(METHODS)
    assert methods[0]["defaults"] == {"threshold": 3}


@pytest.mark.usefixtures("in_this_process")
def test_generated_requests_over_real_data_keep_to_the_schema(client):
    operation = schemathesis.openapi.from_dict(client.get("/openapi.json").json())["/api/v1/outliers"]["GET"]
    statuses = set()

    @settings(max_examples=25)
    @given(case=operation.as_strategy())
    def check(case):
        # Random names match nothing, so they give way to stored ones, and parameters to the method's own.
        keep = ("method", "interval", "limit", *METHODS[case.query["method"]].defaults)
        query = {name: value for name, value in case.query.items() if name in keep} | {"channel": "humidity"}
        response = client.get("/api/v1/outliers", params=query)
        statuses.add(response.status_code)
        case.validate_response(response, [not_a_server_error, content_type_conformance, response_schema_conformance])

    check()
    assert 200 in statuses


def test_the_sink_starts_without_the_extra():
    script = "import sys, motejury_sink.server; print(*{'scipy', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"
