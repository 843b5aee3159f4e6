"""The negotiator's cycle: two queries, then matches. (matchmaker.cpp)

It may make any match that the ads it fetched and the policy allow, so a verdict covers every
order of priorities, every quota and every choice among slots.
"""

from protocol_model.history import changes
from protocol_model.protocol import (
    accountant,
    ads,
    child_lists,
    concurrency_limits,
    consumption,
    events,
    match_record,
    network,
    policy,
    schedd,
    slot,
    victims,
)
from protocol_model.protocol.ads import Ad, fetched
from protocol_model.protocol.policy import pool
from protocol_model.protocol.vocabulary import (
    NEGOTIATOR,
    Approval,
    Collector,
    CycleStep,
    Id,
    Job,
    Slot,
    State,
)
from protocol_model.spec import (
    Expr,
    Fairness,
    Truth,
    Variable,
    action,
    each,
    exists,
    holds,
    ite,
    log,
    only_finitely_often,
    require,
    rule,
    send,
    tell,
)

phase = Variable("negotiator.phase", CycleStep, owner=NEGOTIATOR)
"""Where the negotiator is in its cycle."""
requested = Variable("negotiator.requested", bool, Job, owner=NEGOTIATOR)
"""The job's schedd asked this cycle for a match, and has had none. It is kept only for a job whose
match could go to one of another kind."""


@action(Collector, by=NEGOTIATOR, fair=Fairness.WEAK, fair_per=[])
def first_query(c: Expr) -> None:
    """The negotiator begins a cycle with a query. (matchmaker.cpp: obtainAdsFromCollector)

    Each query picks its collector afresh.
    """
    require(phase.value == CycleStep.MATCHING)
    if exists(Slot, lambda s: exists(Job, lambda j: must_match(s, j))):
        only_finitely_often()  # A share or a quota stood in the way.
    for s in each(Slot):
        fetched[s] = Ad()
    for d in child_lists.all_children():
        child_lists.fetched.reset(d)
    for j in each(Job):
        requested[j] = False
    accountant.forget_counts()
    log("---------- Started Negotiation Cycle ----------")
    phase.value = CycleStep.BETWEEN_QUERIES
    fetch_first(c)


@action(Collector, by=NEGOTIATOR, fair=Fairness.WEAK, fair_per=[])
def second_query(c: Expr) -> None:
    """The negotiator makes its other query. (matchmaker.cpp: obtainAdsFromCollector)"""
    require(phase.value == CycleStep.BETWEEN_QUERIES)
    fetch_second(c)
    begin_matching()


@rule
def fetch_first(c: Expr) -> None:
    """The first query is for the private ads."""
    fetch_private_ads(c)


@rule
def fetch_second(c: Expr) -> None:
    """The second query is for the public ads."""
    fetch_public_ads(c)


@rule
def fetch_private_ads(c: Expr) -> None:
    """The negotiator gets each slot's claim ids from a collector."""
    log("Getting startd private ads ...")
    tell(f"The negotiator fetches the private ads, with the claim ids, from {c}.")
    events.ads_fetched(c, False, True)
    for s in each(Slot):
        ad = ads.stored[s, c]
        _answer(c, ad, f"private ads: {s} {ad.claim_id} id")
        fetched[s] = join(fetched[s], ad)
    for d in child_lists.all_children():
        child_lists.fetched.claim_id[d] = child_lists.stored.claim_id[d, c]


@rule
def fetch_public_ads(c: Expr) -> None:
    """The negotiator gets each slot's public ad, and the accountant reads them all."""
    by_type = policy.release_has(changes.LOGS_AD_TYPES_FETCHED)
    log(f"Getting {'Scheduler, Submitter and Machine' if by_type else 'all public'} ads ...")
    tell(f"The negotiator fetches the public ads from {c}.")
    events.ads_fetched(c, True, False)
    for s in each(Slot):
        ad = ads.stored[s, c]
        _answer(c, ad, f"public ads: {s} {ad.state}")
        fetched[s] = join(project(ad), fetched[s])
    for d in child_lists.all_children():
        given = child_lists.fetched.claim_id[d]
        child_lists.fetched[d] = child_lists.stored[d, c]._replace(claim_id=given)
    accountant.settle_accounts(c)


@rule
def project(ad: Ad) -> Ad:
    """With preemption off, the query asks for only some attributes of a Claimed slot."""
    if pool().considers_preemption:
        return ad
    return ad._replace(preempting_limits=ite(ad.state == State.CLAIMED, None, ad.preempting_limits))


def _answer(c: Expr, ad: Ad, text: str) -> None:
    send(c, NEGOTIATOR, text, when=ad.state != State.ABSENT)


@rule
def join(public: Ad, private: Ad) -> Ad:
    """One update's public ad with another's private ad. Only claim ids are private."""
    return public._replace(
        claim_id=private.claim_id, has_second_id=private.has_second_id, second_id=private.second_id
    )


@rule
def begin_matching() -> None:
    """The negotiator trims the slots, and asks the schedds for their idle jobs."""
    phase.value = CycleStep.MATCHING
    for s in each(Slot, where=lambda s: not (is_candidate(s) and ads_belong_together(s))):
        fetched[s] = Ad()
    if _has_unlike_siblings():
        for j in each(Job, where=_may_lose_its_match):
            requested[j] = True


def _may_lose_its_match(j: Expr) -> Truth:
    return schedd.asks_for_match(j) and exists(Job, lambda k: _are_unlike_siblings(j, k))


def _has_unlike_siblings() -> bool:
    return len(pool().submitters) < len(pool().job_classes)


