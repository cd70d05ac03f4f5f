"""What each figure of a run means, for tables and plots."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    title: str
    meaning: str
    least: float = 0.0
    most: float = math.inf


def _share(title: str, meaning: str) -> Figure:
    return Figure(title, meaning, most=1.0)


ACCURACY = {
    "readings_f1": _share("F1 by reading", "F1 of error labels, reading by reading"),
    "alarms_f1": _share("F1 by alarm", "F1 by episode; an alarm is true when at least half of it is faulty"),
    "precision": _share("Precision", "Share of readings labelled error that are faulty"),
    "recall": _share("Recall", "Share of faulty readings labelled error"),
    "false_alarms_per_1000": Figure("False alarms per 1,000", "False alarms for every 1,000 scored readings"),
    "healthy_accused": _share("Healthy accused", "Share of sound readings labelled error"),
    "delay_readings": Figure("Delay, readings", "Median readings from a fault's start to its first error label"),
    "delay_seconds": Figure("Delay, s", "The same in seconds"),
}
DIAGNOSIS = {
    "events_found": _share("Events found", "Share of a node's events that it called an event"),
    "events_blamed": _share("Events blamed", "Share of event readings labelled error"),
    "faults_excused": _share("Faults excused", "Share of faulty readings labelled event"),
    "idle_flags": _share("Idle flags", "Share of ordinary readings labelled event or suspect"),
    "kind_named": _share("Kind named", "Share of caught faults whose kind is mostly right"),
    "repaired": Figure("Repaired", "Share of the caught faults' error that the estimate removes", -math.inf, 1.0),
}
RADIO = {
    "summaries_per_reading": Figure("Summaries a reading", "Values broadcast to neighbours, for each value read"),
    "reports_per_1000": Figure("Reports per 1,000", "Changes of verdict for every 1,000 values read"),
    "payload_bytes_per_reading": Figure("Payload B a reading", "Encoded bytes that the motes made, for each value"),
    "air_bytes_per_reading": Figure("Air B a reading", "Bytes sent, with framing, relaying, resending and acks"),
    "delivered": _share("Delivered", "Share of the messages for the sink that reached it"),
    "report_seconds": Figure("Report delay, s", "Mean time from a reading until the report of it is at the sink"),
}
ENERGY = {
    "traffic_joules_a_day": Figure("Traffic, J a day", "The mean mote's energy for sending and receiving"),
    "idle_joules_a_day": Figure("Idle listening, J a day", "A mote's energy for listening when nothing is sent"),
    "first_battery_days": Figure("First battery, days", "Life of the busiest mote's battery"),
    "median_battery_days": Figure("Median battery, days", "Life of the median mote's battery"),
    "neighbours": Figure("Neighbours", "Mean number of motes in range"),
    "hops": Figure("Hops", "Mean length of the routes to the sink, at the end of the run"),
}
FIGURES = {"readings": Figure("Values", "Values read"), **ACCURACY, **DIAGNOSIS, **RADIO, **ENERGY}
