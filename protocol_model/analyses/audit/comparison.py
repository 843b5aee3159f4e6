"""Whether two configs allow the same evictions at the same run times.

Both see one world: the same job, the same rivals, and the same values of whatever is unknown. They
differ if, in some world, one can evict for a cause at a run time at which the other cannot.
"""

from collections.abc import Iterator, Sequence

import z3

from protocol_model.analyses.audit import witnesses
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.jobs import Job
from protocol_model.analyses.audit.matches import NEVER_SUSPENDED, SUSPENDABLE_FROM
from protocol_model.analyses.audit.results import UNPROVOKED, Cause, Difference, Eviction
from protocol_model.analyses.audit.site import SlotPolicy
from protocol_model.analyses.audit.solving import GaveUp, Solver, integer
from protocol_model.analyses.audit.study import Study, soonest
from protocol_model.analyses.audit.timelines import RUN_TIME, Timelines
from protocol_model.inputs.classad.logic import Condition, all_of, formula


def differences(new: Study, old: Study) -> Iterator[Difference]:
    """At most one for each cause."""
    for cause in Cause:
        now, before = new.causes[cause], old.causes[cause]
        if now.earliest != before.earliest:
            message = f"{_when(now)} under the new config, {_when(before)} under the old"
            certain = not (now.undecided or before.undecided)
            yield Difference(cause, message, soonest([now, before]).witness, certain)
        elif now.possible and cause in UNPROVOKED:
            undecided = None
            for found in _in_detail(cause, new, old):
                if found.certain:
                    yield found
                    break
                undecided = found
            else:
                yield from filter(None, [undecided])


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
        timelines = study.timelines(slot, job)
        rivals = [other.timelines(each, others_job) for each in _counterparts(slot, study, other)]
        problem = timelines.ending_in(cause)
        if not problem.ends or any(_step_for_step(cause, timelines, rival) for rival in rivals):
            continue
        facts = [fact for each in (timelines, *rivals) for fact in each.scene.facts]
        unmatched = [_cannot_evict(rival, cause) for rival in rivals]
        solver = Solver([*facts, *problem.conditions, *unmatched], quantified=True)
        try:
            model = solver.find()
        except GaveUp:
            yield Difference(cause, "Z3 could not tell whether the configs differ", None, False)
            continue
        if model is not None:
            if (least := solver.least(RUN_TIME)) and least.model is not None:
                model = least.model
            solver.add(integer(model, RUN_TIME) == RUN_TIME)
            at = spell_duration(integer(model, RUN_TIME))
            witness = witnesses.tell(timelines, problem, solver, model)
            yield Difference(
                cause, f"only the {side} config allows this eviction, at {at}", witness
            )


def _counterparts(slot: SlotPolicy, study: Study, other: Study) -> Sequence[SlotPolicy]:
    """The slot type of the same number or, if the machine is divided anew, any."""
    ours, theirs = ([each.type.number for each in one.site.slots] for one in (study, other))
    return [other.site.slots[ours.index(slot.type.number)]] if ours == theirs else other.site.slots


def _step_for_step(cause: Cause, one: Timelines, other: Timelines) -> bool:
    """Whether each step that leads to the cause is possible just when the other config's is."""
    problem, theirs = one.ending_in(cause), {step.name: step for step in other.steps}
    if {step.name for step in one.steps} != theirs.keys():
        return False
    solver = Solver([*one.scene.givens, *other.scene.facts])
    pairs = [(one.start, other.start), (one.suspensions, other.suspensions)]
    pairs.append((all_of(*one.scene.slot_numbers), all_of(*other.scene.slot_numbers)))
    if any(solver.may_be(formula(ours) != formula(twin)) for ours, twin in pairs):
        return False
    solver.add(one.start)
    return not any(
        solver.may_be(
            step.source.clocks.fit(step.source.suspended),
            formula(step.condition) != formula(theirs[step.name].condition),
        )
        for step in (*problem.steps, *problem.ends)
    )


def _cannot_evict(timelines: Timelines, cause: Cause) -> Condition:
    evicts = formula(all_of(*timelines.ending_in(cause).conditions))
    variables = [*timelines.claim.variables, NEVER_SUSPENDED, SUSPENDABLE_FROM]
    return z3.ForAll(variables, z3.Not(evicts))
