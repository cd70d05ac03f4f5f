"""Server-sent events."""

import json

from motejury_sink.api import stream
from support.sinks import batch, report, serving


def events(response):
    fields = {}
    for line in response.iter_lines():
        if line:
            fields.update([line.split(": ", 1)])
        elif "data" in fields:
            yield fields["id"], fields["event"], json.loads(fields.pop("data"))


def test_the_stream_is_live_and_resumes_where_it_broke_off(address, monkeypatch):
    monkeypatch.setattr(stream, "EVENTS_A_READ", 2)
    monkeypatch.setattr(stream, "MAX_STREAMS", 2)
    reports = [report(step, f"n{step}", "event") for step in range(5)]
    reports.append(report(5, "n5", "event", witnesses=["n0", "n1"]))
    with serving(db=address) as (sink, client):
        sink.service.ingest("barn", batch([report(0, "before", "normal")]))
        with client.stream("GET", "/api/v1/stream") as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            sink.service.ingest("barn", batch(reports[:5]))
            live = events(response)
            seen = [next(live), next(live)]
            sink.service.ingest("barn", batch(reports[5:]))
            with client.stream("GET", "/api/v1/stream?after=0", headers={"Last-Event-ID": seen[-1][0]}) as resumed:
                rest = events(resumed)
                while (seen[-1][1], seen[-1][2].get("node")) != ("node", "n5"):
                    seen.append(next(rest))
                assert client.get("/api/v1/stream").status_code == 429
    assert [data["id"] for _, kind, data in seen if kind == "report"] == [each.id for each in reports]
    assert [data for _, kind, data in seen if kind == "merge"] == [{"id": reports[1].id, "into": reports[0].id}]
    assert sorted(data["node_count"] for _, kind, data in seen if kind == "incident") == [1, 1, 1, 3]
