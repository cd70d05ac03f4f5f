"""The agent's settings, and their TOML file. docs/agent.md describes each."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

import msgspec
from msgspec import Meta, Struct, inspect

from motejury_node.detector import ChannelType, Settings
from motejury_node.errors import UserError
from motejury_node.inputs.quantities import usual_name
from motejury_node.inputs.sources import USUAL_TOPICS, FormatName, Input, Source
from motejury_node.mqtt import Broker
from motejury_node.reporting import Limit, ReportSettings
from motejury_node.tables import ReadOptions

STDIN = Path("-")
MAX_CONFIG_BYTES = 1 << 20
MAX_GATEWAY_NAME = 64
_Setting = TypeVar("_Setting")
# These are the characters that read the same in a topic as in a broker's access rules.
_NAME = re.compile(rf"[A-Za-z0-9._~-]{{1,{MAX_GATEWAY_NAME}}}")


class BrokerSettings(Struct, frozen=True):
    url: str
    username: str | None = None
    password_file: Path | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None


class Config(Struct, frozen=True, kw_only=True):
    broker: str | BrokerSettings
    state: Path | None = None
    name: str | None = None
    nodes: Path | None = None
    sensor_broker: str | BrokerSettings | None = None
    inputs: list[Input] = []
    input: Path | None = None
    learn_from: Path | None = None
    table: ReadOptions = ReadOptions()

    sensitivity: float = 0.5
    channels: dict[str, ChannelType] = {}
    limits: dict[str, Limit] = {}
    digest_interval: float | None = None
    every_reading: bool = False

    out: Path | None = None
    publish_verdicts: bool = True
    home_assistant: bool = False
    units: dict[str, str] = {}

    max_series: Annotated[int, Meta(ge=1, le=10**8)] = 10_000
    max_outbox_mb: Annotated[float, Meta(ge=0.01, le=1e6)] = 256.0
    save_interval: Annotated[float, Meta(ge=0.1, le=1e6)] = 900.0

    @property
    def reads_stdin(self) -> bool:
        return any(each.file == STDIN for each in self.live_inputs())

    @property
    def recording(self) -> Path | None:
        return None if self.input == STDIN else self.input

    def live_inputs(self) -> list[Input]:
        """`input` takes the place of all others. With neither, every known format is read on its usual topic."""
        if self.input:
            return [] if self.recording else [Input(file=STDIN, table=self.table)]
        return self.inputs or [Input(format) for format in USUAL_TOPICS]

    def detector_settings(self) -> Settings:
        return Settings(self.sensitivity, _with_usual_names(self.channels), self.max_series)

    def report_settings(self) -> ReportSettings:
        return ReportSettings(_with_usual_names(self.limits), self.digest_interval, self.every_reading)

    def brokers(self) -> tuple[Broker, Broker | None]:
        """The sink's, and the sensors' if that is another."""
        main = _broker(self.broker, "MOTEJURY_BROKER")
        sensors = _broker(self.sensor_broker, "MOTEJURY_SENSOR_BROKER") if self.sensor_broker else None
        return main, None if sensors == main else sensors

    def check(self) -> None:
        """All that can be told without opening a file."""
        if self.name is not None and not _NAME.fullmatch(self.name):
            allowed = f"1 to {MAX_GATEWAY_NAME} letters, digits, dots, dashes and underscores"
            raise UserError(f"the name {self.name!r} should be {allowed}")
        if self.home_assistant and not self.publish_verdicts:
            raise UserError("home_assistant shows the published verdicts, so it needs publish_verdicts = true")
        self.detector_settings()
        self.report_settings()
        for number, each in enumerate(self.live_inputs(), 1):
            try:
                Source(each, "gateway")
            except UserError as error:
                raise UserError(f"input {number}: {error}") from None


def _with_usual_names(by_channel: dict[str, _Setting]) -> dict[str, _Setting]:
    """What is set under a device's own name for a quantity holds for the channel that it becomes."""
    return {usual_name(channel): setting for channel, setting in by_channel.items()} | by_channel


