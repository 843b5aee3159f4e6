from dataclasses import dataclass

from protocol_model.spec import Variant


@dataclass(eq=False)
class Bug(Variant):
    """A fault that HTCondor shipped and fixed: the faulty rule, and nothing else."""

    scenario: str
    """The built-in scenario that exposes it."""
    fixed_in: str
