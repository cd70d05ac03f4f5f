"""Turns the stream of verdicts into the little that the sink needs."""
