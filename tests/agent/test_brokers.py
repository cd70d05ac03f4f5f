"""Addresses, logins and TLS, and the files in deploy/ on a real Mosquitto."""

import asyncio
import re
import socket
import ssl
import subprocess
from pathlib import Path

import pytest

from agent.rig import running_agent
from motejury_node import mqtt_client
from motejury_node.agent import BrokerSettings
from motejury_node.errors import UserError
from motejury_node.mqtt import Broker, connect
from motejury_node.wire.topics import topic
from support.servers import Mosquitto, free_port, require, wait_for

DEPLOY = Path(__file__).parents[2] / "deploy"
USERS = "gw1", "gw2", "pi.home", "sink", "sensors", "viewer"
PI_PAGE = (DEPLOY.parent / "docs/raspberry-pi.md").read_text()


@pytest.mark.parametrize(
    ("url", "shown"),
    [("mqtt://a", "mqtt://a:1883"), ("MQTTS://me:p%40ss@A/", "mqtts://a:8883"), ("wss://[::1]:9/x", "wss://[::1]:9")],
)
def test_an_address_is_shown_without_its_secret(url, shown):
    broker = Broker.from_url(url)
    assert str(broker) == shown
    assert broker.password in (None, "p@ss")
    assert "ss'" not in repr(broker).replace("wss'", "")


@pytest.mark.parametrize(
    "url", ["localhost", "mqtt://", "mqtt://a:port", "mqtt://a:0", "mqtt://me:12/hunter2@a", "mqtt://a..b"]
)
def test_a_wrong_address_is_refused(url):
    with pytest.raises(UserError, match="should read mqtt://host:port") as refusal:
        Broker.from_url(url)
    assert "hunter2" not in str(refusal.value)


