"""Who may do what, and how much: checked before any route runs."""

import hmac
from typing import Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from motejury_sink.api import shapes
from motejury_sink.api.parameters import SinkDep
from motejury_sink.api.responses import answer, problem, returns
from motejury_sink.settings import Settings, is_loopback

MAX_BODY_BYTES = 4 << 20
COOKIE = "motejury_token"
SESSION_PATH = "/api/v1/session"
_TOO_LARGE = f"the request's body is over the limit of {MAX_BODY_BYTES} bytes"
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]

Access = Literal["none", "read", "write"]
router = APIRouter(tags=["session"])


def _access_by(token: str, settings: Settings) -> Access:
    if not settings.write_token or hmac.compare_digest(token.encode(), settings.write_token.encode()):
        return "write"
    return "read" if hmac.compare_digest(token.encode(), (settings.read_token or "").encode()) else "none"


def _access_of(request: HTTPConnection, settings: Settings) -> Access:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return _access_by(token.strip() if scheme.lower() == "bearer" else request.cookies.get(COOKIE, ""), settings)


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        received = 0

        async def limited_receive() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def marked_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_HEADERS]
            await send(message)

        handler = self._refusal(Request(scope)) or self._app
        return await handler(scope, limited_receive, marked_send)

    def _refusal(self, request: Request) -> Response | None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "")
        # Without tokens, another site could point its own name at this machine and pass for the same origin.
        if not self._settings.write_token and not is_loopback(host.rpartition(":")[0]) and not is_loopback(host):
            return problem(403, "without tokens the sink answers only to 127.0.0.1 and localhost")
        length = headers.get("content-length", "0")
        if len(length) > 12 or not length.isdecimal() or int(length) > MAX_BODY_BYTES:
            return problem(413, _TOO_LARGE)
        if not path.startswith(("/api/", "/metrics")):
            return None
        is_reading = request.method in ("GET", "HEAD")
        if self._is_from_elsewhere(request, is_reading):
            return problem(403, "pages from other sites may not use the sink")
        access = _access_of(request, self._settings)
        if access == "write" or path == SESSION_PATH:
            return None
        if access == "none":
            return problem(401, "send a token as `Authorization: Bearer TOKEN`", headers=_CHALLENGE)
        return None if is_reading else problem(403, "this needs the write token")

    def _is_from_elsewhere(self, request: Request, is_reading: bool) -> bool:
        headers = request.headers
        if site := headers.get("sec-fetch-site"):
            # Following a link shows the answer to the operator alone.
            is_link = is_reading and headers.get("sec-fetch-dest") == "document"
            return site not in ("same-origin", "none") and not is_link
        ours = headers.get("host"), urlsplit(self._settings.public_url or "").netloc or None
        return "origin" in headers and headers["origin"].partition("://")[2] not in ours


class SignIn(BaseModel):
    token: str = Field(max_length=1000, examples=["3f9a1c0e7b5d48a2c6e1f0b9"])


@router.get("/session", responses=returns(shapes.Session))
async def get_session(request: Request, sink: SinkDep) -> Response:
    """What the request's token allows."""
    return answer(shapes.Session(_access_of(request, sink.settings), bool(sink.settings.write_token)))


@router.post("/session", responses=returns(shapes.Session))
async def sign_in(body: SignIn, request: Request, sink: SinkDep) -> Response:
    """Keep a token in a cookie, for a browser's event stream and downloads."""
    access = _access_by(body.token, sink.settings)
    if access == "none":
        raise HTTPException(401, "that is not one of the sink's tokens", _CHALLENGE)
    response = answer(shapes.Session(access, bool(sink.settings.write_token)))
    if sink.settings.write_token:
        is_secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(COOKIE, body.token, path="/api/v1", secure=is_secure, httponly=True, samesite="strict")
    return response


@router.delete("/session", responses=returns(shapes.Session))
async def sign_out(sink: SinkDep) -> Response:
    """Forget the cookie."""
    response = answer(shapes.Session(_access_by("", sink.settings), bool(sink.settings.write_token)))
    response.delete_cookie(COOKIE, path="/api/v1")
    return response
