"""The statuses that a running job can have, the steps between them, and their formula.

Any run can be cut down to a path that enters no status twice, by leaving out its loops, so each
status needs just one set of clocks: those at which the job leaves it for the last time. Where the
graph has a loop, these clocks may also be whatever going round it could make them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import networkx as nx
import z3

from protocol_model.analyses.audit.claim import Alternatives, Clocks
from protocol_model.analyses.audit.context import JOB_START, AdAt
from protocol_model.analyses.audit.matches import Match, may_have_paused
from protocol_model.analyses.audit.orders import Order
from protocol_model.analyses.audit.results import Cause
from protocol_model.analyses.audit.steps import View
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, either, negate
from protocol_model.protocol.vocabulary import Activity, Approval
from protocol_model.site.expression import Expression
from protocol_model.site.limits import Fate
from protocol_model.spec import Action

RUN_TIME = z3.Int("run time at the end")


class Status(NamedTuple):
    view: View
    pending: Approval = Approval.NONE
    """What the negotiator meant the pending claim for."""
    order: Order | None = None
    """The command, failure or drain that has come."""

    @property
    def suspended(self) -> bool:
        return self.view.activity is Activity.SUSPENDED

    @property
    def provoked(self) -> bool:
        return bool(self.order and self.order.cause is not Cause.DEFRAG)

    def __str__(self) -> str:
        marks = (*self.view, self.pending, self.order and self.order.story)
        return ", ".join(str(getattr(mark, "value", mark)) for mark in marks)


class Moved(NamedTuple):
    status: Status
    changed_activity: bool


class Ending(NamedTuple):
    cause: Cause
    fate: Fate
    about: Expression | None = None
    """The clause behind it, where the step alone tells."""
    graceful: bool = False


@dataclass(frozen=True, eq=False)
class Stay:
    """The job's last stay in a status."""

    status: Status
    clocks: Clocks
    at: AdAt
    position: z3.ArithRef
    looped: Condition
    premises: Condition


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    """The same for the like step under another config."""
    source: Stay
    outcome: Moved | Ending
    parts: Sequence[Alternatives]
    """The last is what happens to the job; the others lead up to it."""
    condition: Condition
    taken: Condition
    action: Action | None = None
    match: Match | None = None

    @property
    def cause(self) -> Cause | None:
        return self.outcome.cause if isinstance(self.outcome, Ending) else None

    @property
    def enters(self) -> Status | None:
        return self.outcome.status if isinstance(self.outcome, Moved) else None


class Problem(NamedTuple):
    """The timelines that end in one of `ends`, after RUN_TIME."""

    conditions: list[Condition]
    steps: list[Step]
    ends: list[Step]


class Graph:
    def __init__(self, stays: Mapping[Status, Stay], steps: Sequence[Step], first: Stay) -> None:
        self._stays, self._first = stays, first
        self._moves = [step for step in steps if step.enters]
        edges = [(step.source.status, step.enters) for step in steps if step.enters]
        self._graph = nx.DiGraph(edges)
        self._graph.add_nodes_from(stays)
        self._loops = {
            status: component
            for component in nx.strongly_connected_components(self._graph)
            for status in component
            if len(component) > 1 or self._graph.has_edge(status, status)
        }
        self._effect = cache(self._effect_of)

    @property
    def has_loops(self) -> bool:
        return not all(status.provoked for status in self._loops)

    @cached_property
    def straight(self) -> Condition:
        """The timeline goes round no loop, so that each of its steps is the model's own."""
        return all_of(*(negate(stay.looped) for stay in self._stays.values()))

    def problem(self, ends: list[Step]) -> Problem:
        last = {step.source.status for step in ends}
        wanted = last.union(*(nx.ancestors(self._graph, status) for status in last))
        entries: dict[Status, list[Step]] = {each: [] for each in self._stays if each in wanted}
        for step in self._moves:
            is_onward = step.enters not in (step.source.status, self._first.status)
            if step.enters and step.enters in wanted and is_onward:
                entries[step.enters].append(step)
        inner = [step for found in entries.values() for step in found]
        conditions = [any_of(*(step.taken for step in ends)), self._begins]
        for step in (*inner, *ends):
            entered = step.source is self._first or any_of(
                *(each.taken for each in entries[step.source.status])
            )
            conditions.append(any_of(negate(step.taken), all_of(entered, self._effect(step))))
        return Problem(conditions, inner, ends)

    @cached_property
    def _begins(self) -> Condition:
        return self._lasts(self._first, Clocks(JOB_START, z3.IntVal(0), JOB_START))

    def _effect_of(self, step: Step) -> Condition:
        clocks = step.source.clocks
        if isinstance(step.outcome, Ending):
            return all_of(step.condition, clocks.run_time == RUN_TIME)
        stay = self._stays[step.outcome.status]
        if step.outcome.changed_activity:
            clocks = clocks._replace(entered_activity=clocks.now)
        later = step.source.position < stay.position
        return all_of(step.condition, later, self._lasts(stay, clocks))

    def _lasts(self, stay: Stay, entry: Clocks) -> Condition:
        """How the clocks run from the job's first arrival in a status to its last departure."""
        leaving, suspended = stay.clocks, stay.status.suspended
        ran = leaving.run_time - entry.run_time
        paused = leaving.suspended_time - entry.suspended_time
        onwards = all_of(ran >= 0, paused >= 0, leaving.fit(suspended))
        straight = all_of(
            (ran if suspended else paused) == 0,
            leaving.entered_activity == entry.entered_activity,
        )
        if not (loop := self._loops.get(stay.status)):
            return all_of(onwards, straight, negate(stay.looped))
        back = either(leaving.entered_activity > entry.now, leaving.entered_activity, entry.now)
        since_back = leaving.now - back
        pauses = any(status.suspended for status in loop)
        round_trip = all_of(
            leaving.entered_activity >= entry.entered_activity,
            (paused if suspended else ran) >= since_back,
            suspended
            or any_of(paused == 0, pauses and may_have_paused(leaving.run_time - since_back)),
        )
        return all_of(onwards, either(stay.looped, round_trip, straight))
