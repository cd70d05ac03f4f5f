"""What becomes one incident, and what does not."""

import pytest
from msgspec.structs import replace

from motejury_node.wire.messages import NodeEntry, Report, Status
from support.sinks import START, batch, episode, every_item, report, row_of_nodes


def incidents(client, **query):
    return every_item(client, "incidents", **query)[::-1]


def sizes(client):
    return [(each["label"], each["node_count"]) for each in incidents(client)]


def event_at(numbers, first=100, last=130, **details):
    return [each for number in numbers for each in episode(first, last, f"n{number}", "event", **details)]


def test_an_event_has_its_nodes_channels_extent_peak_and_course(sink, client):
    reports = event_at([1, 3]) + episode(98, 140, "n2", "event", value=31) + event_at([2], channel="humidity")
    sink.ingest("barn", batch(reports, nodes=row_of_nodes(9)))
    (listed,) = incidents(client)
    incident = client.get(f"/api/v1/incidents/{listed['id']}").json()
    assert incident.items() >= listed.items()
    assert incident["title"] == "Event in temperature, humidity at 3 nodes"
    assert (incident["start"], incident["end"]) == ("2026-03-04T01:38:00Z", "2026-03-04T02:20:00Z")
    assert (incident["nodes"][0], sorted(incident["nodes"])) == ("n2", ["n1", "n2", "n3"])
    assert incident["extent"] == {"min_x": 10, "min_y": 0, "max_x": 30, "max_y": 0}
    assert (incident["peak"]["node"], incident["peak"]["value"], incident["peak"]["change"]) == ("n2", 31, 11)
    assert [point["nodes"] for point in incident["course"]] == [1, 3, 1, 0]
    assert incident["report_count"] == len(every_item(client, "reports", incident=incident["id"])) == 8


@pytest.mark.parametrize(("period", "spacing"), [(0.5, 0.2), (7200, 50_000)])
def test_closeness_follows_the_networks_own_pace_and_spacing(sink, client, period, spacing):
    near = event_at([0], 100, 110, period=period) + event_at([1], 113, 120, period=period)
    apart = event_at([20], 101, 110, period=period) + event_at([1], 300, 310, period=period)
    sink.ingest("barn", batch(near + apart, nodes=row_of_nodes(30, spacing)))
    assert sizes(client) == [("event", 2), ("event", 1), ("event", 1)]


def test_nodes_without_positions_are_close_if_one_witnessed_the_other(sink, client):
    sink.ingest("barn", batch(event_at([0], witnesses=["n1"]) + event_at([2], 101)))
    sink.ingest("barn", batch(event_at([1])))
    assert sizes(client) == [("event", 2), ("event", 1)]


def test_a_witness_in_common_joins_events_across_a_node_that_noticed_nothing(sink, client):
    for number in (0, 2):
        sink.ingest("barn", batch(event_at([number], witnesses=["n1"])))
    assert sizes(client) == [("event", 2)]


def test_a_frost_is_one_incident_for_each_group_of_nodes_without_positions(sink, client):
    sink.ingest("barn", batch(report(10 + number, f"n{number}", "event", "limit") for number in range(5)))
    assert sizes(client) == [("event", 5)]
    sink.ingest("barn", batch(nodes=[NodeEntry(f"n{number}", group="orchard") for number in range(2)]))
    assert sizes(client) == [("event", 2), ("event", 3)]


