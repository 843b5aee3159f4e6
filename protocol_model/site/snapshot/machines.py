"""A site whose machines are those of a snapshot: one kind of slot for each distinct policy."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from protocol_model.errors import BadInput
from protocol_model.inputs.ads import Ad, is_literal
from protocol_model.inputs.config import Origin, Skipped
from protocol_model.site import expression
from protocol_model.site.account import Question
from protocol_model.site.attributes import OF_A_JOB, OF_A_SLOT, OF_ANY_DAEMON
from protocol_model.site.description import Machine, Site
from protocol_model.site.expression import Expression, certain
from protocol_model.site.options import SiteOptions
from protocol_model.site.slots import POLICIES, SlotKind
from protocol_model.site.snapshot.columns import Columns, Projection, items_of
from protocol_model.site.snapshot.files import Snapshot
from protocol_model.site.snapshot.gaps import gaps_in_slots
from protocol_model.site.snapshot.policies import (
    changes,
    disagreements,
    kinds_for,
    resized,
    resources_of,
    site_for,
)

MAX_POLICIES = 100

_KNOBS = {name.lower(): name for name in POLICIES} | {"isowner": "IS_OWNER"}
_UNPUBLISHED = ("PREEMPT", "WANT_SUSPEND", "SUSPEND", "WANT_HOLD", "WANT_VACATE", "KILL")
_OF_THE_HARDWARE = ("arch", "opsys", "opsysandver", "totalcpus", "totalmemory")
_OF_A_STATIC_SLOT = ("cpus", "memory", "totalslotcpus", "totalslotmemory")


@dataclass(frozen=True, eq=False)
class SeenKind(SlotKind):
    """The config's kind of slot, with what the ads show in place of what the config says."""

    shown: expression.Ad = field(default_factory=dict)
    title: str = ""

    @property
    def name(self) -> str:
        return self.title

    def _ad(self, slot_type: str) -> expression.Ad:
        return {**super()._ad(slot_type), **self.shown}


@dataclass(frozen=True, eq=False)
class SeenMachine(Machine):
    seen: tuple[SlotKind, ...] = ()

    @property
    def layout_fault(self) -> None:
        return None

    @cached_property
    def slots(self) -> tuple[SlotKind, ...]:
        return self.seen


def site_of_slots(snapshot: Snapshot, options: SiteOptions) -> Site:
    """What no ad shows and no config gives is among its `unread`."""
    if not snapshot.slots:
        raise BadInput("the snapshot has no slot ads: add the output of condor_status -long")
    site = site_for(snapshot, options)
    as_run = site_for(snapshot, replace(options, settings=())) if options.settings else site
    policies, hosts = _policies(snapshot, site)
    if len(policies) > MAX_POLICIES:
        many = f"{len(policies):,} distinct policies, and at most {MAX_POLICIES} are audited"
        raise BadInput(f"the slot ads have {many}; take fewer, with condor_status -constraint")
    machines: list[Machine] = []
    for together, count in hosts.items():
        ads = [policies[each] for each in together]
        for machine, old in zip(site.machines, as_run.machines, strict=False):
            if any(kind.startd is old.startd for kind in kinds_for(ads[0], as_run)):
                name = ads[0].string("machine") or "a machine"
                name += f" and {count - 1:,} more" * (count > 1)
                name += f" as {machine.name}" * bool(machine.name)
                parts = replace(site, machines=(machine,)), replace(as_run, machines=(old,))
                kinds = (_kind(policies[each], dict(each[1]), name, *parts) for each in together)
                machines.append(SeenMachine(name, count, machine.startd, tuple(kinds)))
    missing = tuple(_missing(snapshot, options, as_run, list(policies.values())))
    return replace(site, machines=tuple(machines), missing=missing)


_Policy = tuple[bool, tuple[tuple[str, str], ...]]
"""Whether the slot is partitionable, and the attributes that make its policy."""


