"""Local changes and suspected drifts: neither is a fault, and a drift hides nothing."""

from msgspec.structs import replace

from motejury_node.wire.messages import Digest
from support.sinks import START, batch, episode, every_item, report, row_of_nodes

DAY = 1440


def titles(client, **query):
    return [each["title"] for each in every_item(client, "incidents", **query)[::-1]]


def test_a_glitch_does_not_make_a_local_change_a_fault(sink, client):
    thaw = [report(10, "n0", "suspect", "local"), report(31, "n0", "suspect", "local", value=29)]
    sink.ingest("barn", batch([*thaw, report(30, "n0", "error", "spike")]))
    assert titles(client) == ["Local change in temperature at n0", "Spike in temperature at n0"]
    (local,) = every_item(client, "incidents", kind="local")
    assert (local["label"], local["open"], local["peak"]["change"]) == ("suspect", True, 9)


def test_a_local_change_beside_an_event_is_part_of_it(sink, client):
    reports = episode(10, 30, "n0", "suspect", "local") + episode(12, 30, "n1", "event")
    sink.ingest("barn", batch(reports, nodes=row_of_nodes(3)))
    assert titles(client) == ["Event in temperature at 2 nodes"]


def test_a_drift_is_one_incident_for_months_and_joins_nothing(sink, client):
    drift = report(0, "n0", "suspect", "drift")
    reports = [drift, *episode(2, 30, "n1", "event")]
    for day, verdict in [(20, ("error", "spike")), (40, ("suspect", "local")), (60, ("normal", ""))]:
        back = report((day + 2) * DAY, "n0", "suspect", "drift")
        reports += [report(day * DAY, "n0", *verdict), replace(back, reason=f"day {day}")]
    for each in reports:
        sink.ingest("barn", batch([each], nodes=row_of_nodes(3)))
    (lasting,) = every_item(client, "incidents", open=True)
    assert (lasting["id"], lasting["reason"], lasting["peak"]) == (drift.id, "day 60", None)
    assert [title.partition(" in ")[0] for title in titles(client)] == [
        "Possible drift",
        "Event",
        "Spike",
        "Local change",
    ]


def test_suspects_are_no_faults_and_can_be_accepted(sink, client):
    verdicts = {"a": ("suspect", "local"), "b": ("suspect", "drift"), "c": ("error", "drift")}
    reports = [report(10, node, *verdict) for node, verdict in verdicts.items()]
    sink.ingest("barn", batch(reports))
    assert {node["node"]: (node["state"], node["kind"]) for node in every_item(client, "nodes")} == verdicts
    assert [node["faults"] for node in every_item(client, "nodes")] == [0, 0, 1]
    assert [node["node"] for node in every_item(client, "maintenance")] == ["c"]
    assert titles(client, kind="drift", label="error") == ["Drift in temperature at c"]
    for each in reports[:2]:
        client.post(f"/api/v1/incidents/{each.id}/accept")
    assert [(each.node, *each.accepted) for each in sink.directory().nodes] == [
        ("a", "temperature"),
        ("b", "temperature"),
    ]


def test_a_drift_does_not_hide_an_event_on_another_channel(sink, client):
    sink.ingest("barn", batch([report(0, "n0", "suspect", "drift", channel="ph"), report(9, "n0", "event")]))
    assert client.get("/api/v1/nodes/n0").json()["state"] == "event"


def test_a_drifts_plot_reaches_back_to_its_onset(sink, client):
    drift = report(30 * DAY, "n0", "suspect", "drift")
    sink.ingest("barn", batch([drift], [Digest("n0", "temperature", START, START, 1, 20, 20, 20, 20)]))
    series = client.get(f"/api/v1/incidents/{drift.id}/readings").json()["series"]
    assert (series["time"][0], series["label"][-1]) == ("2026-03-04T00:00:00Z", "suspect")
