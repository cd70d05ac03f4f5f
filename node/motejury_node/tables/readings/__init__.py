"""Recordings of any layout, as values in time order."""

from motejury_node.tables.readings.loading import read_readings
from motejury_node.tables.readings.recording import Chunk, Readings

__all__ = ["Chunk", "Readings", "read_readings"]
