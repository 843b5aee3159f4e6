"""Decides a site's policy for each class of slot and job. What stays open is a free choice."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from protocol_model.analyses.pools.ads import Ads, SlotAds, Texts
from protocol_model.analyses.pools.groups import group_attributes
from protocol_model.analyses.pools.implications import follows_from_preempt
from protocol_model.analyses.pools.jobs import JobAds
from protocol_model.analyses.pools.table import JobSpec
from protocol_model.history import changes
from protocol_model.inputs.classad.syntax import spell
from protocol_model.protocol.policy import CUTS_PEACE_SHORT, PREEMPTS_WITH_RETIREMENT_LEFT
from protocol_model.protocol.pool import Answer, PolicyForJob, SlotClass
from protocol_model.protocol.vocabulary import Activity, Layout, Retirement
from protocol_model.site import derived
from protocol_model.site.daemon import Daemon
from protocol_model.site.expression import UNDEFINED, Expression, composed
from protocol_model.site.limits import graceful_timeout
from protocol_model.site.slots import BY_UNIVERSE, SlotKind

_WHILE_CLAIMED = ("PREEMPT", "WANT_SUSPEND", "SUSPEND", "CONTINUE")
_ACTIVITIES = (Activity.BUSY, Activity.RETIRING, Activity.SUSPENDED)
_SLOTS_ONLY = {"cpus", "partitionableslot", "dynamicslot", "slottype"}


def agree(answers: Iterable[bool | None]) -> Answer:
    first = None
    for answer in answers:
        if answer is None or first not in (None, answer):
            return Answer.EITHER
        first = answer
    return Answer.YES if first else Answer.NO


def _only(values: Iterable[object]) -> object:
    return found.pop() if len(found := set(values)) == 1 else None


@dataclass(frozen=True)
class ClassPolicy:
    """The policy of some kinds of slot. Where they differ, the answer is a free choice."""

    kinds: Sequence[SlotKind]
    layout: Layout
    jobs: Sequence[JobAds]
    negotiators: Sequence[Daemon]
    master_may_stop: bool
    """Whether a master may stop the startd, on a command or as it shuts down itself."""

    def slot_class(self, name: str, cpus: int = 0) -> SlotClass:
        for slot in self._slots:
            self._refuse_abort(slot)
        ranks = [self._rank(job) for job in self.jobs]
        levels = sorted({rank for rank in ranks if rank is not None})
        treats = {}
        for job, rank in zip(self.jobs, ranks, strict=True):
            answers = self._answers(job) | ({"RANK": Answer.EITHER} if None in ranks else {})
            if self._retires_before_shutdown_times_out(job):
                answers["SHUTDOWN_GRACEFUL_TIMEOUT"] = Answer.NO
            if self.master_may_stop and self._may_cut_peace_short(job):
                answers[CUTS_PEACE_SHORT.name] = Answer.EITHER
            answers |= self._beside_preempt(job, answers)
            others = (each for each in self.jobs if each.spec.submitter != job.spec.submitter)
            treats[job.spec.label] = PolicyForJob(
                answers,
                {other.spec.submitter: self._may_preempt(job, other.spec) for other in others},
                0 if None in ranks or rank is None else levels.index(rank),
                self._retirement(job),
                by_activity=self._by_activity(job, answers),
            )
        return SlotClass(name, self.layout, treats, self._answers_without_job(), cpus)

    @cached_property
    def _slots(self) -> list[SlotAds]:
        ads = [ad for job in self.jobs for ad in job.ads]
        return [SlotAds(kind, self.layout, ads) for kind in self.kinds]

    def _meeting(self, job: JobAds) -> Iterator[tuple[SlotAds, Ads]]:
        return ((slot, slot.meeting(ad)) for slot in self._slots for ad in job.ads)

    def _running(self, job: JobAds) -> Iterator[tuple[SlotAds, Ads]]:
        return ((slot, slot.running(ad)) for slot in self._slots for ad in job.ads)

    def _refuse_abort(self, slot: SlotAds) -> None:
        owner = slot.expressions["isowner"]
        asked = [(owner, slot.alone(owner))]
        for ads in map(slot.running, slot.jobs):
            if ads.truth(derived.policy(slot.kind, "PREEMPT")) is not False:
                asked.append((derived.policy(slot.kind, "WANT_VACATE"), ads))
        for expression, ads in asked:
            if not isinstance(ads.value(expression), int | float | None):
                raise expression.error("is neither true nor false, so the startd aborts")

    def _answers(self, job: JobAds) -> dict[str, Answer]:
        answers = {knob: self._test(knob, job, {}) for knob in ("WANT_HOLD", *BY_UNIVERSE)}
        for name, form in (("START", "{0}"), ("START_IS_FALSE", "!{0}")):
            answers[name] = agree(
                ads.truth(composed(form, slot.expressions["start"].valid()))
                for slot, ads in self._meeting(job)
            )
        answers["Requirements"] = agree(
            ads.given({}, dict.fromkeys(_SLOTS_ONLY - ads.target.keys(), UNDEFINED))
            .swapped()
            .truth("MY.Requirements")
            for _, ads in self._meeting(job)
        )
        return answers

    def _test(self, knob: str, job: JobAds, state: Texts) -> Answer:
        return agree(
            ads.given(state).truth(derived.policy(slot.kind, knob))
            for slot, ads in self._running(job)
        )

    def _beside_preempt(self, job: JobAds, answers: Mapping[str, Answer]) -> dict[str, Answer]:
        """What follows when an open PREEMPT is true, as with HOLD_IF_MEMORY_EXCEEDED."""

        def no_retirement(_: SlotKind) -> Expression:
            return Expression("MAXJOBRETIREMENTTIME", f"{derived.retirement_left('0')} == 0")

        if answers["PREEMPT"] is not Answer.EITHER or not self._preempt_implies(job, no_retirement):
            return {}
        found = {} if self._retirement(job) else {PREEMPTS_WITH_RETIREMENT_LEFT.name: Answer.NO}
        # WANT_HOLD is then asked at once, unless a peaceful shutdown lets the job run on.
        is_open = answers["WANT_HOLD"] is Answer.EITHER and not self.master_may_stop
        if is_open and self._preempt_implies(job, lambda kind: derived.policy(kind, "WANT_HOLD")):
            found["WANT_HOLD"] = Answer.YES
        return found

    def _preempt_implies(self, job: JobAds, test_of: Callable[[SlotKind], Expression]) -> bool:
        return all(
            follows_from_preempt(test_of(slot.kind), slot, ad)
            for slot in self._slots
            for ad in job.ads
        )

    def _by_activity(
        self, job: JobAds, answers: Mapping[str, Answer]
    ) -> dict[Activity, dict[str, Answer]]:
        """Where the slot's activity decides what is otherwise open."""
        narrowed: dict[Activity, dict[str, Answer]] = {}
        for knob in (each for each in _WHILE_CLAIMED if answers[each] is Answer.EITHER):
            for activity in _ACTIVITIES:
                state = {"state": '"Claimed"', "activity": spell(activity.value)}
                if (answer := self._test(knob, job, state)) is not Answer.EITHER:
                    narrowed.setdefault(activity, {})[knob] = answer
        return narrowed

    def _answers_without_job(self) -> dict[str, Answer]:
        answers = {"IS_OWNER": agree(map(self._is_owner, self._slots))}
        for knob in self.kinds[0].startd.shutdowns:
            tests = ((slot, slot.kind.startd.shutdowns[knob]) for slot in self._slots)
            answers[knob] = agree(slot.alone(test).truth(test) for slot, test in tests)
        ends = (
            slot.alone(slot.expressions["claim_worklife"]).truth(derived.worklife_is_over("time()"))
            for slot in self._slots
        )
        answers["CLAIM_WORKLIFE"] = Answer.NO if agree(ends) is Answer.NO else Answer.EITHER
        return answers

    def _is_owner(self, slot: SlotAds) -> bool | None:
        test = slot.expressions["isowner"]
        occasions = [slot.alone(test)]
        if slot.kind.startd.release.has(changes.IS_OWNER_ENDS_IDLE_CLAIM):
            occasions += map(slot.running, slot.jobs)
        answer = agree(ads.truth(test) for ads in occasions)
        return None if answer is Answer.EITHER else answer is Answer.YES

    def _rank(self, job: JobAds) -> float | None:
        for slot in self._slots:
            slot.expressions["rank"].valid()
        rank = _only(ads.value(derived.RANK) for _, ads in self._meeting(job))
        return rank if isinstance(rank, float) else None

    def _retirement(self, job: JobAds) -> Retirement | None:
        """When the job starts, unless that may change as it runs."""
        found = _only(self._first_retirement(slot, ads) for slot, ads in self._running(job))
        return found if isinstance(found, Retirement) else None

    @staticmethod
    def _first_retirement(slot: SlotAds, ads: Ads) -> Retirement | None:
        slot.expressions["maxjobretirementtime"].valid()
        left = ads.value(derived.retirement_left("0"))
        if left is None or left == 0:
            return None if left is None else Retirement.OVER
        has = [key for key, text in ads.target.items() if text != UNDEFINED]
        if (protected := ads.truth(derived.outlasts_vacate_time(str(left), job_has=has))) is None:
            return None
        return Retirement.PROTECTED if protected else Retirement.WITHIN_VACATE_TIME

    def _retires_before_shutdown_times_out(self, job: JobAds) -> bool:
        def is_in_time(slot: SlotAds, ads: Ads) -> bool:
            timeout = graceful_timeout(slot.kind.startd, self.master_may_stop)
            left = derived.retirement_left(str(timeout))
            return ads.truth(derived.outlasts_vacate_time(left)) is False

        is_protected = self._retirement(job) is Retirement.PROTECTED
        return is_protected and all(is_in_time(*each) for each in self._running(job))

    def _may_cut_peace_short(self, job: JobAds) -> bool:
        test = derived.LIMITS_PEACEFUL_RETIREMENT
        return any(ads.truth(test) is not False for _, ads in self._running(job))

    def _may_preempt(self, job: JobAds, victim: JobSpec) -> Answer:
        """Any one negotiator is enough. Every order of priorities is taken to occur."""
        answers = {
            agree(
                ads.given(*groups).truth(test)
                for groups in group_attributes(negotiator, test, job.spec, victim)
                for _, ads in self._meeting(job)
            )
            for negotiator in self.negotiators
            if negotiator.may_be_on("NEGOTIATOR_CONSIDER_PREEMPTION", True)
            or len(self.negotiators) == 1
            for test in [derived.preemption_requirements(negotiator)]
        }
        return next((each for each in (Answer.YES, Answer.EITHER) if each in answers), Answer.NO)
