"""The web application."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from motejury_sink import dashboard
from motejury_sink.api import exports, guard, incidents, nodes, reports, status, stream
from motejury_sink.api.responses import complete_openapi, handle_errors
from motejury_sink.outliers import api as outliers
from motejury_sink.service import Sink

DESCRIPTION = """What is happening out there, which sensors need a visit, and why.

Times are ISO 8601, and UTC unless they carry an offset. Where the sink has tokens, GET needs the read token or the
write token, and every other method the write token. Errors follow RFC 9457."""


def create_app(sink: Sink) -> FastAPI:
    app = FastAPIOffline(
        title="motejury",
        description=DESCRIPTION,
        version=version("motejury"),
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.sink = sink
    app.add_middleware(guard.Guard, settings=sink.settings)
    handle_errors(app)
    for part in (status, incidents, reports, nodes, stream, exports, outliers, guard):
        app.include_router(part.router, prefix="/api/v1")
    app.include_router(status.root_router)
    dashboard.mount(app)
    plain_openapi = app.openapi

    def openapi() -> dict[str, Any]:
        document = plain_openapi()
        return document if "security" in document else complete_openapi(document)

    app.openapi = openapi  # type: ignore[method-assign]
    return app
