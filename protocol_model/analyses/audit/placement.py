"""One job on one kind of slot, with the daemons that have a say in its fate."""

from dataclasses import dataclass, field
from functools import cached_property

from protocol_model.protocol.pool import Fix, Pool
from protocol_model.protocol.vocabulary import Layout
from protocol_model.site import derived, limits
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import AccessPoint, Machine, Site
from protocol_model.site.expression import Ad, Expression, certain, reads
from protocol_model.site.jobs import Job
from protocol_model.site.limits import Defrag, Limit
from protocol_model.site.slots import POLICIES, SlotKind

ANYTHING = "*"
"""Among the attributes that an expression mentions, this says that it may look up any other."""

_READ_BY_THE_STARTD = "JobUniverse MaxJobRetirementTime JobMaxVacateTime KillSigTimeout"


@dataclass(frozen=True, eq=False)
class Placement:
    site: Site
    machine: Machine
    slot: SlotKind
    negotiator: Daemon
    access_point: AccessPoint
    job: Job
    pool: Pool
    """How the slot's ads reach the negotiator, and what that considers."""
    _mentions: dict[object, frozenset[str]] = field(default_factory=dict, init=False)

    @property
    def layout(self) -> Layout:
        return Layout.DYNAMIC if self.slot.type.partitionable else Layout.STATIC

    @cached_property
    def job_at_startd(self) -> Job:
        return self.job.at_startd(self.machine)

    @cached_property
    def may_preempt(self) -> Expression:
        return derived.may_preempt(self.negotiator)

    @cached_property
    def preemption_requirements(self) -> Expression:
        return self.negotiator.expression("PREEMPTION_REQUIREMENTS", "true")

    @property
    def relay(self) -> Daemon:
        return (self.site.relays or self.site.collectors)[0]

    @cached_property
    def race_knob(self) -> Expression:
        """The knob that lets the stale-ad race happen, if the pool has it."""
        pool, startd = self.pool, self.machine.startd
        daemon, knob = self.negotiator, "COLLECTOR_HOST"
        if pool.fix is Fix.NONE:
            return Expression("the order of the negotiator's queries", "")
        if pool.collectors == 1:
            daemon, knob = startd, "UPDATE_COLLECTOR_WITH_TCP"
            if pool.tree and startd.flag(knob, False):
                daemon, knob = self.relay, "CONDOR_VIEW_HOST"
        return Expression(knob, daemon.text(knob) or "", daemon.origin(knob))

    @cached_property
    def race_fix(self) -> tuple[str, str] | None:
        """A setting that ends the race, and what it costs."""
        first = next(iter(self.negotiator.items("COLLECTOR_HOST")), "HOST")
        by_tcp = "Each sender keeps a connection to the collector open."
        return {
            "COLLECTOR_HOST": (
                f"{self.negotiator.name}.COLLECTOR_HOST={first}",
                "The negotiator does not fail over to another collector.",
            ),
            "CONDOR_VIEW_HOST": ("UPDATE_VIEW_COLLECTOR_WITH_TCP=True", by_tcp),
            "UPDATE_COLLECTOR_WITH_TCP": ("UPDATE_COLLECTOR_WITH_TCP=True", by_tcp),
        }.get(self.race_knob.knob)

    @cached_property
    def limits_at_schedd(self) -> list[Limit]:
        job = self.job.running
        own = (
            each
            for name in limits.OF_THE_JOB
            if not job.lacks(key := name.lower())
            for each in limits.own_limits(
                name, job.ad.get(key), job.origins.get(key), self.site.release
            )
        )
        return [*own, *limits.system_periodic(self.access_point)]

    @cached_property
    def limits_at_starter(self) -> list[Limit]:
        return list(limits.of_the_starter(self.machine))

    @cached_property
    def schedd_shutdowns(self) -> list[Expression]:
        """A config for execution points is not taken to run a schedd, unless it says so."""
        schedd, of_startd = self.access_point.schedd, self.machine.startd.shutdowns
        is_meant = schedd.is_listed and schedd.is_set("DAEMON_LIST")
        given = schedd.shutdowns.items()
        return [each for k, each in given if each.origin and (is_meant or each != of_startd[k])]

    def graceful_timeout(self, on_command: bool) -> int:
        by_master = on_command or bool(self.machine.master.shutdowns["DAEMON_SHUTDOWN"].origin)
        return limits.graceful_timeout(self.machine.startd, by_master)

    @cached_property
    def defrags(self) -> list[Defrag]:
        """Those that can pick one of the machine's slots. All of its slots are then drained."""
        found = filter(None, map(limits.defrag, self.site.defrags))
        drainable = any(each.type.partitionable for each in self.machine.slots)
        return [each for each in dict.fromkeys(found) if drainable or each.asks_every_slot]

    @cached_property
    def start_while_draining(self) -> Expression:
        return limits.start_while_draining(self.slot.startd, "DEFAULT_DRAINING_START_EXPR")

    @cached_property
    def policies(self) -> list[Expression]:
        """Every expression that the audit evaluates with a slot's ad as MY."""
        ad = self.slot.running_ad
        return [
            *(ad[knob.lower()] for knob in (*POLICIES, "IsOwner")),
            self.preemption_requirements,
            *self.machine.startd.shutdowns.values(),
            *(each.setting for each in self.limits_at_starter),
            *(part for each in self.defrags for part in (each.requirements, each.start) if part),
            self.start_while_draining,
        ]

    @cached_property
    def read_by_policy(self) -> frozenset[str]:
        """The attributes of either ad that the policies and the limits read, in lower case."""
        tests = (each.test for each in (*self.limits_at_schedd, *self.limits_at_starter))
        return frozenset().union(*map(self.mentions, (*self.policies, *tests)))

    @cached_property
    def attributes_read(self) -> frozenset[str]:
        """Those, and what the daemons themselves read of a job."""
        own = " + ".join([*_READ_BY_THE_STARTD.split(), *limits.OF_THE_JOB])
        return self.read_by_policy | self.mentions(Expression("", own))

    def mentions(self, expression: Expression, ad: Ad | None = None) -> frozenset[str]:
        """The attributes that it may look up, also through others, in lower case."""
        ad = self.slot.running_ad if ad is None else ad
        if (key := (expression, id(ad) if ad else 0)) not in self._mentions:
            texts = [] if expression.doubt else [expression.text]
            found = reads(texts, certain(ad), self.job.running.ad, self.job_at_startd.ad)
            names = {*found.attributes, *[ANYTHING] * found.may_be_any}
            names |= {"submitteruserprio"} if "submittorprio" in names else set()
            self._mentions[key] = frozenset(names)
        return self._mentions[key]
