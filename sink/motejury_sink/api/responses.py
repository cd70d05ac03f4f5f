"""Answers, pages and problems, and how OpenAPI describes them."""

import base64
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any, TypeVar

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from motejury_node.errors import UserError
from motejury_sink.api.shapes import Fault, Page, Problem
from motejury_sink.jobs import Complaints
from motejury_sink.operations import ConflictError
from motejury_sink.store.database import DatabaseError

Record = TypeVar("Record")
Key = TypeVar("Key")

PROBLEM_TYPE = "application/problem+json"
MAX_LISTED_FAULTS = 20
_shapes: dict[str, object] = {}


def answer(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def returns(shape: object, status: int = 200) -> dict[int | str, dict[str, Any]]:
    """For a route's `responses`. The schema is worked out only when someone asks for the OpenAPI document."""
    _shapes[repr(shape)] = shape
    return {status: {"description": HTTPStatus(status).phrase, "x-shape": repr(shape)}}


def page(
    records: list[Record], limit: int, key: Callable[[Record], object], view: Callable[[Record], object]
) -> Response:
    """`records` holds one more than `limit` if there is another page."""
    shown = records[:limit]
    cursor = base64.urlsafe_b64encode(msgspec.json.encode(key(shown[-1]))).decode() if len(records) > limit else None
    return answer(Page([view(record) for record in shown], cursor and cursor.rstrip("=")))


def read_cursor(cursor: str | None, shape: type[Key]) -> Key | None:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(f"{cursor}=="), type=shape) if cursor else None
    except (ValueError, RecursionError):
        raise UserError("the cursor is not one that this list gave out") from None


def problem(
    status: int, detail: str, faults: list[Fault] | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    body = Problem("about:blank", HTTPStatus(status).phrase, status, _encodable(detail), faults or [])
    return Response(msgspec.json.encode(body), status, headers, PROBLEM_TYPE)


def _encodable(text: str) -> str:
    """JSON input may hold half a surrogate pair, and errors quote their input."""
    return text.encode(errors="replace").decode()


def handle_errors(app: FastAPI) -> None:
    complaints = Complaints()

    @app.exception_handler(HTTPException)
    async def refused(_: Request, error: HTTPException) -> Response:
        return problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        faults = [
            Fault(_encodable(_pointer(each["loc"])), _encodable(each["msg"]))
            for each in error.errors()[:MAX_LISTED_FAULTS]
        ]
        return problem(422, f"{faults[0].pointer}: {faults[0].detail}", faults)

    @app.exception_handler(UserError)
    async def unusable(_: Request, error: UserError) -> Response:
        if isinstance(error, DatabaseError):
            complaints.make(str(error), str(error))
            return problem(503, "the sink cannot use its database; its log says why", headers={"Retry-After": "5"})
        return problem(409 if isinstance(error, ConflictError) else 422, str(error))

    @app.exception_handler(Exception)
    async def failed(_: Request, __: Exception) -> Response:
        return problem(500, "the sink failed; its log says why")


def _pointer(location: tuple[str | int, ...]) -> str:
    steps = location[1:] if location[0] == "body" else location
    return "#" + "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in steps)


def complete_openapi(document: dict[str, Any]) -> dict[str, Any]:
    """Put in the schemas of what routes return, the problems that any may answer with, and the tokens."""
    schemas, components = msgspec.json.schema_components(
        [Problem, *_shapes.values()], ref_template="#/components/schemas/{name}"
    )
    schema_of = dict(zip(_shapes, schemas[1:], strict=True))
    own = document.setdefault("components", {}).setdefault("schemas", {})
    own.update(components)
    for unused in ("HTTPValidationError", "ValidationError"):
        own.pop(unused, None)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}, {}]
    trouble = {PROBLEM_TYPE: {"schema": schemas[0]}}
    for operations in document["paths"].values():
        for operation in operations.values():
            responses = operation["responses"]
            for response in responses.values():
                if shape := response.pop("x-shape", None):
                    response["content"] = {"application/json": {"schema": schema_of[shape]}}
            responses.pop("422", None)
            responses["4XX"] = {"description": "The request was refused", "content": trouble}
            responses.setdefault("503", {"description": "The database is away", "content": trouble})
    return document
