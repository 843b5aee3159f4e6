"""The changes of knobs that may put off a reason for which a run ends."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.duration import spell_duration
from protocol_model.analyses.audit.results import (
    Cause,
    Reason,
)
from protocol_model.analyses.audit.solving import constant
from protocol_model.site.limits import SCHEDULE_KNOBS

_RETIRED = (
    Cause.USER_PRIORITY, Cause.RANK, Cause.PREEMPT_EXPRESSION, Cause.STALE_AD_RACE,
    Cause.DAEMON_SHUTDOWN, Cause.DEFRAG,
)  # fmt: skip
"""The causes that retirement can hold off."""


class Change(NamedTuple):
    settings: tuple[str, ...]
    cost: str
    answers: frozenset[Reason]
    """The reasons that it may put off."""


def changes_for(
    audit: Audit, short: dict[Reason, Cause], kept: Sequence[Reason], required: int
) -> list[Change]:
    """For the reasons that fall `short`, the gentler first. Those `kept` are not to be delayed."""
    return _Changes(audit, short, kept, required).all()


class _Changes:
    def __init__(
        self, audit: Audit, short: dict[Reason, Cause], kept: Sequence[Reason], required: int
    ) -> None:
        self._audit, self._short, self._kept, self._required = audit, short, kept, required
        self._time = spell_duration(required)

    def all(self) -> list[Change]:
        """The gentler first."""
        found = (*self._retirement(), *self._delays(), *self._switches())
        merged: dict[tuple[str, ...], Change] = {}
        for each in found:
            earlier = merged.get(each.settings, each)
            merged[each.settings] = each._replace(answers=each.answers | earlier.answers)
        return [each for each in merged.values() if each.answers]

    def _of(self, *causes: Cause) -> frozenset[Reason]:
        return frozenset(reason for reason, cause in self._short.items() if cause in causes)

    def _misbehaves(self, *knobs: str) -> str:
        clauses = (each.clause for each in self._kept if each.knob.upper().endswith(knobs))
        return " || ".join(f"({each}) =?= true" for each in dict.fromkeys(clauses))

    def _retirement(self) -> Iterator[Change]:
        vacate = [constant(each.claim.vacate_time.value) for each in self._audit.all_timelines()]
        most = max(filter(None, vacate), default=0)
        enough = str(self._required + most)
        if None in vacate:
            enough = f"{self._required} + max({{{most}, MachineMaxVacateTime}})"
        settings = []
        for slot in self._audit.site.slots:
            old = slot.running_ad["maxjobretirementtime"]
            spared = self._misbehaves("PREEMPT", "PREEMPT_VANILLA")
            was = f"$({old.knob}:0)"  # Another kind of machine may promise more already.
            raised = f"max({{{was}, {enough}}})" if slot.machine else enough
            text = f"ifThenElse({spared}, {was}, {raised})" if spared else raised
            settings.append(f"{old.knob}={text}")
        cost = f"A preempting job, an owner or a drain may wait {self._time} for a slot."
        change = Change(tuple(dict.fromkeys(settings)), cost, self._of(*_RETIRED))
        if self._of(Cause.DAEMON_SHUTDOWN):
            timeout = f"SHUTDOWN_GRACEFUL_TIMEOUT={self._required}"
            yield Change(
                (timeout,), "A shutdown may take as long.", self._of(Cause.DAEMON_SHUTDOWN)
            )
        yield change
        harsh = frozenset(each for each in self._short if each.knob.upper() in SCHEDULE_KNOBS)
        gentle = tuple(f"{each.knob}=graceful" for each in harsh)
        yield Change(gentle, "Defragmenting waits for jobs to retire.", harsh)

    def _delays(self) -> Iterator[Change]:
        """The knob keeps its meaning, but waits until the job has had its time."""
        for reason, cause in self._short.items():
            if reason.knob.upper().startswith("SYSTEM_PERIODIC_"):
                ran = f"time() - JobCurrentStartDate >= {self._required}"
                until = f"JobStatus != 2 && JobStatus != 7 || {ran}"
                yield self._delayed(reason.knob, until, frozenset([reason]))
            elif cause in (Cause.PREEMPT_EXPRESSION, Cause.SUSPENSION) and reason.file:
                yield self._delayed(reason.knob, self._has_run, frozenset([reason]))
        for timelines in self._audit.all_timelines():
            if any(status.suspended for status in timelines.stays):  # The wall clock then runs on.
                knob = timelines.context.slot.running_ad["suspend"].knob
                yield self._delayed(knob, self._has_run, self._of(Cause.JOB_LIMIT))

    @property
    def _has_run(self) -> str:
        return f"TotalJobRunTime >= {self._required}"

    def _delayed(self, knob: str, until: str, reasons: frozenset[Reason]) -> Change:
        unless = " || ".join(filter(None, (until, self._misbehaves(knob.upper()))))
        cost = f"{knob} leaves a job alone for its first {self._time}."
        return Change((f"{knob}=($({knob})) && ({unless})",), cost, reasons)

    def _switches(self) -> Iterator[Change]:
        for reason, cause in self._short.items():
            knob = reason.knob
            switch = {
                Cause.USER_PRIORITY: (f"{knob}=False", "Fair share is met only as jobs end."),
                Cause.RANK: (f"{knob}=0", "The slots prefer no job."),
                Cause.DAEMON_SHUTDOWN: (f"{knob}=False", f"{knob} shuts nothing down."),
                Cause.HIBERNATION: (
                    f'{knob}=ifThenElse(State == "Claimed", "NONE", $({knob}))',
                    "A machine stays awake while it has a claim.",
                ),
                Cause.DEFRAG: (
                    ("DEFRAG_DRAINING_START_EXPR=False", "Draining machines take no filler jobs.")
                    if knob.upper() == "DEFRAG_DRAINING_START_EXPR"
                    else ("DEFRAG_DRAINING_MACHINES_PER_HOUR=0", "Large jobs may starve.")
                ),
            }.get(cause)
            if switch:
                yield Change(switch[:1], switch[1], frozenset([reason]))
        yield Change(
            ("NEGOTIATOR_CONSIDER_PREEMPTION=False",),
            "Neither RANK nor user priority wins a claimed slot.",
            self._of(Cause.USER_PRIORITY, Cause.RANK),
        )
        for each in self._audit.placements:
            if fix := each.race_fix:
                yield Change(fix[:1], fix[1], self._of(Cause.STALE_AD_RACE))
