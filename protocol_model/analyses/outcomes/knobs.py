"""The negotiator's knobs and the group tree, as values."""

import re
import sys
from contextlib import suppress

from protocol_model.allocation import knobs as names
from protocol_model.allocation.groups import ROOT, Group
from protocol_model.allocation.knobs import Knobs
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site

MAX_GROUP_DEPTH = 50


class Values:
    """One daemon's knobs. One that the config does not decide gives its stand-in, and a gap."""

    def __init__(self, daemon: Daemon, gaps: list[str]) -> None:
        self.daemon, self.gaps = daemon, gaps

    def gap(self, knob: str, why: str) -> None:
        self.gaps.append(str(self.daemon.error(knob, why)))

    def _decided(self, knob: str) -> str:
        if reasons := self.daemon.depends_on(knob):
            self.gap(knob, f"depends on {' and '.join(reasons)}")
        return knob

    def flag(self, knob: str, default: bool) -> bool:
        return self.daemon.config.boolean(self._decided(knob), default, self.daemon.name)

    def number(self, knob: str, least: float, most: float = sys.float_info.max) -> float | None:
        value = self.daemon.config.number(self._decided(knob), None, self.daemon.name)
        if value is not None and not least <= value <= most:
            bound = f"at least {least:g}" if value < least else f"at most {most:g}"
            raise self.daemon.error(knob, f"must be {bound}")
        return value

    def items(self, knob: str) -> list[str]:
        return self.daemon.config.items(self._decided(knob), self.daemon.name)

    def expression(self, knob: str) -> str | None:
        is_given = self.daemon.text(self._decided(knob))
        return self.daemon.expression(knob).valid().text if is_given else None

    def is_default(self, knob: str) -> bool:
        daemon = self.daemon
        return not daemon.is_set(knob) or _plain(daemon.text(knob)) == _plain(
            daemon.config.default(knob, daemon.name)
        )


def _plain(text: str | None) -> str:
    return "".join((text or "").lower().split())


def read_groups(negotiator: Values, warnings: list[str]) -> Group:
    """hgq_construct_tree."""
    surplus = negotiator.flag("GROUP_ACCEPT_SURPLUS", False)
    autoregroup = negotiator.flag("GROUP_AUTOREGROUP", False)
    root, number = Group(autoregroup=autoregroup), negotiator.number
    for name in sorted(negotiator.items("GROUP_NAMES"), key=str.lower):
        if name.count(".") >= MAX_GROUP_DEPTH:
            raise negotiator.daemon.error("GROUP_NAMES", f"nests more than {MAX_GROUP_DEPTH} deep")
        parent, rest = root.descend(name.split("."))
        if len(rest) != 1 or name == ROOT:
            why = "a duplicate, or its parent is missing"
            warnings.append(f"HTCondor ignores the group {name}: {why}")
            continue
        static = number(f"GROUP_QUOTA_{name}", 0, 2**31 - 1)
        quota = number(f"GROUP_QUOTA_DYNAMIC_{name}", 0, 1) if static is None else static
        group = Group(name, parent, quota or 0.0, static is not None)
        group.accepts_surplus = negotiator.flag(f"GROUP_ACCEPT_SURPLUS_{name}", surplus)
        group.autoregroup = negotiator.flag(f"GROUP_AUTOREGROUP_{name}", autoregroup)
        root.autoregroup |= group.autoregroup
        parent.children.append(group)
    root.autoregroup &= bool(root.children)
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
        if re.fullmatch(rf".+_LIMIT|{names.DEFAULT_LIMIT}(_.+)?", knob):
            with suppress(BadInput):
                limits[knob] = daemon.config.number(knob, None, daemon.name)
    return {knob: most for knob, most in limits.items() if most is not None}


def default_factor(negotiator: Values, submitter: str, group: Group) -> float:
    """Accountant::GetPriorityFactor, for a submitter whose factor nobody has set."""
    if submitter.startswith("nice-user"):
        return negotiator.number("NICE_USER_PRIO_FACTOR", 1) or 1e10
    if group.parent and (factor := negotiator.number(f"GROUP_PRIO_FACTOR_{group.name}", 0)):
        return factor
    local = negotiator.items("ACCOUNTANT_LOCAL_DOMAIN")
    if local and local != negotiator.items("UID_DOMAIN"):
        return negotiator.number("REMOTE_PRIO_FACTOR", 1) or 1e7
    return negotiator.number("DEFAULT_PRIO_FACTOR", 1) or 1e3
