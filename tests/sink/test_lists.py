"""Filters, paging, series, exports and the overview."""

import csv
import io
import itertools
import random
from datetime import datetime

import pytest

from motejury_node.wire.messages import Digest, NodeEntry, Report
from motejury_sink.api import exports, parameters
from motejury_sink.store import series
from support.sinks import PERIOD, START, batch, episode, every_item, report, row_of_nodes

AWKWARD_NAMES = ["<b>x</b>", "a/b c?d#e%", "=1+1", "Ünï 温度", "nul\0", "'); DROP TABLE nodes;--"]


def seconds(text):
    return datetime.fromisoformat(text).timestamp() if text else float("inf")


def digests(node, count, readings=10):
    length = readings * PERIOD
    return [
        Digest(
            node, "temperature", START + each * length, START + (each + 1) * length - PERIOD, readings, 19, 20, 21, 20
        )
        for each in range(count)
    ]


def test_every_filter_selects_what_it_says_on_every_page(sink, client, monkeypatch):
    monkeypatch.setattr(parameters, "FEW_NODES", 5)
    rng = random.Random(1)
    reports = []
    for node, channel in itertools.product(range(40), ("temperature", "humidity")):
        first, verdict = rng.randrange(0, 3000, 50), rng.choice([("event", ""), ("error", "spike"), ("error", "drift")])
        reports += episode(first, first + rng.choice([1, 30, 2000]), f"n{node}", *verdict, channel=channel)[
            : rng.choice([1, 2, 2])
        ]
    sink.ingest("barn", batch([*reports, report(5, "n3", "suspect", channel="ph")], nodes=row_of_nodes(40)))
    since, until = START + 1000 * PERIOD, START + 2000 * PERIOD
    filters = [
        {},
        {"since": since},
        {"until": "2026-03-05T10:20:00+01:00"},
        {"node": "n3"},
        {"channel": "humidity"},
        {"channel": "ph"},
        {"label": "error"},
        {"kind": "spike"},
        {"bbox": "0,-1,45,1"},
        {"bbox": "0,-1,305,1"},
    ]

    def matches(query, start, end, series, item):
        right = float(query.get("bbox", "0,0,999").split(",")[2])
        return (
            end >= query.get("since", 0)
            and (start <= until or "until" not in query)
            and all(item[field] == query.get(field, item[field]) for field in ("label", "kind"))
            and any(
                (node, channel) == (query.get("node", node), query.get("channel", channel))
                and int(node[1:]) * 10 <= right
                for node, channel in series
            )
        )

    all_reports, all_incidents = every_item(client, "reports"), every_item(client, "incidents")
    assert len(all_reports) == len(reports) + 1
    members = {each["id"]: client.get(f"/api/v1/incidents/{each['id']}").json()["members"] for each in all_incidents}
    for one, other in itertools.combinations(filters, 2):
        query = one | other
        assert every_item(client, "reports", limit=47, **query) == [
            each
            for each in all_reports
            if matches(query, seconds(each["time"]), seconds(each["time"]), [(each["node"], each["channel"])], each)
        ], query
        assert every_item(client, "incidents", limit=23, **query) == [
            each
            for each in all_incidents
            if matches(
                query,
                seconds(each["start"]),
                seconds(each["end"]),
                [(member["node"], member["channel"]) for member in members[each["id"]]],
                each,
            )
        ], query
    for kind in ("reports", "incidents"):
        assert every_item(client, kind, limit=1, bbox="0,-1,45,1") == every_item(client, kind, bbox="0,-1,45,1")
    for is_open in (True, False):
        assert every_item(client, "incidents", limit=9, open=is_open) == [
            each for each in all_incidents if each["open"] == is_open
        ]


