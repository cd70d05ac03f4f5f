"""A passed limit beside a fault, from verdicts to incidents."""

import pytest

from support.sinks import batch, every_item, report
from support.verdicts import freezer, reports_of

COLD = (10, -18, "normal")


def tell(sink, *stretches, order=1):
    for each in reports_of(freezer(*stretches))[::order]:
        sink.ingest("barn", batch([each]))


def open_by_kind(client):
    return {each["kind"]: each for each in every_item(client, "incidents", open=True)}


@pytest.mark.parametrize("order", [1, -1])
def test_a_fault_past_a_limit_is_both_and_each_ends_by_itself(sink, client, order):
    stretches = [COLD, (5, -8, "normal"), (50, -5, "error offset")]
    tell(sink, *stretches, order=order)
    both = open_by_kind(client)
    assert both.keys() == {"limit", "offset"}
    assert both["limit"]["reason"].endswith("in doubt (error, offset): error offset at -5")
    (node,) = every_item(client, "maintenance")
    assert (node["kind"], node["faults"], node["channels"][0]["incident"]) == ("offset", 1, both["offset"]["id"])
    (fault,) = every_item(client, "reports", label="error")
    assert client.get(f"/api/v1/reports/{fault['id']}").json()["past_limit"]

    tell(sink, *stretches, (9, -14, "error offset"), order=order)
    assert open_by_kind(client).keys() == {"offset"}
    assert {each["id"] for each in every_item(client, "incidents")} == {each["id"] for each in both.values()}


def test_a_limit_outlasts_a_fault_and_impossible_values_are_not_its_peak(sink, client):
    stretches = [COLD, (5, -8, "normal"), (99, 850, "error range")]
    tell(sink, *stretches)
    assert open_by_kind(client).keys() == {"limit", "range"}
    tell(sink, *stretches, (5, -7, "normal"))
    (limit,) = open_by_kind(client).values()
    assert (limit["kind"], limit["start"], limit["peak"]["value"]) == ("limit", "2026-03-04T00:10:00Z", -7)
    assert every_item(client, "nodes")[0]["channels"][0]["incident"] == limit["id"]
    assert not every_item(client, "maintenance")


def test_dismissing_a_limit_leaves_the_fault_on_the_maintenance_list(sink, client):
    tell(sink, COLD, (5, -5, "error offset"))
    client.patch(f"/api/v1/incidents/{open_by_kind(client)['limit']['id']}", json={"status": "dismissed"})
    assert [node["kind"] for node in every_item(client, "maintenance")] == ["offset"]


def test_a_local_change_does_not_keep_a_limit_open(sink, client):
    tell(sink, COLD, (3, -14, "event"), (5, -5, "suspect local"), (9, -14, "suspect local"))
    assert open_by_kind(client).keys() == {"local"}


def test_retiring_a_node_closes_both(sink, client):
    tell(sink, COLD, (5, -5, "error offset"))
    client.patch("/api/v1/nodes/freezer", json={"retired": True})
    assert [each["open"] for each in every_item(client, "incidents")] == [False, False]


def test_an_error_without_the_mark_ends_a_limit(sink, client):
    sink.ingest("barn", batch([report(1, "n0", "event", "limit"), report(5, "n0", "error", "offset")]))
    assert open_by_kind(client).keys() == {"offset"}
