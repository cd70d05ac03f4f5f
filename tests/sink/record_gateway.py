"""Records all that a real agent sends to the sink, for `test_older_gateways.py` to play to every later release.

With the release's own packages first on the path, from `tests/`:

    python sink/record_gateway.py sink/gateways/RELEASE.json
"""

import base64
import json
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.rig import Listener, running_agent
from motejury_node.reporting.settings import Limit
from support.servers import Mosquitto, wait_for

PERIOD, DAY = 10, 86400
STEPS = 260
# n0 fails, recovers while the gateway's clock is a day ahead, and then dies. n1 passes its limit for a while.
FAULT, AHEAD, DEATH, WARM = range(110, 125), range(120, 135), 220, range(70, 80)


class Recorder(Listener):
    """Keeps each message with the true time of its arrival."""

    def __init__(self, port, clock):
        self.clock, self.messages = clock, []
        super().__init__(port)

    def _hear(self, client, userdata, message):
        if message.topic.split("/")[2] in ("reports", "status"):
            self.messages.append([self.clock["true"], message.topic, base64.b64encode(message.payload).decode()])
        super()._hear(client, userdata, message)


def readings(step, noise):
    for number in range(3):
        is_broken = number == 0 and (step in FAULT or step >= DEATH)
        values = {"temperature": -127 if is_broken else round(20 + number + noise.gauss(0, 0.05), 2)}
        if number == 1:
            values["level"] = round(49.8 + 0.4 * (step in WARM) + noise.gauss(0, 0.05), 2)
        yield {"node": f"n{number}"} | values


def record(folder):
    clock, noise = {"true": 1_772_582_400.0, "lead": 0}, random.Random(1)
    time.time = lambda: clock["true"] + clock["lead"]
    (folder / "nodes.csv").write_text("node,x,y,name\nn0,0,0,Küche\nn1,5,0,\nn2,0,5,\n", encoding="utf-8")
    settings = {"name": "barn", "nodes": folder / "nodes.csv", "limits": {"level": Limit(high=50)}}
    with Mosquitto(folder) as broker, Recorder(broker.port, clock) as recorder:
        with running_agent(broker, folder, **settings):
            for step in range(STEPS):
                clock.update(true=clock["true"] + PERIOD, lead=DAY * (step in AHEAD))
                recorder.publish("motejury/v1/readings", list(readings(step, noise)))
                time.sleep(0.1)
            time.sleep(2)
        wait_for(lambda: recorder.statuses[-1].state == "stopped", "the last status")
    return recorder.messages


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        Path(sys.argv[1]).write_text(json.dumps(record(Path(scratch)), indent=0) + "\n")