def test_paging_neither_skips_nor_repeats_while_reports_arrive(sink, client):
    reports = [report(number // 4, f"n{number % 2}", "normal", channel=f"c{number}") for number in range(20)]
    sink.ingest("barn", batch(reports))
    seen, cursor = [], ""
    for number in itertools.count():
        page = client.get("/api/v1/reports", params={"limit": 3, "cursor": cursor}).json()
        seen += [each["id"] for each in page["items"]]
        sink.ingest("barn", batch([report(100 + number, "n0", "normal")]))
        if not (cursor := page["next"]):
            break
    assert sorted(seen) == sorted(each.id for each in reports)


def test_a_report_is_stored_once_with_its_evidence(sink, client):
    sent = report(10, "n0", "error", "offset", witnesses=["n1"])
    sink.ingest("barn", batch([sent, sent]))
    sink.ingest("field", batch([sent]))
    (listed,) = every_item(client, "reports")
    full = client.get(f"/api/v1/reports/{sent.id}").json()
    assert full.items() >= listed.items()
    assert (full["gateway"], full["witnesses"]) == ("barn", [{"node": "n1", "value": 20}])
    assert full["samples"][-1] == {"time": "2026-03-04T00:10:00Z", "value": 25, "estimate": 20}


def test_nodes_are_filtered_and_the_overview_maps_them(sink, client):
    islands = [NodeEntry("Fiji", lat=-17, lon=179, group="sea"), NodeEntry("samoa", lat=-14, lon=-172, name="Apia")]
    reports = [report(10, "n0", "error", "stuck"), report(11, "n1", "event")]
    sink.ingest("barn", batch(reports, digests("n2", 7) + digests("n3", 1), row_of_nodes(4) + islands))

    def names(**query):
        return [each["node"] for each in every_item(client, "nodes", limit=2, **query)]

    assert names() == ["Fiji", "n0", "n1", "n2", "n3", "samoa"]
    assert names(geo_bbox="170,-20,-170,0") == ["Fiji", "samoa"]
    assert [names(state="normal"), names(search="aPI"), names(group="sea")] == [["n2"], ["samoa"], ["Fiji"]]
    assert names(bbox="5,0,20,0", gateway="barn") == ["n1", "n2"]
    overview = client.get("/api/v1/overview").json()
    assert overview["counts"].items() >= {"nodes": 6, "error": 1, "unchecked": 3, "open_incidents": 2}.items()
    assert (
        dict(zip(overview["columns"], overview["nodes"][1], strict=True)).items()
        >= {"node": "n0", "kind": "stuck"}.items()
    )
    assert [each["nodes"] for each in overview["events"]] == [["n1"]]
    features = client.get("/api/v1/export/nodes.geojson").json()["features"]
    assert [each["geometry"] for each in features[:2]] == [{"type": "Point", "coordinates": [179, -17]}, None]


def test_a_series_joins_digests_and_samples_and_thinning_keeps_the_fault(sink, client, monkeypatch):
    reports = episode(500, 501, "n0", "error", "spike", witnesses=["n1"])
    sink.ingest("barn", batch(reports, digests("n0", 100) + digests("n1", 100)))
    monkeypatch.setattr(series, "MAX_CHARTED", 30)
    for points in (1000, 5):
        query = {"node": "n0", "channel": "temperature", "since": START, "points": points}
        found = client.get("/api/v1/series", params=query).json()
        assert len(found["time"]) <= points
        assert found["time"] == sorted(found["time"])
        assert found["time"][0] < "2026-03-04T01" and found["time"][-1] > "2026-03-04T12"
        assert (25, 20, "error") in zip(found["value"], found["estimate"], found["label"], strict=True)
    newest = client.get("/api/v1/series?node=n0&channel=temperature&points=2").json()
    assert newest["time"] == ["2026-03-04T16:24:30Z", "2026-03-04T16:34:30Z"]
    readings = client.get(f"/api/v1/incidents/{reports[0].id}/readings").json()
    assert (max(readings["series"]["value"]), readings["neighbours"][0]["node"]) == (25, "n1")
    assert readings["witnesses"] == [{"node": "n1", "value": 20, "time": "2026-03-04T08:20:00Z"}]


def test_a_digest_sent_again_keeps_its_fuller_form(sink, client):
    for readings in (3, 10, 5):
        sink.ingest("barn", batch(digests=digests("n0", 1, readings)))
    assert [each.count for each in series.stored_digests(sink.database)] == [10]


def test_exports_hold_everything_and_names_stay_text(sink, client, monkeypatch):
    monkeypatch.setattr(exports, "PAGE", 2)
    places = [NodeEntry(name, lat=50, lon=number / 1000) for number, name in enumerate(AWKWARD_NAMES)]
    sink.ingest(
        "barn", batch([report(1, name, "error", "offset") for name in AWKWARD_NAMES], digests("=1+1", 5), places)
    )

    def rows(name, **query):
        return list(
            csv.DictReader(io.StringIO(client.get(f"/api/v1/export/{name}", params=query).content.decode("utf-8-sig")))
        )

    guarded = sorted(name.replace("=", "'=") for name in AWKWARD_NAMES)
    for name, column in (("nodes.csv", "node"), ("reports.csv", "node"), ("incidents.csv", "peak_node")):
        assert sorted(row[column] for row in rows(name)) == guarded
    assert [row["mean"] for row in rows("series.csv", node="=1+1", channel="temperature")] == ["20.0"] * 5
    response = client.get("/api/v1/export/incidents.geojson")
    assert response.headers["content-type"] == "application/geo+json"
    assert [each["geometry"]["coordinates"][0][1] for each in response.json()["features"]] == [50] * 6
    for name in AWKWARD_NAMES:
        assert [each["node"] for each in every_item(client, "reports", node=name)] == [name]


def test_extreme_reports_are_stored_and_shown(sink, client):
    extremes = [Report(time, "n0", "c", "error", "range", 1.7e308, -1.7e308) for time in (-2.2e9, 7.2e9)]
    places = [NodeEntry("n0", x=1.7e308, y=-1.7e308), NodeEntry("n1", x=-1.7e308, y=0)]
    sink.ingest("barn", batch(extremes, nodes=places))
    (incident,) = every_item(client, "incidents")
    assert len(every_item(client, "reports", limit=1)) == 2
    for path in (f"incidents/{incident['id']}/readings", "overview", "nodes", "export/reports.csv"):
        assert client.get(f"/api/v1/{path}").is_success


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("reports?limit=10001", 422, "#/query/limit"),
        ("reports?since=yesterday", 422, "give a time"),
        ("nodes?bbox=1,2", 422, "four numbers"),
        ("incidents?cursor=abc", 422, "cursor"),
        ("series?node=n0&channel=ph", 404, "no node n0"),
        ("incidents/none", 404, "no incident"),
    ],
)
@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_a_bad_request_gets_a_problem_that_names_the_cause(client, path, status, cause):
    response = client.get(f"/api/v1/{path}")
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    assert cause in response.json()["detail"]
