import json
import os
import re
import shlex
import subprocess
import tomllib

import httpx
import psycopg
import pytest

from compose.stand_in import ROOT, StandIn
from support.postgres import Postgres
from support.servers import require, wait_for
from support.sinks import every_item


def new_env(folder):
    return subprocess.run(["sh", ROOT / "deploy/compose/new-env.sh"], cwd=folder, capture_output=True, check=False)


def compose_config(env_file, *options):
    command = [require("docker-compose"), "--env-file", env_file, *options, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, check=False)


@pytest.fixture
def secrets(tmp_path):
    new_env(tmp_path)
    return dict(line.split("=") for line in (tmp_path / ".env").read_text().split())


@pytest.fixture
def services(tmp_path, secrets):
    def load(*options):
        result = compose_config(tmp_path / ".env", *options)
        assert (result.returncode, result.stderr) == (0, b"")
        return json.loads(result.stdout)["services"]

    return load


@pytest.fixture
def postgres():
    with Postgres() as server:
        yield server


def client_of(project, name, token):
    address = f"http://127.0.0.1:{project.web_ports[name]}"
    return httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30)


def wait_for_an_error_and_an_event(client):
    wait_for(lambda: {"error", "event"} <= {item["label"] for item in every_item(client, "incidents")}, "incidents")


def test_no_password_is_built_in(tmp_path, secrets):
    assert "new-env.sh" in compose_config(os.devnull).stderr.decode()
    passwords = {value for name, value in secrets.items() if name != "COMPOSE_PROFILES"}
    assert len(passwords) == len(secrets) - 1 and min(map(len, passwords)) >= 32
    assert (tmp_path / ".env").stat().st_mode & 0o077 == 0

    written = (tmp_path / ".env").read_text()
    assert new_env(tmp_path).returncode == 1
    assert (tmp_path / ".env").read_text() == written


def test_every_service_is_confined_and_the_profiles_exclude_each_other(services):
    single, several = services(), services("--profile", "postgres")
    assert set(single) - set(several) == {"sink"}
    assert set(several) - set(single) == {"sink-1", "sink-2", "postgres"}
    image_user = re.findall(r"^USER (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[-1]
    for name, service in (single | several).items():
        assert (image_user if "build" in service else service["user"]) not in ("0", "root"), name
        assert service["read_only"] and service["cap_drop"] == ["ALL"], name
        assert "healthcheck" in service or service["restart"] == "no", name
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ())), name


def test_the_documented_way_to_stop_reaches_every_service(services):
    every = set(services()) | set(services("--profile", "postgres"))
    ways = re.findall(r"docker compose (.*?)down", (ROOT / "docs/docker.md").read_text())
    assert ways
    for options in ways:
        assert set(services(*shlex.split(options))) == every


def test_the_dockerfile_copies_what_the_build_needs_and_is_sent():
    lines = re.findall(r"^COPY (?!--from)(.*) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    copied = {source for line in lines for source in line.split()}
    assert [source for source in copied if not (ROOT / source).exists()] == []
    assert copied == set(re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]["find"]["where"]
    assert set(folders) - {"."} <= copied


def test_the_default_project_finds_an_error_and_an_event(tmp_path, services, secrets):
    with StandIn(services(), tmp_path) as project, client_of(project, "sink", secrets["MOTEJURY_READ_TOKEN"]) as sink:
        project.up()
        wait_for_an_error_and_an_event(sink)
        # A gateway that was up before the sink arrives only with its next resend.
        wait_for(lambda: {node["gateway"] for node in every_item(sink, "nodes")} == {"gw1", "gw2", "gw3"}, "gateways")
        assert sink.get("/api/v1/nodes", headers={"Authorization": ""}).status_code == 401

        def publish(*login):
            address = ["-h", "127.0.0.1", "-p", str(project.broker_port), "-V", "5", "-q", "1"]
            command = [require("mosquitto_pub"), *address, *login, "-t", "motejury/v1/reports/gw2", "-n"]
            return subprocess.run(command, capture_output=True, text=True, check=False).stderr

        assert "Not authorized" in publish()
        assert "Not authorized" in publish("-u", "gw1", "-P", secrets["GW1_PASSWORD"])
        assert publish("-u", "gw2", "-P", secrets["GW2_PASSWORD"]) == ""

        project.kill("mosquitto")
        for name in ("mosquitto", "sink", "gw1", "simulator"):
            wait_for(lambda name=name: not project.is_healthy(name), f"{name} to be unhealthy")


def test_two_sinks_share_postgres_and_one_carries_on_alone(tmp_path, services, secrets, postgres):
    described = services("--profile", "postgres")
    with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {described['postgres']['environment']['POSTGRES_DB']}")
    token = secrets["MOTEJURY_READ_TOKEN"]
    with (
        StandIn(described, tmp_path, postgres.port) as project,
        client_of(project, "sink-1", token) as first,
        client_of(project, "sink-2", token) as second,
    ):
        project.up()
        known = {item["id"] for item in wait_for(lambda: every_item(first, "reports"), "a report")}
        project.kill("sink-1")
        assert known <= {item["id"] for item in every_item(second, "reports")}
        wait_for_an_error_and_an_event(second)
