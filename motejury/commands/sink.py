"""`motejury sink`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from motejury_node.errors import UserError

if TYPE_CHECKING:
    from motejury_sink.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Secrets come from the environment, or from a file that NAME_FILE names: MOTEJURY_READ_TOKEN, "
        "MOTEJURY_WRITE_TOKEN, MOTEJURY_BROKER_PASSWORD, MOTEJURY_WEBHOOK_SECRET, and MOTEJURY_DB, MOTEJURY_WEBHOOKS "
        "and MOTEJURY_NOTIFY in place of their options."
    )
    add = parser.add_argument
    add("--db", metavar="PATH_OR_URL", help="a SQLite file, or postgresql://user@host/name (default: motejury.db)")
    add("--port", type=int, default=8000, metavar="N", help="of the API and dashboard; 0 is any (default: 8000)")
    add("--host", default="127.0.0.1", help="the address to listen on; any but loopback needs tokens")
    add("--public-url", metavar="URL", help="where others reach the sink, as through a proxy; alerts link to it")
    add("--keep-days", type=float, metavar="N", help="delete what is older than this (default: keep everything)")
    add("--backup", type=Path, metavar="FILE", help="copy the database, even while a sink runs, and exit")
    add = parser.add_argument_group("a broker of your own").add_argument
    add("--broker", metavar="URL", help="mqtt://host:port, or mqtts, ws or wss (default: run the embedded one)")
    add("--ca-file", type=Path, metavar="FILE", help="the certificate of a private CA")
    add("--cert-file", type=Path, metavar="FILE", help="a client certificate")
    add("--key-file", type=Path, metavar="FILE", help="its key")
    add("--share", metavar="GROUP", help="split the reports with this group's other sinks, by shared subscription")
    add("--gateway", action="append", default=[], metavar="NAME", help="hear only this gateway; may be repeated")
    add = parser.add_argument_group("the embedded broker").add_argument
    add("--broker-port", type=int, metavar="N", help="default: 1883, or a free port if that is taken")
    add("--broker-passwords", type=Path, metavar="FILE", help="a name:password line for each client")
    add = parser.add_argument_group("alerts").add_argument
    add("--webhook", action="append", default=[], metavar="URL", help="post signed alerts here; may be repeated")
    add("--notify", action="append", default=[], metavar="URL", help="an Apprise address, for mail or chat; likewise")


def run(arguments: argparse.Namespace) -> int:
    import asyncio
    import logging

    from motejury_node.mqtt import secret

    given = secret("MOTEJURY_DB") if arguments.db is None else arguments.db
    if given == "":
        raise UserError("the database's path or address is empty")
    database = given or "motejury.db"
    if arguments.backup:
        from motejury_sink.store.upkeep import back_up

        back_up(database, arguments.backup)
        print(f"Backed up to {arguments.backup}")
        return 0
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.WARNING)
    logging.getLogger("motejury").setLevel(logging.INFO)
    asyncio.run(_serve(_settings(arguments, database)))
    return 0


async def _serve(settings: "Settings") -> None:
    import asyncio
    import signal

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    from motejury_sink.server import running

    async with running(settings) as sink:
        if settings.broker is None:
            print(f"Broker: {sink.broker_url}")
        print(f"Dashboard: {sink.url}/", flush=True)
        await stop.wait()


def _settings(arguments: argparse.Namespace, database: str) -> "Settings":
    from motejury_node.mqtt import secret
    from motejury_sink.settings import Settings

    same = (
        "host",
        "port",
        "public_url",
        "broker",
        "ca_file",
        "cert_file",
        "key_file",
        "share",
        "broker_port",
        "keep_days",
    )
    return Settings(
        db=database,
        read_token=secret("MOTEJURY_READ_TOKEN"),
        write_token=secret("MOTEJURY_WRITE_TOKEN"),
        gateways=tuple(arguments.gateway),
        broker_passwords=_passwords(arguments.broker_passwords) if arguments.broker_passwords else {},
        webhooks=(*arguments.webhook, *(secret("MOTEJURY_WEBHOOKS") or "").split()),
        webhook_secret=secret("MOTEJURY_WEBHOOK_SECRET"),
        notify=(*arguments.notify, *(secret("MOTEJURY_NOTIFY") or "").split()),
        **{name: getattr(arguments, name) for name in same},
    )


def _passwords(path: Path) -> dict[str, str]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text") from None
    passwords = {}
    for number, line in enumerate(lines, 1):
        name, _, password = (part.strip() for part in line.partition(":"))
        if line.strip() and not name.startswith("#"):
            if not name or not password or name in passwords:
                raise UserError(f"{path}, line {number}: write name:password, with each name once")
            if password.startswith(("$6$", "$7$", "$argon2")):
                raise UserError(f"{path}, line {number}: write the password itself, not a hash of it")
            passwords[name] = password
    if not passwords:
        raise UserError(f"{path} has no name:password line")
    return passwords
