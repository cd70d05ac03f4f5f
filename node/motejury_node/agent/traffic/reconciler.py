"""Makes good any difference from the sink, as after either side was restored from a backup or lost its files."""

from msgspec.structs import replace

from motejury_node.agent.core.gateway import Gateway
from motejury_node.agent.counters import Counters
from motejury_node.agent.disk.outbox import Outbox
from motejury_node.detector.kernel.tuning import LOOK_AHEAD
from motejury_node.wire.messages import Holdings, Report, is_open, standing_mark

# An old copy's next verdicts are on the readings that it had pending, too early to reopen anything at the sink.
_TRIES_TO_REOPEN = LOOK_AHEAD + 1


class Reconciler:
    def __init__(self, outbox: Outbox, gateway: Gateway, counters: Counters) -> None:
        self._outbox, self._gateway, self._counters = outbox, gateway, counters
        # A sensor that two gateways hear can keep them in disagreement, which repeating would not end.
        self._restated: set[str] = set()
        self._has_settled = False
        self._tries: dict[tuple[str, str], int] = {}

    def mark(self) -> str:
        return standing_mark((*series, t.label, t.kind) for series, t in self._outbox.told().items() if t.is_open)

    def compare(self, holdings: Holdings) -> None:
        """Call it with the gateway drained."""
        outbox = self._outbox
        if not outbox.commit():
            return
        if lost := outbox.restore_all_but(holdings.serials):
            self._counters.trouble(
                "restored_batches", "the sink has lost batches that it had: sending them again", lost
            )
        if lost or holdings.standing is None:
            self._restated.clear()
        # With reports on their way, a difference means nothing yet.
        if not outbox.has_reports:
            if holdings.standing is not None:
                is_rolled_back = not self._has_settled and outbox.is_old_copy(holdings.serials)
                self._settle({(report.node, report.channel): report for report in holdings.standing}, is_rolled_back)
            self._has_settled = True

    def _settle(self, theirs: dict[tuple[str, str], Report], is_rolled_back: bool) -> None:
        """The later report stands. One that is adopted is closed or confirmed by its series' next verdict."""
        ours = {(report.node, report.channel): report for report in self._outbox.last_reports()}
        adopted = [report for series, report in theirs.items() if series not in ours or report.time > ours[series].time]
        restated = []
        for series, own in ours.items():
            is_missing = series not in theirs and is_open(own.label)
            if is_missing and is_rolled_back:
                self._tries[series] = _TRIES_TO_REOPEN
            if is_missing and self._tries.get(series):
                self._tries[series] -= 1
                adopted.append(replace(own, label="normal", kind="", past_limit=False))
            elif (is_missing or (series in theirs and own.time > theirs[series].time)) and own.id not in self._restated:
                restated.append(own)
        self._restated.update(report.id for report in restated)
        self._outbox.add(restated, [], [])
        if adopted:
            self._outbox.note_as_told(adopted)
            self._gateway.adopt(adopted)
        if count := len(adopted) + len(restated):
            self._counters.trouble("reconciled_series", "the sink knew other verdicts: bringing it up to date", count)
