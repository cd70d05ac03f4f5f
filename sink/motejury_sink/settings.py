"""How a sink is set up. Unsafe combinations are refused here, before anything listens."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from motejury_node.errors import UserError

SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


@dataclass(frozen=True)
class Settings:
    """Without `broker` the sink runs its own, on `broker_port`: by default 1883, or a free port if that is taken."""

    db: str | Path = field(default="motejury.db", repr=False)
    host: str = "127.0.0.1"
    port: int = 8000
    public_url: str | None = None
    read_token: str | None = field(default=None, repr=False)
    write_token: str | None = field(default=None, repr=False)
    broker: str | None = field(default=None, repr=False)
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    share: str | None = None
    gateways: tuple[str, ...] = ()
    broker_port: int | None = None
    broker_passwords: dict[str, str] = field(default_factory=dict, repr=False)
    webhooks: tuple[str, ...] = field(default=(), repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    notify: tuple[str, ...] = field(default=(), repr=False)
    keep_days: float | None = None

    def __post_init__(self) -> None:
        self._check_access()
        self._check_broker()
        if not all(0 <= port <= 65535 for port in (self.port, self.broker_port or 0)):
            raise UserError("a port should be a number from 0 to 65535")
        if self.keep_days is not None and not self.keep_days > 0:
            raise UserError("--keep-days should be above 0")

    def _check_access(self) -> None:
        tokens = [token for token in (self.read_token, self.write_token) if token is not None]
        if len(tokens) < 2 and (tokens or not is_loopback(self.host) or self.public_url):
            why = "one token needs the other" if tokens else f"others can reach {self.public_url or self.host}"
            raise UserError(f"{why}: set both MOTEJURY_READ_TOKEN and MOTEJURY_WRITE_TOKEN")
        if any(
            len(token) < SHORTEST_TOKEN or not token.isascii() or not token.isprintable() or " " in token
            for token in tokens
        ):
            raise UserError(
                f"a token needs at least {SHORTEST_TOKEN} characters, ASCII without spaces: try `openssl rand -hex 24`"
            )
        if tokens and self.read_token == self.write_token:
            raise UserError("the read token and the write token must differ")

    def _check_broker(self) -> None:
        if self.broker is None:
            if not self.broker_passwords and not is_loopback(self.host):
                raise UserError(
                    f"others can reach the embedded broker on {self.host}: give --broker-passwords, or --broker"
                )
            if self.share or self.ca_file or self.cert_file or self.key_file:
                raise UserError("the embedded broker has neither shared subscriptions nor TLS: give --broker URL")
        elif self.broker_port is not None or self.broker_passwords:
            raise UserError("--broker-port and --broker-passwords set up the embedded broker, which --broker replaces")
        if self.share is not None and (not self.share or set(self.share) & set("/+#")):
            raise UserError("--share takes a name without /, + or #")
