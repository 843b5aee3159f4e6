"""A site: its daemons, each with its config, and its machines' slots."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.config import Config, Skipped
from protocol_model.inputs.config_slots import Divider, SlotType
from protocol_model.inputs.scenario import Scenario
from protocol_model.site.daemon import Daemon
from protocol_model.site.slots import SlotKind


@dataclass(frozen=True, eq=False)
class Machine:
    """One kind of execution point."""

    name: str
    """Empty if the site has no other kind."""
    count: int
    startd: Daemon

    @cached_property
    def starter(self) -> Daemon:
        return Daemon(self.startd.config, "STARTER", "STARTER")

    @cached_property
    def master(self) -> Daemon:
        return Daemon(self.startd.config, "MASTER", "MASTER")

    @property
    def layout_fault(self) -> BadInput | None:
        """Why the startd could not make these slots. They are then given without their sizes."""
        return self._layout[1]

    @cached_property
    def slots(self) -> tuple[SlotKind, ...]:
        kinds, first = [], 1
        for each in self._layout[0]:
            after = first + each.count if first and each.count else 0
            kinds.append(SlotKind(self.startd, each, range(first, after) or None, self.name))
            first = after
        return tuple(kinds)

    @cached_property
    def _layout(self) -> tuple[tuple[SlotType, ...], BadInput | None]:
        divider = Divider(self.startd.config, self.startd.name)
        try:
            return tuple(each for each in divider.layout() if each.count != 0), None
        except BadInput as fault:
            return divider.unsized(), fault


@dataclass(frozen=True, eq=False)
class AccessPoint:
    schedd: Daemon

    @cached_property
    def submit(self) -> Daemon:
        """condor_submit, which is no daemon but has its own view of the config."""
        return Daemon(self.schedd.config, "SUBMIT", "SUBMIT")

    @cached_property
    def shadow(self) -> Daemon:
        return Daemon(self.schedd.config, "SHADOW", "SHADOW")


@dataclass(frozen=True, eq=False)
class Site:
    """There is at least one of each kind of daemon."""

    release: Release
    machines: tuple[Machine, ...]
    access_points: tuple[AccessPoint, ...]
    negotiators: tuple[Daemon, ...]
    collectors: tuple[Daemon, ...]
    defrags: tuple[Daemon, ...]
    scenario: Scenario | None = None
    has_files: bool = True
    """False if only settings describe it."""
    missing: tuple[Skipped, ...] = ()
    """What a snapshot does not show, and no config gives."""

    @property
    def slots(self) -> tuple[SlotKind, ...]:
        return tuple(slot for machine in self.machines for slot in machine.slots)

    @property
    def schedds(self) -> tuple[Daemon, ...]:
        return tuple(each.schedd for each in self.access_points)

    @property
    def relays(self) -> list[Daemon]:
        """The collectors that forward ads, be it to a host that only another file names."""
        knob = "CONDOR_VIEW_HOST"
        return [c for c in self.collectors if c.config.raw(knob, c.name) or c.depends_on(knob)]

    @property
    def daemons(self) -> Iterator[Daemon]:
        for machine in self.machines:
            yield from (machine.startd, machine.starter, machine.master)
        for each in self.access_points:
            yield from (each.schedd, each.submit, each.shadow)
        yield from (*self.negotiators, *self.collectors, *self.defrags)

    @property
    def configs(self) -> list[Config]:
        return list({id(each.config): each.config for each in self.daemons}.values())

    @property
    def unread(self) -> list[Skipped]:
        """The files and folders that a config includes, but that were not read."""
        skipped = (each for config in self.configs for each in config.skipped)
        return list(dict.fromkeys((*self.missing, *skipped)))

    @property
    def assumptions(self) -> Iterator[str]:
        """What every verdict on this site takes as given."""
        if self.release.warning:
            yield self.release.warning
        if waived := dict.fromkeys(each for config in self.configs for each in config.waived):
            yield f"Left out on your word: {', '.join(waived)}."
        if newer := dict.fromkeys(each for c in self.configs for each in c.newer_templates):
            yield (
                f"HTCondor {self.release} would refuse {', '.join(newer)}; it is read here as the "
                "release that brought it reads it."
            )
        if any(slot.cron_prefixes for slot in self.slots):
            yield "The startd's cron jobs are taken to set none of HTCondor's own attributes."
