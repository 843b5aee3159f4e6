"""Ticket 3695, fixed in 8.0.1 by ba84daf6fb."""

from dataclasses import replace

from protocol_model.allocation.rules import Rules

DESCRIPTION = "A subgroup grows to its allocation whatever its siblings hold of the parent's quota."
SCENARIO = "siblings-under-a-full-parent"


def apply(rules: Rules) -> Rules:
    return replace(rules, caps_subgroups=lambda group: False)
