"""The startd's secrets.

Only equality matters, so a copy of an id is stored as the role that the id has at its slot, and
every copy is rewritten when roles change. Ids thus need no counter, and cycles no limit.
"""

from collections.abc import Callable, Iterator, Mapping

from protocol_model.protocol import ads, child_lists, match_record, network, slot
from protocol_model.protocol.policy import is_kind, parent
from protocol_model.protocol.vocabulary import Collector, Id, Job, Layout, Position
from protocol_model.spec import Expr, Records, Truth, Value, each, ite, rule


def _copies_of_ads(s: Expr) -> Iterator[tuple[Records[ads.Ad], tuple[Expr, ...]]]:
    yield ads.fetched, (s,)
    for c in each(Collector):
        yield ads.stored, (s, c)
        for p in each(Position):
            yield ads.delayed, (s, c, p)


def _rewrite_offers(s: Expr, new_roles: Mapping[Id, Id]) -> None:
    for place, index in _copies_of_ads(s):
        place.claim_id[index] = place.claim_id[index].translated(new_roles)
        place.second_id[index] = place.second_id[index].translated(new_roles)
        place.public_id[index] = place.public_id[index].translated(new_roles)
    for lists, index in child_lists.copies(s):
        lists.claim_id[index] = lists.claim_id[index].translated(new_roles)
    slot.notice[s] = slot.notice[s].translated(new_roles)


def _rewrite(s: Expr, new_roles: Mapping[Id, Id]) -> None:
    _rewrite_offers(s, new_roles)
    slot.match_timer[s] = slot.match_timer[s].translated(new_roles)
    _rewrite_records(s, new_roles, lambda _: True)


def _rewrite_records(s: Expr, new_roles: Mapping[Id, Id], which: Callable[[Expr], Value]) -> None:
    for j in each(Job, where=lambda j: match_record.slot[j] == s and which(j)):
        match_record.claim_id[j] = match_record.claim_id[j].translated(new_roles)
    for j in each(Job):
        victim_id = match_record.victims.claim_id
        victim_id[j, s] = victim_id[j, s].translated(new_roles)
    for j in each(Job, where=lambda j: match_record.has_id(j, s, Id.DEAD)):
        match_record.forget_approval(j)


@rule
def destroy_current(s: Expr) -> None:
    """The current claim goes, and no copy of its id is good any more."""
    _rewrite(s, {Id.CURRENT: Id.DEAD})
    network.release.reset(s)
    for place, index in _copies_of_ads(s):
        place.same_claim[index] = False
    for lists, index in child_lists.copies(s):
        lists.same_claim[index] = False
    for j in each(Job, where=lambda j: match_record.slot[j] == s):
        match_record.same_claim[j] = False
    _forget_leftovers(s)


def _forget_leftovers(s: Expr) -> None:
    if is_kind(s, Layout.PARTITIONABLE):
        for j in each(Job, where=lambda j: parent[match_record.slot[j]] == s):
            match_record.has_leftovers[j] = False


@rule
def replace_all(s: Expr) -> None:
    """Final draining gives each claim a new id. (Resource.cpp: invalidateAllClaimIDs)

    A claim that is granted or pending keeps its record here, since it is about to end anyway.
    """
    dead = dict.fromkeys((Id.CURRENT, Id.PREEMPTING, Id.NEXT), Id.DEAD)
    _rewrite_offers(s, dead)
    _rewrite_records(s, dead, match_record.request.holds)
    _forget_leftovers(s)


@rule
def destroy_preempting(s: Expr) -> None:
    """No copy of the preempting id is good any more."""
    _rewrite(s, {Id.PREEMPTING: Id.DEAD})


@rule
def destroy_next(s: Expr) -> None:
    """The third id goes, if the slot has one."""
    if slot.has_next_id[s]:
        _rewrite(s, {Id.NEXT: Id.DEAD})
        slot.has_next_id[s] = False


@rule
def make_next(s: Expr) -> None:
    """A pending claim has spent the preempting id, so the slot needs a third."""
    slot.has_next_id[s] = True


@rule
def discard_leftover_next(s: Expr) -> None:
    """The third id outlives neither its pending claim's promotion nor a return to Owner."""
    destroy_next(s)


@rule
def promote_preempting(s: Expr) -> None:
    """The id of the pending claim becomes the current one."""
    _rewrite(s, {Id.PREEMPTING: Id.CURRENT})


@rule
def promote_next(s: Expr) -> None:
    """The third id becomes the preempting one, as its request replaces the pending claim."""
    _rewrite(s, {Id.PREEMPTING: Id.DEAD, Id.NEXT: Id.PREEMPTING})
    slot.has_next_id[s] = False


@rule
def make_current(s: Expr, claim_id: Expr) -> None:
    """A listed id takes the current one's place, and a new one is listed. (get_by_any_id)"""
    if claim_id == Id.FIRST_LISTED:
        destroy_current(s)
        _rewrite(s, {Id.FIRST_LISTED: Id.CURRENT, Id.SECOND_LISTED: Id.FIRST_LISTED})
    elif claim_id == Id.SECOND_LISTED:
        destroy_current(s)
        _rewrite(s, {Id.SECOND_LISTED: Id.CURRENT})


def destroy_listed(s: Expr) -> None:
    _rewrite(s, {Id.FIRST_LISTED: Id.DEAD, Id.SECOND_LISTED: Id.DEAD})


@rule
def advertised(s: Expr) -> Expr:
    """The id in the private ad, or the first of its list. (Resource.cpp: publish_private)"""
    free = ite(slot.has_consumption_policy(s), Id.FIRST_LISTED, Id.CURRENT)
    return ite(slot.has_next_id[s], Id.NEXT, ite(slot.has_claim(s), Id.PREEMPTING, free))


def is_advertised(s: Expr, claim_id: Expr) -> Truth:
    """A listed id becomes the current one as soon as a request brings it."""
    return claim_id == advertised(s) or (slot.has_consumption_policy(s) and claim_id != Id.DEAD)


@rule
def expected(s: Expr) -> Expr:
    """The only id that wins a request. (command.cpp: request_claim)"""
    return ite(slot.has_claim(s), advertised(s), Id.CURRENT)
