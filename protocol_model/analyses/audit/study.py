"""One config under audit: the timelines of each job on each type of slot."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from protocol_model.analyses.audit import witnesses
from protocol_model.analyses.audit.claim import Claim
from protocol_model.analyses.audit.jobs import ANY_JOB, Job, submitted_jobs
from protocol_model.analyses.audit.race import race, surroundings
from protocol_model.analyses.audit.results import Cause, Eviction
from protocol_model.analyses.audit.rules import Rules
from protocol_model.analyses.audit.scene import ANYTHING, Scene, named_in
from protocol_model.analyses.audit.site import Site, SlotPolicy
from protocol_model.analyses.audit.timelines import RUN_TIME, Timelines
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput
from protocol_model.inputs.config import read_config
from protocol_model.protocol.release import Release
from protocol_model.spec import Variant

MAX_KINDS_OF_JOB = 50
_READ_BY_THE_STARTD = {"jobuniverse", "maxjobretirementtime", "jobmaxvacatetime", "killsigtimeout"}


class Study:
    def __init__(
        self, options: PoolOptions, submit: Path | None, variants: Sequence[Variant]
    ) -> None:
        release = options.release or Release.V25
        self.site = Site(read_config(options.configs, options.settings, release))
        self.pool, self.variants = surroundings(self.site, options), variants
        self.submit = submit
        self.jobs = [ANY_JOB]
        if submit:
            self.jobs = submitted_jobs(
                submit, schedd_adds_attributes=self.site.schedd_adds_attributes
            )
        self._kinds: dict[object, Job] = {}
        self._timelines: dict[tuple[SlotPolicy, Job], Timelines] = {}

    def kind_of(self, job: Job) -> Job:
        """The first job that the policy cannot tell from this one."""
        given = job.attributes.items()
        read = set(self._read_by_policy)
        while more := {k for key, text in given if key in read for k in named_in(text)} - read:
            read |= more
        seen = frozenset(each for each in given if each[0] in read or ANYTHING in read)
        return self._kinds.setdefault(seen, job)

    @cached_property
    def _read_by_policy(self) -> set[str]:
        read = set(_READ_BY_THE_STARTD)
        for slot in self.site.slots:
            read.update(*map(Scene(self.site, slot, ANY_JOB).mentions, self.site.policies(slot)))
        return read | {f"request{name}" for name in ("cpus", "memory", "disk") if name in read}

    @cached_property
    def kinds_of_job(self) -> list[Job]:
        kinds = list(dict.fromkeys(map(self.kind_of, self.jobs)))
        if len(kinds) > MAX_KINDS_OF_JOB:
            cause = f"the policy tells over {MAX_KINDS_OF_JOB} kinds of its jobs apart; queue fewer"
            raise BadInput(cause, self.submit)
        return kinds

    def timelines(self, slot: SlotPolicy, job: Job) -> Timelines:
        if (slot, job) not in self._timelines:
            races = self.race_verdict(slot) not in (Verdict.HOLDS, Verdict.VACUOUS)
            claim = Claim(Scene(self.site, slot, job), Rules(self.pool, slot.layout, self.variants))
            self._timelines[slot, job] = Timelines(claim, races=races)
        return self._timelines[slot, job]

    def race_verdict(self, slot: SlotPolicy) -> Verdict:
        return race(self.pool, slot.layout, self.variants).verdict

    @cached_property
    def by_slot(self) -> dict[str, dict[Cause, Eviction]]:
        return {
            slot.name: {
                cause: soonest(self._eviction(slot, job, cause) for job in self.kinds_of_job)
                for cause in Cause
            }
            for slot in self.site.slots
        }

    @cached_property
    def causes(self) -> dict[Cause, Eviction]:
        return {cause: soonest(each[cause] for each in self.by_slot.values()) for cause in Cause}

    def _eviction(self, slot: SlotPolicy, job: Job, cause: Cause) -> Eviction:
        timelines = self.timelines(slot, job)
        problem = timelines.ending_in(cause)
        solver = timelines.solver(problem)
        if not problem.ends or (least := solver.least(RUN_TIME)) is None:
            return Eviction(None)
        if least.model is None:
            return Eviction(least.bound, undecided="Z3 reached its step limit")
        solver.add(least.bound == RUN_TIME)
        eviction = Eviction(least.bound, witnesses.tell(timelines, problem, solver, least.model))
        if cause is Cause.STALE_AD_RACE and self.race_verdict(slot) is Verdict.UNKNOWN:
            return replace(eviction, undecided="the search of the protocol model was cut short")
        return eviction


def soonest(evictions: Iterable[Eviction]) -> Eviction:
    def order(each: Eviction) -> tuple[int | None, bool, bool]:
        return each.earliest, bool(each.undecided), bool(each.witness and each.witness.relies_on)

    return min((each for each in evictions if each.possible), key=order, default=Eviction(None))
