"""`gate`: runs the checks that a file lists, and compares each verdict with the one expected."""

from protocol_model.analyses.gate.comparison import Comparison, GateRun, Replayed
from protocol_model.analyses.gate.running import gate

__all__ = ["Comparison", "GateRun", "Replayed", "gate"]
