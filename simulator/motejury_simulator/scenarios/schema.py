"""What a scenario file may say. docs/simulator.md describes each setting."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from motejury_simulator.worlds import (
    EVENT_SHAPES,
    FAULT_SHAPES,
    LAYOUTS,
    SINGLE_FAULT_SHAPES,
    USUAL_EVENT_SHAPES,
    USUAL_SHAPES,
    WORLD_CHANNELS,
)

MAX_NODES = 100_000
MAX_STEPS = 10_000_000


def _one_of(*choices: str) -> AfterValidator:
    def check(word: str) -> str:
        if word.lower() not in choices:
            raise ValueError(f"should be one of {', '.join(choices)}")
        return word.lower()

    return AfterValidator(check)


# A list of one can be written as a bare word, which is how it comes from the command line.
_LIST_OF_WORDS = BeforeValidator(lambda words: [words] if isinstance(words, str) else words)

# Workers may run in another folder.
File = Annotated[Path, AfterValidator(Path.absolute)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e7)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class LayoutSection(Section):
    kind: Annotated[str, _one_of(*LAYOUTS)] = "grid"
    nodes: Annotated[int, Field(ge=1, le=MAX_NODES)] = 49
    spacing: Positive = 10.0
    file: File | None = None


class World(Section):
    kind: Annotated[str, _one_of(*WORLD_CHANNELS)] = "indoor"
    channels: Annotated[tuple[str, ...], Field(min_length=1), _LIST_OF_WORDS] | None = None
    steps: Annotated[int, Field(ge=10, le=MAX_STEPS)] = 1440
    period: Annotated[float, Field(ge=0.1, le=86_400)] = 60.0
    wildness: Share = 0.3
    gaps: bool = True
    aligned: bool = False

    @model_validator(mode="after")
    def _has_its_channels(self) -> Self:
        known, chosen = WORLD_CHANNELS[self.kind], self.channels or ()
        if not set(chosen) <= set(known) or len(set(chosen)) < len(chosen):
            raise ValueError(f"channels of the {self.kind} world are {', '.join(known)}, each at most once")
        return self


class RecordingFiles(Section):
    readings: File
    truth: File | None = None
    timezone: str | None = None
    date_order: Literal["day-first", "month-first"] | None = None


class Planted(Section):
    """Placed by hand: from step `start`, for `length` steps."""

    node: str
    start: Annotated[int, Field(ge=0)]
    length: Annotated[int, Field(ge=1)] = 1
    size: float | None = None


class PlantedFault(Planted):
    shape: Annotated[str, _one_of(*SINGLE_FAULT_SHAPES)]
    channel: str | None = None


class PlantedEvent(Planted):
    shape: Annotated[str, _one_of(*EVENT_SHAPES)]
    radius: Positive | None = None


class Faults(Section):
    rate: Annotated[float, Field(ge=0, le=100)] = 1.0
    share: Share = 0.3
    shapes: Annotated[tuple[Annotated[str, _one_of(*FAULT_SHAPES)], ...], Field(min_length=1), _LIST_OF_WORDS] = tuple(
        USUAL_SHAPES
    )
    planted: tuple[PlantedFault, ...] = ()


class Events(Section):
    count: Annotated[int, Field(ge=0, le=100_000)] | None = None
    shapes: Annotated[tuple[Annotated[str, _one_of(*EVENT_SHAPES)], ...], Field(min_length=1), _LIST_OF_WORDS] = tuple(
        USUAL_EVENT_SHAPES
    )
    planted: tuple[PlantedEvent, ...] = ()


class Radio(Section):
    range: Positive | None = None
    loss: Annotated[float, Field(ge=0, le=0.95)] = 0.0
    burst: Annotated[float, Field(ge=1, le=1e6)] = 4.0
    delay: Annotated[float, Field(ge=0, le=86_400)] = 0.0
    retries: Annotated[int, Field(ge=0, le=100)] = 30
    deaths: Share = 0.0
    sink: str = "centre"
    duty_cycle: Share = 0.001
    board_microamps: Positive = 20.0
    battery_mah: Positive = 2500.0


class DetectorOptions(Section):
    sensitivity: Share = 0.5
    send_every_reading: bool = False
    digest_interval: Annotated[float, Field(ge=0.001)] | None = None


class Scenario(Section):
    description: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    layout: LayoutSection = LayoutSection()
    world: World = World()
    recording: RecordingFiles | None = None
    faults: Faults = Faults()
    events: Events = Events()
    radio: Radio = Radio()
    detector: DetectorOptions = DetectorOptions()

    @model_validator(mode="after")
    def _uses_every_setting(self) -> Self:
        """A sweep over a setting that does nothing would pass for a finding."""
        if self.recording or self.layout.file:
            unused = [f"layout.{key}" for key in sorted(self.layout.model_fields_set - {"file"})]
            unused += [f"world.{key}" for key in sorted(self.world.model_fields_set) if self.recording]
            if unused:
                raise ValueError(
                    f"{unused[0]} does nothing beside {'a recording' if self.recording else 'layout.file'}"
                )
        return self

    @property
    def has_radio(self) -> bool:
        """A recording has already crossed its own radio, so it gets a simulated one only on request."""
        return not self.recording or "radio" in self.model_fields_set

    @property
    def files(self) -> list[Path]:
        """The user's files that this scenario reads."""
        recorded = (self.recording.readings, self.recording.truth) if self.recording else ()
        return [file for file in (self.layout.file, *recorded) if file]
