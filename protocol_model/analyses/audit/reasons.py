"""Each reason for a cause apart, so that an early one does not hide a later one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from protocol_model.analyses.audit import answers, endings
from protocol_model.analyses.audit.context import AdAt
from protocol_model.analyses.audit.graph import RUN_TIME, Ending, Problem, Step
from protocol_model.analyses.audit.moves import Asked
from protocol_model.analyses.audit.results import Cause, Reason, where
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.inputs.classad.logic import Condition, all_of, any_of, negate
from protocol_model.protocol import policy
from protocol_model.site.derived import UNIVERSES
from protocol_model.site.expression import Expression, composed
from protocol_model.site.limits import Fate


class Bound(NamedTuple):
    """A reason, with the timelines that show it."""

    reason: Reason
    gave_up: bool
    timelines: Timelines
    problem: Problem


def bounds(timelines: Timelines, cause: Cause, *, graceful: bool = False) -> Iterator[Bound]:
    groups: dict[Ending, list[Step]] = defaultdict(list)
    for step in timelines.ending_in(cause, graceful=graceful):
        assert isinstance(step.outcome, Ending)
        groups[step.outcome].append(step)
    problems = {ending: timelines.problem(ends) for ending, ends in groups.items()}
    unnamed = {ending.fate: each for ending, each in problems.items() if not ending.about}
    for ending, problem in problems.items():
        if ending.about:
            yield from _least(timelines, problem, ending.about, ending.fate)
    if cause is Cause.PREEMPT_EXPRESSION:
        yield from _by_clause(timelines, unnamed)
        return
    for fate, problem in unnamed.items():
        for about, condition in _settings(timelines, cause, problem):
            yield from _least(timelines, problem, about, fate, condition)


def _least(
    timelines: Timelines, problem: Problem, about: Expression, fate: Fate, more: Condition = True
) -> list[Bound]:
    problem = problem._replace(conditions=[*problem.conditions, more])
    if (least := timelines.solver(problem).least(RUN_TIME)) is None:
        return []
    reason = Reason(about.knob, about.text, least.bound, fate, *where(about.origin))
    return [Bound(reason, least.model is None, timelines, problem)]


def _settings(
    timelines: Timelines, cause: Cause, problem: Problem
) -> Iterator[tuple[Expression, Condition]]:
    placement = timelines.context.placement
    if cause is Cause.DAEMON_SHUTDOWN:
        fast = _was_true(problem, policy.DAEMON_SHUTDOWN_FAST)
        for knob, condition in (("DAEMON_SHUTDOWN", negate(fast)), ("DAEMON_SHUTDOWN_FAST", fast)):
            own, masters = (
                each.shutdowns[knob]
                for each in (placement.machine.startd, placement.machine.master)
            )
            yield own if own.origin else masters, condition
        return
    named = {
        Cause.USER_PRIORITY: placement.preemption_requirements,
        Cause.RANK: placement.slot.running_ad["rank"],
        Cause.STALE_AD_RACE: placement.race_knob,
    }
    yield named.get(cause, Expression(cause.value, "")), True


def _yes_to(question: object, problem: Problem) -> Iterator[tuple[Step, Asked, Condition]]:
    for step in (*problem.steps, *problem.ends):
        for each in step.parts[-1]:
            for asked, yes in each.answers:
                if yes and asked.question is question:
                    yield step, asked, all_of(step.taken, each.test.holds)


def _was_true(problem: Problem, question: object) -> Condition:
    return any_of(*(condition for *_, condition in _yes_to(question, problem)))


def preempt_clauses(timelines: Timelines) -> list[tuple[Expression, Expression]]:
    """Each clause of PREEMPT and of its variants by universe, and the test of whether it counts."""
    ad = timelines.context.slot.running_ad
    found = [(each, each) for each in endings.clauses(ad["preempt"])]
    for name, number in UNIVERSES.items():
        if (variant := ad.get(f"preempt_{name.lower()}")) and variant.origin:
            form = f"TARGET.JobUniverse == {number} && {{0}}"
            found += [(each, composed(form, each)) for each in endings.clauses(variant)]
    return found


def _by_clause(timelines: Timelines, problems: dict[Fate, Problem]) -> Iterator[Bound]:
    """A clause is given the fate and the time that it has by itself, where it can act alone."""
    clauses = preempt_clauses(timelines)
    whole = timelines.context.slot.running_ad["preempt"]
    least = {
        fate: found[0]
        for fate, problem in problems.items()
        if (
            found := _least(timelines, problem, clauses[0][0] if len(clauses) == 1 else whole, fate)
        )
    }
    if not clauses or (len(clauses) == 1 and len(least) < 2):
        yield from least.values()
        return
    tests = [test for _, test in clauses]

    def of_clause(number: int, *, alone: bool) -> list[Bound]:
        (clause, test), others = clauses[number], tests[:number] + tests[number + 1 :]
        return [
            bound
            for fate in least
            for fires in [_fires(timelines, problems[fate], test, others if alone else None)]
            for bound in _least(timelines, problems[fate], clause, fate, fires)
        ]

    numbers = range(len(clauses))
    found = [b for n in numbers for b in of_clause(n, alone=True) or of_clause(n, alone=False)]
    yield from found
    first = min(least.values(), key=lambda each: each.reason.earliest, default=None)
    if first and all(each.reason.earliest > first.reason.earliest for each in found):
        jointly = (each for number in numbers for each in of_clause(number, alone=False))
        yield next((b for b in jointly if b.reason.earliest == first.reason.earliest), first)


def _fires(
    timelines: Timelines, problem: Problem, clause: Expression, others: Sequence[Expression] | None
) -> Condition:
    """PREEMPT comes true with this clause. With `others`, it alone is true then and later."""

    def is_true(each: Expression, at: AdAt) -> Condition:
        return answers.passes(timelines.context, each, at).holds

    def is_the_one(at: AdAt) -> Condition:
        return all_of(is_true(clause, at), *(negate(is_true(each, at)) for each in others or ()))

    firings = (
        all_of(taken, is_the_one(timelines.claim.after(step.source.at, asked)))
        for step, asked, taken in _yes_to(policy.PREEMPT, problem)
    )
    ends = () if others is None else problem.ends
    return all_of(
        any_of(*firings), *(any_of(negate(s.taken), is_the_one(s.source.at)) for s in ends)
    )


def merged(found: Sequence[Bound]) -> list[Bound]:
    """One for each reason, the earliest first. Of equals, one that Z3 decided is kept."""
    first: dict[object, Bound] = {}
    for bound in sorted(found, key=lambda each: (each.reason.earliest, each.gave_up)):
        first.setdefault(replace(bound.reason, earliest=0), bound)
    return list(first.values())
