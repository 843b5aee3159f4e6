"""Fixed in 7.0.0 by f9c9512738."""

from dataclasses import replace

from protocol_model.allocation.rules import Rules

DESCRIPTION = "Submitter limits are rounded to whole slots, so small shares all become zero."
SCENARIO = "three-users-one-slot"


def apply(rules: Rules) -> Rules:
    def submitter_limit(share: float, usage: float) -> float:
        return round(rules.submitter_limit(share, usage), 0)

    return replace(rules, submitter_limit=submitter_limit)
