"""Two sinks on one PostgreSQL and one Mosquitto."""

import json
from collections import defaultdict
from contextlib import closing

from motejury_node.wire import codec
from motejury_sink.service import Sink
from motejury_sink.settings import Settings
from motejury_sink.store.incidents import Incident
from support.servers import wait_for
from support.sinks import WEBHOOK_SECRET, Gateway, Receiver, SinkProcess, batch, episode, every_item, row_of_nodes

ROUNDS = 12


def traffic():
    """Each round has a fault, and an event whose three nodes report in separate batches."""
    batches = []
    for first in range(0, ROUNDS * 500, 500):
        episodes = [episode(first + number, first + 20, f"n{number}", "event") for number in (0, 2, 1)]
        episodes.append(episode(first, first + 5, "n9", "error", "offset"))
        batches += [batch([each], token=each.id) for pairs in zip(*episodes, strict=True) for each in pairs]
    return [
        batch(nodes=row_of_nodes(10)),
        *batches,
        batch([episode(9e4, 9e4, f"n{n}", "normal")[1] for n in range(10)], token="end"),
    ]


def test_killing_one_mid_stream_loses_and_doubles_nothing(tmp_path, postgres, mosquitto):
    batches = traffic()
    with closing(Sink(Settings(db=tmp_path / "undisturbed.db"))) as undisturbed:
        undisturbed.store([("barn", each) for each in batches])
        undisturbed.grouper.catch_up()
        with undisturbed.database.read() as reader:
            expected = reader.records(Incident, "SELECT body FROM incidents")
    assert len(expected) == 2 * ROUNDS

    options = "--db", postgres.new_database(), "--broker", mosquitto.url, "--share", "sinks"
    with (
        Receiver() as receiver,
        SinkProcess(tmp_path, *options, "--webhook", receiver.url, MOTEJURY_WEBHOOK_SECRET=WEBHOOK_SECRET) as victim,
        SinkProcess(tmp_path, *options, "--webhook", receiver.url, MOTEJURY_WEBHOOK_SECRET=WEBHOOK_SECRET) as survivor,
        Gateway(mosquitto.url) as gateway,
    ):
        victim.ready()
        survivor.ready()
        gateway.deliver(*batches[:33])
        assert "motejury_reports_total 0.0" not in victim.client.get("/metrics").text
        wait_for(lambda: receiver.posts, "the first alert")
        for each in batches[33:70]:
            gateway.publish("reports", codec.encode(each))
        victim.kill()
        gateway.deliver(*batches)

        client = survivor.client
        sent = [report.id for each in batches for report in each.reports]
        assert sorted(each["id"] for each in every_item(client, "reports")) == sorted(sent)
        wait_for(lambda: client.get("/healthz").json()["grouping_backlog"] == 0, "grouping")
        incidents = every_item(client, "incidents")
        assert sorted((each["label"], sorted(each["nodes"]), each["report_count"]) for each in incidents) == sorted(
            (each.label, sorted(each.nodes), each.report_count) for each in expected
        )

        def alerts():
            """By incident. A delivery that the kill cut short comes again, under the same id."""
            told = defaultdict(list)
            for _, body in dict.fromkeys((headers["webhook-id"], body) for headers, body in receiver.posts):
                told[json.loads(body)["data"]["id"]].append(json.loads(body)["type"])
            return told

        wait_for(lambda: all(len(alerts()[each["id"]]) >= 2 for each in incidents), "every alert", 90)
        assert {tuple(types) for types in alerts().values()} == {("incident.opened", "incident.closed")}
        ids = [headers["webhook-id"] for headers, _ in receiver.posts]
        assert len(ids) - 1 <= len(set(ids)) == 2 * len(alerts())
        survivor.process.terminate()
        assert survivor.process.wait() == 0
        assert "Traceback" not in victim.log + survivor.log
