"""A config's policy, as the ad that the startd builds for each type of slot."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from protocol_model.analyses.pools.policy import cron_may_overwrite, knob_of_type
from protocol_model.errors import BadInput
from protocol_model.inputs.classad.parser import ExpressionTooLarge, NotAnExpression, parse
from protocol_model.inputs.classad.syntax import unparse
from protocol_model.inputs.config import Config, Origin
from protocol_model.inputs.config_slots import SlotType, slot_layout
from protocol_model.protocol.vocabulary import Layout
from protocol_model.site.attributes import OF_A_SLOT

STARTD, NEGOTIATOR = "STARTD", "NEGOTIATOR"

BY_UNIVERSE = ("PREEMPT", "SUSPEND", "CONTINUE", "KILL", "WANT_SUSPEND", "WANT_VACATE")
UNIVERSES = {"VANILLA": 5, "VM": 13}

# What each comes to when it is empty. (ResMgr.cpp: init_config_classad)
POLICIES = {
    "START": "true",
    "RANK": "0.0",
    "PREEMPT": "false",
    "SUSPEND": "false",
    "CONTINUE": "true",
    "KILL": "false",
    "WANT_SUSPEND": "false",
    "WANT_VACATE": "true",
    "WANT_HOLD": "false",
    "MAXJOBRETIREMENTTIME": "undefined",
    "MachineMaxVacateTime": "undefined",
    "CLAIM_WORKLIFE": "undefined",
    **{f"{knob}_{universe}": "undefined" for knob in BY_UNIVERSE for universe in UNIVERSES},
}
SHUTDOWNS = ("DAEMON_SHUTDOWN", "DAEMON_SHUTDOWN_FAST")


@dataclass(frozen=True)
class Expression:
    """A knob that holds a ClassAd expression."""

    knob: str
    text: str
    origin: Origin | None = None
    fault: str | None = None
    """Why it is no expression."""
    depends_on: tuple[str, ...] = ()

    @property
    def doubt(self) -> str | None:
        """Why it has to be taken to have any value."""
        if self.fault:
            return f"{self.knob} is no valid expression, so it may have any value"
        if self.depends_on:
            return f"{self.knob} depends on {self.depends_on[0]}, so it may have any value"
        return None


@dataclass(frozen=True, eq=False)
class SlotPolicy:
    """One type of slot. A partitionable type runs its jobs on dynamic slots."""

    type: SlotType
    numbers: range | None
    """Its slots' SlotIDs, where the config decides them."""
    expressions: Mapping[str, Expression]
    """What the config puts in its ad, by attribute in lower case."""
    listed: tuple[str, ...]
    """STARTD_ATTRS, whether or not the config gives them values."""

    @property
    def layout(self) -> Layout:
        return Layout.DYNAMIC if self.type.partitionable else Layout.STATIC

    @property
    def name(self) -> str:
        return f"{self.layout.value} slot" + (
            f" of type {self.type.number}" if self.type.number else ""
        )


