"""Simulated data, for the demo and for tests."""

from streetnose.trainer.simulate.colocation import simulate_colocation

__all__ = ["simulate_colocation"]
