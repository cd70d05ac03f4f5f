"""Telling people and programs when an incident opens and when it closes."""
