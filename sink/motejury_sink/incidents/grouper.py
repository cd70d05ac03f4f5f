"""Keeps incidents in step with reports and places, a bounded step at a time.

Grouping follows storing in transactions of its own. The ledger says how far it has come, so any sink can take
the next step, also after a crash, and a burst of reports is acknowledged without waiting for it.
"""

from motejury_node.wire.messages import Report
from motejury_sink.incidents.neighbourhood import Neighbourhood, survey
from motejury_sink.incidents.regroup import Regrouping
from motejury_sink.store.database import Database, Reader, Writer
from motejury_sink.store.nodes import nodes_after, unsettle
from motejury_sink.store.reports import Stored, reports_after

REPORTS_A_STEP = 2000
NODES_A_STEP = 50


class Grouper:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._neighbourhood = Neighbourhood()

    def step(self) -> bool:
        """Returns whether more remains."""
        with self._database.write() as writer:
            ledger = writer.ledger
            if ledger.mapped < ledger.placed:
                self._map_again(writer)
            if ledger.is_behind:
                regrouping = Regrouping(writer, self._current(writer, ledger.mapped))
                if ledger.grouped < ledger.reported:
                    if arrivals := reports_after(writer, Stored[Report], ledger.grouped, REPORTS_A_STEP):
                        regrouping.add_reports(arrivals)
                    if len(arrivals) < REPORTS_A_STEP:
                        ledger.grouped = ledger.reported
                else:
                    regrouping.revisit(_take_unsettled(writer))
                regrouping.finish()
        return ledger.is_behind

    def catch_up(self) -> None:
        while self.step():
            pass

    def nearby(self, reader: Reader, node: str) -> list[str]:
        return self._current(reader, reader.read_ledger().mapped).nearby.get(node, [])

    def _current(self, reader: Reader, revision: int) -> Neighbourhood:
        known = self._neighbourhood
        if known.revision != revision:
            known = self._neighbourhood = reader.note(Neighbourhood, "neighbourhood") or Neighbourhood()
        return known

    def _map_again(self, writer: Writer) -> None:
        fresh = survey(nodes_after(writer, 0), writer.ledger.placed)
        if writer.ledger.grouped:
            unsettle(writer, fresh.differences(self._current(writer, writer.ledger.mapped)))
        writer.save_note("neighbourhood", fresh)
        writer.ledger.mapped = fresh.revision


def _take_unsettled(writer: Writer) -> list[str]:
    nodes = writer.records(str, "SELECT body FROM unsettled ORDER BY node LIMIT ?", NODES_A_STEP)
    writer.execute("DELETE FROM unsettled WHERE node = ANY(?)", nodes)
    writer.ledger.unsettled = len(nodes) == NODES_A_STEP
    return nodes
