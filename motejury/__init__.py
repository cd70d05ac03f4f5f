"""Sensors that check each other."""
