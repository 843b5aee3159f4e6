"""The negotiator's knobs and the group tree, and the knobs that `outcomes` does not model."""

import re
import sys
from functools import cached_property

from protocol_model.allocation.groups import ROOT, Group
from protocol_model.allocation.pool import Knobs
from protocol_model.errors import BadInput
from protocol_model.history import changes
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.config import Config, read_config

MAX_GROUP_DEPTH = 50
RANK_KNOBS = ("NEGOTIATOR_PRE_JOB_RANK", "NEGOTIATOR_POST_JOB_RANK", "PREEMPTION_RANK")

_NOT_MODELLED = {
    "NEGOTIATOR": r"""NEGOTIATOR_(SLOT|SUBMITTER|JOB|SLOT_POOLSIZE)_CONSTRAINT
        |GROUP_DYNAMIC_MACH_CONSTRAINT|NEGOTIATOR_IGNORE_JOB_RANKS|NEGOTIATOR_DEPTH_FIRST
        |USE_GLOBAL_JOB_PRIOS|ALLOW_PSLOT_PREEMPTION|FORCE_NEGOTIATOR_SLOT_WEIGHT
        |NEGOTIATOR_CLASSAD_USER_MAP_NAMES|NEGOTIATOR_TRIM_SHUTDOWN_THRESHOLD
        |REMOVE_SIGNIFICANT_ATTRIBUTES(_REGEX)?|HFS_MAX_ALLOCATION_ROUNDS""",
    "SCHEDD": r"""(ADD_)?SIGNIFICANT_ATTRIBUTES|NEGOTIATE_ALL_JOBS_IN_CLUSTER|JOB_TRANSFORM_NAMES
        |SUBMIT_REQUIREMENT_NAMES|SUBMIT_(ATTRS|EXPRS)|(APPEND|DEFAULT)_RANK(_VANILLA)?
        |APPEND_REQUIREMENTS|APPEND_REQ_VANILLA|START_VANILLA_UNIVERSE|CURB_MATCHMAKING|FLOCK_TO
        |SYSTEM_PERIODIC_(HOLD|REMOVE|VACATE)(_NAMES)?|SCHEDD_(USE_)?SLOT_WEIGHT|DEFAULT_UNIVERSE
        |MAX_RUNNING_JOBS_PER_\w+|ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS
        |NICE_USER_ACCOUNTING_GROUP_NAME""",
    "STARTD": r"""(SLOT_TYPE_\d+_)?(CONSUMPTION_POLICY|IS_OWNER)|SLOT_TYPE_\d+_BACKFILL
        |(PREEMPT|SUSPEND)_VANILLA|WITHINRESOURCELIMITS|DAEMON_SHUTDOWN(_FAST)?
        |STARTD_NOCLAIM_SHUTDOWN|STARTD_CRON_JOBLIST|HIBERNATE|SLOT\d+_STARTD_(ATTRS|EXPRS)""",
}


class Settings:
    """One daemon's view of the config. It collects the doubts that reading it raises."""

    def __init__(self, config: Config, daemon: str, doubts: list[str]) -> None:
        self.config, self.daemon, self.doubts = config, daemon, doubts

    @cached_property
    def _defaults(self) -> Config:
        return read_config([], [], self.config.release)

    def is_default(self, knob: str) -> bool:
        if not self.config.is_set(knob, self.daemon):
            return True
        given, default = (
            "".join((each.get(knob, self.daemon) or "false").lower().split())
            for each in (self.config, self._defaults)
        )
        return given == default

    def doubt(self, knob: str, why: str = "is not modelled") -> None:
        self.doubts.append(str(self.config.error(knob, why, self.daemon)))

    def doubt_the_unmodelled(self) -> None:
        pattern = re.compile(_NOT_MODELLED[self.daemon], re.VERBOSE | re.IGNORECASE)
        for knob in filter(pattern.fullmatch, self.config.names(self.daemon)):
            if not self.is_default(knob):
                self.doubt(knob)

    def _checked(self, knob: str) -> str:
        if reasons := self.config.depends_on(knob, self.daemon):
            self.doubt(knob, f"depends on {' and '.join(reasons)}")
        return knob

    def flag(self, knob: str, default: bool) -> bool:
        return self.config.boolean(self._checked(knob), default, self.daemon)

    def number(self, knob: str, least: float, most: float = sys.float_info.max) -> float | None:
        value = self.config.number(self._checked(knob), None, self.daemon)
        if value is not None and not least <= value <= most:
            bound = f"at least {least:g}" if value < least else f"at most {most:g}"
            raise self.config.error(knob, f"must be {bound}", self.daemon)
        return value

    def items(self, *knobs: str) -> list[str]:
        return [
            item for knob in knobs for item in self.config.items(self._checked(knob), self.daemon)
        ]

    def expression(self, knob: str) -> str | None:
        text = self.config.get(self._checked(knob), self.daemon)
        try:
            if text:
                parse(text)
        except BadInput as error:
            raise self.config.error(knob, f"is {error.cause}", self.daemon) from None
        return text


