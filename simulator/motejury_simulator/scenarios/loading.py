"""Scenarios from a name, a TOML file, a case folder or a readings file, with any setting overridden."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from motejury_node.errors import UserError
from motejury_simulator.scenarios.schema import Scenario, Section

MAX_FILE_BYTES = 1 << 20
_NAMED = Path(__file__).parent / "named"
_TABLE_SUFFIXES = (".csv", ".tsv", ".gz", ".xlsx", ".parquet")
_PATH_SETTINGS = (("layout", "file"), ("recording", "readings"), ("recording", "truth"))


def named_scenarios() -> list[str]:
    return sorted(file.stem for file in _NAMED.glob("*.toml"))


def load_scenario(source: str | Path, overrides: Mapping[str, object] | None = None) -> Scenario:
    """`overrides` are keyed by dotted name, such as `{"radio.loss": 0.2}`."""
    path = Path(source)
    # A name wins over a folder, which is often the output of an earlier run; ./NAME means the folder.
    if source in named_scenarios():
        document = _read_toml(_NAMED / f"{source}.toml")
    elif path.is_dir():
        document = _describe_case(path)
    elif path.exists() and path.suffix.lower() in _TABLE_SUFFIXES:
        document = {"description": path.name, "recording": {"readings": path}}
    elif path.exists():
        document = _read_toml(path)
    else:
        raise UserError(f"{source} is neither a file, a folder nor a named scenario ({', '.join(named_scenarios())})")
    changes = ", ".join(f"{key} = {value}" for key, value in (overrides or {}).items() if key != "seed")
    if changes:
        document["description"] = f"{document.get('description', source)}, but with {changes}"
    return _validate(document, overrides or {}, str(source))


def with_settings(scenario: Scenario, overrides: Mapping[str, object]) -> Scenario:
    return _validate(scenario.model_dump(exclude_unset=True), overrides, "the scenario")


def parse_setting(text: str) -> tuple[str, list[object]]:
    """`KEY=VALUE,VALUE…` as typed on a command line. Values are TOML, and plain words need no quotes."""
    key, equals, values = (part.strip() for part in text.partition("="))
    if not (key and equals and values):
        raise UserError(f"{text!r} should read KEY=VALUE, such as radio.loss=0.2")
    try:
        return key, tomllib.loads(f"values = [{values}]")["values"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return key, [word.strip() for word in values.split(",")]


def _read_toml(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES} bytes for a scenario")
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: a scenario is a TOML file saved as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    if not document:
        raise UserError(f"{path} is empty")
    for section, key in _PATH_SETTINGS:
        table = document.get(section)
        if isinstance(table, dict) and isinstance(table.get(key), str):
            table[key] = path.parent / Path(table[key]).expanduser()
    return document


def _describe_case(folder: Path) -> dict[str, Any]:
    def find(stem: str) -> Path | None:
        found = sorted(file for file in folder.iterdir() if file.name.lower().startswith(f"{stem}."))
        if len(found) > 1:
            raise UserError(f"{folder} holds both {found[0].name} and {found[1].name}: keep one, or write a scenario")
        return found[0] if found else None

    readings, truth, nodes = find("readings"), find("truth"), find("nodes")
    if not readings:
        raise UserError(f"{folder} holds no readings file, such as readings.csv")
    document = {"description": folder.resolve().name, "recording": {"readings": readings, "truth": truth}}
    return document | ({"layout": {"file": nodes}} if nodes else {})


def _validate(document: dict[str, Any], overrides: Mapping[str, object], name: str) -> Scenario:
    if "layout.file" in overrides:
        document["layout"] = {}
    for key, value in overrides.items():
        *sections, last = key.split(".")
        table = document
        for section in sections:
            if table.get(section) is None:
                table[section] = {}
            table = table[section]
            if not isinstance(table, dict):
                raise UserError(f"cannot set {key}: {section} is not a section")
        table[last] = value
    try:
        return Scenario.model_validate(document)
    except ValidationError as error:
        raise UserError(f"{name}: {_explain(error.errors()[0])}") from None


def _explain(error: ErrorDetails) -> str:
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    if error["type"] == "extra_forbidden":
        known = list(setting_names())
        misplaced = [name for name in known if name.endswith(f".{error['loc'][-1]}")]
        guesses = difflib.get_close_matches(key.lower(), known, n=1, cutoff=0.8) or misplaced
        return f"there is no setting {key}" + (f"; did you mean {' or '.join(guesses)}?" if guesses else "")
    if error["type"] == "missing":
        return f"{key} is missing"
    message = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if isinstance(error["input"], dict):
        return f"{key}: {message}" if key else message
    return f"{key} = {error['input']!r}: {message}"


def setting_names(section: type[Section] = Scenario, prefix: str = "") -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield prefix + name
        for option in (field.annotation, *get_args(field.annotation)):
            if isinstance(option, type) and issubclass(option, Section):
                yield from setting_names(option, f"{prefix}{name}.")
