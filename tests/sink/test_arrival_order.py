"""However reports and places arrive, the incidents are those of storing everything at once."""

import random
from contextlib import closing

import pytest
from msgspec.structs import replace

from motejury_node.wire.messages import NodeEntry
from motejury_sink.incidents.spans import Span
from motejury_sink.operations import edit_nodes
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from motejury_sink.store.incidents import Incident
from support.sinks import batch, report, row_of_nodes

NODES = 7
VERDICTS = [("normal", "")] * 5 + [("event", "")] * 3 + [("suspect", ""), ("event", "limit")]
VERDICTS += [("suspect", "local"), ("suspect", "drift")]
VERDICTS += [("error", kind) for kind in ("spike", "offset", "stuck", "stuck", "silent")]


def random_reports(rng):
    """Crowded around a few moments, so that every rule has its say, and some share a time stamp."""
    moments = rng.sample(range(0, 900, 10), 7)
    reports = {}
    for _ in range(rng.choice([30, 90])):
        each = report(
            rng.choice(moments) + rng.randrange(14),
            f"n{rng.randrange(NODES)}",
            *rng.choice(VERDICTS),
            channel=rng.choice(["temperature", "temperature", "humidity"]),
            value=rng.choice([25.0, 24.0, 15.0]),
            witnesses=[f"n{rng.randrange(NODES)}" for _ in range(rng.randrange(2))],
        )
        each = replace(each, past_limit=each.label in ("error", "suspect") and rng.random() < 0.4)
        reports[each.id] = each
        if each.past_limit and rng.random() < 0.5:
            limit = replace(each, label="event", kind="limit", reason="in doubt", past_limit=False)
            reports[limit.id] = limit
    return list(reports.values())


def outcome(sink):
    """Everything but ids, which depend on which report came first."""
    sink.grouper.catch_up()
    with sink.database.read() as reader:
        spans = sorted(reader.records(Span, "SELECT body FROM spans"), key=lambda span: span.id)
        incidents = reader.records(Incident, "SELECT body FROM incidents")
    groups = {
        tuple(span.id for span in spans if span.incident == each.id): replace(
            each, id="", anchor=None, first_revision=0, revision=0
        )
        for each in incidents
    }
    assert len(groups) == len(incidents)
    nodes = {name: (node.state, node.kind, node.since, node.faults) for name, node in sink.nodes.current().items()}
    return [replace(span, incident="") for span in spans], groups, nodes


def retire(sink, node, retired):
    with sink.database.write() as writer:
        edit_nodes(writer, {node: {"retired": retired}})


def check(seed, address, folder):
    rng = random.Random(seed)
    reports, places = random_reports(rng), row_of_nodes(NODES)[: rng.choice([0, 3, NODES, NODES])]
    places += [NodeEntry(f"n{number}", group=rng.choice(["in", None])) for number in range(len(places), NODES)]
    with closing(Sink(Settings(db=folder / f"whole-{seed}.db"))) as whole:
        retire(whole, "n1", True)
        whole.ingest("barn", batch(reports, nodes=places))
        retire(whole, "n1", seed % 2 == 0)
        expected = outcome(whole)
    arrivals = reports + rng.sample(reports, 10)
    arrivals.sort(key=lambda each: each.time + rng.uniform(0, (0, 600, 1e6)[seed % 3]))
    batches = []
    while arrivals:
        size = rng.choice([1, 1, 3, 10])
        batches.append(batch(arrivals[:size]))
        del arrivals[:size]
    for some in (places[::2], places[1::2]):
        batches.insert(rng.randrange(len(batches) + 1), batch(nodes=some))
    given_out = set()
    with closing(Sink(Settings(db=address))) as sink:
        for number, each in enumerate(batches):
            if number == len(batches) // 2:
                retire(sink, "n1", True)
            sink.ingest("barn", each)
            with sink.database.read() as reader:
                given_out.update(reader.rows("SELECT id FROM incidents"))
        retire(sink, "n1", seed % 2 == 0)
        assert outcome(sink) == expected
        with sink.database.read() as reader:
            merged = "SELECT merges.id FROM merges JOIN incidents ON incidents.id = survivor"
            leading_somewhere = reader.rows(f"SELECT id FROM incidents UNION ALL {merged}")
        assert len(leading_somewhere) == len(set(leading_somewhere))
        assert given_out <= set(leading_somewhere)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.usefixtures("now")
def test_late_repeated_and_reordered_reports_give_the_same_incidents(seed, tmp_path):
    check(seed, tmp_path / "pieces.db", tmp_path)


@pytest.mark.usefixtures("now")
def test_the_same_holds_on_postgresql(postgres, tmp_path):
    check(14, postgres.new_database(), tmp_path)
