"""Whatever the wire format or the API lets in can be stored, grouped and shown: nothing may jam the sink."""

import os
from typing import get_args
from urllib.parse import quote

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from motejury_node.wire.messages import Digest, Kind, Label, NodeEntry, Report, Sample
from support.sinks import batch, every_item

names = st.sampled_from(["a", "a\0", "a\1\1", "%s?", "\U0001f321", "c" * 200])
times = st.sampled_from([-2.1e9, -0.0, 0.0, 1e-9, 1.0, 2.0, 7e9]) | st.floats(-2.1e9, 7e9)
numbers = st.sampled_from([-1.7e308, 5e-324, 0.0, 1.0, 1.7e308])
maybe = st.none() | numbers


def few(strategy):
    return st.lists(strategy, max_size=4).map(tuple)


reports = st.builds(
    Report,
    times,
    names,
    st.sampled_from(["", "t", "t\0"]),
    st.sampled_from(get_args(Label)),
    st.sampled_from(get_args(Kind)),
    maybe,
    maybe,
    samples=few(st.builds(Sample, times, numbers, maybe)),
    witnesses=few(st.tuples(names, numbers)),
)
digests = st.builds(Digest, names, st.just("t"), times, times, st.sampled_from([1, 2**31 - 1]), *[numbers] * 4)
places = st.builds(
    NodeEntry, names, maybe, maybe, st.none() | st.just(90.0), st.none() | st.just(360.0), maybe, st.none() | names
)
posts = st.lists(st.fixed_dictionaries({"node": names, "time": times, "values": st.fixed_dictionaries({"t": maybe})}))


@settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", "20")),
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(sent=st.builds(batch, few(reports), few(digests), few(places)), posted=posts)
def test_nothing_jams_the_sink(sink, client, sent, posted):
    client.post("/api/v1/readings", json=posted).raise_for_status()
    sink.ingest("barn", sent)
    assert not sink.ledger().is_behind
    for report in sent.reports[:1]:
        assert client.get(f"/api/v1/reports/{report.id}").json()["node"] == report.node
        for incident in every_item(client, "incidents", node=report.node)[:1]:
            assert client.get(f"/api/v1/incidents/{incident['id']}/readings").status_code in (200, 404)
        assert client.get(f"/api/v1/series?node={quote(report.node)}&channel=t").status_code in (200, 404)
    assert client.get("/api/v1/nodes").is_success