class Site:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.layout_fault: BadInput | None = None
        self.slots = tuple(self._slots())
        self.preemption_requirements = self.expression(
            "PREEMPTION_REQUIREMENTS", "true", NEGOTIATOR
        )
        self.shutdowns = {knob: self._shutdown(knob, "") for knob in SHUTDOWNS}
        self.master_shutdowns = {knob: self._master_shutdown(knob) for knob in SHUTDOWNS}

    def policies(self, slot: SlotPolicy) -> list[Expression]:
        of_slot = [slot.expressions[knob.lower()] for knob in (*POLICIES, "IsOwner")]
        return [*of_slot, self.preemption_requirements, *self.shutdowns.values()]

    def expression(self, knob: str, if_empty: str, daemon: str | None = STARTD) -> Expression:
        text, fault = self.config.get(knob, daemon) or if_empty, None
        try:
            parse(text)
        except NotAnExpression as error:
            fault = error.cause
        except ExpressionTooLarge as error:
            raise self.config.error(knob, f"is too large: {error.cause}", daemon) from None
        origin, depends_on = self.config.origin(knob, daemon), self.config.depends_on(knob, daemon)
        return Expression(knob, text, origin, fault, depends_on)

    def seconds(self, knob: str, default: int) -> int | None:
        """None where the config leaves it open."""
        if self.config.depends_on(knob, STARTD):
            return None
        try:
            return self.config.integer(knob, default, STARTD)
        except BadInput:
            return None

    @cached_property
    def copied_from_job(self) -> list[str]:
        knobs = ("SYSTEM_STARTD_JOB_ATTRS", "STARTD_JOB_ATTRS", "STARTD_JOB_EXPRS")
        return _names(item for knob in knobs for item in self.config.items(knob, STARTD))

    @cached_property
    def schedd_adds_attributes(self) -> bool:
        knobs = ("SUBMIT_ATTRS", "SUBMIT_EXPRS", "JOB_TRANSFORM_NAMES")
        return any(self.config.is_set(knob, "SCHEDD") for knob in knobs)

    def _first_set(self, *knobs: str, daemon: str | None = STARTD) -> str:
        return next((knob for knob in knobs if self.config.get(knob, daemon)), knobs[-1])

    def _shutdown(self, knob: str, prefix: str, daemon: str | None = STARTD) -> Expression:
        """The attribute's name, such as DaemonShutdown, serves as a knob too."""
        names = (prefix + knob, knob, prefix + knob.replace("_", ""), knob.replace("_", ""), knob)
        return self.expression(self._first_set(*names, daemon=daemon), "false", daemon)

    def _master_shutdown(self, knob: str) -> Expression:
        if self.config.is_set(f"MASTER.{knob}"):
            return self.expression(f"MASTER.{knob}", "false", None)
        return self._shutdown(knob, "MASTER.", None)

    def _slots(self) -> Iterator[SlotPolicy]:
        first: int | None = 1
        for kind in self._layout():
            after = first + kind.count if first and kind.count else None
            numbers = range(first, after) if first and after else None
            yield self._slot(kind, numbers)
            first = after

    def _layout(self) -> tuple[SlotType, ...]:
        try:
            return slot_layout(self.config)
        except BadInput as fault:
            # A fragment may leave the sizes to another file. The policy can still be audited.
            self.layout_fault = fault
        named = (re.fullmatch(r"(?i)NUM_SLOTS_TYPE_([0-9]{1,9})", n) for n in self._knobs)
        return tuple(
            SlotType(
                n,
                None,
                self.config.boolean(f"SLOT_TYPE_{n}_PARTITIONABLE", not n, STARTD),
                None,
                None,
            )
            for n in sorted(int(found[1]) for found in named if found) or [0]
        )

    @cached_property
    def _knobs(self) -> list[str]:
        return self.config.names(STARTD)

    def _slot(self, kind: SlotType, numbers: range | None) -> SlotPolicy:
        def of_type(*knobs: str) -> str:
            return knob_of_type(self.config, kind.number, *knobs)

        found = {k.lower(): self.expression(of_type(k), empty) for k, empty in POLICIES.items()}
        owner = self._first_set(of_type("IsOwner"), "IS_OWNER")
        found["isowner"] = self.expression(owner, "START =?= False")
        found["cpubusy"] = self.expression(of_type("CpuBusy"), "false")
        found["slotweight"] = self.expression(of_type("SlotWeight", "SLOT_WEIGHT"), "Cpus")
        lists = ("STARTD_ATTRS", "STARTD_EXPRS", "SYSTEM_STARTD_ATTRS", "STARTD_LATCH_EXPRS")
        listed = _names(item for knob in lists for item in self.config.items(of_type(knob), STARTD))
        for name in listed:
            if self.config.get(knob := of_type(name), STARTD):
                found[name.lower()] = self._attribute(knob)
        for number, knob, name in self._for_single_slots(listed, numbers):
            general, special = found.get(name.lower()), self._attribute(of_type(knob))
            found[name.lower()] = _on_slot(number, special, general)
        for key in found.keys() & set(map(str.lower, listed)) - set(map(str.lower, POLICIES)):
            if cron_may_overwrite(self.config, key):
                found[key] = replace(found[key], depends_on=("a job in STARTD_CRON_JOBLIST",))
        # The startd writes its own figures over these.
        overwritten = {key for key in found if key in OF_A_SLOT and not OF_A_SLOT[key].steady}
        kept = {*map(str.lower, POLICIES), "isowner", "cpubusy", "slotweight"}
        for key in overwritten - kept:
            del found[key]
        return SlotPolicy(kind, numbers, found, tuple(listed))

    def _attribute(self, knob: str) -> Expression:
        """One that is too large, such as a key, is refused only if it is a policy."""
        try:
            return self.expression(knob, "undefined")
        except BadInput as error:
            return Expression(knob, "", self.config.origin(knob, STARTD), error.cause)

    def _for_single_slots(
        self, listed: list[str], numbers: range | None
    ) -> Iterator[tuple[int, str, str]]:
        """SLOT<n>_NAME counts only for a name in STARTD_ATTRS. (Resource.cpp: publish_static)"""
        general = set(map(str.lower, listed))
        numbered = (re.fullmatch(r"(?i)SLOT([0-9]{1,9})_(\w+)", knob) for knob in self._knobs)
        by_slot = {int(n[1]) for n in numbered if n and (numbers is None or int(n[1]) in numbers)}
        for number in sorted(by_slot):
            own = _names(iter(self.config.items(f"SLOT{number}_STARTD_ATTRS", STARTD)))
            for name in dict.fromkeys(map(str.lower, [*listed, *own])):
                if self.config.get(knob := f"SLOT{number}_{name.upper()}", STARTD):
                    yield number, knob, name
                elif name not in general and self.config.get(name, STARTD):
                    yield number, name, name


def _names(items: Iterator[str]) -> list[str]:
    return [item for item in dict.fromkeys(items) if re.fullmatch(r"[A-Za-z_]\w*", item, re.ASCII)]


def _on_slot(number: int, special: Expression, general: Expression | None) -> Expression:
    if doubtful := next((each for each in (special, general) if each and each.doubt), None):
        return doubtful
    own, rest = _bracketed(special.text), general.text if general else "undefined"
    text = f"SlotID == {number} ? {own} : {_bracketed(rest)}"
    try:
        parse(text)
    except ExpressionTooLarge:
        return replace(special, depends_on=("the slot's number",))
    return replace(special, text=text)


def _bracketed(text: str) -> str:
    return f"({unparse(parse(text))})"
