"""Find the nodes of a fleet whose values have drifted, with no reference."""

from streetnose.trainer.drift.finding import Finding, find_drift
from streetnose.trainer.drift.reading import read_fleet
from streetnose.trainer.drift.text import drift_text

__all__ = ["Finding", "drift_text", "find_drift", "read_fleet"]