def _are_unlike_siblings(j: Expr, k: Expr) -> Truth:
    return schedd.are_siblings(j, k) and policy.autocluster[j] != policy.autocluster[k]


@rule
def ads_belong_together(s: Expr) -> Truth:
    """The join compares the slot's name and address, and nothing else. (MakeClaimIdHash)"""
    return True


@rule
def is_candidate(s: Expr) -> Truth:
    """Slots that no match may preempt leave the cycle. (trimStartdAds_PreemptionLogic)"""
    if not pool().considers_preemption:
        return fetched.available[s] and fetched.state[s] != State.CLAIMED
    # pslotMultiMatch finds a dynamic slot's ad in a map that was made before the trimming.
    return fetched.available[s] and (
        pool().considers_early_preemption
        or victims.is_left_to_parent(s)
        or not fetched.retirement_left[s]
    )


@rule
def could_run(s: Expr, j: Expr) -> Truth:
    """The fetched ad offers the slot, and has room for the job. (matchmakingAlgorithm)"""
    return (
        fetched.available[s]
        and not victims.is_left_to_parent(s)
        and slot.fits(s, policy.autocluster[j], fetched.cpus[s])
    )


@rule
def approve(s: Expr, j: Expr) -> Approval:
    """The kind of match that the fetched ad and the policy allow. (matchmakingAlgorithm)"""
    job, user = policy.autocluster[j], fetched.user[s]
    if not (could_run(s, j) and policy.START(s, job) and policy.REQUIREMENTS(s, job)):
        return Approval.NONE
    if not user:
        return Approval.FREE_SLOT
    rank = policy.rank_of(s, job)
    if rank > fetched.rank[s]:
        return Approval.RANK
    if (
        rank == fetched.rank[s]
        and user != policy.submitter[job]
        and policy.PREEMPTION_REQUIREMENTS(s, job, user)
    ):
        return Approval.PRIORITY
    return Approval.NONE


def must_match(s: Expr, j: Expr) -> Truth:
    """A free or rank match that is allowed whatever the free choices and the priorities are."""
    job = policy.autocluster[j]
    return (
        schedd.asks_for_match(j)
        and accountant.permits(j)
        and (could_run(s, j) or victims.must_make_room(s, job))
        and policy.surely_accept_each_other(s, job)
        and (not fetched.user[s] or policy.least_rank[policy.slot_type[s], job] > fetched.rank[s])
    )


@action(Slot, Job, by=NEGOTIATOR, fair=Fairness.WEAK, fair_per=[])
def match(s: Expr, j: Expr) -> None:
    """The negotiator matches an idle job to a slot. (matchmaker.cpp: matchmakingProtocol)

    Some match is made while one must be, but which one is never fair.
    """
    require(phase.value == CycleStep.MATCHING, schedd.asks_for_match(j), accountant.permits(j))
    approval = approve(s, j)
    require(approval is not Approval.NONE)
    make_match(s, j, approval)


def make_match(s: Expr, j: Expr, approval: Approval) -> None:
    _announce(s, j, j, approval)
    _deliver(s, j, j, approval)


@action(Slot, Job, Job, by=NEGOTIATOR)
def match_goes_to_another_job(s: Expr, j: Expr, next_job: Expr) -> None:
    """The schedd gives a job's match to another. (schedd.cpp: scheduler_handleMatch)

    Since the schedd asked, the job has left the queue, or has got a claim without the negotiator.
    """
    require(_has_unlike_siblings(), phase.value == CycleStep.MATCHING)
    require(requested[j], holds(lambda: not match_record.is_offered(j)), accountant.permits(j))
    require(holds(lambda: _are_unlike_siblings(j, next_job) and schedd.asks_for_match(next_job)))
    require(could_run(s, next_job))
    require(schedd.schedd_may_pick(s, next_job, fetched.rank[s], concurrency_limits.of_job(j)))
    approval = approve(s, j)
    require(approval is not Approval.NONE)
    only_finitely_often()
    _announce(s, j, next_job, approval)
    tell(f"Job {j} is no longer idle, so its schedd gives the match to job {next_job}.")
    _deliver(s, j, next_job, approval)


def _announce(s: Expr, j: Expr, taker: Expr, approval: Approval) -> None:
    events.matched(s, taker, approval)
    log(f"Matched {j} preempting {fetched.user[s]} {s}")
    tell(f"The negotiator matches job {j} to {s}, as {approval.value}.")


def _deliver(s: Expr, j: Expr, taker: Expr, approval: Approval) -> None:
    if pool().informs_startd:
        _inform_startd(s)
    send(NEGOTIATOR, policy.schedd[taker], f"match: {s}")
    schedd.receive_match(s, taker, approval)
    accountant.add_match(s, j)
    requested[j] = False
    given = fetched.claim_id[s]
    if consumption.stays_in_cycle(s, j):
        consumption.deduct(s, j)
    else:
        remove_from_cycle(s)
    events.match_sent(s, given)


@rule
def notice_for(s: Expr) -> network.MatchInfo:
    """What the negotiator puts in MATCH_INFO."""
    return network.MatchInfo(claim_id=fetched.claim_id[s])


def _inform_startd(s: Expr) -> None:
    if fetched.claim_id[s] != Id.DEAD:
        network.match_info.send(s, notice_for(s), NEGOTIATOR, policy.startd[s], "MATCH_INFO")


@rule
def remove_from_cycle(s: Expr) -> None:
    """A slot is matched once in a cycle."""
    fetched[s] = Ad()
    for d in child_lists.children_of(s):
        child_lists.fetched.reset(d)
