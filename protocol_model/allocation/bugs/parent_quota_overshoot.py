"""Ticket 3695, fixed by ba84daf6fb."""

from protocol_model.allocation import rules
from protocol_model.history.release import Release
from protocol_model.site.groups import Group
from protocol_model.spec.bug import Bug

bug = Bug(
    "parent-quota-overshoot",
    "A subgroup grows to its allocation whatever its siblings hold of the parent's quota.",
    scenario="siblings-under-a-full-parent",
    fixed_in="8.0.1",
)


@bug.replaces(rules.caps_subgroups)
def never(release: Release, group: Group) -> bool:
    return False
