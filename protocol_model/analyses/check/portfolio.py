"""Which methods `check` uses, in what order, and when it stops.

Enumeration runs beside the other methods. Neither side looks at the other's findings, and these are
joined in a fixed order, so no verdict depends on which is quicker.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import factorial, prod

from protocol_model.analyses.check import enumeration
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.evidence import Evidence
from protocol_model.analyses.check.induction import by_induction, by_induction_in_pool
from protocol_model.analyses.check.methods import (
    Inquiry,
    by_enumeration,
    by_random_runs,
    by_smaller_pools,
    by_z3,
)
from protocol_model.engines import resources
from protocol_model.engines.symmetry import twins_of
from protocol_model.protocol import policy
from protocol_model.spec import deadline
from protocol_model.spec.system import System

Step = Callable[[Inquiry, Evidence], Evidence]

INDUCTION_SECONDS = 180
Z3_SECONDS = 15
"""Without `--timeout`, these two get no more CPU time."""
_FEW_RENAMINGS = 2000
_HEAD_START = 500_000
"""The other methods wait until enumeration has found so many states, or has used up some time."""
_SHARE_OF_ENUMERATION = 2 / 3
"""Of a time limit, where one worker must do everything in turn."""
_WORDS_OF_A_VAST_POOL = 6
"""With states so large, enumeration is tried only after smaller pools and random runs."""


def in_turn(inquiry: Inquiry, steps: Sequence[Step], known: Evidence | None = None) -> Evidence:
    """The first step is always taken, and each other while a safety verdict is open."""
    known = known or Evidence()
    with suppress(deadline.OutOfTime), deadline.until(lambda: inquiry.limits.late):
        for number, step in enumerate(steps):
            if number and (inquiry.limits.late or not known.open_goals(inquiry.system)):
                break
            known |= step(inquiry, known)
    return known


def for_a_while(step: Step, seconds: float, inquiry: Inquiry, known: Evidence) -> Evidence:
    """Unless the user has said for how long."""
    return step(inquiry if inquiry.limits.deadline else inquiry.with_budget(seconds), known)


def _by_proof(choice: int, inquiry: Inquiry, known: Evidence) -> Evidence:
    """The more members are alike, the more it saves to reason about any number of them. But
    beside a partitionable slot of this pool's CPUs, that takes far longer, and often fails."""
    twins = (each for kinds in twins_of(inquiry.system.definition).values() for each in kinds)
    ways = [by_induction_in_pool, by_induction]
    has_cpus = any(inquiry.system.instance.entries(policy.slot_cpus).values())
    if prod(factorial(len(each)) for each in twins) > _FEW_RENAMINGS and not has_cpus:
        ways.reverse()
    return for_a_while(ways[choice], INDUCTION_SECONDS, inquiry, known)


_LIKELIER_PROOF, _OTHER_PROOF = partial(_by_proof, 0), partial(_by_proof, 1)
PROVING: Sequence[Step] = (by_random_runs, _LIKELIER_PROOF, _OTHER_PROOF)
"""A property holds only if its premise is met, which takes a run."""
SEARCHING_ON: Sequence[Step] = (
    partial(by_random_runs, effort=8),
    partial(for_a_while, by_z3, Z3_SECONDS),
)
_ALONE: dict[Engine, Sequence[Step]] = {
    Engine.GRAPH: [by_enumeration],
    Engine.COMPILED: [by_enumeration],
    Engine.Z3: [by_z3],
    Engine.RANDOM: [partial(by_random_runs, effort=8)],
    Engine.INDUCTION: PROVING,
}


def gather(inquiry: Inquiry) -> Evidence:
    options = inquiry.options
    if options.engine in _ALONE:
        return in_turn(inquiry, _ALONE[options.engine])
    if options.max_states and options.max_states <= enumeration.SMALL_POOL:
        return in_turn(inquiry, [by_enumeration])
    system, known = inquiry.system, Evidence()
    others: list[Step] = [by_smaller_pools, by_random_runs, _LIKELIER_PROOF]
    if system.words >= _WORDS_OF_A_VAST_POOL:
        known, others = in_turn(inquiry, others[:2]), others[2:]
        if _is_all_safety(system) and not known.open_goals(system):
            return known
    has_cores = (options.workers or resources.cores()) > 1
    first, found = (_side_by_side if has_cores else _one_by_one)(inquiry, others, known)
    if not first.open_goals(system):
        return first
    if inquiry.limits.late or not (known := first | found).open_goals(system):
        return first | found
    return in_turn(inquiry, [enumerate_on, _OTHER_PROOF, *SEARCHING_ON], known)


def _is_all_safety(system: System) -> bool:
    return len(system.queries) == len(system.definition.properties)


def enumerate_first(inquiry: Inquiry) -> Evidence:
    most = inquiry.limits.max_states or enumeration.affordable_states(inquiry.system)
    limits = replace(inquiry.limits, max_states=most)
    return in_turn(replace(inquiry, limits=limits), [by_enumeration])


def enumerate_on(inquiry: Inquiry, known: Evidence) -> Evidence:
    """For safety alone, and further than liveness could go."""
    if inquiry.limits.max_states or not known.size:
        return Evidence()
    limits = replace(inquiry.limits, max_states=enumeration.states_in_memory(inquiry.system))
    found = by_enumeration(replace(inquiry, limits=limits), known, with_progress=False)
    if found.size and found.size.states > known.size.states:
        return replace(found, size=found.size._replace(why_no_graph=known.size.why_no_graph))
    return Evidence()


def _one_by_one(
    inquiry: Inquiry, others: Sequence[Step], known: Evidence
) -> tuple[Evidence, Evidence]:
    """What the first enumeration finds, and what the others do if it leaves a verdict open."""
    share = inquiry.limits.left * _SHARE_OF_ENUMERATION if inquiry.limits.deadline else None
    first = enumerate_first(inquiry.within(share))
    return first, in_turn(inquiry, others, known) if first.open_goals(inquiry.system) else known


def _side_by_side(
    inquiry: Inquiry, others: Sequence[Step], known: Evidence
) -> tuple[Evidence, Evidence]:
    """The same, but sooner."""
    system = inquiry.system
    _ = system.goals  # They are made when first asked for, and both threads must have the same.
    stop_first, stop_others, may_start = (threading.Event() for _ in range(3))

    def report(states: int, depth: int) -> None:
        inquiry.limits.progress(states, depth)
        if states > _HEAD_START:
            may_start.set()

    def until(event: threading.Event) -> Inquiry:
        return replace(inquiry, limits=replace(inquiry.limits, progress=report, stop=event))

    def when_enumerated(done: Future[Evidence]) -> None:
        if done.exception() or not done.result().open_goals(system):
            stop_others.set()
        may_start.set()

    with ThreadPoolExecutor(1) as pool:
        try:
            enumerating = pool.submit(
                enumerate_first, replace(until(stop_first), when_safety_is_in=stop_others.set)
            )
            enumerating.add_done_callback(when_enumerated)
            may_start.wait(inquiry.limits.left / 4 if inquiry.limits.deadline else None)
            known = known if stop_others.is_set() else in_turn(until(stop_others), others, known)
            return enumerating.result(), known
        finally:
            stop_first.set()
