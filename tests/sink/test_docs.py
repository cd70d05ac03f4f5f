"""The examples and tables in the sink's pages."""

import argparse
import re
import shlex
import subprocess
from pathlib import Path

from motejury.commands import sink as command
from motejury_sink.alerts.targets import Alert, Webhook
from support.servers import require
from support.sinks import WEBHOOK_SECRET, Receiver, batch, report, serving

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)


def test_the_requests_succeed_and_every_path_and_metric_is_listed(tmp_path):
    require("curl")
    with serving(db=tmp_path / "sink.db") as (sink, client):
        sink.service.ingest("barn", batch([report(1, "shed-4", "error", "offset")]))
        script = "".join(blocks("api.md", "sh")).replace("http://127.0.0.1:8000", sink.url)
        script = script.replace("curl", "curl --fail-with-body --noproxy '*'")
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
        assert "shed-4,Potting shed,,12.0,30.0" in (tmp_path / "nodes.csv").read_text()
        paths, metrics = client.get("/openapi.json").json()["paths"], client.get("/metrics").text
    text = (DOCS / "api.md").read_text() + (DOCS / "sink.md").read_text()
    names = [*(path.removeprefix("/api/v1") for path in paths), *re.findall(r"# TYPE motejury_(\w+)", metrics)]
    assert [name for name in names if f"{name}`" not in text] == []


def test_the_commands_parse_and_every_option_is_listed():
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    command.add_arguments(parser)
    lines = "".join(blocks("sink.md", "sh") + blocks("alerts.md", "sh")).splitlines()
    assert [parser.parse_args(shlex.split(line)[2:]) for line in lines if line.startswith("motejury sink")]
    text = (DOCS / "sink.md").read_text()
    assert [
        name
        for name in re.findall(r"--[a-z-]+|MOTEJURY_\w+", parser.format_usage() + parser.epilog)
        if f"`{name}" not in text
    ] == []


def test_the_receivers_check_takes_a_real_webhook_and_no_other():
    example = {}
    exec(*blocks("alerts.md", "python"), example)
    with Receiver() as receiver:
        Webhook(receiver.url, WEBHOOK_SECRET).deliver(Alert("id", "", "", '{"node": "Ünï"}', False, 0))
    ((headers, body),) = receiver.posts
    assert [example["is_genuine"](headers, each, WEBHOOK_SECRET) for each in (body, body + b" ")] == [True, False]
