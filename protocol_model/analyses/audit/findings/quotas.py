"""Group quotas that cannot be what was meant. (GroupEntry.cpp: hgq_construct_tree)"""

import re
from collections import defaultdict
from collections.abc import Iterator

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.findings.common import finding, likely_meant, setting
from protocol_model.analyses.audit.results import Finding, Severity
from protocol_model.errors import BadInput
from protocol_model.site.daemon import Daemon
from protocol_model.site.groups import group_names

_QUOTA = re.compile(
    r"(?i)GROUP_(?:QUOTA_DYNAMIC|QUOTA|ACCEPT_SURPLUS|AUTOREGROUP|PRIO_FACTOR)_(.+)"
)
_NO_GROUPS = {"max_allocation_rounds", "round_robin_rate"}
_ROUNDING = 1.001


def mistakes(audit: Audit) -> Iterator[Finding]:
    for negotiator in audit.site.negotiators:
        groups = {name.lower(): name for name in group_names(negotiator)}
        yield from _unlisted(negotiator, groups)
        yield from _without_quota(negotiator, groups)
        yield from _above_one(negotiator, groups)


def _unlisted(negotiator: Daemon, groups: dict[str, str]) -> Iterator[Finding]:
    for named in filter(None, map(_QUOTA.fullmatch, negotiator.knobs)):
        knob, group = named[0], named[1]
        if group.lower() not in groups.keys() | _NO_GROUPS and negotiator.text(knob):
            listed = {name.lower() for name in negotiator.items("GROUP_NAMES")}
            while group.lower() in listed and "." in group:  # It is ignored for want of a parent.
                group = group.rpartition(".")[0]
            meant = likely_meant(group.lower(), groups) if group == named[1] else None
            message = f"{knob} has no effect: GROUP_NAMES does not list {group}."
            fix = f"Write {groups[meant]}." if meant else f"Add {group} to GROUP_NAMES."
            about = setting(negotiator, knob)
            yield finding("quota-for-unlisted-group", Severity.WARNING, about, message, fix)


def _without_quota(negotiator: Daemon, groups: dict[str, str]) -> Iterator[Finding]:
    for group in groups.values():
        if not any(negotiator.text(f"GROUP_QUOTA_{kind}{group}") for kind in ("", "DYNAMIC_")):
            message = f"{group} has no quota, so its jobs run only on surplus, if it accepts any."
            about, fix = setting(negotiator, "GROUP_NAMES"), f"Set GROUP_QUOTA_DYNAMIC_{group}."
            yield finding("group-without-quota", Severity.WARNING, about, message, fix)


def _above_one(negotiator: Daemon, groups: dict[str, str]) -> Iterator[Finding]:
    siblings: dict[str, dict[str, float]] = defaultdict(dict)
    for key, group in groups.items():
        if not negotiator.text(f"GROUP_QUOTA_{group}"):
            knob = f"GROUP_QUOTA_DYNAMIC_{group}"
            siblings[key.rpartition(".")[0]][knob] = _fraction(negotiator, knob)
    for parent, fractions in siblings.items():
        if (total := sum(fractions.values())) > _ROUNDING:
            which = f"under {groups.get(parent, parent)}" if parent else "of the top groups"
            message = f"The dynamic quotas {which} add up to {total:g}, so none gets what it says."
            about = setting(negotiator, largest := max(fractions, key=fractions.__getitem__))
            if fractions[largest] > 1:
                message = f"{largest} is above 1, so the negotiator exits as it starts."
            fix = "Make them fractions of their parent's quota that add up to at most 1."
            yield finding("quotas-above-one", Severity.WARNING, about, message, fix)


def _fraction(negotiator: Daemon, knob: str) -> float:
    try:
        return negotiator.number(knob, 0) or 0
    except BadInput:
        return 0  # It bears on no run time, so it is no reason to refuse the audit.
