"""From bytes on the air to energy and battery life, for a CC2420 at 0 dBm and 3.3 V.

The currents are from Texas Instruments' data sheet (SWRS041B), and the wake-up time from the radio model of the
Castalia simulator (Simulations/Parameters/Radio/CC2420.txt).
"""

from dataclasses import dataclass

import numpy as np

from motejury_simulator.radio.routing import Mesh
from motejury_simulator.scenarios.schema import Radio
from motejury_simulator.worlds.recording import Floats

VOLTS = 3.3
SENDING_AMPS = 17.4e-3
RECEIVING_AMPS = 18.8e-3
SECONDS_PER_BYTE = 8 / 250_000
WAKEUP_SECONDS = 0.194e-3
DAY = 86_400


@dataclass(frozen=True)
class Energy:
    """For each mote, over the time that it lived. The sink has mains power."""

    traffic_joules_a_day: Floats
    idle_joules_a_day: float
    battery_days: Floats


def measure_energy(mesh: Mesh, radio: Radio, start: float, end: float) -> Energy:
    counts = [(mote.sent_bytes, mote.received_bytes, mote.wakeups, min(mote.dies_at, end)) for mote in mesh.stations]
    sent, received, wakeups, lived_until = np.array(counts, float).T
    receiving_seconds = received * SECONDS_PER_BYTE + wakeups * WAKEUP_SECONDS
    joules = VOLTS * (SENDING_AMPS * sent * SECONDS_PER_BYTE + RECEIVING_AMPS * receiving_seconds)
    traffic = joules * DAY / np.maximum(lived_until - start, 1e-3)
    idle = VOLTS * RECEIVING_AMPS * radio.duty_cycle * DAY
    board = VOLTS * radio.board_microamps * 1e-6 * DAY
    return Energy(traffic, idle, VOLTS * radio.battery_mah * 3.6 / (traffic + idle + board))
