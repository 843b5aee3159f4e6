"""Whether two configs allow the same evictions at the same run times.

Both see one world: the same job, the same rivals, and the same values of whatever is unknown. They
differ if, in some world, one can end a run for a cause, with a fate, at a run time
at which the other cannot.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import z3

from protocol_model.analyses.audit import witnesses
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.graph import RUN_TIME, Ending, Problem
from protocol_model.analyses.audit.matches import NEVER_SUSPENDED, SUSPENDABLE_FROM
from protocol_model.analyses.audit.placement import Placement
from protocol_model.analyses.audit.results import UNPROVOKED, Cause, Difference, Eviction
from protocol_model.analyses.audit.solving import GaveUp, Model, Solver, integer
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import all_of, formula, negate
from protocol_model.site.limits import Fate

# A change to PREEMPT or a shutdown shows in the other causes too, but most plainly in its own.
_FINER_FIRST = dict.fromkeys((Cause.PREEMPT_EXPRESSION, Cause.DAEMON_SHUTDOWN, *UNPROVOKED))


def differences(new: Audit, old: Audit) -> list[Difference]:
    """Each cause whose figures or fates differ or, if there is none, one finer difference."""
    if plain := [each for cause in Cause for each in _in_figures(cause, new, old)]:
        return plain
    found: dict[Cause, Difference] = {}
    for finer in chain.from_iterable(_in_detail(cause, new, old) for cause in _FINER_FIRST):
        if finer.certain:
            return [finer]
        found[finer.cause] = finer
    return list(found.values())


def _in_figures(cause: Cause, new: Audit, old: Audit) -> Iterator[Difference]:
    now, before = new.causes[cause], old.causes[cause]
    certain = not (now.undecided or before.undecided)
    for graceful, lead, ours, theirs in (
        (False, "", now.earliest, before.earliest),
        (True, "in its graceful form, ", now.graceful, before.graceful),
    ):
        if ours != theirs:
            sooner = new if theirs is None or (ours is not None and ours < theirs) else old
            message = f"{lead}{_when(ours)} under the new config, {_when(theirs)} under the old"
            witness = sooner.witnessed(cause, graceful=graceful).witness
            yield Difference(cause, message, witness, certain)
            return
    if _fates(now) != _fates(before):
        message = f"the job is {_fates(now)} under the new config, {_fates(before)} under the old"
        yield Difference(cause, message, new.witnessed(cause).witness, certain)


def _when(earliest: int | None) -> str:
    return "impossible" if earliest is None else f"from {spell_duration(earliest)}"


def _fates(eviction: Eviction) -> str:
    first = {each.fate: each.earliest for each in reversed(eviction.reasons)}
    return " or ".join(f"{fate} {_when(first[fate])}" for fate in Fate if fate in first)


def _in_detail(cause: Cause, new: Audit, old: Audit) -> Iterator[Difference]:
    for fate in Fate:
        yield from _only_in("new", Ending(cause, fate), new, old)
        yield from _only_in("old", Ending(cause, fate), old, new)


def _problem(timelines: Timelines, ending: Ending) -> Problem:
    ends = timelines.ending_in(ending.cause)
    return timelines.problem([each for each in ends if each.outcome[1] is ending.fate])


def _only_in(side: str, ending: Ending, audit: Audit, other: Audit) -> Iterator[Difference]:
    cause = ending.cause
    for placement, counterparts in _pairs(audit, other):
        ours, rivals = audit.timelines(placement), list(map(other.timelines, counterparts))
        if not ours.ending_in(cause):
            continue
        problem = _problem(ours, ending)
        if not problem.ends or any(_step_for_step(problem, ours, rival) for rival in rivals):
            continue
        facts = [fact for each in (ours, *rivals) for fact in each.context.facts]
        # Loops are followed only roughly, so they may count neither for a difference nor against.
        try:
            solver = Solver([*facts, *problem.conditions, ours.graph.straight])
            if (model := _unmatched(solver, rivals, ending, loops=True)) is not None:
                at = spell_duration(integer(model, RUN_TIME))
                message = f"only the {side} config allows this eviction, at {at}"
                yield Difference(cause, message, witnesses.tell(ours, problem, solver, model))
            elif any(each.graph.has_loops for each in (ours, *rivals)):
                solver = Solver([*facts, *problem.conditions])
                if _unmatched(solver, rivals, ending, loops=False) is not None:
                    message = "they may differ for a job that is resumed, or retires more than once"
                    yield Difference(cause, message, None, certain=False)
        except GaveUp:
            yield Difference(cause, "Z3 could not tell whether they differ", None, certain=False)


def _pairs(audit: Audit, other: Audit) -> list[tuple[Placement, tuple[Placement, ...]]]:
    """Each placement, with the other's for the same queue line: on the slot of the same name or,
    if the machines are divided anew, on any."""
    same_slots = audit.by_slot.keys() == other.by_slot.keys()

    def key(each: Placement) -> object:
        return each.job.origin, same_slots and each.slot.name

    theirs: dict[object, dict[Placement, None]] = {}
    for each, first in other.subject.alike.items():
        theirs.setdefault(key(each), {})[first] = None
    alike = audit.subject.alike.items()
    pairs = ((first, tuple(theirs.get(key(each), other.placements))) for each, first in alike)
    return list(dict.fromkeys(pairs))


def _step_for_step(problem: Problem, one: Timelines, other: Timelines) -> bool:
    """Whether the other config can take each step on the way whenever this one can."""
    theirs = {step.name: step.condition for step in other.steps}
    solver = Solver([*one.context.givens, *other.context.facts, one.start])
    if solver.may_be(negate(all_of(other.start, *other.context.slot_numbers))):
        return False
    passed = {
        one.first.status,
        *(step.source.status for step in (*problem.steps, *problem.ends)),
    }
    on_the_way = [step for step in one.steps if step.enters in passed]
    return not any(
        not formula(step.condition).eq(twin := formula(theirs.get(step.name, False)))
        and solver.may_be(
            step.source.clocks.fit(step.source.status.suspended), step.condition, negate(twin)
        )
        for step in (*on_the_way, *problem.ends)
    )


def _unmatched(
    solver: Solver, rivals: Sequence[Timelines], ending: Ending, *, loops: bool
) -> Model | None:
    """A model of `solver` in whose world no rival can evict at RUN_TIME. `solver` keeps to such."""
    for rival in rivals:
        evicts = all_of(*_problem(rival, ending).conditions, loops or rival.graph.straight)
        solver.add(z3.ForAll(_free_to_choose(rival), z3.Not(formula(evicts))))
    model = solver.find_despite_quantifiers()
    if model is not None:
        least = solver.least(RUN_TIME)
        model = model if least is None or least.model is None else least.model
        solver.add(integer(model, RUN_TIME) == RUN_TIME)
    return model


def _free_to_choose(rival: Timelines) -> list[Any]:
    """An attribute that changes has its value at one time, so a step that reads it cannot move."""
    variables = (*rival.claim.variables, NEVER_SUSPENDED, SUSPENDABLE_FROM)
    return [each for each in variables if each.get_id() not in rival.context.telling_times]
