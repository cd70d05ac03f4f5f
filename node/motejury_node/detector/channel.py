"""What the kernel is told of a channel, from its name and the settings."""

from motejury_node.detector.kernel.beacon import channel_key
from motejury_node.detector.kernel.floats import LARGEST
from motejury_node.detector.quantities import CIRCULAR, PLAIN, guess_quantity
from motejury_node.detector.settings import Settings


class Channel:
    """What all series of one channel share."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.key = channel_key(name)
        quantity, chosen = guess_quantity(name), settings.channels.get(name)
        if chosen is not None and chosen.nature != quantity.nature:
            quantity = PLAIN[chosen.nature]
        self.traits = traits = quantity.traits()
        if chosen is not None:
            traits.guessed_low, traits.guessed_high = -LARGEST, LARGEST
            traits.turn = float(chosen.turn) if chosen.nature == CIRCULAR else 0.0
            traits.low = traits.low if chosen.low is None else float(chosen.low)
            traits.high = traits.high if chosen.high is None else float(chosen.high)
            traits.codes = [float(code) for code in chosen.codes]
        traits.set_sensitivity(settings.sensitivity)
        traits.sends_every_reading = settings.send_every_reading
        traits.uses_neighbours = settings.checks != "temporal"
        traits.uses_history = settings.checks != "spatial"
