"""Ticket 2275, fixed by f2b117af43 and e7c00bec57."""

from protocol_model.allocation import rules
from protocol_model.allocation.rules import Allowance, MatchKind
from protocol_model.history.release import Release
from protocol_model.spec.bug import Bug

bug = Bug(
    "rank-blocked-by-share",
    "A rank preemption must fit the submitter's remaining fair share.",
    scenario="ranked-job-with-half-a-share",
    fixed_in="7.6.2",
)


@bug.replaces(rules.scan_permits)
def rank_needs_a_share(release: Release, kind: MatchKind, weight: float, left: Allowance) -> bool:
    if kind is MatchKind.RANK:
        return rules.permits(Release.V7_6, left.used, left.limit, weight, left.pie)
    return rules.scan_permits.original(release, kind, weight, left)
