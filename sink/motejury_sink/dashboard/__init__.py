"""The operator's dashboard: static files that draw what the REST API returns."""

from motejury_sink.dashboard.serving import mount

__all__ = ["mount"]