def test_secrets_come_from_the_environment_or_a_file(tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("from file\r\n")
    monkeypatch.setenv("MOTEJURY_BROKER_PASSWORD_FILE", str(tmp_path / "secret"))
    assert Broker.from_url("mqtt://me@a").password == "from file"
    monkeypatch.setenv("MOTEJURY_BROKER_PASSWORD", "from variable")
    assert Broker.from_url("mqtt://me@a").password == "from variable"
    assert Broker.from_url("mqtt://me@b", environment="MOTEJURY_SENSOR_BROKER").password is None
    with pytest.raises(UserError, match="does not use TLS"):
        Broker.from_url("mqtt://me@a", ca_file=tmp_path / "secret")


async def echo(broker):
    heard = asyncio.Queue()
    async with connect(broker, on_message=lambda _, payload, __: heard.put_nowait(payload)) as client:
        await client.listen([topic("summaries", "gw1")])
        payloads = [b"x" * size for size in (0, 100, 101, 16_356, 16_357, 100_000)]
        for payload in payloads:
            client.send(topic("summaries", "gw1"), payload)
        assert client._wire.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)
        return [await heard.get() for _ in payloads] == payloads


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """deploy/mosquitto.conf on free ports of loopback, with more listeners for certificates and WebSockets."""
    folder = tmp_path_factory.mktemp("secured")
    (folder / "certs").mkdir()

    def certify(name, *options):
        words = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} -days 2"
        files = "-keyout", f"{name}.key", "-out", f"{name}.crt"
        subprocess.run([require("openssl"), *words.split(), *files, *options], cwd=folder / "certs", check=True)

    certify("ca", "-addext", "keyUsage=keyCertSign")
    signed = "-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"
    certify("broker", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
    certify("gw1", *signed)
    passwords = folder / "motejury.passwords"
    passwords.write_text("".join(f"{name}:{name}-secret\n" for name in USERS))
    subprocess.run([require("mosquitto_passwd"), "-U", passwords], check=True)
    (folder / "motejury.acl").write_text(re.sub(r"#(?=\w)", "", (DEPLOY / "mosquitto.acl").read_text()))

    ports = {name: free_port() for name in ("mqtts", "certificate", "ws", "wss")}
    common, secure = (DEPLOY / "mosquitto.conf").read_text().split("listener 1883 127.0.0.1")
    listeners = [
        secure.replace("8883", f"{ports['mqtts']} 127.0.0.1"),
        re.sub(r"#(?=\w)", "", secure.replace("8883", f"{ports['certificate']} 127.0.0.1")),
        secure.replace("8883", f"{ports['wss']} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4"),
        f"listener {ports['ws']} 127.0.0.1\nprotocol websockets\nsocket_domain ipv4",
    ]
    with Mosquitto(folder, "\n".join([common, *listeners]).replace("/etc/mosquitto", str(folder))) as broker:
        broker.ports, broker.certs = ports, folder / "certs"
        yield broker


def login(broker, name):
    return Broker.from_url(f"mqtt://{name}:{name}-secret@127.0.0.1:{broker.port}")


@pytest.mark.parametrize("scheme", ["mqtts", "ws", "wss"])
def test_each_transport_with_a_private_ca(secured, scheme):
    url = f"{scheme}://gw1:gw1-secret@127.0.0.1:{secured.ports[scheme]}"
    assert asyncio.run(echo(Broker.from_url(url, ca_file=None if scheme == "ws" else secured.certs / "ca.crt")))


def test_an_agent_logs_in_with_a_client_certificate(secured, tmp_path):
    files = {"ca_file": "ca.crt", "cert_file": "gw1.crt", "key_file": "gw1.key"}
    url = f"mqtts://127.0.0.1:{secured.ports['certificate']}"
    settings = BrokerSettings(url, **{key: secured.certs / name for key, name in files.items()})
    with running_agent(secured, tmp_path, broker=settings, name="gw1") as agent:
        assert wait_for(agent.ready.is_set, "the agent")


def test_a_failure_to_connect_names_its_cause(secured):
    causes = {
        f"mqtt://127.0.0.1:{secured.port}": "wants a user name and password",
        f"mqtt://gw1:hunter2@127.0.0.1:{secured.port}": "refuses the login of gw1",
        f"mqtts://127.0.0.1:{secured.ports['mqtts']}": "certificate is not trusted",
        f"mqtt://127.0.0.1:{secured.ports['mqtts']}": "whether it wants TLS",
    }
    for url, cause in causes.items():
        with pytest.raises(UserError, match=cause) as failure:
            asyncio.run(echo(Broker.from_url(url)))
        assert "hunter2" not in str(failure.value)


def connect_strictly(folder, change=("", ""), trusted="ca.crt"):
    """To a broker with the Pi page's certificates, under the checks that Python makes from 3.13 on."""
    require("openssl")
    (recipe,) = re.findall(r"```sh\n(openssl.*?)```", PI_PAGE, re.DOTALL)
    recipe = recipe.replace("DNS:sink.example.org", "IP:127.0.0.1").replace(*change)
    subprocess.run(["sh", "-ec", recipe], cwd=folder, check=True, capture_output=True)
    with Mosquitto(
        folder, f"allow_anonymous true\ncertfile {folder}/broker.crt\nkeyfile {folder}/broker.key"
    ) as server:
        broker = Broker.from_url(f"mqtts://127.0.0.1:{server.port}", ca_file=trusted and folder / trusted)
        broker.tls.verify_flags |= ssl.VERIFY_X509_STRICT
        return asyncio.run(echo(broker))


def test_the_pi_pages_certificates_pass_strict_checks(tmp_path):
    assert connect_strictly(tmp_path)


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        (("-addext keyUsage=critical,keyCertSign", "-extensions v3_ca"), "lacks an extension"),
        (("IP:127.0.0.1", "DNS:elsewhere.example"), "subjectAltName must list"),
    ],
)
def test_ca_file_is_not_blamed_for_a_flaw_in_a_certificate(tmp_path, change, advice):
    with pytest.raises(UserError, match=advice) as failure:
        connect_strictly(tmp_path, change)
    assert "ca_file" not in str(failure.value)


def test_an_unknown_ca_calls_for_ca_file(tmp_path):
    with pytest.raises(UserError, match="needs ca_file"):
        connect_strictly(tmp_path, trusted=None)


