"""Fixed by f9c9512738."""

from protocol_model.allocation import rules
from protocol_model.history.release import Release
from protocol_model.spec.bug import Bug

bug = Bug(
    "shares-round-to-zero",
    "Submitter limits are rounded to whole slots, so small shares all become zero.",
    scenario="three-users-one-slot",
    fixed_in="7.0.0",
)


@bug.replaces(rules.submitter_limit)
def whole_slots(release: Release, share: float, usage: float) -> float:
    return round(rules.submitter_limit.original(release, share, usage), 0)
