"""How far a stamp may be from the gateway's clock, for telling an outage from the past."""

from motejury_node.pipeline.host_clock import TOLERANCE

__all__ = ["TOLERANCE"]