def test_the_pi_page_runs_motejury_from_where_it_installs_it():
    assert set(re.findall(r"([\w/]*)motejury (?:node|sink)\b", PI_PAGE)) == {"/opt/motejury/bin/"}


def test_the_access_rules_stop_a_gateway_from_writing_as_another(secured):
    streams = "reports", "status", "summaries", "acks", "directory", "readings"
    topics = [topic(stream, "gw1") for stream in streams]
    topics += [topic("verdicts", "gw1") + "/a/b", "homeassistant/device/gw1/a/config", "zigbee2mqtt/a"]

    async def who_gets_through(reader):
        heard = set()
        async with connect(login(secured, reader), on_message=lambda *message: heard.add(message)) as client:
            await client.listen(["#"], qos=0)
            for writer in ("gw1", "gw2", "sink", "sensors", "viewer"):
                async with connect(login(secured, writer)) as other:
                    for name in topics:
                        await other.publish(name, writer, qos=1)
            await client.listen(["sync"])
        return {(topics.index(name), payload.decode()) for name, payload, retained in heard if not retained}

    assert asyncio.run(who_gets_through("sink")) == {(0, "gw1"), (1, "gw1"), (2, "gw1"), (8, "sensors")}
    assert asyncio.run(who_gets_through("gw2")) == {(2, "gw1"), (8, "sensors")}
    assert asyncio.run(who_gets_through("gw1")) == {
        (2, "gw1"),
        (3, "sink"),
        (4, "sink"),
        (5, "sensors"),
        (8, "sensors"),
    }
    assert asyncio.run(who_gets_through("viewer")) == {(1, "gw1"), (2, "gw1"), (6, "gw1"), (7, "gw1"), (8, "sensors")}


def heard_by(secured, reader, topic_filter, act):
    """The topic and payload of the first message that a user hears once `act` has run."""

    async def listen():
        heard = asyncio.Queue()
        async with connect(login(secured, reader), on_message=lambda *message: heard.put_nowait(message[:2])) as client:
            await client.listen([topic_filter])
            await act()
            return await asyncio.wait_for(heard.get(), 10)

    return asyncio.run(listen())


def test_the_access_rules_let_home_assistant_announce_itself(secured):
    async def announce():
        async with connect(login(secured, "viewer")) as client:
            await client.publish("homeassistant/status", "online", qos=1)

    for reader in ("gw1", "sensors"):
        assert heard_by(secured, reader, "homeassistant/status", announce)[1] == b"online"


def test_a_gateway_with_a_dot_in_its_name_is_told_the_rule_that_lets_its_discovery_through(secured, tmp_path, caplog):
    async def send_readings():
        async with connect(login(secured, "sensors")) as client:
            for value in range(5):
                await client.publish("motejury/v1/readings", f'{{"node": "a", "x": {value}}}', qos=1)

    url = f"mqtt://pi.home:pi.home-secret@127.0.0.1:{secured.port}"
    with running_agent(secured, tmp_path, broker=url, name="pi.home", home_assistant=True):
        message = heard_by(secured, "viewer", "homeassistant/device/#", send_readings)
    assert re.fullmatch(r"homeassistant/device/pi_home/\w+/config", message[0])
    assert re.findall("`(.*?)`", caplog.text) == re.findall(r"#(\w.*)", (DEPLOY / "mosquitto.acl").read_text())


def test_unsent_messages_are_bounded(mosquitto, monkeypatch):
    monkeypatch.setattr(mqtt_client, "MAX_UNSENT_MESSAGES", 5)

    async def flood():
        async with connect(Broker.from_url(mosquitto.url)) as client:
            sent = [client.send("a", b"") for _ in range(7)]
            await client.drain()
            return [*sent, client.send("a", b"")]

    assert asyncio.run(flood()) == [True] * 5 + [False] * 2 + [True]


def test_systemd_reads_the_unit(tmp_path):
    unit = tmp_path / "motejury-node.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/motejury/bin/motejury", "/bin/true"))
    verdict = subprocess.run([require("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert verdict.returncode == 0
    assert unit.name not in verdict.stderr
