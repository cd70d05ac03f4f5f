"""Scales, repeats and neighbours: what the methods measure with."""
