"""Safe defaults, tokens and limits."""

import socket
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from motejury.cli import main
from motejury_sink.api.app import create_app
from motejury_sink.api.guard import MAX_BODY_BYTES
from motejury_sink.service import Sink
from motejury_sink.settings import Settings

READ, WRITE = "reading-token-0123", "writing-token-0123"
TOKENS = {"MOTEJURY_READ_TOKEN": READ, "MOTEJURY_WRITE_TOKEN": WRITE}

on_sqlite = pytest.mark.parametrize("address", ["sqlite"], indirect=True)


def test_every_route_wants_its_token(tmp_path):
    with closing(Sink(Settings(db=tmp_path / "sink.db", read_token=READ, write_token=WRITE))) as sink:
        client = TestClient(create_app(sink), base_url="http://sink.example")
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method in operations if path not in ("/healthz", "/api/v1/session") else ():
                assert client.request(method, path).status_code == 401
                assert client.request(method, path, headers={"Authorization": f"Bearer {READ}x"}).status_code == 401
                if method != "get":
                    assert client.request(method, path, headers={"Authorization": f"Bearer {READ}"}).status_code == 403
        assert all(client.get(path).is_success for path in ("/healthz", "/", "/docs"))
        assert client.get("/metrics", headers={"Authorization": f"Bearer {READ}"}).is_success
        assert client.patch("/api/v1/nodes/a", json={}, headers={"Authorization": f"Bearer {WRITE}"}).is_success

        assert client.post("/api/v1/session", json={"token": ""}).status_code == 401
        cookie = client.post("/api/v1/session", json={"token": READ}).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie
        assert client.get("/api/v1/session").json() == {"access": "read", "tokens_required": True}
        assert client.get("/api/v1/nodes").is_success
        client.delete("/api/v1/session")
        assert client.get("/api/v1/nodes").status_code == 401


@on_sqlite
def test_a_page_from_elsewhere_cannot_use_a_local_sink(client):
    def post(headers):
        return client.post("/api/v1/nodes", content="node,name\na,b\n", headers=headers).status_code

    foreign = [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
        {"Host": "rebound.example:8000", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.example"},
    ]
    assert [post(headers) for headers in foreign] == [403] * len(foreign)
    assert client.get("/api/v1/nodes", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert client.get("/api/v1/nodes").json()["items"] == []
    own = [{"Origin": "http://127.0.0.1"}, {"Host": "localhost:8000"}, {"Host": "[::1]:8000"}, {"Host": "[::1]"}]
    assert [post(headers) for headers in own] == [200] * len(own)
    assert client.get("/").headers["x-frame-options"] == "DENY"


@on_sqlite
@pytest.mark.parametrize("path", ["/api/v1/nodes", "/api/v1/readings"])
def test_a_body_past_the_limit_is_refused_with_or_without_a_length(client, path):
    body = b" " * (MAX_BODY_BYTES + 1)
    assert [client.post(path, content=each).status_code for each in (body, iter([body]))] == [413, 413]


@on_sqlite
def test_json_that_is_deep_or_badly_encoded_is_refused(client):
    for body in (
        b"[" * 100_000,
        b'[{"node": "\\ud800", "values": {"\\ud800": 1}}]',
        b"\xff",
        b'[{"node": "a", "values": {"t": NaN}}]',
    ):
        response = client.post("/api/v1/readings", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code in (400, 422)


@pytest.mark.parametrize(
    ("options", "environment", "cause"),
    [
        ("--host 0.0.0.0", {}, "set both MOTEJURY_READ_TOKEN and MOTEJURY_WRITE_TOKEN"),
        ("--public-url https://sink.example", {}, "set both"),
        ("", {"MOTEJURY_WRITE_TOKEN": WRITE}, "one token needs the other"),
        ("", TOKENS | {"MOTEJURY_READ_TOKEN": "short"}, "at least 16"),
        ("", TOKENS | {"MOTEJURY_READ_TOKEN": WRITE}, "must differ"),
        ("", {"MOTEJURY_READ_TOKEN_FILE": "missing"}, "missing: No such file"),
        ("--host 0.0.0.0", TOKENS, "give --broker-passwords"),
        ("--broker-passwords notes.txt", {}, "notes.txt, line 2: write name:password"),
        ("--share sinks", {}, "embedded broker has neither"),
        ("--broker 127.0.0.1", {}, "should read mqtt://host:port"),
        ("--port {taken}", {}, "already in use"),
        ("--port 70000", {}, "0 to 65535"),
        ("--broker-port {taken}", {}, "another --broker-port"),
        ("--broker-port 0 --db no/such/folder.db", {}, "cannot use the database"),
        ("--broker-port 0 --db notes.txt", {}, "not a database"),
        ("--broker-port 0 --db mysql://127.0.0.1/x", {}, "postgresql://"),
        ("--backup copy.db", {}, "there is no database"),
    ],
)
def test_an_unsafe_or_wrong_setting_stops_the_command_with_its_cause(
    options, environment, cause, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("# gateways\nbarn hay\n" * 50)
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["sink", "--port", "0", *options.format(taken=taken.getsockname()[1]).split()]) == 1
    assert cause in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
