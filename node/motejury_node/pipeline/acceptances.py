"""Makes each level that an operator accepts take effect once, and for good."""

from motejury_node.detector import Detector, Verdict
from motejury_node.detector.explain import LEARNING
from motejury_node.detector.kernel.tuning import LOOK_AHEAD
from motejury_node.detector.records import ERROR, RANGE, SUSPECT, UNCHECKED

# Enough for the readings from before a restart, and the step from those to the present, to have been judged.
_READINGS_TO_CATCH_UP = 2 * LOOK_AHEAD + 2


class Acceptances:
    """`done` is saved with the detector: when each series' latest acceptance was made."""

    def __init__(self, detector: Detector, done: dict[str, dict[str, float]]) -> None:
        self.catching_up: dict[str, dict[str, tuple[float, int]]] = {}
        self._detector = detector
        self._done = done

    def follow(self, node: str, accepted: dict[str, float], is_stale: bool) -> None:
        """A detector `is_stale` if it comes from an earlier save, which may not have seen the accepted level yet."""
        for channel, time in accepted.items():
            # A sink that was restored from a backup knows only an earlier one, which must not excuse today's fault.
            if self._done.get(node, {}).get(channel, 0.0) >= time:
                continue
            if self._detector.accept(node, channel) and (is_stale or channel in self.catching_up.get(node, ())):
                self.catching_up.setdefault(node, {}).setdefault(channel, (time, _READINGS_TO_CATCH_UP))
            else:
                self._done.setdefault(node, {})[channel] = time

    def catch_up(self, node: str, values: dict[str, float], verdicts: list[Verdict]) -> None:
        """After each reading of a node that is `catching_up`, with the verdicts that it brought."""
        waiting = self.catching_up[node]
        for verdict in verdicts:
            if verdict.channel in waiting and verdict.label in (ERROR, SUSPECT) and verdict.kind != RANGE:
                verdict.label, verdict.kind, verdict.reason = UNCHECKED, "", LEARNING
                verdict.score, verdict.estimate, verdict.witnesses = 0.0, verdict.value, ()
        for channel in waiting.keys() & values.keys():
            self._detector.accept(node, channel)
            time, left = waiting.pop(channel)
            if left > 1:
                waiting[channel] = time, left - 1
            else:
                self._done.setdefault(node, {})[channel] = time
        if not waiting:
            del self.catching_up[node]