@pytest.mark.parametrize(("distance", "expected"), [(100, [("event", 6)]), (100_000, [("event", 3)] * 2)])
def test_two_clusters_share_an_event_only_if_they_are_close_for_their_size(sink, client, distance, expected):
    places = [NodeEntry(f"n{number}", x=number % 3 * 10 + number // 3 * distance, y=0) for number in range(6)]
    sink.ingest("barn", batch(event_at(range(6)), nodes=places))
    assert sizes(client) == expected


def test_a_flickering_fault_is_one_incident_until_it_has_stayed_away(sink, client):
    reports = episode(100, 101, "n0", "error", "spike") + episode(110, 115, "n0", "suspect")
    reports += [report(118, "n0", "error", "noise"), *episode(122, 200, "n0", "error", "offset")]
    reports += episode(260, 261, "n0", "error", "spike") + episode(2000, 2001, "n0", "error", "spike")
    for each in reports:
        sink.ingest("barn", batch([each]))
    assert [(each["kind"], each["report_count"]) for each in incidents(client)] == [("offset", 9), ("spike", 2)]


def test_neighbours_faults_stay_apart_unless_many_freeze_together(sink, client):
    apart = [each for node in ("n0", "n1", "n2") for each in episode(10, 20, node, "error", "offset")]
    frozen = [each for number in range(6) for each in episode(500 + 9 * number, 600, f"n{number}", "error", "stuck")]
    sink.ingest("barn", batch(apart + frozen, nodes=row_of_nodes(6)))
    assert sizes(client) == [("error", 1)] * 3 + [("error", 6)]


def test_a_network_without_positions_that_falls_silent_is_one_incident(sink, client):
    for first in range(3):
        sink.ingest("barn", batch(report(10 + n / 50, f"n{n}", "error", "silent") for n in range(first, 150, 3)))
    assert sizes(client) == [("error", 150)]
    assert len(client.get("/api/v1/export/incidents.geojson").json()["features"][0]["properties"]["nodes"]) == 150


def test_a_node_that_dies_is_one_incident_for_all_its_channels(sink, client):
    reports = [report(10, "n0", "error", "drift"), report(90, "n0", "error", "silent")]
    sink.ingest("barn", batch([*reports, report(90, "n0", "error", "silent", channel="humidity")]))
    assert [each["title"] for each in incidents(client, open=True)] == ["No temperature, humidity at n0"]


def test_other_gateways_show_that_an_error_was_the_edge_of_an_event(sink, client):
    sink.ingest("barn", batch([report(101, "n0", "error", "offset", value=23)], nodes=row_of_nodes(6)))
    assert sizes(client) == [("error", 1)]
    assert len(every_item(client, "maintenance")) == 1
    sink.ingest("field", batch(report(100, node, "event") for node in ("n1", "n2")))
    (listed,) = incidents(client)
    assert (listed["label"], listed["revised"]) == ("event", True)
    members = client.get(f"/api/v1/incidents/{listed['id']}").json()["members"]
    assert [(each["node"], each["label"], each["kind"]) for each in members if each["revised"]] == [
        ("n0", "error", "offset")
    ]
    assert [each["label"] for each in every_item(client, "reports", node="n0")] == ["error"]
    assert every_item(client, "maintenance") == []


@pytest.mark.parametrize(
    ("first", "last", "kind", "value"),
    [
        (100, 130, "offset", 16),
        (100, 130, "offset", 60),
        (100, 400, "offset", 23),
        (100, 130, "stuck", 23),
        (96, 130, "offset", 23),
    ],
    ids=["the other way", "far larger", "outlasts it", "frozen", "came first"],
)
def test_a_fault_during_an_event_stays_a_fault(sink, client, first, last, kind, value):
    fault = episode(first, last, "n0", "error", kind, value=value)
    sink.ingest("barn", batch(event_at([1, 2], 99) + fault, nodes=row_of_nodes(6)))
    assert sorted(sizes(client)) == [("error", 1), ("event", 2)]


def test_an_error_stands_if_the_node_had_heard_of_the_event(sink, client):
    fault = episode(100, 102, "n0", "error", "spike", value=23, witnesses=["n1"])
    sink.ingest("barn", batch(event_at([1, 2, 3], 99) + fault, nodes=row_of_nodes(6)))
    assert sizes(client) == [("event", 3), ("error", 1)]


def test_a_merged_id_redirects_and_keeps_its_comments_even_through_a_split(sink, client):
    sink.ingest("barn", batch(event_at([0], 100, 110) + event_at([0], 200, 210)))
    first, second = (f"/api/v1/incidents/{each['id']}" for each in incidents(client))
    client.post(f"{first}/comments", json={"text": "door open?"})
    client.post(f"{second}/comments", json={"text": "again", "author": "Kim"})
    client.patch(second, json={"status": "acknowledged"})
    sink.ingest("barn", batch([report(112, "n0", "event")]))
    assert client.get(second, follow_redirects=False).status_code == 308
    merged = client.get(second).json()
    assert (first.endswith(merged["id"]), merged["status"], merged["comment_count"]) == (True, "new", 2)
    assert [(each["author"], each["text"]) for each in merged["comments"]] == [(None, "door open?"), ("Kim", "again")]
    sink.ingest("barn", batch([report(113, "n0", "normal")]))
    for path, text in ((first, "door open?"), (second, "again")):
        assert [each["text"] for each in client.get(path, follow_redirects=False).json()["comments"]] == [text]


def test_an_outage_is_one_incident_however_it_flickers_and_however_often_it_is_heard(sink, client):
    statuses = [Status(state, time) for time in (1, 2) for state in ("online", "offline")]
    for status in statuses + statuses[:3]:
        sink.store([], [("barn", status)])
    assert [each["title"] for each in incidents(client, kind="gateway", open=True)] == ["Gateway barn is offline"]
    sink.store([], [("barn", Status("online", 3, counters={"readings": 7})), ("field", Status("stopped", 3))])
    assert [each["open"] for each in incidents(client)] == [False]
    gateways = [(each["gateway"], each["state"], each["counters"]) for each in every_item(client, "gateways", limit=1)]
    assert gateways == [("barn", "online", {"readings": 7}), ("field", "stopped", {})]
    assert every_item(client, "reports") == []


def test_clearing_its_status_forgets_a_gateway(sink, client):
    sink.store([], [("barn", Status("offline", 1)), ("barn", None)])
    assert (every_item(client, "gateways"), incidents(client, open=True)) == ([], [])


def test_a_bridge_that_is_down_is_an_incident_without_readings(sink, client):
    sink.ingest("barn", batch([Report(START, "zigbee@barn", "", "error", "bridge")]))
    (incident,) = incidents(client)
    assert incident["title"] == "Bridge down at zigbee@barn"
    assert client.get(f"/api/v1/incidents/{incident['id']}/readings").status_code == 404


def test_an_incident_gives_the_reason_for_the_kind_that_it_shows(sink, client):
    def shown_after(step, label, kind="", value=None):
        sink.ingest("barn", batch([replace(report(step, "n0", label, kind, value=value), reason=f"it is {kind}")]))
        (incident,) = incidents(client)
        return incident["kind"], incident["reason"]

    assert shown_after(100, "error", "offset", 30) == ("offset", "it is offset")
    assert shown_after(150, "error", "stuck", 25) == ("stuck", "it is stuck")
    assert shown_after(160, "error", "range", 900) == ("range", "it is range")
    assert shown_after(165, "normal") == ("offset", "it is offset")
