"""One recording gives the same incidents through `scan`, the agent and HTTP."""

import subprocess

from agent.rig import command
from motejury.scanning import findings, scan
from motejury_node.detector import Place
from motejury_node.tables import iso_time
from support.planted import planted_network
from support.sinks import every_item, serving


def incidents_at(sink, client):
    sink.service.grouper.catch_up()
    return sorted(
        (each["start"], each["end"] or "", each["label"], each["kind"], sorted(each["nodes"]), sorted(each["channels"]))
        for each in every_item(client, "incidents")
        if each["kind"] != "gateway"
    )


def test_scan_the_agent_and_http_find_the_same_incidents(mosquitto, tmp_path, monkeypatch):
    # Small enough that scan's folding and grouping go in many steps.
    monkeypatch.setattr(findings, "REPORTS_A_FOLD", 5)
    monkeypatch.setattr(findings, "SPANS_A_POOL", 2)
    recording = planted_network(0, nodes=12, steps=600)
    places = {node: Place(round(place.x, 2), round(place.y, 2)) for node, place in recording.places.items()}
    values = sorted((round(t), n, c, v) for chunk in recording.chunks() for t, n, c, v in zip(*chunk, strict=True))
    # One sensor breaks and one dies. The others end on a fault, since HTTP has no end to bring the last verdicts.
    broken, dead, last = *recording.nodes[:2], values[-1][0]
    middle = (values[0][0] + last) // 2
    rows = [(t, n, c, -9999.0 if n == broken and t > middle else v) for t, n, c, v in values if n != dead or t < middle]
    series = sorted({(n, c) for _, n, c, _ in rows if n != dead})
    rows += [(round(last + step * recording.period), n, c, -9999.0) for step in range(1, 12) for n, c in series]
    lines = (f"{iso_time(time)},{node},{channel},{value!r}\n" for time, node, channel, value in rows)
    (tmp_path / "readings.csv").write_text("time,node,channel,value\n" + "".join(lines))
    (tmp_path / "nodes.csv").write_text("node,x,y\n" + "".join(f"{n},{p.x},{p.y}\n" for n, p in places.items()))

    found = scan(tmp_path / "readings.csv", tmp_path / "nodes.csv").incidents
    expected = sorted(
        (iso_time(i.start), iso_time(i.end) if i.end else "", i.label, i.kind, sorted(i.nodes), sorted(i.channels))
        for i in found
    )
    assert len(found) > 3
    assert any(len(incident.nodes) > 2 for incident in found)

    with serving(db=tmp_path / "agent.db", broker=mosquitto.url) as (sink, client):
        words = "--broker", mosquitto.url, "--state", "state", "--input", "readings.csv", "--nodes", "nodes.csv"
        subprocess.run(command("node", *words), cwd=tmp_path, check=True)
        assert incidents_at(sink, client) == expected

    readings = {}
    for time, node, channel, value in rows:
        readings.setdefault((time, node), {"time": time, "node": node, "values": {}})["values"][channel] = value
    posts = list(readings.values())
    with serving(db=tmp_path / "http.db", broker=mosquitto.url) as (sink, client):
        client.post("/api/v1/nodes", content=(tmp_path / "nodes.csv").read_bytes()).raise_for_status()
        for first in range(0, len(posts), 1000):
            client.post("/api/v1/readings", json=posts[first : first + 1000]).raise_for_status()
        assert incidents_at(sink, client) == expected
