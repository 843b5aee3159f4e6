"""What the methods find out about a system. It is plain data, so a Dask worker can send it.

A goal is known by its place among the system's goals.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from protocol_model.analyses.results import Method
from protocol_model.engines.search import Moves
from protocol_model.spec.system import Goal, System

if TYPE_CHECKING:
    from protocol_model.engines.liveness import Finding


class Witness(NamedTuple):
    moves: Moves
    method: Method
    is_shortest: bool


class Size(NamedTuple):
    engine: str
    states: int
    transitions: int
    cut: str | None
    why_no_graph: str | None


@dataclass(frozen=True)
class Evidence:
    met: Mapping[int, Witness] = field(default_factory=dict)
    never: Mapping[int, Method] = field(default_factory=dict)
    """The goals that no run meets, and what shows that."""
    progress: Mapping[str, "Finding"] = field(default_factory=dict)
    """By the name of a property that is not one of safety."""
    tried: Mapping[int, Mapping[str, str]] = field(default_factory=dict)
    """By goal and by method, a sentence on an attempt that settled nothing."""
    size: Size | None = None
    """Of the enumeration."""

    def __or__(self, later: "Evidence") -> "Evidence":
        """A run is replaced only by a shortest one, and only if it is not known to be one."""
        better = {
            goal: run
            for goal, run in later.met.items()
            if goal not in self.met or run.is_shortest > self.met[goal].is_shortest
        }
        goals = {*self.tried, *later.tried}
        return Evidence(
            {**self.met, **better},
            {**later.never, **self.never},
            {**later.progress, **self.progress},
            {goal: {**self.tried.get(goal, {}), **later.tried.get(goal, {})} for goal in goals},
            later.size or self.size,
        )

    def open_goals(self, system: System) -> list[Goal]:
        """Those on which some safety verdict still depends."""
        met = {system.goals[place] for place in self.met}
        known = met | {system.goals[place] for place in self.never}
        unviolated = [query for query in system.queries if query.violation not in met]
        goals = [goal for query in unviolated for goal in (query.violation, query.premise)]
        if unviolated and not system.overflow.impossible:
            goals.append(system.overflow)
        return [goal for goal in goals if goal not in known]


def met_by(
    system: System, runs: Mapping[Goal, Moves], method: Method, *, is_shortest: bool
) -> dict[int, Witness]:
    return {system.goals.index(g): Witness(run, method, is_shortest) for g, run in runs.items()}


def tried_by(
    system: System, goals: Iterable[Goal], method: Method, sentence: str
) -> dict[int, dict[str, str]]:
    return {system.goals.index(goal): {method: sentence} for goal in goals}