def _policies(
    snapshot: Snapshot, site: Site
) -> tuple[dict[_Policy, Ad], Counter[tuple[_Policy, ...]]]:
    """Each with an ad that has it; and how many machines have each set of them."""
    whole = [ad for ad in snapshot.slots if ad.text("dynamicslot") != "true"]
    hosts = {ad.text("machine") for ad in whole}
    slots = whole + [ad for ad in snapshot.slots if ad.text("machine") not in hosts]
    given = [certain(kind.ad) for kind in site.slots]
    read = Columns(slots).read_by(_KNOBS, *given)
    own = read - {*OF_A_SLOT, *OF_A_JOB, *OF_ANY_DAEMON, *_KNOBS}
    lasting = {*_KNOBS, *_OF_THE_HARDWARE, *(name for ad in given for name in own if name in ad)}
    project = Projection(read & {*lasting, *own, *_OF_A_STATIC_SLOT})
    policies: dict[_Policy, Ad] = {}
    by_host: dict[str, set[_Policy]] = {}
    for ad in slots:
        is_cut = "true" in (ad.text("partitionableslot"), ad.text("dynamicslot"))
        # A plain value that no config gives may be a cron job's, and change at any time.
        shown = tuple(
            (name, text)
            for name, text in items_of(project(ad))
            if name in lasting or (not is_literal(text) if name in own else not is_cut)
        )
        policies.setdefault((is_cut, shown), ad)
        by_host.setdefault(ad.text("machine"), set()).add((is_cut, shown))
    return policies, Counter(tuple(sorted(each)) for each in by_host.values())


def _kind(ad: Ad, shown: dict[str, str], machine: str, site: Site, as_run: Site) -> SlotKind:
    is_cut = "true" in (ad.text("partitionableslot"), ad.text("dynamicslot"))
    kind, old = (
        resized(kinds_for(ad, each)[0], is_cut, resources_of(ad)) for each in (site, as_run)
    )
    agreed = {name for name in _KNOBS if name in ad} - set(disagreements(ad, kind, _KNOBS))
    # Where the config agrees with the ad, a finding can name the config's line.
    own = shown.keys() - changes(kind, old).keys() - {n for n in agreed if kind.ad[n].origin}
    origin = Origin(ad.file, ad.line)
    texts = {name: Expression(_KNOBS.get(name, name), shown[name], origin) for name in sorted(own)}
    slot = ad.string("name").partition("@")[0]
    title = f"{'dynamic slot of' if is_cut else 'static slot like'} {slot} on {machine}"
    return SeenKind(kind.startd, kind.type, None, machine, texts, title)


def _missing(
    snapshot: Snapshot, options: SiteOptions, site: Site, ads: list[Ad]
) -> Iterator[Skipped]:
    first = Origin(ads[0].file, ads[0].line)
    for ad in ads if options.configs or options.ep else ():
        if differ := disagreements(ad, kinds_for(ad, site)[0]):
            sentence = (
                f"This slot's {_KNOBS[differ[0]]} is that of no config given, so what its ad does"
                " not show, such as PREEMPT, is not known. Give its config with --ep."
            )
            yield Skipped(ad.string("name"), Origin(ad.file, ad.line), sentence)
    hidden = [name for name in _UNPUBLISHED if any(name.lower() not in ad for ad in ads)]
    for option, is_given, what in (
        ("--ep", options.ep, ", ".join([*hidden, "DAEMON_SHUTDOWN"]) + " or the starter's limits"),
        ("--cm", options.cm, "PREEMPTION_REQUIREMENTS or condor_defrag's settings"),
        ("--ap", options.ap, "SYSTEM_PERIODIC_HOLD or the schedd's other limits"),
    ):
        if not (is_given or options.configs):
            way_out = f"Add {option} PATH, or {option} /dev/null if it has the defaults."
            yield Skipped(option, first, f"The ads do not show {what}. {way_out}")
    for gap in gaps_in_slots(Columns(snapshot.slots), Question.RUNTIME):
        yield Skipped(gap.name, gap.origin or first, gap.sentence)
