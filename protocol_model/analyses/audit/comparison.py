"""Whether two configs allow the same evictions at the same run times.

Both see one world: the same job, the same rivals, and the same values of whatever is unknown. They
differ if, in some world, one can evict for a cause at a run time at which the other cannot.
"""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import z3

from protocol_model.analyses.audit import witnesses
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.jobs import Job
from protocol_model.analyses.audit.matches import NEVER_SUSPENDED, SUSPENDABLE_FROM
from protocol_model.analyses.audit.results import UNPROVOKED, Cause, Difference, Eviction
from protocol_model.analyses.audit.site import SlotPolicy
from protocol_model.analyses.audit.solving import GaveUp, Model, Solver, integer
from protocol_model.analyses.audit.steps import Moved
from protocol_model.analyses.audit.study import Study, soonest
from protocol_model.analyses.audit.timelines import RUN_TIME, Problem, Timelines
from protocol_model.inputs.classad.logic import all_of, formula, negate

# A change to PREEMPT or a shutdown shows in the other causes too, but most plainly in its own.
_FINER_FIRST = dict.fromkeys((Cause.PREEMPT_EXPRESSION, Cause.DAEMON_SHUTDOWN, *UNPROVOKED))


def differences(new: Study, old: Study) -> list[Difference]:
    """Each cause whose earliest time differs or, if there is none, one finer difference."""
    found: dict[Cause, Difference] = {}
    for cause in Cause:
        now, before = new.causes[cause], old.causes[cause]
        if now.earliest != before.earliest:
            message = f"{_when(now)} under the new config, {_when(before)} under the old"
            certain = not (now.undecided or before.undecided)
            found[cause] = Difference(cause, message, soonest([now, before]).witness, certain)
    if not found:
        for finer in chain.from_iterable(_in_detail(cause, new, old) for cause in _FINER_FIRST):
            if finer.certain:
                return [finer]
            found[finer.cause] = finer
    return list(found.values())


def _when(eviction: Eviction) -> str:
    return (
        "impossible" if eviction.earliest is None else f"from {spell_duration(eviction.earliest)}"
    )


def _in_detail(cause: Cause, new: Study, old: Study) -> Iterator[Difference]:
    pairs = {
        (new.kind_of(ours), old.kind_of(theirs)): None
        for ours, theirs in zip(new.jobs, old.jobs, strict=True)
    }
    for ours, theirs in pairs:
        yield from _only_in("new", cause, new, ours, old, theirs)
        yield from _only_in("old", cause, old, theirs, new, ours)


def _only_in(
    side: str, cause: Cause, study: Study, job: Job, other: Study, others_job: Job
) -> Iterator[Difference]:
    for slot in study.site.slots:
        ours = study.timelines(slot, job)
        rivals = [other.timelines(each, others_job) for each in _counterparts(slot, study, other)]
        problem = ours.ending_in(cause)
        if not problem.ends or any(_step_for_step(problem, ours, rival) for rival in rivals):
            continue
        facts = [fact for each in (ours, *rivals) for fact in each.scene.facts]
        # Loops are followed only roughly, so they may count neither for a difference nor against.
        try:
            solver = Solver([*facts, *problem.conditions, ours.straight])
            if (model := _unmatched(solver, rivals, cause, loops=True)) is not None:
                at = spell_duration(integer(model, RUN_TIME))
                message = f"only the {side} config allows this eviction, at {at}"
                yield Difference(cause, message, witnesses.tell(ours, problem, solver, model))
            elif any(each.has_loops for each in (ours, *rivals)):
                solver = Solver([*facts, *problem.conditions])
                if _unmatched(solver, rivals, cause, loops=False) is not None:
                    message = "they may differ for a job that is resumed, or retires more than once"
                    yield Difference(cause, message, None, certain=False)
        except GaveUp:
            yield Difference(cause, "Z3 could not tell whether they differ", None, certain=False)


def _counterparts(slot: SlotPolicy, study: Study, other: Study) -> Sequence[SlotPolicy]:
    """The slot type of the same number or, if the machine is divided anew, any."""
    ours, theirs = ([each.type.number for each in one.site.slots] for one in (study, other))
    return [other.site.slots[ours.index(slot.type.number)]] if ours == theirs else other.site.slots


def _step_for_step(problem: Problem, one: Timelines, other: Timelines) -> bool:
    """Whether the other config can take each step on the way whenever this one can."""
    theirs = {step.name: step.condition for step in other.steps}
    solver = Solver([*one.scene.givens, *other.scene.facts, one.start])
    if solver.may_be(negate(all_of(other.start, *other.scene.slot_numbers))):
        return False
    passed = {
        one.first.standing,
        *(step.source.standing for step in (*problem.steps, *problem.ends)),
    }
    on_the_way = [
        s for s in one.steps if isinstance(s.outcome, Moved) and s.outcome.standing in passed
    ]
    return not any(
        not formula(step.condition).eq(twin := formula(theirs.get(step.name, False)))
        and solver.may_be(
            step.source.clocks.fit(step.source.suspended), step.condition, negate(twin)
        )
        for step in (*on_the_way, *problem.ends)
    )


def _unmatched(
    solver: Solver, rivals: Sequence[Timelines], cause: Cause, *, loops: bool
) -> Model | None:
    """A model of `solver` in whose world no rival can evict at RUN_TIME. `solver` keeps to such."""
    for rival in rivals:
        evicts = all_of(*rival.ending_in(cause).conditions, loops or rival.straight)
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
    return [each for each in variables if each.get_id() not in rival.scene.telling_times]
