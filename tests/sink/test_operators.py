"""What operators change, and how it reaches the directory."""

from urllib.parse import quote

import pytest

from motejury_node.wire.messages import NodeEntry
from motejury_sink import operations
from support.sinks import batch, episode, every_item, report


def maintenance(client):
    return [each["node"] for each in every_item(client, "maintenance", limit=2)]


def test_the_maintenance_list_ranks_by_harm_then_by_age(sink, client):
    faults = {"drifting": (20, "drift"), "moved": (10, "offset"), "dead": (40, "silent"), "frozen": (30, "stuck")}
    reports = [report(step, node, "error", kind) for node, (step, kind) in faults.items()]
    reports += [each for step in range(0, 500, 100) for each in episode(step, step + 1, "loose", "error", "spike")]
    sink.ingest(
        "barn", batch(reports + episode(0, 100, "mended", "error", "offset") + [report(400, "mended", "normal")])
    )
    assert maintenance(client) == ["dead", "frozen", "moved", "drifting", "loose"]
    assert "battery" in client.get("/api/v1/nodes/dead").json()["advice"]
    assert client.get("/api/v1/nodes/mended").json()["health"] == 0.75
    assert client.get("/api/v1/nodes/dead").json()["health"] == 0

    client.patch("/api/v1/nodes/frozen", json={"muted": True})
    client.patch("/api/v1/nodes/dead", json={"retired": True})
    (drift,) = every_item(client, "incidents", node="drifting")
    client.patch(f"/api/v1/incidents/{drift['id']}", json={"status": "dismissed"})
    assert maintenance(client) == ["moved", "loose"]
    assert [each["id"] for each in every_item(client, "incidents", status="dismissed")] == [drift["id"]]
    assert [each["open"] for each in every_item(client, "incidents", node="dead")] == [False]


def test_an_operators_settings_outrank_the_gateways_file_and_go_into_the_directory(sink, client):
    name = "shed/<4> ?"
    path = f"/api/v1/nodes/{quote(name, safe='')}"
    sink.ingest("barn", batch(nodes=[NodeEntry(name, x=1, y=2, group="in"), NodeEntry("other", x=0, y=0)]))
    assert sink.directory().nodes == ()
    assert client.patch(path, json={"lat": 52, "lon": 9, "name": " Shed "}).json()["x"] is None
    revision = sink.directory().revision
    sink.ingest("barn", batch(nodes=[NodeEntry(name, x=1, y=2, group="out")]))
    assert sink.directory().nodes == (NodeEntry(name, lat=52, lon=9, group="out", name="Shed"),)
    assert sink.directory().revision != revision
    assert client.patch(path, json={"lat": None}).status_code == 409
    assert client.patch(path, json={"name": None}).json().items() >= {"name": None, "lat": 52}.items()


def test_a_table_changes_only_its_columns_and_wholly_or_not_at_all(sink, client):
    client.patch("/api/v1/nodes/007", json={"name": "=Bond", "group": "spies"})
    assert client.post("/api/v1/nodes", content="Node;X;Y\n007;1,5;2\nn2;3;4\n").json()["changed"] == 2
    before = every_item(client, "nodes")
    assert [(each["node"], each["name"], each["x"]) for each in before] == [("007", "=Bond", 1.5), ("n2", None, 3)]
    refused = client.post("/api/v1/nodes", content="node,x,y\n007,9,9\nn2,far,4\n")
    assert (refused.status_code, "far" in refused.json()["detail"]) == (422, True)
    assert client.post("/api/v1/nodes", content=client.get("/api/v1/export/nodes.csv").content).is_success
    assert every_item(client, "nodes") == before


def test_accepting_a_level_goes_into_the_directory(sink, client):
    fault = report(10, "n0", "error", "offset")
    sink.ingest("barn", batch([fault, report(10, "n1", "normal", channel="ph")]))
    assert client.post(f"/api/v1/incidents/{fault.id}/accept").json()["status"] == "acknowledged"
    assert client.post("/api/v1/nodes/n1/accept", json={"channel": "co2"}).status_code == 409
    assert client.post("/api/v1/nodes/n1/accept").is_success
    assert [(each.node, *each.accepted) for each in sink.directory().nodes] == [("n0", "temperature"), ("n1", "ph")]


@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_comments_have_limits(sink, client, monkeypatch):
    monkeypatch.setattr(operations, "MAX_COMMENTS", 1)
    fault = report(10, "n0", "error", "offset")
    sink.ingest("barn", batch([fault]))
    answers = [
        client.post(f"/api/v1/incidents/{fault.id}/comments", json={"text": "x" * size}) for size in (5001, 5000, 1)
    ]
    assert [answer.status_code for answer in answers] == [422, 201, 409]
