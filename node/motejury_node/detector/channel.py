"""What the kernel is told of a channel, from its name and the settings."""

from binascii import crc_hqx

from motejury_node.detector.kernel import tuning
from motejury_node.detector.kernel.traits import Traits
from motejury_node.detector.quantities import CIRCULAR, COUNTER, PLAIN, guess_quantity
from motejury_node.detector.settings import Settings


def channel_key(name: str) -> int:
    return crc_hqx(name.lower().encode(), 0)


class Channel:
    """What all series of one channel share."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.key = channel_key(name)
        self.traits = traits = Traits()
        quantity, chosen = guess_quantity(name), settings.channels.get(name)
        if chosen is not None and chosen.nature != quantity.nature:
            quantity = PLAIN[chosen.nature]
        traits.flags, traits.turn = quantity.flags, quantity.turn
        traits.guessed_codes = [(float(least), float(most)) for least, most in quantity.codes]
        if quantity.nature == COUNTER:
            traits.falls = 0.0
        if chosen is None:
            traits.guessed_low, traits.guessed_high, traits.slack = quantity.low, quantity.high, quantity.slack
        else:
            traits.turn = float(chosen.turn) if chosen.nature == CIRCULAR else 0.0
            traits.low = traits.low if chosen.low is None else float(chosen.low)
            traits.high = traits.high if chosen.high is None else float(chosen.high)
            traits.codes = [float(code) for code in chosen.codes]
        traits.leaning = (settings.sensitivity - 0.5) * tuning.SENSITIVITY_SPAN
        traits.sends_every_reading = settings.send_every_reading
        traits.uses_neighbours = settings.checks != "temporal"
        traits.uses_history = settings.checks != "spatial"
