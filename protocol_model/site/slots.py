"""A slot's ad, as the startd builds it from its config. (Resource.cpp: init_classad)"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.config_slots import Divider, SlotType
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT, without_slot_prefix
from protocol_model.site.daemon import Daemon
from protocol_model.site.expression import UNDEFINED, Ad, Expression, composed, provided

BY_UNIVERSE = ("PREEMPT", "SUSPEND", "CONTINUE", "KILL", "WANT_SUSPEND", "WANT_VACATE")
BY_CRON = ("a job in STARTD_CRON_JOBLIST",)
"""What an attribute depends on if a cron job may overwrite it."""
LATCHES = ("STARTD_LATCH_EXPRS", "SYSTEM_STARTD_LATCH_EXPRS")
"""For each name in these, the ad also has NameValue and NameTime."""

CHANGED_BY_THE_CUT = {
    *("cpus", "memory", "disk", "gpus"),
    *("partitionableslot", "dynamicslot", "slottype"),
}
"""What a dynamic slot has otherwise than its parent."""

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
    "MAXJOBRETIREMENTTIME": "0",
    "MachineMaxVacateTime": UNDEFINED,
    "CLAIM_WORKLIFE": UNDEFINED,
    "HIBERNATE": UNDEFINED,
    # The startd looks for PREEMPT_VM and its like too, but only STARTD_ATTRS puts those in the ad.
    **{f"{knob}_VANILLA": UNDEFINED for knob in BY_UNIVERSE},
}
"""With what each comes to when it is empty. (ResMgr.cpp: init_config_classad)"""

_OTHER_NAMES = {
    "IsOwner": ("IS_OWNER", "START =?= False"),
    "CpuBusy": ("cpu_busy", "false"),
}
_FROM_KNOBS = {
    "Arch": "ARCH",
    "OpSys": "OPSYS",
    "OpSysAndVer": "OPSYSANDVER",
    "UidDomain": "UID_DOMAIN",
    "FileSystemDomain": "FILESYSTEM_DOMAIN",
}
_STANDARD = ("Cpus", "Memory", "Disk")


@dataclass(frozen=True, eq=False)
class SlotKind:
    """Equal slots of one machine. A partitionable kind runs its jobs on dynamic slots."""

    startd: Daemon
    type: SlotType
    ids: range | None
    """Their SlotIDs, where the config decides them."""
    machine: str = ""
    """Its machine's name, if the site has several."""

    @property
    def name(self) -> str:
        name = "dynamic slot" if self.type.partitionable else "static slot"
        name += f" of type {self.type.number}" if self.type.number else ""
        return f"{name} on {self.machine}" if self.machine else name

    @property
    def resources(self) -> dict[str, int | None]:
        """What each slot has, by the name of its attribute."""
        sizes = (self.type.cpus, self.type.memory, self.type.disk)
        return {**dict(zip(_STANDARD, sizes, strict=True)), **self.type.resources}

    @cached_property
    def ad(self) -> Ad:
        """Of a slot that has no claim, and is not cut. What the machine decides or the startd
        measures is not in it."""
        return self._ad("Partitionable" if self.type.partitionable else "Static")

    @cached_property
    def running_ad(self) -> Ad:
        """Of the slot that runs a job, before the job's attributes are copied into it."""
        return self._ad("Dynamic") if self.type.partitionable else self.ad

    @cached_property
    def copied_from_job(self) -> tuple[str, ...]:
        """While the slot is claimed these are the job's, or absent, whatever the config says."""
        lists = ("STARTD_JOB_ATTRS", "STARTD_JOB_EXPRS", "SYSTEM_STARTD_JOB_ATTRS")
        return tuple(name.lower() for name in self.startd.attribute_names(*lists))

    @cached_property
    def listed(self) -> tuple[str, ...]:
        """STARTD_ATTRS, whether or not the config gives them values."""
        lists = ("STARTD_ATTRS", "SYSTEM_STARTD_ATTRS", *LATCHES)
        return tuple(self.startd.attribute_names(*map(self.knob, lists)))

    @cached_property
    def has_consumption_policy(self) -> bool | None:
        return self.type.partitionable and self.startd.flag(self.knob("CONSUMPTION_POLICY"), False)

    @property
    def checks_fit(self) -> bool:
        """Whether its own Requirements refuse a job that asks for more than it has."""
        return self.type.partitionable or self.startd.release.has(changes.STATIC_SLOT_CHECKS_FIT)

    def knob(self, name: str) -> str:
        """The knob that gives `name` for these slots: their type's own, if it is set at all."""
        own = f"SLOT_TYPE_{self.type.number}_{name}"
        return (
            own
            if self.startd.release.has(changes.SLOT_TYPE_POLICY) and self.startd.is_set(own)
            else name
        )

    def cron_may_set(self, attribute: str) -> bool:
        """A cron job's output goes into the ad, under the job's prefix. It is taken to set none
        of HTCondor's own attributes."""
        key = attribute.lower()
        return key not in self._own_attributes and key.startswith(self.cron_prefixes)

    def may_add(self, attribute: str) -> bool:
        """Whether the config has the startd work out an attribute of this name as it runs."""
        key = attribute.lower()
        is_latch = key.removesuffix("value").removesuffix("time") in self._latched
        return is_latch or without_slot_prefix(key) != key or self.cron_may_set(key)

    @cached_property
    def _latched(self) -> set[str]:
        return set(map(str.lower, self.startd.items(*map(self.knob, LATCHES))))

    @cached_property
    def cron_prefixes(self) -> tuple[str, ...]:
        return tuple(
            (self.startd.text(f"STARTD_CRON_{job}_PREFIX") or "").lower()
            for job in self.startd.items("STARTD_CRON_JOBLIST")
            if job.lower() != "gpus_monitor"  # HTCondor's own, which reports only usage.
        )

    @cached_property
    def _own_attributes(self) -> set[str]:
        sized = (prefix + name for name in self.resources for prefix in ("", "Total", "TotalSlot"))
        consumed = (f"Consumption{name}" for name in self.resources)
        return {name.lower() for name in (*OF_A_SLOT, *OF_A_JOB, *POLICIES, *sized, *consumed)}

    def _ad(self, slot_type: str) -> Ad:
        """In the startd's own order, in which a later part overwrites an earlier one."""
        ad = self._policies() | self.startd.published
        for key in self._sizes(slot_type).keys() | set(map(str.lower, _FROM_KNOBS)):
            ad.pop(key, None)
        ad |= provided(self._sizes(slot_type)) | self._platform()
        ad |= {name.lower(): self._attribute(name, ad) for name in self.listed}
        for number, name, knob in self._for_single_slots():
            general = ad.get(name.lower(), Expression(name, UNDEFINED))
            own = self.startd.attribute(knob)
            ad[name.lower()] = composed(f"MY.SlotID == {number} ? {{0}} : {{1}}", own, general)
        measured = {key for key, each in OF_A_SLOT.items() if not each.steady} - _KEPT
        ad = {key: each for key, each in ad.items() if key not in measured and each is not _ABSENT}
        ad |= provided(self._identity(slot_type)) | self._matching()
        return {
            key: replace(each, depends_on=BY_CRON) if self.cron_may_set(key) else each
            for key, each in ad.items()
        }

    def _policies(self) -> dict[str, Expression]:
        """(publish_slot_config_overrides) A type's own policy counts only if it is not empty."""
        startd = self.startd
        found = {
            name.lower(): startd.expression(startd.first_given(self.knob(name), name), if_empty)
            for name, if_empty in POLICIES.items()
        }
        for name, (other, if_empty) in _OTHER_NAMES.items():
            knob = startd.first_given(self.knob(name), name, other)
            found[name.lower()] = startd.expression(knob, if_empty)
        return found

    def _sizes(self, slot_type: str) -> dict[str, object]:
        divider = Divider(self.startd.config, self.startd.name)
        sizes: dict[str, object] = {}
        for name, size in self.resources.items():
            # A dynamic slot's own size is its job's, and free disk may be measured again.
            sizes[name.lower()] = sizes[f"totalslot{name.lower()}"] = (
                None if slot_type == "Dynamic" else size
            )
        if self.type.cpus is not None or self.type.memory is not None:
            cpus = divider.total("cpus")
            sizes |= {"totalcpus": cpus and float(cpus), "totalmemory": divider.total("memory")}
            sizes["totaldisk"] = divider.total("disk")
            sizes |= {f"total{n.lower()}": n_of for n, n_of in divider.machine_resources().items()}
        return sizes

    def _platform(self) -> dict[str, Expression]:
        found = {}
        for name, knob in _FROM_KNOBS.items():
            text = spell(self.startd.text(knob) or "")
            origin, depends_on = self.startd.origin(knob), self.startd.depends_on(knob)
            found[name.lower()] = Expression(knob, text, origin, depends_on=depends_on)
        return found

    def _attribute(self, name: str, so_far: Ad) -> Expression:
        """(publish_static) A type that sets it to nothing removes it."""
        knob = self.knob(name)
        if self.startd.may_be_given(knob):
            return self.startd.attribute(knob)
        return so_far.get(name.lower(), _ABSENT) if knob == name else _ABSENT

    def _for_single_slots(self) -> Iterator[tuple[int, str, str]]:
        """SLOT<n>_NAME counts only for a name in STARTD_ATTRS or SLOT<n>_STARTD_ATTRS."""
        startd = self.startd
        prefix = startd.text(startd.first_given(self.knob("NAME_PREFIX"), "STARTD_RESOURCE_PREFIX"))
        prefix = prefix or "slot"
        pattern = re.compile(rf"(?i)(?:SLOT_TYPE_\d+_)?{re.escape(prefix)}([0-9]{{1,9}})_\w+")
        numbers = {int(named[1]) for named in map(pattern.fullmatch, startd.knobs) if named}
        general = set(map(str.lower, self.listed))
        for number in sorted(n for n in numbers if self.ids is None or n in self.ids):
            own = startd.attribute_names(self.knob(f"{prefix}{number}_STARTD_ATTRS"))
            for name in dict.fromkeys(map(str.lower, [*self.listed, *own])):
                knob = self.knob(f"{prefix}{number}_{name}".upper())
                if startd.may_be_given(knob):
                    yield number, name, knob
                elif name not in general and startd.may_be_given(self.knob(name)):
                    yield number, name, self.knob(name)

    def _identity(self, slot_type: str) -> dict[str, object]:
        only_id = self.ids[0] if self.ids and len(self.ids) == 1 else None
        return {
            "SlotType": spell(slot_type),
            "SlotTypeID": self.type.number,
            "SlotID": only_id,
            "PartitionableSlot": "true" if slot_type == "Partitionable" else UNDEFINED,
            "DynamicSlot": "true" if slot_type == "Dynamic" else UNDEFINED,
            "NumDynamicSlots": None if slot_type == "Partitionable" else UNDEFINED,
        }

    def _matching(self) -> dict[str, Expression]:
        """(publish_requirements) No list of attributes can overwrite these."""
        startd, start = self.startd, self.knob("START")
        weight = startd.first_given(self.knob("SLOT_WEIGHT"), self.knob("SlotWeight"))
        limits = self.knob("WithinResourceLimits")
        fits = " && WithinResourceLimits" if self.checks_fit else ""
        found = {
            "start": startd.expression(start, "true" if start == "START" else "error"),
            "requirements": Expression("Requirements", f"START{fits}"),
            "withinresourcelimits": startd.expression(limits, self._within_resource_limits()),
            "slotweight": startd.expression(weight, "Cpus"),
        }
        for name in self.resources if self.has_consumption_policy else ():
            asked = f"TARGET.Request{name} ?: 0"
            knob = self.knob(f"CONSUMPTION_{name}")
            found[f"consumption{name.lower()}"] = startd.expression(knob, asked)
        return found

    def _within_resource_limits(self) -> str:
        """(ResAttributes.cpp: withinLimitsExpression, consumptionLimitsExpression)"""
        if self.has_consumption_policy:
            return " && ".join(f"MY.Consumption{name} <= MY.{name}" for name in self.resources)
        tests = []
        for name in self.resources:
            fits = f"TARGET.Request{name} <= MY.{name}"
            if name not in _STANDARD or (name == "Cpus" and self._one_cpu_by_default()):
                fits = f"(TARGET.Request{name} =?= undefined || {fits})"
            tests.append(f"MY.{name} > 0 && {fits}" if name in _STANDARD else fits)
        return " && ".join(tests)

    def _one_cpu_by_default(self) -> bool:
        has = self.startd.release.has
        if not has(changes.REQUEST_CPUS_IS_NEEDED):
            return True
        when = has(changes.REQUEST_ATTRS_KNOB_IS_REVERSED)
        return self.startd.flag("STARTD_JOB_HAS_REQUEST_ATTRS", not when) is when


_ABSENT = Expression("", UNDEFINED)
_KEPT = {name.lower() for name in (*POLICIES, *_OTHER_NAMES, "Disk", "TotalSlotDisk", "TotalDisk")}
"""The startd writes its own figures over whatever else changes as it runs."""
