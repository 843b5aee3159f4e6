"""How a run ends: by one of the model's steps, or by a limit outside its state machine."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import prod

import z3

from protocol_model.analyses.audit import answers, other_ads
from protocol_model.analyses.audit.claim import Alternative, Claim, happens
from protocol_model.analyses.audit.context import JOB, JOB_START, NO_JOB, AdAt, Test, both
from protocol_model.analyses.audit.graph import Ending, Status, Stay, Step
from protocol_model.analyses.audit.results import Cause
from protocol_model.analyses.audit.steps import Stopped
from protocol_model.inputs.classad.logic import all_of, any_of, either, formula, negate
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import Chain, Literal, Node, unparse
from protocol_model.protocol import vocabulary
from protocol_model.protocol.startd import lifecycle
from protocol_model.protocol.vocabulary import Approval, JobStatus
from protocol_model.site import limits
from protocol_model.site.expression import Expression
from protocol_model.site.limits import Fate, Limit
from protocol_model.spec import Action

ANY = Ending(Cause.CHANGED_RULE, Fate.REQUEUED)
"""Stands in where only the time of a step matters."""

MOST_CLAUSES = 16
_MOST_OF_A_CONJUNCTION = 8
_FOR_EVER = 10**8
_RUNNING, _SUSPENDED = z3.IntVal(2), z3.IntVal(7)
_CALENDAR = {"clockmin": range(0, 1440, 30), "clockday": range(7)}
_FATES = {JobStatus.HELD: Fate.HELD, JobStatus.REMOVED: Fate.REMOVED}
_BY_APPROVAL = {
    Approval.PRIORITY: Cause.USER_PRIORITY,
    Approval.RANK: Cause.RANK,
    Approval.FREE_SLOT: Cause.STALE_AD_RACE,
}
_SELF_MADE = (Cause.PREEMPT_EXPRESSION, Cause.DAEMON_SHUTDOWN, Cause.RANK, Cause.USER_PRIORITY)

Found = Iterator[tuple[Ending, Alternative]]


def of_the_model(stop: Stopped, meant: Status, added: Action | None) -> Ending:
    """The startd can only guess from the ranks why a claim is pending; the match tells."""
    fate, order = _FATES.get(stop.status, Fate.REQUEUED), meant.order
    if order and meant.provoked:
        return Ending(order.cause, fate, graceful=order.graceful)
    if order and order.defrag and stop.cause is vocabulary.Cause.DRAIN:
        return Ending(Cause.DEFRAG, fate, order.defrag.setting)
    cause = next((each for each in _SELF_MADE if each == stop.cause.value), Cause.CHANGED_RULE)
    if cause in (Cause.RANK, Cause.USER_PRIORITY):
        cause = _BY_APPROVAL.get(meant.pending, cause)
    return Ending(cause, fate, None if added is None else Expression(added.name, added.description))


def clauses(expression: Expression) -> list[Expression]:
    """One must be true for the whole to be: `a && (b || c)` has `a && b` and `a && c`."""
    if expression.doubt:
        return [expression]
    parts = _disjuncts(parse(expression.text))
    if len(parts) > MOST_CLAUSES:
        return [expression]
    return [replace(expression, text=text) for text in dict.fromkeys(map(unparse, parts))]


def _disjuncts(node: Node) -> list[Node]:
    if not isinstance(node, Chain):
        return [] if node == Literal(False) else [node]
    if set(node.operators) == {"||"}:
        return [each for operand in node.operands for each in _disjuncts(operand)]
    is_truth_test = node.operators == ("=?=",) and node.operands[1] == Literal(True)
    if is_truth_test or set(node.operators) == {"&&"}:
        choices = list(map(_disjuncts, node.operands))
        if prod(map(len, choices)) <= _MOST_OF_A_CONJUNCTION:
            return [replace(node, operands=each) for each in product(*choices)]
    return [node]


def outside_the_model(claim: Claim, stay: Stay, steps: Sequence[Step]) -> Found:
    """`steps` are the model's own from this stay."""
    if stay.status.provoked:
        return
    placement = claim.context.placement
    for limit in placement.limits_at_schedd:
        yield from _limit(claim, stay, limit, _at_schedd(claim, stay), NO_JOB)
    for limit in placement.limits_at_starter:
        yield from _limit(claim, stay, limit, stay.at, JOB)
    yield from _hibernation(claim, stay)
    if stay.status.suspended and not stay.status.view.shutting_down:
        yield from _endless_suspension(claim, stay, steps)
    if stay.status == Status(claim.steps.first_view):  # These do not depend on the job's clocks.
        yield from _schedd_shutdown(claim, stay)
        yield from _admitted_by_a_drain(claim, stay)


