"""What each kind of world measures. Pairs are ranges, from which every seed draws its own value."""

from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True)
class Profile:
    """One channel. `swing` is in its unit (in e-folds if `skewed`), and the other sizes are shares of the swing."""

    level: Range
    swing: Range
    resolutions: tuple[float, ...]
    rhythm: str = "sun"  # or "office", "traffic", "daylight"
    daily: Range = (0.3, 1.4)
    weather: Range = (0.3, 1.2)
    local: Range = (0.05, 0.7)
    turbulence: Range = (0.004, 0.2)
    noise: Range = (0.001, 0.02)
    per_degree: float = 0.0  # how it follows the temperature
    skewed: bool = False


PROFILES: dict[str, dict[str, Profile]] = {
    "indoor": {
        "temperature": Profile(
            (17, 27), (1.2, 4.5), (0.01, 0.01, 0.01, 0.0098, 0.0098, 0.001, 0.0625, 0.1, 0.5), "office",
            daily=(0.6, 1.4), weather=(0.1, 0.6), turbulence=(0.006, 0.09), noise=(0.0005, 0.008),
        ),
        "humidity": Profile(
            (35, 60), (1.5, 6), (0.01, 0.034, 0.1, 1), "office", daily=(0.05, 0.5), turbulence=(0.004, 0.08),
            per_degree=-1.8,
        ),
        "co2": Profile((500, 800), (0.1, 0.35), (1, 1, 10), "office", noise=(0.005, 0.06), skewed=True),
        "light": Profile(
            (100, 600), (0.2, 0.6), (0.01, 0.92, 1, 7.36), "daylight", local=(0.2, 0.8), skewed=True
        ),
        "voltage": Profile(
            (2.6, 3.1), (0.005, 0.02), (0.001, 0.0118), daily=(0.01, 0.05), noise=(0.05, 0.3), per_degree=0.006
        ),
    },
    "weather": {
        "temperature": Profile((-3, 28), (2, 6), (0.01, 0.01, 0.01, 0.06, 0.1, 0.1, 0.1, 1), turbulence=(0.04, 0.3)),
        "humidity": Profile(
            (55, 94), (5, 13), (0.01, 0.1, 1, 1), daily=(0.05, 0.3), turbulence=(0.06, 0.5), per_degree=-2.8
        ),
        "pressure": Profile(
            (960, 1020), (4, 11), (0.01, 0.1, 0.1), daily=(0.02, 0.08), weather=(0.8, 1.2), local=(0.01, 0.25),
            turbulence=(0.002, 0.015), noise=(0.001, 0.008),
        ),
        "wind_speed": Profile((1.5, 7), (0.3, 0.6), (0.01, 0.1, 0.5), turbulence=(0.2, 0.7), skewed=True),
    },
    "water": {
        "temperature": Profile(
            (7, 20), (0.7, 3), (0.01,), local=(0.1, 1), turbulence=(0.001, 0.03), noise=(0.001, 0.008)
        ),
        "conductivity": Profile(
            (200, 800), (0.015, 0.12), (0.1, 0.1, 1), daily=(0.05, 0.5), local=(0.15, 1), turbulence=(0.003, 0.06),
            skewed=True,
        ),
        "oxygen": Profile((8, 11), (0.2, 1.2), (0.01,), turbulence=(0.003, 0.05), per_degree=-0.22),
        "ph": Profile((7, 8.6), (0.04, 0.3), (0.01, 0.01, 0.1), local=(0.1, 0.8), turbulence=(0.003, 0.04)),
        "turbidity": Profile(
            (1, 30), (0.3, 0.8), (0.01, 0.1), daily=(0.05, 0.3), local=(0.2, 0.9), turbulence=(0.05, 0.4),
            noise=(0.02, 0.2), skewed=True,
        ),
    },
    "air": {
        "pm25": Profile(
            (5, 40), (0.3, 0.7), (0.01, 0.1, 1), "traffic", turbulence=(0.04, 0.35), noise=(0.01, 0.15), skewed=True
        ),
        "no2": Profile(
            (10, 50), (0.3, 0.6), (0.1, 1), "traffic", local=(0.15, 0.7), turbulence=(0.05, 0.4), noise=(0.01, 0.1),
            skewed=True,
        ),
        "ozone": Profile((30, 70), (8, 22), (0.1, 1), turbulence=(0.02, 0.2), noise=(0.01, 0.08), per_degree=1.5),
        "temperature": Profile((5, 28), (2, 6), (0.01, 0.06, 0.1), local=(0.1, 0.7), turbulence=(0.02, 0.2)),
        "humidity": Profile((45, 85), (4, 10), (0.1, 1), daily=(0.05, 0.3), turbulence=(0.03, 0.3), per_degree=-2.5),
    },
}  # fmt: skip
