"""Every timeline of one job, of any length, as one formula.

The model's rules give a graph of standings. Any run can be cut down to a path that enters no
standing twice, by leaving out its loops, so each standing needs just one set of clocks: those at
which the job leaves it for the last time. Where the graph has a loop, these clocks may also be
whatever going round it could make them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import networkx as nx
import z3

from protocol_model.analyses.audit import answers, steps
from protocol_model.analyses.audit.claim import (
    JOB_START,
    Alternatives,
    Claim,
    Clocks,
    Episode,
    episodes,
    happens,
)
from protocol_model.analyses.audit.matches import (
    NEVER_SUSPENDED,
    SUSPENDABLE_FROM,
    Match,
    Races,
    may_have_paused,
    rank_orders,
)
from protocol_model.analyses.audit.results import Cause
from protocol_model.analyses.audit.rules import Evicted, Way
from protocol_model.analyses.audit.scene import NO_JOB, Moment, Test, both
from protocol_model.analyses.audit.solving import Solver
from protocol_model.analyses.audit.steps import Moved, Standing
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, either, negate
from protocol_model.protocol import vocabulary
from protocol_model.protocol.vocabulary import Activity, Approval

RUN_TIME = z3.Int("run time at the end")
DEFAULT_GRACEFUL_TIMEOUT = 1800


@dataclass(frozen=True, eq=False)
class Place:
    standing: Standing
    clocks: Clocks
    moment: Moment
    order: z3.ArithRef
    looped: Condition

    @property
    def suspended(self) -> bool:
        return self.standing.activity is Activity.SUSPENDED


@dataclass(frozen=True, eq=False)
class Step:
    name: str
    source: Place
    outcome: Moved | Cause
    parts: Sequence[Alternatives]
    """The last is what the startd does; the others lead up to it."""
    condition: Condition
    taken: Condition
    match: Match | None = None


class Problem(NamedTuple):
    """The timelines that end in one of `ends`, after RUN_TIME."""

    conditions: list[Condition]
    steps: list[Step]
    ends: list[Step]


class Timelines:
    def __init__(self, claim: Claim, races: Races) -> None:
        self.claim, self.scene, self._races = claim, claim.scene, races
        self.places: dict[Standing, Place] = {}
        self.steps: list[Step] = []
        self.start = happens(*claim.prelude)
        self._shutdown = claim.time("shutdown")
        self._solver = Solver([self.start])
        self.first = self._place(Standing())
        pending = [self.first] if self._is_feasible(self.first, True) else []
        while pending:
            for step in self._steps_from(pending.pop()):
                self.steps.append(step)
                if isinstance(step.outcome, Moved) and step.outcome.standing not in self.places:
                    pending.append(self._place(step.outcome.standing))
        self._graph = nx.DiGraph(
            (step.source.standing, step.outcome.standing)
            for step in self.steps
            if isinstance(step.outcome, Moved)
        )
        self._graph.add_nodes_from(self.places)
        self._loops = {
            standing: component
            for component in nx.strongly_connected_components(self._graph)
            for standing in component
            if len(component) > 1 or self._graph.has_edge(standing, standing)
        }
        self.suspensions = self._bound_suspensions()

    @property
    def has_loops(self) -> bool:
        return bool(self._loops)

    @property
    def straight(self) -> Condition:
        """The timeline goes round no loop, so that each of its steps is the model's own."""
        return all_of(*(negate(place.looped) for place in self.places.values()))

    def ending_in(self, cause: Cause) -> Problem:
        problem = self._problem([step for step in self.steps if step.outcome is cause])
        problem.conditions.append(self.suspensions)
        return problem

    def solver(self, problem: Problem, *more: Condition) -> Solver:
        return Solver([*self.scene.facts, *problem.conditions, *more])

    def _bound_suspensions(self) -> Condition:
        """A loop cannot pause the job before anything can."""
        problem = self._problem(
            [
                step
                for step in self.steps
                if isinstance(step.outcome, Moved)
                and step.outcome.standing.activity is Activity.SUSPENDED
                and not step.source.suspended
            ]
        )
        least = problem.ends and self.solver(problem, NEVER_SUSPENDED).least(RUN_TIME)
        if not least:
            return NEVER_SUSPENDED
        return all_of(negate(NEVER_SUSPENDED), least.bound == SUSPENDABLE_FROM)

    def _place(self, standing: Standing) -> Place:
        claim, name = self.claim, str(standing)
        clocks = Clocks(*(claim.time(f"{clock}/{name}") for clock in Clocks._fields))
        moment = claim.running(name, standing.activity, clocks)
        order, looped = claim.time(f"order/{name}"), claim.flag(f"looped/{name}")
        self.places[standing] = Place(standing, clocks, moment, order, looped)
        return self.places[standing]

    def _is_feasible(self, place: Place, condition: Condition) -> bool:
        given = all_of(*self.scene.givens, place.clocks.fit(place.suspended))
        return self._solver.may_be(given, condition)

    def _steps_from(self, place: Place) -> Iterator[Step]:
        standing, now = place.standing, place.clocks.now
        yield from self._steps(place, "The startd evaluates its policy", steps.poll)
        if standing.pending is not Approval.NONE:
            yield from self._steps(place, "The waiting schedd gives up", steps.hang_up)
        elif standing.must_retire_for is vocabulary.Cause.NONE:
            yield from self._requests(place)
        # A graceful shutdown does not start twice, but DAEMON_SHUTDOWN_FAST may overtake it.
        noted = standing.shutting_down or self._shutdown == now
        yield from self._steps(place, "The startd shuts itself down", steps.shut_down, noted)
        if standing.shutting_down:
            timeout = self.scene.site.seconds("SHUTDOWN_GRACEFUL_TIMEOUT", DEFAULT_GRACEFUL_TIMEOUT)
            story = "SHUTDOWN_GRACEFUL_TIMEOUT passes, and the shutdown turns fast"
            late = now >= self._shutdown + (timeout or 0)
            yield from self._steps(place, story, steps.time_out, late)
        if place is self.first:
            for story, action in steps.PROVOCATIONS.items():
                yield from self._steps(place, story, action)

    def _steps(
        self, place: Place, story: str, action: Callable[[], None], given: Condition = True
    ) -> Iterator[Step]:
        oracle = self.claim.oracle(place.moment, place.clocks.run_time, NO_JOB)
        approval = place.standing.pending
        found = self.claim.rules.ways(partial(steps.take, action, place.standing, approval), oracle)
        for outcome, ways in found.items():
            now = place.clocks.now
            parts = [[Episode(Test(given), now)], episodes(ways, now, story)]
            yield from self._if_feasible(place, story, outcome, approval, parts)

    def _requests(self, place: Place) -> Iterator[Step]:
        claim, story = self.claim, "Its request reaches the startd"
        match = Match(claim, str(place.standing), place.clocks, self._races)
        oracle = claim.oracle(place.moment, place.clocks.run_time, match.newcomer)
        for approval, parts in match.approvals.items():
            found: dict[Moved | Evicted, list[Way]] = {}
            new_rank = answers.rank(self.scene, place.moment, match.newcomer)
            for rank, order in rank_orders(new_rank, claim.rank):
                step = partial(steps.take, steps.request, place.standing, approval, rank)
                for outcome, ways in claim.rules.ways(step, oracle).items():
                    if isinstance(outcome, Evicted) and outcome.cause is vocabulary.Cause.RANK:
                        outcome = Evicted(vocabulary.Cause.USER_PRIORITY)  # `blame` decides.
                    ranked = [way._replace(test=both(order, way.test)) for way in ways]
                    found.setdefault(outcome, []).extend(ranked)
            for outcome, ways in found.items():
                whole = [*parts, episodes(ways, place.clocks.now, story)]
                yield from self._if_feasible(place, approval.value, outcome, approval, whole, match)

    def _if_feasible(
        self,
        place: Place,
        kind: str,
        outcome: Moved | Evicted,
        approval: Approval,
        parts: Sequence[Alternatives],
        match: Match | None = None,
    ) -> Iterator[Step]:
        if self._is_feasible(place, condition := happens(*parts)):
            end = steps.blame(outcome.cause, approval) if isinstance(outcome, Evicted) else outcome
            name = f"{place.standing}: {kind}: {end}"
            yield Step(name, place, end, parts, condition, self.claim.flag(name), match)

    def _problem(self, ends: list[Step]) -> Problem:
        last = {step.source.standing for step in ends}
        wanted = last.union(*(nx.ancestors(self._graph, standing) for standing in last))
        entries: dict[Standing, list[Step]] = {each: [] for each in self.places if each in wanted}
        for step in self.steps:
            if isinstance(step.outcome, Moved):
                after = step.outcome.standing
                if after in wanted and after not in (step.source.standing, self.first.standing):
                    entries[after].append(step)
        inner = [step for found in entries.values() for step in found]
        begun = Clocks(JOB_START, z3.IntVal(0), JOB_START)
        conditions = [self.start, *self.scene.slot_numbers, any_of(*(step.taken for step in ends))]
        conditions.append(self._stays(self.first, begun))
        for step in (*inner, *ends):
            entered = step.source is self.first or any_of(
                *(s.taken for s in entries[step.source.standing])
            )
            conditions.append(any_of(negate(step.taken), all_of(entered, step.condition)))
        for step in inner:
            conditions.append(any_of(negate(step.taken), self._enters(step)))
        for step in ends:
            conditions.append(any_of(negate(step.taken), step.source.clocks.run_time == RUN_TIME))
        return Problem(conditions, inner, ends)

    def _enters(self, step: Step) -> Condition:
        assert isinstance(step.outcome, Moved)
        place, clocks = self.places[step.outcome.standing], step.source.clocks
        if step.outcome.changed_activity:
            clocks = clocks._replace(entered_activity=clocks.now)
        return all_of(step.source.order < place.order, self._stays(place, clocks))

    def _stays(self, place: Place, entry: Clocks) -> Condition:
        """How the clocks run from the job's first arrival at a place to its last departure."""
        leaving = place.clocks
        ran = leaving.run_time - entry.run_time
        paused = leaving.suspended_time - entry.suspended_time
        onwards = all_of(ran >= 0, paused >= 0, leaving.fit(place.suspended))
        straight = all_of(
            (ran if place.suspended else paused) == 0,
            leaving.entered_activity == entry.entered_activity,
        )
        if not (loop := self._loops.get(place.standing)):
            return all_of(onwards, straight, negate(place.looped))
        back = either(leaving.entered_activity > entry.now, leaving.entered_activity, entry.now)
        since_back = leaving.now - back
        pauses = any(standing.activity is Activity.SUSPENDED for standing in loop)
        round_trip = all_of(
            leaving.entered_activity >= entry.entered_activity,
            (paused if place.suspended else ran) >= since_back,
            place.suspended
            or any_of(paused == 0, pauses and may_have_paused(leaving.run_time - since_back)),
        )
        return all_of(onwards, either(place.looped, round_trip, straight))
