from detector.network import between, feed, readings
from motejury import Detector
from motejury_node.pipeline.acceptances import Acceptances


def test_an_earlier_acceptance_from_a_restored_sink_excuses_no_fault():
    rows, detector = readings(between(300, 999, "a", lambda step, value: value + 8), steps=400), Detector()
    acceptances = Acceptances(detector, {"a": {"temperature": 2000.0}})

    def label_after(first, last):
        return [verdict.label for verdict in feed(detector, rows[6 * first : 6 * last]) if verdict.node == "a"][-1]

    assert label_after(0, 350) == "error"
    acceptances.follow("a", {"temperature": 1000.0}, is_stale=False)
    assert label_after(350, 370) == "error"
    acceptances.follow("a", {"temperature": 3000.0}, is_stale=False)
    assert label_after(370, 400) == "normal"
