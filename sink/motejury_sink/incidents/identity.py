"""Which incident each group of spans is. An id, once given out, always leads to its first report's incident."""

from collections import defaultdict

from motejury_sink.incidents.spans import Span
from motejury_sink.incidents.status import inherit_status
from motejury_sink.incidents.summary import summarise
from motejury_sink.store import incidents as stored
from motejury_sink.store.database import Writer
from motejury_sink.store.incidents import Incident, incident_key
from motejury_sink.store.nodes import NodeChanges


def settle_incidents(
    writer: Writer, groups: list[list[Span]], former_ids: set[str], nodes: NodeChanges
) -> dict[str, Incident]:
    """Store the groups in place of the former incidents, and set each span's `incident`."""
    former = stored.incidents_by_id(writer, former_ids)
    heirs = _heirs(groups, former)
    incidents: dict[str, Incident] = {}
    survivors = {}
    for spans in groups:
        incident = summarise(spans, nodes.__getitem__)
        if inherited := heirs.get(spans[0].id):
            kept, *merged = sorted(inherited, key=incident_key)
            incident.id, incident.anchor = kept.id, kept.anchor
            incident.first_revision, incident.revision = kept.first_revision, kept.revision
            inherit_status(writer, incident, spans, inherited)
            incident.comment_count = sum(each.comment_count for each in inherited)
            survivors.update({each.id: kept.id for each in merged})
        incidents[incident.id] = incident
        for span in spans:
            span.incident = incident.id
    if survivors:
        stored.merge_incidents(writer, survivors)
    _undo_merges(writer, incidents, [identity for identity in incidents if identity not in former])
    stored.save_incidents(writer, [each for each in incidents.values() if each != former.get(each.id)])
    return incidents


def _heirs(groups: list[list[Span]], former: dict[str, Incident]) -> dict[str, list[Incident]]:
    """For each group, by its first span, the former incidents whose anchor it holds."""
    anchored = defaultdict(list)
    for incident in former.values():
        assert incident.anchor
        anchored[incident.anchor.node, incident.anchor.channel, incident.anchor.lane].append(
            (incident.anchor.time, incident)
        )
    heirs = defaultdict(list)
    for spans in groups:
        for span in spans:
            for time, incident in anchored.get((span.node, span.channel, span.lane), ()):
                if span.start <= time <= span.last:
                    heirs[spans[0].id].append(incident)
    return heirs


def _undo_merges(writer: Writer, incidents: dict[str, Incident], new_ids: list[str]) -> None:
    """A group that splits off again gets back its old id, and with it its comments."""
    revived = writer.rows("SELECT id, survivor FROM merges WHERE id = ANY(?)", new_ids)
    if revived:
        writer.execute("DELETE FROM merges WHERE id = ANY(?)", new_ids)
        recount = {identity for pair in revived for identity in pair}
        elsewhere = stored.incidents_by_id(writer, recount - incidents.keys())
        for identity in recount:
            incident = incidents.get(identity) or elsewhere[identity]
            incident.comment_count = len(stored.comments_on(writer, identity))
        stored.save_incidents(writer, elsewhere.values())