def _broker(settings: str | BrokerSettings, environment: str) -> Broker:
    fields = {"url": settings} if isinstance(settings, str) else msgspec.structs.asdict(settings)
    return Broker.from_url(**fields, environment=environment)


def load_config(file: Path | None, overrides: Mapping[str, Any] | None = None) -> Config:
    """`overrides` come from flags and the environment. The file's own paths are relative to its folder."""
    fields = _read(file) if file else {}
    _check_keys(fields, inspect.type_info(Config), f"{file}: ")
    for key, value in (overrides or {}).items():
        if key in ("broker", "sensor_broker") and isinstance(fields.get(key), dict):
            value = {"url": value}
        fields[key] = fields[key] | value if isinstance(value, dict) and isinstance(fields.get(key), dict) else value
    if "broker" not in fields:
        raise UserError("no broker is set: give --broker mqtt://host:1883, or `broker` in the configuration file")

    def to_path(_: type, value: Any) -> Path:
        if isinstance(value, Path):
            return value
        if not isinstance(value, str) or not value or not value.isprintable():
            raise ValueError("Expected a path (in TOML, write one with backslashes in 'single quotes')")
        return STDIN if value == "-" else (file.parent if file else Path()) / Path(value).expanduser()

    try:
        # Not strict, so that "0.7" and "true" are taken for what they plainly are.
        config = msgspec.convert(fields, Config, strict=False, dec_hook=to_path)
        config.check()
    except (msgspec.ValidationError, UserError, RuntimeError) as error:
        cause = str(error).replace("`$.", "`").replace("`object`", "`table`")
        if cause.endswith(".format`"):
            cause += f"; the formats are {', '.join(get_args(FormatName))}"
        elif cause.endswith("at `inputs`"):
            cause += "; write each input as [[inputs]], with two brackets"
        raise UserError(f"{file}: {cause}" if file else cause) from None
    return config


def _read(file: Path) -> dict[str, Any]:
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_CONFIG_BYTES + 1)
        if len(content) <= MAX_CONFIG_BYTES:
            return tomllib.loads(content.decode("utf-8-sig"))
        cause = f"it is over the limit of {MAX_CONFIG_BYTES} bytes"
    except OSError as error:
        cause = str(error.strerror)
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except (ValueError, RecursionError) as error:
        cause = f"it is not valid TOML: {error}"
    raise UserError(f"cannot read the configuration {file}: {cause}")


def _check_keys(value: Any, shape: inspect.Type, where: str, path: str = "") -> None:
    """A misspelt key would otherwise leave a default in force, unnoticed."""
    if isinstance(shape, inspect.UnionType):
        for each in shape.types:
            _check_keys(value, each, where, path)
    elif isinstance(shape, inspect.ListType) and isinstance(value, list):
        for item in value:
            _check_keys(item, shape.item_type, where, path)
    elif isinstance(shape, inspect.DictType) and isinstance(value, dict):
        for key, item in value.items():
            _check_keys(item, shape.value_type, where, f"{path}{key}.")
    elif isinstance(shape, inspect.StructType | inspect.DataclassType) and isinstance(value, dict):
        known = {field.name: field.type for field in shape.fields}
        for key, item in value.items():
            if key not in known:
                raise UserError(f"{where}unknown setting `{path}{key}`; {_advice(key, list(known), path)}")
            _check_keys(item, known[key], where, f"{path}{key}.")


def _advice(key: str, known: list[str], path: str) -> str:
    if key == "password":
        return "keep it out of this file, with password_file or MOTEJURY_BROKER_PASSWORD"
    if path and key in Config.__struct_fields__:
        return f"`{key}` belongs above the first [table]"
    if not path and key in BrokerSettings.__struct_fields__:
        return f"`{key}` belongs under [broker]"
    close = difflib.get_close_matches(key.lower().replace("-", "_"), known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"the settings there are {', '.join(known)}"
