"""Simulated networks, and experiments on them."""