def _at_schedd(claim: Claim, stay: Stay) -> AdAt:
    """The shadow may hear of a suspension late, or not at all."""
    now, was_suspended = stay.clocks.now, stay.clocks.suspended_time > 0
    changed = claim.time(f"last change of JobStatus/{stay.status}")
    is_noted = all_of(was_suspended, changed >= JOB_START, changed <= now)
    shown = stay.status.suspended and claim.flag(f"JobStatus says so/{stay.status}")
    figures = {
        "JobStatus": either(shown, _SUSPENDED, _RUNNING),
        "EnteredCurrentStatus": either(is_noted, changed, JOB_START),
        "ServerTime": now,
    }
    return AdAt(stay.at.instant, now, figures, name=JOB, configured={})


def _limit(claim: Claim, stay: Stay, limit: Limit, at: AdAt, target: str) -> Found:
    whole = answers.passes(claim.context, limit.test, at, target)
    for clause in clauses(limit.setting) if limit.form == "{0}" else [limit.setting]:
        own = answers.passes(claim.context, replace(limit, setting=clause).test, at, target)
        story, need = f"{clause.knob} strikes", f"{clause.knob} being enforced" * bool(limit.flaw)
        strikes = Alternative(both(own, whole), stay.clocks.now, story, relies_on=need)
        yield Ending(Cause.JOB_LIMIT, limit.fate, clause), strikes


def _hibernation(claim: Claim, stay: Stay) -> Found:
    context = claim.context
    if limit := limits.hibernation(context.slot):
        test = answers.passes(context, limit.test, stay.at)
        if context.slot.type.partitionable:
            parent = other_ads.parent(context.slot, stay.at, hosts_the_job=True)
            test = both(test, answers.passes(context, limit.test, parent, NO_JOB))
        story = "HIBERNATE names a sleep state in every slot, and the machine goes to sleep"
        yield (
            Ending(Cause.HIBERNATION, limit.fate, limit.setting),
            Alternative(test, stay.at.now, story),
        )


def _schedd_shutdown(claim: Claim, stay: Stay) -> Found:
    for setting in claim.context.placement.schedd_shutdowns:
        test = answers.passes(claim.context, setting, other_ads.daemon("schedd", stay.at), NO_JOB)
        story = f"The schedd shuts itself down, as {setting.knob} is true in its own ad"
        ending = Ending(Cause.DAEMON_SHUTDOWN, Fate.REQUEUED, setting)
        yield ending, Alternative(test, stay.at.now, story)


def _admitted_by_a_drain(claim: Claim, stay: Stay) -> Found:
    context = claim.context
    by_default = context.placement.start_while_draining
    drains = [(Ending(Cause.DRAIN, Fate.REQUEUED, by_default, graceful=True), Test(True))]
    for each in context.placement.defrags:
        if each.schedule == "graceful":
            ending = Ending(Cause.DEFRAG, Fate.REQUEUED, each.start or by_default)
            drains.append((ending, other_ads.is_picked_by(context, each, stay.at)))
    for ending, chosen in drains:
        assert ending.about
        admits = answers.passes(context, ending.about, claim.activation)
        story = f"{ending.about.knob} let the job start during a drain, whose last old job ends"
        yield ending, Alternative(both(chosen, admits), stay.at.now, story)


def _endless_suspension(claim: Claim, stay: Stay, steps: Sequence[Step]) -> Found:
    """If it never ends, then years later the policy does nothing, at any time of the week."""
    polls = [step.parts[-1] for step in steps if step.action is lifecycle.policy_is_polled]
    resumes = answers.passes(claim.context, "CONTINUE", stay.at)
    readings = [reading for poll in polls for each in poll for reading in each.test.readings]
    idle = formula(negate(any_of(*map(happens, polls))))
    calendar = {
        unknown.name.lower(): unknown.value.integer
        for reading in readings
        for unknown in reading.translation.unknowns
        if unknown.name.lower() in _CALENDAR and unknown.instant == stay.at.instant
    }
    settings = ([(term, z3.IntVal(n)) for n in _CALENDAR[key]] for key, term in calendar.items())
    always = all_of(*(z3.substitute(idle, *each) for each in product(*settings)))
    since = stay.clocks.entered_activity
    test = Test(all_of(always, stay.clocks.now - since >= _FOR_EVER), resumes.readings)
    story = "CONTINUE need never come true, and nothing else ends the suspension"
    about = claim.context.slot.running_ad["suspend"]
    yield Ending(Cause.SUSPENSION, Fate.SUSPENDED, about), Alternative(test, since, story)
