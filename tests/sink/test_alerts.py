"""Alerts, to receivers on loopback. The tests move the clock, and take each step by hand."""

import base64
import hmac
from contextlib import closing
from dataclasses import replace

import pytest

from motejury_node.errors import UserError
from motejury_node.wire.messages import Digest
from motejury_sink.alerts.alerter import Alerter
from motejury_sink.alerts.targets import Notification, Webhook
from motejury_sink.service import Sink
from support.sinks import PERIOD, START, WEBHOOK_SECRET, batch, episode, report
from support.verdicts import freezer, reports_of


def types(alerts):
    return [alert["type"].removeprefix("incident.") for alert in alerts]


def test_a_flickering_fault_gives_one_signed_alert_at_each_end(sink, alerter, after, receiver):
    sink.ingest("barn", batch(episode(1, 2, "n0", "error", "spike")))
    assert types(after(alerter)) == ["opened"]
    for step in (5, 9):
        sink.ingest("barn", batch([report(step, "n0", "error", "noise")]))
        assert after(alerter) == []
        sink.ingest("barn", batch([report(step + 2, "n0", "normal")]))
        assert after(alerter) == []
    later = START + 60 * PERIOD
    sink.ingest("barn", batch(digests=[Digest("n0", "temperature", later, later, 1, 20, 20, 20, 20)]))
    (closed,) = after(alerter)
    assert (closed["type"], closed["data"]["end"]) == ("incident.closed", "2026-03-04T00:11:00Z")
    assert after(alerter, 86400) == []
    key = base64.b64decode(WEBHOOK_SECRET.removeprefix("whsec_"))
    for headers, body in receiver.posts:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


@pytest.mark.parametrize("verdict", ["error offset", "suspect", "suspect local", "suspect drift"])
def test_a_limit_alerts_though_the_doubt_before_it_was_dismissed(sink, client, alerter, after, verdict):
    doubt, *passing = reports_of(freezer((10, -18, "normal"), (3, -14, verdict), (500, -5, verdict)))
    sink.ingest("barn", batch([doubt]))
    assert types(after(alerter)) == ["opened"]
    client.patch(f"/api/v1/incidents/{doubt.id}", json={"status": "dismissed"})
    sink.ingest("barn", batch(passing))
    *others, alert = after(alerter)
    # The doubt has more than doubled since its dismissal. A drift has no size.
    assert [each["data"]["id"] for each in others] == ([] if verdict == "suspect drift" else [doubt.id])
    assert (alert["data"]["kind"], alert["data"]["open"]) == ("limit", True)
    assert "in doubt" in alert["data"]["reason"]
    assert after(alerter, 86400) == []


def test_a_local_change_during_a_drift_has_its_own_alert_and_the_drift_only_one(sink, alerter, after):
    told = []
    for step, kind in [(0, "drift"), (50_000, "local"), (50_200, "drift")]:
        sink.ingest("barn", batch([report(step, "n0", "suspect", kind)]))
        told += after(alerter) + after(alerter, 7200)
    assert [(phase, alert["data"]["title"]) for phase, alert in zip(types(told), told, strict=True)] == [
        ("opened", "Possible drift in temperature at n0"),
        ("opened", "Local change in temperature at n0"),
        ("closed", "Local change in temperature at n0"),
    ]


def test_a_failed_alert_is_retried_after_a_restart_with_its_id_and_in_order(sink, alerter, after, receiver):
    receiver.status = 500
    sink.ingest("barn", batch(episode(1, 2, "n0", "error", "spike")))
    assert [types(after(alerter, seconds)) for seconds in (5, 0, 86400)] == [["opened"], [], ["opened"]]
    receiver.status = 200
    with closing(Sink(sink.settings)) as restarted:
        assert types(after(Alerter(restarted, Webhook(receiver.url, WEBHOOK_SECRET)))) == ["opened", "closed"]
    assert len({headers["webhook-id"] for headers, _ in receiver.posts}) == 2


def test_an_incident_that_is_merged_away_is_closed_and_one_never_announced_is_not(sink, alerter, after):
    first, second = report(1, "n0", "event"), report(2, "n2", "event")
    sink.ingest("barn", batch([first, second]))
    assert types(after(alerter)) == ["opened", "opened"]
    sink.ingest("barn", batch([report(3, "n3", "event")]))
    alerter.plan()
    sink.ingest("barn", batch([report(3, "n1", "event", witnesses=["n0", "n2", "n3"])]))
    (closed,) = after(alerter)
    assert (closed["type"], closed["data"]["id"], closed["data"]["merged_into"]) == (
        "incident.closed",
        second.id,
        first.id,
    )


def test_muted_nodes_and_what_came_before_the_target_give_no_alert(sink, client, after, receiver):
    sink.ingest("barn", batch(episode(1, 2, "early", "error", "spike")))
    client.patch("/api/v1/nodes/muted", json={"muted": True})
    alerter = Alerter(sink, Webhook(receiver.url, WEBHOOK_SECRET))
    client.patch(f"/api/v1/incidents/{report(1, 'early', 'error', 'spike').id}", json={"status": "acknowledged"})
    sink.ingest("barn", batch(report(1, node, "error", "offset") for node in ("muted", "heard")))
    assert [alert["data"]["nodes"] for alert in after(alerter)] == [["heard"]]


@pytest.mark.parametrize(("status", "attempts"), [(410, 1), (302, 2)])
@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_attempts_end_when_the_receiver_is_gone_or_after_a_week(
    sink, alerter, after, receiver, status, attempts, caplog
):
    receiver.status = status
    sink.ingest("barn", batch([report(1, "n0", "error", "offset")]))
    assert sum(len(after(alerter, 8 * 86400)) for _ in range(4)) == attempts
    assert f"it answered {status}" in caplog.text
    assert "/hook" not in caplog.text


@pytest.mark.parametrize("address", ["sqlite"], indirect=True)
def test_apprise_gets_words_and_a_link_and_names_stay_text(sink, after, receiver):
    sink.settings = replace(
        sink.settings, public_url="https://sink.example/", read_token="r" * 16, write_token="w" * 16
    )
    alerter = Alerter(sink, Notification(receiver.url.replace("http", "json") + "?format=html"))
    fault = report(1, "<i>shed</i>", "error", "stuck")
    sink.ingest("barn", batch([fault]))
    (alert,) = after(alerter)
    assert "shed" in alert["title"]
    assert "<i>" not in alert["title"] + alert["message"]
    assert f"https://sink.example/#/incidents/{fault.id}" in alert["message"]


def test_unusable_targets_are_refused_without_showing_secrets():
    with pytest.raises(UserError, match="MOTEJURY_WEBHOOK_SECRET"):
        Webhook("http://127.0.0.1/hook", "short")
    with pytest.raises(UserError, match="should read http"):
        Webhook("127.0.0.1/hook", WEBHOOK_SECRET)
    with pytest.raises(UserError, match="the pigeon:// address given"):
        Notification("pigeon://secret")
