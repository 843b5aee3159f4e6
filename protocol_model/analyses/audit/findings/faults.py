"""The faults of today's HTCondor that a config is open to. counterexamples/ has a trace of each."""

from collections.abc import Iterator

from protocol_model.analyses.audit import answers
from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.context import NO_JOB, AdAt
from protocol_model.analyses.audit.findings.common import (
    CLOCKS,
    finding,
    may_be,
    setting,
    while_running,
)
from protocol_model.analyses.audit.findings.firing import is_matched_for
from protocol_model.analyses.audit.findings.preemption import rank_tells_jobs_apart
from protocol_model.analyses.audit.results import Cause, Finding, Severity
from protocol_model.analyses.audit.timelines import Timelines
from protocol_model.history import changes
from protocol_model.inputs.classad.logic import negate
from protocol_model.protocol.vocabulary import Activity, Approval
from protocol_model.site.attributes import OF_A_SUBMITTER
from protocol_model.site.groups import group_names

_WHY_THE_RACE = {
    "COLLECTOR_HOST": "its two queries may reach different collectors",
    "CONDOR_VIEW_HOST": "relayed updates can overtake each other",
    "UPDATE_COLLECTOR_WITH_TCP": "updates can overtake each other",
}
_A_LONG_TIME = 10**8


def stale_ad_race(audit: Audit) -> Iterator[Finding]:
    for each in audit.placements:
        if audit.eviction(Cause.STALE_AD_RACE, [each]).possible:
            why = _WHY_THE_RACE.get(each.race_knob.knob, "it fetches the public ads first")
            message = (
                "The negotiator can take a claimed static slot for a free one, and evict its job "
                f"whatever the preemption knobs say: {why}."
            )
            fix = f"Set {each.race_fix[0]}." if each.race_fix else "Upgrade to 8.0.6 or later."
            yield finding("stale-ad-race", Severity.WARNING, each.race_knob, message, fix)


def of_the_protocol(audit: Audit) -> Iterator[Finding]:
    for timelines in audit.all_timelines():
        placement = timelines.context.placement
        by_rank = is_matched_for(timelines, Approval.RANK) and rank_tells_jobs_apart(timelines)
        if by_rank:
            yield from _of_rank(timelines)
        if not (by_rank or is_matched_for(timelines, Approval.PRIORITY)):
            continue
        if placement.pool.informs_startd:
            yield finding(
                "late-match-notice",
                Severity.INFO,
                setting(placement.negotiator, "NEGOTIATOR_INFORM_STARTD"),
                "A match notice that comes after its request starts a timer, which drops the "
                "preempting claim while the job retires.",
                "Set NEGOTIATOR_INFORM_STARTD = False.",
            )
        if placement.pool.tree and not placement.pool.relays_claimed_private_ads:
            yield finding(
                "relay-hides-preempting-ids",
                Severity.WARNING,
                setting(placement.relay, "COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS"),
                "The relay keeps claimed slots' ids to itself, so every preempting job is matched "
                "and then refused.",
                "Set COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS = True.",
            )


def of_the_startd(audit: Audit) -> Iterator[Finding]:
    for timelines in audit.all_timelines():
        placement, release = timelines.context.placement, audit.site.release
        pool, slot = placement.pool, placement.slot
        if placement.defrags:
            yield from _of_draining(timelines)
        keeps_state = release.has(changes.PARTITIONABLE_SLOT_KEEPS_STATE)
        if pool.informs_startd and slot.type.partitionable and keeps_state:
            yield finding(
                "partitionable-slot-stays-matched",
                Severity.WARNING,
                setting(placement.negotiator, "NEGOTIATOR_INFORM_STARTD"),
                "A partitionable slot that gets a match notice stays Matched, and is not offered "
                "again.",
                "Set NEGOTIATOR_INFORM_STARTD = False.",
            )
        if pool.relay_filters and release.has(changes.SECRETS_KEPT_APART):
            yield finding(
                "relay-filter-ignores-claim-ids",
                Severity.WARNING,
                setting(placement.relay, "COLLECTOR_FORWARD_FILTERING"),
                "The relay holds back an update in which only the claim id is new, so jobs are "
                "matched with a dead id and refused.",
                "Set COLLECTOR_FORWARD_FILTERING = False.",
            )


def _of_draining(timelines: Timelines) -> Iterator[Finding]:
    context = timelines.context
    ad, defrag = context.slot.running_ad, context.placement.defrags[0].setting
    if ad["maxjobretirementtime"].origin:
        yield finding(
            "drain-leaves-no-retirement",
            Severity.INFO,
            defrag,
            "If a drain is cancelled after its last old job has ended but before the startd finds "
            "it complete, the startd keeps MaxJobRetirementTime at 0 for later jobs.",
            "Look for MaxJobRetirementTime = 0 in condor_status, and restart such a startd.",
        )
    is_owner = answers.passes(context, "IsOwner", AdAt("any time", CLOCKS.now), NO_JOB)
    if ad["isowner"].origin and may_be(context, is_owner.holds):
        yield finding(
            "cancelled-drain-aborts-startd",
            Severity.WARNING,
            ad["isowner"],
            "If condor_defrag cancels a drain while IS_OWNER is true, the startd can abort later.",
            "Set IS_OWNER = False on machines that are drained.",
        )


def _of_rank(timelines: Timelines) -> Iterator[Finding]:
    context = timelines.context
    rank = context.slot.running_ad["rank"]
    fix = "Have RANK depend only on the submitter."
    if context.placement.mentions(rank) - context.slot.running_ad.keys() - OF_A_SUBMITTER.keys():
        for code, how in (
            ("rank-match-meets-next-job", "land on the next job of the same claim"),
            ("match-goes-to-another-job", "be given by the schedd to another of its jobs"),
        ):
            message = f"A match by {rank.knob} can {how}, and so evict a job of equal rank."
            yield finding(code, Severity.INFO, rank, message, fix)
    at, clocks = while_running(timelines.claim, Activity.BUSY)
    retires = answers.seconds(context, answers.RETIREMENT, at).value > 0
    lasts = negate(answers.worklife_is_over(context, at, _A_LONG_TIME).holds)
    early = context.placement.pool.considers_early_preemption
    if not early and may_be(context, timelines.start, clocks, retires, lasts):
        yield finding(
            "short-jobs-keep-rank-out",
            Severity.WARNING,
            context.slot.running_ad["maxjobretirementtime"],
            "With a retirement time and no CLAIM_WORKLIFE, a claim that is reused for short jobs "
            "keeps a job of higher RANK out for ever.",
            "Set CLAIM_WORKLIFE = 1200.",
        )


def of_quotas(audit: Audit) -> Iterator[Finding]:
    fix = "See what a given load comes to with check-protocol outcomes."
    for negotiator in audit.site.negotiators:
        groups, about = group_names(negotiator), setting(negotiator, "GROUP_NAMES")
        if groups:
            message = (
                "Two users can share the last slot of a group's quota, and take it above that."
            )
            yield finding("quota-overshoot", Severity.INFO, about, message, fix)
        nested = any("." in g and negotiator.text(f"GROUP_QUOTA_DYNAMIC_{g}") for g in groups)
        switches = (k for k in negotiator.knobs if k.upper().startswith("GROUP_ACCEPT_SURPLUS"))
        if nested and any((negotiator.text(k) or "").lower() == "true" for k in switches):
            message = (
                "With nested dynamic quotas and surplus, one group can stay below its quota while "
                "another holds more than its own."
            )
            yield finding("nested-quota-not-reached", Severity.INFO, about, message, fix)
