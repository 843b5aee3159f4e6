"""Ticket 2275, fixed in 7.6.2 by f2b117af43 and e7c00bec57."""

from dataclasses import replace

from protocol_model.allocation.rules import Allowance, Rules, Way, permits
from protocol_model.history.release import Release

DESCRIPTION = "A rank preemption must fit the submitter's remaining fair share."
SCENARIO = "ranked-job-with-half-a-share"


def apply(rules: Rules) -> Rules:
    def scan_permits(way: Way, weight: float, left: Allowance) -> bool:
        if way is Way.RANK:
            return permits(Release.V7_6, left.used, left.limit, weight, left.pie)
        return rules.scan_permits(way, weight, left)

    return replace(rules, scan_permits=scan_permits)
