"""The negotiator's accountant, in a pool that has concurrency limits. (Accountant.cpp)

It believes the ads, however old they are. What it charged in the last cycle counts only where an ad
says Matched.
"""

from protocol_model.history import changes
from protocol_model.protocol import ads, concurrency_limits, events, match_record, policy, slot
from protocol_model.protocol.ads import Ad, fetched
from protocol_model.protocol.vocabulary import (
    NEGOTIATOR,
    Job,
    Layout,
    Limit,
    LimitList,
    Slot,
    Stage,
    State,
    Submitter,
    Units,
)
from protocol_model.spec import (
    OBSERVER,
    Expr,
    Field,
    Record,
    Records,
    Truth,
    Variable,
    each,
    exists,
    forall,
    holds,
    rule,
    total,
)


class Charge(Record):
    """The accountant's record of a slot."""

    user = Field(Submitter)
    limits = Field(LimitList)
    """Those of the match, which a Matched slot does not advertise."""


charges = Records("accountant", Charge, Slot, owner=NEGOTIATOR, survives_restart=True)
"""Whom each slot is charged to."""
in_use = Variable("accountant.in_use", Units, Limit, owner=NEGOTIATOR)
"""How much of each limit this cycle takes to be in use."""
missed_a_change = Variable("accountant.missed_a_change", bool, owner=OBSERVER)
"""This cycle counted from an ad that was out of date, or while a request was on its way."""


def forget_counts() -> None:
    missed_a_change.value = False
    for limit in each(Limit):
        in_use[limit] = 0


def settle_accounts(c: Expr) -> None:
    """The public ads have just come from this collector."""
    if not concurrency_limits.are_in_force():
        return
    missed_a_change.value = holds(lambda: _misses_a_change(c))
    check_matches()
    load_limits()
    events.usage_counted()
    for s in each(Slot):
        fetched[s] = concurrency_limits.unpublish(fetched[s])  # Nothing else reads it.


def _misses_a_change(c: Expr) -> Truth:
    def is_out_of_date(s: Expr) -> Truth:
        then, now = ads.stored[s, c], concurrency_limits.publish(s, Ad())
        return (
            then.holder != now.holder
            or then.limits != now.limits
            or then.preempting_limits != now.preempting_limits
            or (then.state == State.MATCHED and slot.state[s] != State.MATCHED)
        )

    return exists(Slot, is_out_of_date) or exists(
        Job, lambda j: match_record.stage[j] == Stage.REQUESTED and concurrency_limits.of_job(j)
    )


@rule
def check_matches() -> None:
    """A Matched slot keeps its charge, and any other goes to its ad's holder. (CheckMatches)"""
    for s in each(Slot, where=lambda s: fetched.state[s] != State.MATCHED):
        charges[s] = Charge(user=fetched.holder[s])


@rule
def load_limits() -> None:
    """The accountant counts each limit afresh from the ads. (LoadLimits)"""
    for limit in each(Limit):
        in_use[limit] = _advertised_use(limit)


def _advertised_use(limit: Expr) -> Expr:
    def used_by(s: Expr) -> Expr:
        current, pending, matched = (
            policy.increment[limits, limit]
            for limits in (fetched.limits[s], fetched.preempting_limits[s], charges.limits[s])
        )
        return current + pending + matched

    return total(Slot, used_by)


@rule
def permits(j: Expr) -> Truth:
    """No limit that the job names may pass its maximum. (rejectForConcurrencyLimits)"""

    def has_room(limit: Expr) -> Truth:
        needed = policy.increment[concurrency_limits.of_job(j), limit]
        return needed == 0 or in_use[limit] + needed <= policy.limit_max[limit]

    return not concurrency_limits.are_in_force() or forall(Limit, has_room)


@rule
def add_match(s: Expr, j: Expr) -> None:
    """The accountant charges a match, unless the slot is charged to that user already. (AddMatch)

    A partitionable slot that is matched again in one cycle gets a record for each match.
    """
    if not concurrency_limits.are_in_force():
        return
    user, limits = policy.submitter[policy.autocluster[j]], concurrency_limits.of_job(j)
    may_skip = not policy.release_has(changes.EVERY_MATCH_IS_CHARGED)
    if may_skip and charges.user[s] == user and not policy.is_kind(s, Layout.PARTITIONABLE):
        return
    charges[s] = Charge(user=user, limits=limits if policy.pool().informs_startd else None)
    for limit in each(Limit):
        in_use[limit] += policy.increment[limits, limit]
