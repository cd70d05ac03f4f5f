"""The configuration file, flags and environment, and the examples in the docs."""

import json
import re
from pathlib import Path

import pytest

from motejury.cli import main
from motejury_node.agent import BrokerSettings, load_config
from motejury_node.agent.config import MAX_CONFIG_BYTES
from motejury_node.agent.counters import Counters
from motejury_node.agent.traffic.intake import Intake
from motejury_node.errors import UserError

DOCS = Path(__file__).parents[2] / "docs"
BROKER = 'broker = "mqtt://localhost"\n'


def load(folder, text, **overrides):
    file = folder / "node.toml"
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config(file, overrides)


def test_paths_start_at_the_file_and_flags_win(tmp_path):
    text = 'state = "state"\nsensitivity = 0.2\n[broker]\nurl = "mqtt://a"\npassword_file = "secret"'
    config = load(tmp_path, text, broker="mqtt://b", sensitivity=0.9, nodes=Path("nodes.csv"))
    assert (config.state, config.nodes, config.sensitivity) == (tmp_path / "state", Path("nodes.csv"), 0.9)
    assert config.broker == BrokerSettings("mqtt://b", password_file=tmp_path / "secret")


def test_the_environment_ranks_between_flags_and_the_file(mosquitto, tmp_path, monkeypatch, capsys):
    (tmp_path / "node.toml").write_text(f'broker = "{mosquitto.url}"\nname = "file"')
    monkeypatch.setenv("MOTEJURY_CONFIG", str(tmp_path / "node.toml"))
    for variable, flags, name in (
        ("", [], "file"),
        ("environment", [], "environment"),
        ("e", ["--name", "flag"], "flag"),
    ):
        monkeypatch.setenv("MOTEJURY_NAME", variable)
        assert main(["node", "check", "--seconds", "0", *flags]) == 0
        assert f"Gateway name: {name}\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text", ["\ufeff{}sensitivity = 1", "# note\r\n\r\n{}sensitivity = 1.0\r\n", '{}sensitivity="1"']
)
def test_a_file_as_people_save_it(tmp_path, text):
    assert load(tmp_path, text.format(BROKER)).sensitivity == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no broker is set"),
        ("broker = mqtt://a", "not valid TOML: Invalid value (at line 1"),
        (BROKER.encode("utf-16"), "save it as UTF-8"),
        (b"#" * (MAX_CONFIG_BYTES + 1), "over the limit"),
        (BROKER + "Max-Series = 1", "did you mean `max_series`"),
        (BROKER + "sensitivity = 7", "from 0 to 1"),
        (BROKER + "max_series = 'many'", "`max_series`"),
        (BROKER + 'state = "C:\\new"', "single quotes"),
        (BROKER + "username = 'a'", "belongs under [broker]"),
        ("[broker]\nurl = 'mqtt://a'\npassword = 'hunter2'", "password_file"),
        ("[broker]\nurl = 'mqtt://a'\nstate = 'here'", "belongs above the first [table]"),
        (BROKER + "[limits.temperature]\nlwo = 0", "unknown setting `limits.temperature.lwo`"),
        (BROKER + "[channels.wind]\nnature = 'round'", "unknown channel type"),
        (BROKER + "[inputs]\nformat = 'senml'", "[[inputs]]"),
        (BROKER + "[[inputs]]\nformat = 'zigbee'", "the formats are plain, zigbee2mqtt"),
        (BROKER + "[[inputs]]\nformat = 'json'", "needs a `topic`"),
        (BROKER + "[[inputs]]\ntopic = 'a/#/b'", "not an MQTT topic filter"),
        (BROKER + "[[inputs]]\ntopic = 'a'\nserial = 'b'", "only one of"),
        (BROKER + "[[inputs]]\nformat = 'number'\ntopic = 'a/+'\nnode = '{2}'", "matches no wildcard"),
        (BROKER + "[[inputs]]\nformat = 'tasmota'\ntime = 'Time'", "does not apply"),
        (BROKER + "[[inputs]]\ntimezone = 'Mars'", "unknown time zone"),
    ],
    ids=lambda value: value if isinstance(value, str) and "=" not in value else "",
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(UserError, match=re.escape(cause)) as refusal:
        load(tmp_path, text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("page", ["agent.md", "inputs.md", "raspberry-pi.md"])
def test_the_settings_in_the_docs_are_valid(tmp_path, page):
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples
    for example in examples:
        load(tmp_path, example, broker="mqtt://localhost")


def test_the_messages_in_the_docs_give_the_readings_shown(tmp_path):
    page = (DOCS / "inputs.md").read_text()
    mappings = [
        each
        for text in re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
        for each in load(tmp_path, BROKER + text).inputs
    ]
    examples = re.findall(r"^(\S+) (.+)\n  → (.+)$", page, re.MULTILINE)
    assert len(examples) >= 10
    for topic, payload, shown in examples:
        inputs = [
            *load(tmp_path, BROKER).live_inputs(),
            *(each for each in mappings if each.format in ("json", "number")),
        ]
        (reading,) = Intake(inputs, "gw", Counters()).message(topic, payload.encode(), False, 1_772_615_700)
        node, values = shown.split(" ", 1)
        assert (reading.node, reading.values) == (node, json.loads(values))
