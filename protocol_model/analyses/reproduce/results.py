"""What `reproduce` finds."""

from collections.abc import Mapping
from dataclasses import dataclass, field


class CannotStage(Exception):
    """No verdict is possible, for the reason that the message gives."""


@dataclass(frozen=True)
class Judgement:
    """The verdict on one run of the daemons."""

    reproduced: bool | None
    reason: str
    left_at: int | None = None
    """The step of the trace that the daemons did not take, counted from 1."""
    evidence: tuple[str, ...] = ()
    may_be_chance: bool = False
    """Whether another run could end otherwise."""
    outlasts: int | None = None
    """If it says that something goes on for ever: the longest timer, in seconds, that would have
    shown in the run."""


@dataclass(frozen=True)
class Reproduction:
    judgement: Judgement
    """That of the last run."""
    steps: tuple[str, ...] = ()
    """The plan, in words."""
    runs: int = 0
    version: str | None = None
    """That of the daemons."""
    needs: str | None = None
    """The daemons that the input is about, if they are not those of a current release."""
    is_prepared: bool = False
    """Only the files were asked for, and they were made."""
    notes: tuple[str, ...] = ()
    files: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The configs, the jobs and the last run's logs, by name. They hold no secret."""

    @property
    def reproduced(self) -> bool | None:
        return self.judgement.reproduced
