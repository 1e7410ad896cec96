"""Simulated data, for the demo and for tests."""

from streetnose.trainer.simulate.colocation import simulate_colocation
from streetnose.trainer.simulate.odours import simulate_odours
from streetnose.trainer.simulate.sniffs import simulate_sniffs

__all__ = ["simulate_colocation", "simulate_odours", "simulate_sniffs"]
