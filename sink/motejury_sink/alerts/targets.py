"""Where alerts go: signed webhooks, and whatever Apprise reaches."""

import base64
import hmac
import logging
import re
import time
from hashlib import blake2b
from typing import Protocol
from urllib.parse import urlsplit

import msgspec

from motejury_node.errors import UserError
from motejury_sink.settings import Settings

TIMEOUT_SECONDS = 15
SHORTEST_KEY = 16
_MARKUP = re.compile(r"[<>&*`\[\]@|~\\]")


class Alert(msgspec.Struct):
    """`payload` is the webhook's body; `title` and `text` are for people."""

    id: str
    title: str
    text: str
    payload: str
    is_closing: bool
    made: float
    attempts: int = 0
    revision: int = 0


class DeliveryError(Exception):
    def __init__(self, cause: str, is_final: bool = False) -> None:
        super().__init__(cause)
        self.is_final = is_final


class Target(Protocol):
    """Addresses hold secrets, so `key` stands for one in the database, and `name` in the log."""

    key: str
    name: str

    def deliver(self, alert: Alert) -> None:
        """Raises DeliveryError."""


def _key_of(url: str) -> str:
    return blake2b(url.encode(), digest_size=12).hexdigest()


class Webhook:
    """Follows the Standard Webhooks specification."""

    def __init__(self, url: str, secret: str | None) -> None:
        try:
            parts = urlsplit(url)
            is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            is_sound = False
        if not is_sound:
            raise UserError("a webhook's address should read http://host/path or https://host/path")
        try:
            self._secret = base64.b64decode((secret or "").removeprefix("whsec_"), validate=True)
        except ValueError:
            self._secret = b""
        if len(self._secret) < SHORTEST_KEY:
            raise UserError(
                f"webhooks are signed: set MOTEJURY_WEBHOOK_SECRET to at least {SHORTEST_KEY} bytes in base64, "
                "such as whsec_ followed by the output of `openssl rand -base64 32`"
            )
        self._url = url
        self.key = _key_of(url)
        self.name = f"the webhook at {parts.netloc.rpartition('@')[2]}"

    def deliver(self, alert: Alert) -> None:
        import requests

        stamp = str(int(time.time()))
        signature = hmac.digest(self._secret, f"{alert.id}.{stamp}.{alert.payload}".encode(), "sha256")
        headers = {
            "content-type": "application/json",
            "user-agent": "motejury",
            "webhook-id": alert.id,
            "webhook-timestamp": stamp,
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            with requests.post(
                self._url,
                alert.payload.encode(),
                headers=headers,
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,
                stream=True,
            ) as response:
                status = response.status_code
        except requests.RequestException as error:
            # Its own text would quote the address.
            raise DeliveryError(f"no answer ({type(error).__name__})") from None
        if not 200 <= status < 300:
            raise DeliveryError(f"it answered {status}", is_final=status == 410)


class Notification:
    def __init__(self, url: str) -> None:
        import apprise

        logging.getLogger("apprise").setLevel(logging.CRITICAL)
        self._apprise = apprise.Apprise()
        scheme = url.partition("://")[0][:20] if "://" in url else ""
        if not self._apprise.add(url):
            raise UserError(f"Apprise does not understand the {scheme}:// address given to --notify")
        self.key = _key_of(url)
        self.name = f"the {scheme}:// notification"

    def deliver(self, alert: Alert) -> None:
        notify_type = "success" if alert.is_closing else "warning"
        # Apprise escapes a text body for the services that take markup, but not the title, and honours @everyone.
        title, body = _MARKUP.sub("·", alert.title), alert.text.replace("@", "@\N{ZERO WIDTH SPACE}")
        if not self._apprise.notify(body, title, notify_type, body_format="text"):
            raise DeliveryError("the service did not take it")


def targets_of(settings: Settings) -> list[Target]:
    webhooks = [Webhook(url, settings.webhook_secret) for url in dict.fromkeys(settings.webhooks)]
    return [*webhooks, *(Notification(url) for url in dict.fromkeys(settings.notify))]
