"""The ways to find something out about a system. Each is told what is known, and adds to it.

They load their engines only when called, as each takes a while.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from protocol_model.analyses.check.enumeration import Enumerated, enumerate_states
from protocol_model.analyses.check.evidence import Evidence, Size, met_by, tried_by
from protocol_model.analyses.check.model import definition_of
from protocol_model.analyses.check.request import CheckOptions
from protocol_model.analyses.pools import Setup
from protocol_model.analyses.results import Method
from protocol_model.engines.search import ALL_VIOLATED, Budget, Limits, Moves
from protocol_model.spec import Property, Safety
from protocol_model.spec.definition import Definition
from protocol_model.spec.system import Goal, System
from protocol_model.wording import counted, listed

Z3_DEPTH = 16
_STATES_OF_A_PART = 400_000
_LARGEST_PART = 2 * 10**8
"""In states times moves, which is about what a search's time follows."""


@dataclass(frozen=True)
class Inquiry:
    setup: Setup
    system: System
    options: CheckOptions
    limits: Limits
    tell: Callable[[str], None] = lambda doing: None
    when_safety_is_in: Callable[[], None] = lambda: None
    """Called by an enumeration that has only liveness left to do."""

    def of_any_size(self, props: Sequence[Property]) -> Definition:
        """The pool's definition with any number of CPUs, and limits of any value."""
        files = self.options.property_files
        return definition_of(self.setup, props, files, is_derived=True, of_any_size=True)

    def within(self, seconds: float | None) -> "Inquiry":
        return replace(self, limits=self.limits.within(seconds))

    def with_budget(self, cpu_seconds: float) -> "Inquiry":
        return replace(self, limits=replace(self.limits, budget=Budget(cpu_seconds)))


def by_enumeration(inquiry: Inquiry, known: Evidence, *, with_progress: bool = True) -> Evidence:
    system, options = inquiry.system, inquiry.options
    progress = [each for each in system.definition.properties if not isinstance(each, Safety)]
    found = enumerate_states(
        system,
        options.engine,
        inquiry.limits,
        wants_graph=with_progress and bool(progress),
        workers=options.workers,
        reduce=options.reduce,
        when_safety_is_in=inquiry.when_safety_is_in,
    )
    evidence = _of_safety(system, found)
    if progress and found.graph:
        from protocol_model.engines.liveness import Judge

        judge = Judge(found.graph, inquiry.limits)
        return replace(evidence, progress={each.name: judge.decide(each) for each in progress})
    return evidence


def _of_safety(system: System, found: Enumerated) -> Evidence:
    search, method = found.search, Method.ENUMERATION
    unmet = [goal for goal in system.goals if goal not in search.reached]
    cut = f"No violation within {counted(search.depth, 'step')}; cut by {search.cut}."
    is_done = search.cut is None or (search.cut == ALL_VIOLATED and found.graph is not None)
    return Evidence(
        met_by(system, search.reached, method, is_shortest=True),
        {system.goals.index(goal): method for goal in unmet if is_done},
        tried=tried_by(system, [] if is_done else unmet, method, cut),
        size=Size(found.engine, search.states, search.transitions, search.cut, found.why_no_graph),
    )


def by_smaller_pools(inquiry: Inquiry, known: Evidence) -> Evidence:
    """A run of a part of the pool counts only once it has been made in the whole."""
    from protocol_model.engines.parts import parts_of
    from protocol_model.engines.runs.stepper import Stepper

    system, runs = inquiry.system, dict[Goal, Moves]()
    stepper, sought = Stepper(system), known.open_goals(system)
    for part in parts_of(system) if sought else ():
        sizes = listed([counted(n, sort.name.lower()) for sort, n in part.sizes.items()])
        inquiry.tell(f"Searching {sizes}")
        most = min(_STATES_OF_A_PART, _LARGEST_PART // (1 + len(part.system.moves)))
        limits = replace(inquiry.limits, max_states=most, progress=Limits.progress)
        of_part = replace(inquiry, system=part.system, limits=limits)
        found = by_enumeration(of_part, Evidence(), with_progress=False)
        if inquiry.limits.late:
            break
        for place, witness in found.met.items():
            goal = _counterpart(system, part.system, part.system.goals[place])
            if goal in sought and goal not in runs:
                run = part.carried_over(stepper, witness.moves, goal)
                runs |= {} if run is None else {goal: run}
        if all(query.violation in runs for query in system.queries):
            break
    return Evidence(met_by(system, runs, Method.ENUMERATION, is_shortest=False))


def _counterpart(whole: System, part: System, goal: Goal) -> Goal:
    return whole.overflow if goal is part.overflow else whole.goals[part.goals.index(goal)]


def by_random_runs(inquiry: Inquiry, known: Evidence, *, effort: int = 1) -> Evidence:
    from protocol_model.engines.runs import walkers

    inquiry.tell("Making random runs")
    system, seed, sought = inquiry.system, inquiry.options.seed, known.open_goals(inquiry.system)
    runs = walkers.search(system, sought, seed, inquiry.limits, effort * walkers.ROUNDS)
    return Evidence(
        met_by(system, runs, Method.RANDOM, is_shortest=False),
        tried=tried_by(system, sought, Method.RANDOM, "Random runs find none."),
    )


def by_z3(inquiry: Inquiry, known: Evidence) -> Evidence:
    from protocol_model.engines import bounded

    system, depth = inquiry.system, inquiry.options.depth or Z3_DEPTH
    violations = {query.violation for query in system.queries}
    depths = {goal: depth for goal in known.open_goals(system) if goal in violations}
    inquiry.tell(f"Asking Z3 for runs of up to {counted(depth, 'step')}")
    found = bounded.search(system, depths, inquiry.limits) if depths else bounded.Bounded({}, {})
    return Evidence(
        met_by(system, found.reached, Method.BOUNDED, is_shortest=True),
        tried={
            system.goals.index(goal): {Method.BOUNDED: f"{searched(n)} That proves nothing deeper."}
            for goal, n in found.searched.items()
        },
    )


def searched(depth: int) -> str:
    return f"Z3 finds no violation to depth {depth}." if depth >= 0 else "Z3 did not get to start."
