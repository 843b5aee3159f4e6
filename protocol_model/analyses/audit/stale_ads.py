"""Which old ads a negotiator can hold beside a claim id that preempts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from protocol_model.engines import graph
from protocol_model.engines.search import Limits
from protocol_model.protocol import negotiator, policy, slot
from protocol_model.protocol.ads import fetched, stored
from protocol_model.protocol.model import define_pool
from protocol_model.protocol.pool import Answer, JobClass, PolicyForJob, Pool, SlotClass, Updates
from protocol_model.protocol.vocabulary import Collector, CycleStep, Id, Layout, Slot, State
from protocol_model.spec import Expr, Safety, Value, Variant, in_state
from protocol_model.spec.bug import Bug
from protocol_model.spec.properties import Situation
from protocol_model.spec.system import System

_MOST_STATES = 100_000


class StaleAds(NamedTuple):
    """Besides an ad of the same claim, which may be of any age."""

    unclaimed: bool
    of_earlier_claim: bool
    undecided: bool
    """The search was cut short, so each is taken to be possible."""


@in_state(Slot)
def can_preempt(s: Expr) -> Value:
    """The negotiator may match a claimed slot, and has an id that preempts."""
    return (
        negotiator.phase.value == CycleStep.MATCHING
        and fetched.available[s]
        and slot.has_claim(s)
        and fetched.claim_id[s].among(Id.PREEMPTING, Id.NEXT)
    )


@in_state(Slot)
def holds_unclaimed_ad(s: Expr) -> Value:
    """Its ad of that slot shows no claim."""
    return can_preempt(s) and fetched.state[s] != State.CLAIMED


@in_state(Slot)
def holds_ad_of_earlier_claim(s: Expr) -> Value:
    """Its ad of that slot shows a claim that has ended."""
    return can_preempt(s) and fetched.state[s] == State.CLAIMED and not fetched.same_claim[s]


@in_state(Slot, Collector)
def offers_dynamic_slot_unclaimed(s: Expr, c: Expr) -> Value:
    """A collector has an ad that offers a dynamic slot and shows no claim."""
    is_offered = policy.is_kind(s, Layout.DYNAMIC) and stored.available[s, c]
    return is_offered and stored.state[s, c] != State.CLAIMED


_FOUND: dict[object, tuple[list[bool], bool]] = {}


def stale_ads(pool: Pool, layout: Layout, variants: Sequence[Variant]) -> StaleAds:
    """Ads cross alike for every slot, so a static one shows how. Whether a dynamic slot ever sends
    the ad that says Unclaimed does not depend on the way that it takes."""
    shipped = all(isinstance(each, Bug) and each.is_in(pool.release) for each in variants)
    static = _smallest(pool, [Layout.STATIC], with_rival=not shipped)
    crossed = (holds_unclaimed_ad, holds_ad_of_earlier_claim)
    (unclaimed, earlier), cut = _may_arise(static, variants, crossed)
    if unclaimed and layout is Layout.DYNAMIC:
        direct = replace(pool, collectors=1, updates=Updates.ORDERED)
        cut_up = _smallest(direct, [Layout.PARTITIONABLE, layout], with_rival=False)
        (unclaimed,), also_cut = _may_arise(cut_up, variants, [offers_dynamic_slot_unclaimed])
        cut |= also_cut
    return StaleAds(unclaimed, earlier, cut)


def _may_arise(
    pool: Pool, variants: Sequence[Variant], situations: Sequence[Situation]
) -> tuple[list[bool], bool]:
    """For each whether it may, and whether that is only because the search was cut short."""
    if (key := (repr(pool), *variants)) not in _FOUND:
        never = [Safety(each.predicate.__name__, "", [each], each) for each in situations]
        system = System(define_pool(pool, variants, never))
        search = graph.search(system, Limits(_MOST_STATES), keep_graph=False)
        reached = [query.violation in search.reached for query in system.queries]
        undecided = bool(search.cut) and not all(reached)
        _FOUND[key] = [each or undecided for each in reached], undecided
    return _FOUND[key]


def _smallest(pool: Pool, layouts: Sequence[Layout], *, with_rival: bool) -> Pool:
    """One job makes claim after claim, and a cycle asks at most two collectors. Only a variant can
    let the ids of a rival's pending claim outlive the claim that they were made for. A delay
    matters only where nothing else can bring an old ad after a new one."""
    users = ("holder", "rival")[: 1 + with_rival]
    treats = {user: PolicyForJob(may_preempt=dict.fromkeys(users, Answer.YES)) for user in users}
    classes = tuple(
        SlotClass(each.value, each, treats, cpus=int(each is Layout.PARTITIONABLE))
        for each in layouts
    )
    return replace(
        pool,
        slot_classes=classes,
        slots=tuple(each.name for each in classes),
        job_classes=tuple(JobClass(user, user) for user in users),
        jobs=users,
        schedds=1,
        collectors=min(pool.collectors, 2),
        in_flight=1 + (pool.updates is Updates.REORDERED and pool.collectors == 1),
    )
