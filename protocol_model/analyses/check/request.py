"""What `check` is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.pools import Setup
from protocol_model.analyses.results import Result
from protocol_model.options import Options
from protocol_model.spec import Property

if TYPE_CHECKING:
    from protocol_model.analyses.outcomes import Prediction


@dataclass(frozen=True)
class CheckOptions(Options):
    properties: Sequence[str | Property] = ()
    """Names or objects. If none, the scenario's, or else all."""
    property_files: Sequence[Path] = ()
    engine: Engine = Engine.AUTO
    depth: int | None = None
    reduce: bool = True
    workers: int | None = None
    max_states: int | None = None
    timeout: float | None = None
    cross_check: bool = True
    """Whether `auto` has Z3 confirm the safety verdicts, and tries a config's for any size."""
    steady_too: bool = True
    """Whether a START or RANK that is a free choice is also tried with one lasting answer."""
    seed: int = 0
    scheduler: str | None = None
    """The address of a Dask scheduler."""
    lemma_folder: Path | None = None
    """Where induction keeps its lemmas for the next run."""


@dataclass(frozen=True)
class Checked:
    setup: Setup
    results: tuple[Result, ...]
    states: int
    transitions: int
    engine: str
    setups: Mapping[str, Setup] = field(default_factory=dict)
    """By property, where its verdict comes from the steady form of the pool or a larger one."""
    prediction: "Prediction | None" = None
    """For a scenario of submit files, whose verdicts are those of `outcomes`."""
