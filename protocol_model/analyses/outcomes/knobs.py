"""The negotiator's knobs and the group tree, as values."""

import re
import sys
from collections.abc import Iterable
from contextlib import suppress

from protocol_model.allocation import knobs as names
from protocol_model.allocation.knobs import Knobs
from protocol_model.allocation.pool import Batch
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.ads import is_literal
from protocol_model.site import concurrency_limits
from protocol_model.site.account.table import plain
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site
from protocol_model.site.groups import Group, group_tree

_LIMIT = re.compile(rf"(.+)_LIMIT|{concurrency_limits.DEFAULT}(?:_.+)?")


class Values:
    """One daemon's knobs. One that the config does not decide gives its stand-in, and a gap."""

    def __init__(self, daemon: Daemon, gaps: list[str]) -> None:
        self.daemon, self.gaps = daemon, gaps

    def gap(self, knob: str, why: str) -> None:
        self.gaps.append(str(self.daemon.error(knob, why)))

    def decided(self, knob: str) -> str:
        if reasons := self.daemon.depends_on(knob):
            self.gap(knob, f"depends on {' and '.join(reasons)}")
        return knob

    def flag(self, knob: str, default: bool) -> bool:
        return self.daemon.config.boolean(self.decided(knob), default, self.daemon.name)

    def number(self, knob: str, least: float, most: float = sys.float_info.max) -> float | None:
        value = self.daemon.config.number(self.decided(knob), None, self.daemon.name)
        if value is not None and not least <= value <= most:
            bound = f"at least {least:g}" if value < least else f"at most {most:g}"
            raise self.daemon.error(knob, f"must be {bound}")
        return value

    def items(self, knob: str) -> list[str]:
        return self.daemon.config.items(self.decided(knob), self.daemon.name)

    def expression(self, knob: str) -> str | None:
        is_given = self.daemon.text(self.decided(knob))
        return self.daemon.expression(knob).valid().text if is_given else None

    def is_default(self, knob: str) -> bool:
        daemon = self.daemon
        default = daemon.config.default(knob, daemon.name)
        return not daemon.is_set(knob) or plain(daemon.text(knob) or "") == plain(default or "")


def read_groups(negotiator: Values, warnings: list[str]) -> Group:
    """The tree, with its quotas."""
    surplus = negotiator.flag("GROUP_ACCEPT_SURPLUS", False)
    autoregroup = negotiator.flag("GROUP_AUTOREGROUP", False)
    negotiator.decided("GROUP_NAMES")
    (root, ignored), number = group_tree(negotiator.daemon), negotiator.number
    why = "a duplicate, or its parent is missing"
    warnings += (f"HTCondor ignores the group {name}: {why}" for name in ignored)
    for group in root.subtree()[1:]:
        static = number(f"GROUP_QUOTA_{group.name}", 0, 2**31 - 1)
        quota = number(f"GROUP_QUOTA_DYNAMIC_{group.name}", 0, 1) if static is None else static
        group.configured, group.static = quota or 0.0, static is not None
        group.accepts_surplus = negotiator.flag(f"GROUP_ACCEPT_SURPLUS_{group.name}", surplus)
        group.autoregroup = negotiator.flag(f"GROUP_AUTOREGROUP_{group.name}", autoregroup)
        root.autoregroup |= autoregroup or group.autoregroup
    return root


