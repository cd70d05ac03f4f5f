"""Trains the detector's judge on simulated networks: `python -m motejury_simulator.training`."""
