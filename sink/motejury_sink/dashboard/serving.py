"""Serves the dashboard's files. They hold no data, so they need no token."""

import mimetypes
from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

ASSETS = Path(__file__).with_name("assets")

# The hash is that of the empty string: Plotly adds an empty <style> element and fills it through the CSSOM.
# Its style sheet for tile maps is refused, which the browser's console notes; the dashboard draws none.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; connect-src 'self'; img-src 'self'; "
    "style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class _Assets(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        response.headers["X-Content-Type-Options"] = "nosniff"
        # Revalidated on each use, so that an upgraded sink never runs against old modules.
        response.headers["Cache-Control"] = "no-cache"
        return response


def mount(app: FastAPI) -> None:
    """Add the page at `/` and its files under `/assets`."""
    # Some Windows registries call .js plain text, which browsers refuse to load as a module.
    mimetypes.add_type("text/javascript", ".js")
    assets = _Assets(directory=ASSETS)
    plotly = _Assets(directory=str(files("plotly") / "package_data"))

    @app.get("/", include_in_schema=False)
    async def page(request: Request) -> Response:
        return await assets.get_response("index.html", request.scope)

    app.mount("/assets/plotly", GZipMiddleware(plotly, compresslevel=1))
    app.mount("/assets", assets)