def read_groups(settings: Settings, notes: list[str]) -> Group:
    """hgq_construct_tree."""
    surplus = settings.flag("GROUP_ACCEPT_SURPLUS", False)
    autoregroup = settings.flag("GROUP_AUTOREGROUP", False)
    root = Group(autoregroup=autoregroup)
    for name in sorted(settings.items("GROUP_NAMES"), key=str.lower):
        if name.count(".") >= MAX_GROUP_DEPTH:
            raise settings.config.error("GROUP_NAMES", f"nests more than {MAX_GROUP_DEPTH} deep")
        parent, rest = root.descend(name.split("."))
        if len(rest) != 1 or name == ROOT:
            notes.append(
                f"HTCondor ignores the group {name}: a duplicate, or its parent is missing"
            )
            continue
        static = settings.number(f"GROUP_QUOTA_{name}", 0, 2**31 - 1)
        quota = settings.number(f"GROUP_QUOTA_DYNAMIC_{name}", 0, 1) if static is None else static
        group = Group(name, parent, quota or 0.0, static is not None)
        group.accepts_surplus = settings.flag(f"GROUP_ACCEPT_SURPLUS_{name}", surplus)
        group.autoregroup = settings.flag(f"GROUP_AUTOREGROUP_{name}", autoregroup)
        root.autoregroup |= group.autoregroup
        parent.children.append(group)
    root.autoregroup &= bool(root.children)
    return root


def read_knobs(settings: Settings, root: Group) -> Knobs:
    flag, config = settings.flag, settings.config
    groups = root.subtree()[1:]
    any_surplus = flag("GROUP_ACCEPT_SURPLUS", False) or any(g.accepts_surplus for g in groups)
    if (
        root.autoregroup
        and any_surplus
        and not config.release.has(changes.AUTOREGROUP_WITH_SURPLUS)
    ):
        cause = (
            f"GROUP_AUTOREGROUP with GROUP_ACCEPT_SURPLUS stops the negotiator of {config.release}"
        )
        raise BadInput(cause)
    if "DEFRAG" in map(str.upper, config.items("DAEMON_LIST")):
        settings.doubt("DAEMON_LIST", "has DEFRAG, whose draining is not modelled")
    if (settings.number("PRIORITY_HALFLIFE", 0) or 86400) < 3600:
        settings.doubt("PRIORITY_HALFLIFE", "is so short that priorities move as the pool settles")
    rate = settings.number("GROUP_QUOTA_ROUND_ROBIN_RATE", 1)
    return Knobs(
        consider_preemption=flag("NEGOTIATOR_CONSIDER_PREEMPTION", True),
        consider_early_preemption=flag("NEGOTIATOR_CONSIDER_EARLY_PREEMPTION", False),
        expressions={k: settings.expression(k) for k in ("PREEMPTION_REQUIREMENTS", *RANK_KNOBS)},
        requirements_stable=flag("PREEMPTION_REQUIREMENTS_STABLE", True),
        rank_stable=flag("PREEMPTION_RANK_STABLE", True),
        matchlist_caching=flag("NEGOTIATOR_MATCHLIST_CACHING", True),
        use_slot_weights=flag("NEGOTIATOR_USE_SLOT_WEIGHTS", True),
        use_weighted_demand=flag("NEGOTIATOR_USE_WEIGHTED_DEMAND", True),
        ignore_user_priorities=flag("NEGOTIATOR_IGNORE_USER_PRIORITIES", False),
        group_sort=settings.expression("GROUP_SORT_EXPR") or "undefined",
        any_accepts_surplus=any_surplus,
        oversubscription=flag("NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION", False),
        strict_quota=flag("NEGOTIATOR_STRICT_ENFORCE_QUOTA", True),
        allocation_rounds=int(settings.number("GROUP_QUOTA_MAX_ALLOCATION_ROUNDS", 1) or 3),
        round_robin_rate=rate or settings.number("HFS_ROUND_ROBIN_RATE", 1) or sys.float_info.max,
        domain=config.get("UID_DOMAIN", "SCHEDD") or "",
        job_attributes=tuple(
            name.lower()
            for knob in ("SYSTEM_STARTD_JOB_ATTRS", "STARTD_JOB_ATTRS", "STARTD_JOB_EXPRS")
            for name in config.items(knob, "STARTD")
        ),
        at_default=frozenset(filter(settings.is_default, RANK_KNOBS)),
    )


def default_factor(settings: Settings, submitter: str, group: Group) -> float:
    """Accountant::GetPriorityFactor, for a submitter whose factor nobody has set."""
    if submitter.startswith("nice-user"):
        return settings.number("NICE_USER_PRIO_FACTOR", 1) or 1e10
    if group.parent and (factor := settings.number(f"GROUP_PRIO_FACTOR_{group.name}", 0)):
        return factor
    local = settings.items("ACCOUNTANT_LOCAL_DOMAIN")
    if local and local != settings.items("UID_DOMAIN"):
        return settings.number("REMOTE_PRIO_FACTOR", 1) or 1e7
    return settings.number("DEFAULT_PRIO_FACTOR", 1) or 1e3