def read_knobs(site: Site, negotiator: Values, root: Group) -> Knobs:
    flag, number, has = negotiator.flag, negotiator.number, site.release.has
    groups = root.subtree()[1:]
    any_surplus = flag("GROUP_ACCEPT_SURPLUS", False) or any(g.accepts_surplus for g in groups)
    if root.autoregroup and any_surplus and not has(changes.AUTOREGROUP_WITH_SURPLUS):
        both = "GROUP_AUTOREGROUP with GROUP_ACCEPT_SURPLUS"
        raise BadInput(f"{both} stops the negotiator of {site.release}")
    if (number("PRIORITY_HALFLIFE", 0) or 86400) < 3600:
        negotiator.gap("PRIORITY_HALFLIFE", "is so short that priorities move as the pool settles")
    rate = number("GROUP_QUOTA_ROUND_ROBIN_RATE", 1) or number("HFS_ROUND_ROBIN_RATE", 1)
    return Knobs(
        consider_preemption=flag("NEGOTIATOR_CONSIDER_PREEMPTION", True),
        consider_early_preemption=flag("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", False),
        expressions={
            k: negotiator.expression(k) for k in ("PREEMPTION_REQUIREMENTS", *names.RANKS)
        },
        requirements_stable=flag("PREEMPTION_REQUIREMENTS_STABLE", True),
        rank_stable=flag("PREEMPTION_RANK_STABLE", True),
        matchlist_caching=flag("NEGOTIATOR_MATCHLIST_CACHING", True),
        use_slot_weights=flag("NEGOTIATOR_USE_SLOT_WEIGHTS", True),
        use_weighted_demand=flag("NEGOTIATOR_USE_WEIGHTED_DEMAND", True),
        ignore_user_priorities=flag("NEGOTIATOR_IGNORE_USER_PRIORITIES", False),
        group_sort=negotiator.expression("GROUP_SORT_EXPR") or "undefined",
        any_accepts_surplus=any_surplus,
        oversubscription=flag("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", False),
        strict_quota=flag("NEGOTIATOR_STRICT_ENFORCE_QUOTA", True),
        allocation_rounds=int(number("GROUP_QUOTA_MAX_ALLOCATION_ROUNDS", 1) or 3),
        round_robin_rate=rate or sys.float_info.max,
        domain=site.schedds[0].text("UID_DOMAIN") or "",
        job_attributes=tuple(dict.fromkeys(n for each in site.slots for n in each.copied_from_job)),
        at_default=frozenset(filter(negotiator.is_default, names.RANKS)),
        depth_first=has(changes.DEPTH_FIRST) and flag("NEGOTIATOR_DEPTH_FIRST", False),
        pslot_preemption=has(changes.PSLOT_PREEMPTION) and flag("ALLOW_PSLOT_PREEMPTION", False),
        constraints=_constraints(negotiator),
        concurrency_limits=_concurrency_limits(negotiator),
    )


def _constraints(negotiator: Values) -> dict[str, str]:
    knobs = {
        name: name
        for name in (names.SLOT_CONSTRAINT, names.SUBMITTER_CONSTRAINT, names.JOB_CONSTRAINT)
    }
    older = "GROUP_DYNAMIC_MACH_CONSTRAINT"
    knobs[names.POOLSIZE_CONSTRAINT] = negotiator.daemon.first_given(
        names.POOLSIZE_CONSTRAINT, older
    )
    return {name: text for name, knob in knobs.items() if (text := negotiator.expression(knob))}


def _concurrency_limits(negotiator: Values) -> dict[str, float]:
    """Any knob that ends in _LIMIT may be one. Those that are no numbers are something else."""
    daemon, limits = negotiator.daemon, {}
    for knob in map(str.upper, daemon.knobs):
        if _LIMIT.fullmatch(knob):
            with suppress(BadInput):
                limits[knob] = daemon.config.number(knob, None, daemon.name)
    return {knob: most for knob, most in limits.items() if most is not None}


def asks_for_leftovers(site: Site, gaps: list[str]) -> bool:
    knob, schedds = "CLAIM_PARTITIONABLE_LEFTOVERS", [Values(each, gaps) for each in site.schedds]
    first, *others = (each.flag(knob, True) for each in schedds)
    if (not first) in others:
        schedds[others.index(not first) + 1].gap(knob, "is modelled only if all schedds agree")
    return first


def note_undecided_limits(negotiator: Values, batches: Iterable[Batch]) -> None:
    """A gap for each limit that a job may name, and that the config does not decide."""
    for text in {each.ad.get("concurrencylimits", "").upper() for each in batches} - {""}:
        for limit in filter(None, map(_LIMIT.fullmatch, map(str.upper, negotiator.daemon.knobs))):
            if not is_literal(text) or (limit[1] or "") in text:
                negotiator.decided(limit[0])


def default_factor(negotiator: Values, submitter: str, group: Group) -> float:
    """Accountant::GetPriorityFactor, for a submitter whose factor nobody has set: 1 or more."""
    local = negotiator.items("ACCOUNTANT_LOCAL_DOMAIN")
    is_remote = local and local != negotiator.items("UID_DOMAIN")
    knob, default = ("REMOTE_PRIO_FACTOR", 1e7) if is_remote else ("DEFAULT_PRIO_FACTOR", 1e3)
    if submitter.startswith("nice-user"):
        knob, default = "NICE_USER_PRIO_FACTOR", 1e10
    elif group.parent and (factor := negotiator.number(f"GROUP_PRIO_FACTOR_{group.name}", 0)):
        return max(factor, 1.0)
    if not (text := negotiator.daemon.text(negotiator.decided(knob))):
        return default
    leading = re.match(r"\+?\d+\.?\d*(e[-+]?\d{1,2})?", text, re.I)  # By atof: 10 * 100 is 10.
    return max(float(leading[0]), 1.0) if leading else 1.0
