"""Sensor formats, free of I/O: a topic, a payload and its arrival time go in, and readings come out."""
