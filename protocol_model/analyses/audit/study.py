"""One config under audit: the timelines of each job on each type of slot."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product
from pathlib import Path

from protocol_model.analyses.audit import witnesses
from protocol_model.analyses.audit.claim import Claim
from protocol_model.analyses.audit.jobs import ANY_JOB, Job, submitted_jobs
from protocol_model.analyses.audit.matches import Races
from protocol_model.analyses.audit.race import race, surroundings
from protocol_model.analyses.audit.results import Cause, Eviction
from protocol_model.analyses.audit.rules import Rules
from protocol_model.analyses.audit.scene import ANYTHING, Scene, named_in
from protocol_model.analyses.audit.site import Site, SlotPolicy
from protocol_model.analyses.audit.timelines import RUN_TIME, Timelines
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput
from protocol_model.history.release import chosen_release
from protocol_model.inputs.config import read_config
from protocol_model.protocol.vocabulary import Layout
from protocol_model.spec import Variant

MAX_KINDS_OF_JOB = 50
_SAFE = (Verdict.HOLDS, Verdict.VACUOUS)
_GAVE_UP = "Z3 reached its step limit"
_READ_BY_THE_STARTD = {"jobuniverse", "maxjobretirementtime", "jobmaxvacatetime", "killsigtimeout"}


class Study:
    def __init__(
        self, options: PoolOptions, submit: Path | None, variants: Sequence[Variant]
    ) -> None:
        release = chosen_release(options.release)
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
            # Only on a static slot does the race show, but it crosses any slot's ads.
            crosses = self._race_verdict(Layout.STATIC) not in _SAFE
            races = Races(crosses and self._race_verdict(slot.layout) not in _SAFE, crosses)
            claim = Claim(Scene(self.site, slot, job), Rules(self.pool, slot.layout, self.variants))
            self._timelines[slot, job] = Timelines(claim, races)
        return self._timelines[slot, job]

    def _race_verdict(self, layout: Layout) -> Verdict:
        return race(self.pool, layout, self.variants).verdict

    @cached_property
    def _bounds(self) -> dict[tuple[SlotPolicy, Job, Cause], Eviction]:
        cases = product(self.site.slots, self.kinds_of_job, Cause)
        return {case: self._bound(*case) for case in cases}

    @cached_property
    def by_slot(self) -> dict[str, dict[Cause, Eviction]]:
        """Without witnesses."""
        return {
            slot.name: {
                cause: soonest(self._bounds[slot, job, cause] for job in self.kinds_of_job)
                for cause in Cause
            }
            for slot in self.site.slots
        }

    @cached_property
    def causes(self) -> dict[Cause, Eviction]:
        return {cause: self._witnessed(cause) for cause in Cause}

    def _bound(self, slot: SlotPolicy, job: Job, cause: Cause) -> Eviction:
        timelines = self.timelines(slot, job)
        problem = timelines.ending_in(cause)
        if not problem.ends or (least := timelines.solver(problem).least(RUN_TIME)) is None:
            return Eviction(None)
        if least.model is None:
            return Eviction(least.bound, undecided=_GAVE_UP)
        if cause is Cause.STALE_AD_RACE and self._race_verdict(slot.layout) is Verdict.UNKNOWN:
            return Eviction(least.bound, undecided="the search of the protocol model was cut short")
        return Eviction(least.bound)

    def _witnessed(self, cause: Cause) -> Eviction:
        bounds = {case[:2]: each for case, each in self._bounds.items() if case[2] is cause}
        best = soonest(bounds.values())
        if not best.possible or best.undecided:
            return best
        timelines = self.timelines(*next(case for case, each in bounds.items() if each is best))
        problem = timelines.ending_in(cause)
        solver = timelines.solver(problem, best.earliest == RUN_TIME)
        if (model := solver.example()) is None:
            return replace(best, undecided=_GAVE_UP)
        return replace(best, witness=witnesses.tell(timelines, problem, solver, model))


def soonest(evictions: Iterable[Eviction]) -> Eviction:
    possible = (each for each in evictions if each.possible)
    return min(possible, key=lambda e: (e.earliest, bool(e.undecided)), default=Eviction(None))
