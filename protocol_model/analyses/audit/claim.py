"""The claim that the job runs on: its clocks, and what may have happened on it before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import z3

from protocol_model.analyses.audit import answers, other_ads
from protocol_model.analyses.audit.context import (
    JOB,
    JOB_START,
    NO_JOB,
    AdAt,
    AdContext,
    Test,
    both,
)
from protocol_model.analyses.audit.moves import Answers, Asked
from protocol_model.analyses.audit.premises import Premises
from protocol_model.analyses.audit.steps import Steps
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, either, negate
from protocol_model.inputs.classad.syntax import UNDEFINED, spell
from protocol_model.inputs.classad.terms import Term, first
from protocol_model.protocol import policy
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Activity, State

_DEFAULT_POLLING_INTERVAL = 5


@dataclass(frozen=True, eq=False)
class Alternative:
    """One way for part of a timeline to go. Without a story it is not shown."""

    test: Test
    time: Number
    story: str = ""
    answers: Answers = ()
    earlier: int = 0
    """Of alternatives in the same second, one with a greater number comes first."""
    relies_on: str = ""
    """What it needs that HTCondor may not do."""


Alternatives = Sequence[Alternative]


def happens(*parts: Alternatives) -> Condition:
    return all_of(*(any_of(*(each.test.holds for each in part)) for part in parts))


class Clocks(NamedTuple):
    now: Number
    run_time: Number
    entered_activity: Number

    @property
    def suspended_time(self) -> Number:
        return self.now - JOB_START - self.run_time

    def fit(self, suspended: Condition) -> Condition:
        """What holds of the job's clocks whatever has happened."""
        in_activity = self.now - self.entered_activity
        return all_of(
            self.entered_activity >= JOB_START,
            in_activity >= 0,
            self.run_time >= either(suspended, z3.IntVal(0), in_activity),
            self.suspended_time >= either(suspended, in_activity, z3.IntVal(0)),
        )


def if_positive(seconds: Number) -> Term:
    """The startd leaves a total of zero out of its ad."""
    return first((seconds > 0, seconds), otherwise=UNDEFINED)


def in_order(*times: Number) -> Condition:
    return all_of(*(early <= late for early, late in pairwise(times)))


class Claim:
    def __init__(self, context: AdContext, steps: Steps, premises: Premises) -> None:
        self.context, self.steps, self.premises = context, steps, premises
        self.variables: list[Any] = []
        """Those that describe a timeline, and not the world that it happens in."""
        self.began, self.idle_since = self.time("claimed"), self.time("idle")
        self.last_poll = self.time("last poll while idle")
        self.reused = self.flag("reused")
        self.earlier_run = self.time("run time of earlier jobs")
        self.earlier_suspension = self.time("suspended time of earlier jobs")
        self.activation = self._idle("start", JOB_START)
        self.rank = answers.rank(context, self.activation, JOB)
        self.vacate_time = answers.seconds(context, answers.VACATE_TIME, self.activation)
        asking = Consultation(self, self.activation, z3.IntVal(0), JOB)
        asking.given[retirement.HAS_RETIREMENT_LEFT] = Test(False)  # Each step asks afresh.
        given = Test(premises.at_start(context, self.activation))
        starts = [
            asking.alternative(each, JOB_START, "The job starts", given)
            for each in steps.activations(asking)
        ]
        self.prelude: list[Alternatives] = [self._history(), starts]

    def time(self, name: str) -> Number:
        self.variables.append(z3.Int(f"timeline: {name}"))
        return self.variables[-1]

    def flag(self, name: str) -> Condition:
        self.variables.append(z3.Bool(f"timeline: {name}"))
        return self.variables[-1]

    @property
    def preferences(self) -> list[Condition]:
        """For a witness: a claim that is new or, failing that, never idle."""
        busy = all_of(self.earlier_run == JOB_START - self.began, self.idle_since == JOB_START)
        return [self.began == JOB_START, busy, negate(self.reused), self.earlier_suspension == 0]

    def _history(self) -> list[Alternative]:
        """Nothing limits how long a new claim waits for its first job."""
        used = self.earlier_run + self.earlier_suspension
        sane = all_of(self.earlier_run >= 0, self.earlier_suspension >= 0, self.began >= 1)
        times = in_order(self.began + used, self.idle_since, self.last_poll, JOB_START)
        new = all_of(negate(self.reused), self.idle_since == self.began, used == 0)
        found = [
            Alternative(
                Test(all_of(sane, times, new)), self.began, "The slot is claimed", earlier=2
            )
        ]
        interval = self.context.slot.startd.integer("POLLING_INTERVAL", _DEFAULT_POLLING_INTERVAL)
        polled = interval is None or self.last_poll + max(interval, 0) >= JOB_START
        asking = Consultation(self, self._idle("between jobs", self.last_poll), z3.IntVal(0))
        story = "The slot is claimed, and runs other jobs of the same submitter"
        for test in map(asking.test, self.steps.reuses(asking)):
            holds = all_of(sane, times, self.reused, polled, test.holds)
            found.append(Alternative(test._replace(holds=holds), self.began, story, earlier=2))
        return found

    def _idle(self, instant: str, now: Number) -> AdAt:
        figures = {
            **self._figures(now, Activity.IDLE, self.idle_since),
            **dict.fromkeys(("JobStart", "TotalJobRunTime", "TotalJobSuspendTime"), "undefined"),
            "TotalClaimRunTime": if_positive(self.earlier_run),
            "TotalClaimSuspendTime": if_positive(self.earlier_suspension),
        }
        return AdAt(instant, now, figures)

    def _figures(self, now: Number, activity: Activity | Term, entered: Number) -> dict[str, Any]:
        return {
            "State": spell("Claimed"),
            "Activity": spell(activity.value) if isinstance(activity, Activity) else activity,
            "EnteredCurrentState": self.began,
            "EnteredCurrentActivity": entered,
            "MyCurrentTime": now,
        }

    def running(self, instant: str, activity: Activity | Term, clocks: Clocks) -> AdAt:
        figures = {
            **self._figures(clocks.now, activity, clocks.entered_activity),
            "JobStart": JOB_START,
            "TotalJobRunTime": if_positive(clocks.run_time),
            "TotalJobSuspendTime": if_positive(clocks.suspended_time),
            "TotalClaimRunTime": if_positive(self.earlier_run + clocks.run_time),
            "TotalClaimSuspendTime": if_positive(self.earlier_suspension + clocks.suspended_time),
            "CurrentRank": self.rank.value,
        }
        return AdAt(instant, clocks.now, figures)

    def after(self, at: AdAt, asked: Asked) -> AdAt:
        """The ad as it is when this is asked, in a step that may have changed the activity."""
        if not asked.entered:
            return at
        state, activity = asked.entered
        entered = self._figures(at.now, activity, at.now)
        if state is not State.CLAIMED:
            entered |= {"State": spell(state.value), "EnteredCurrentState": at.now}
        return replace(at, figures={**at.figures, **entered})


class Consultation:
    """The oracle for the model's rules at one instant."""

    def __init__(self, claim: Claim, at: AdAt, run_time: Number, newcomer: str = NO_JOB) -> None:
        self._claim, self._at, self._run_time, self._newcomer = claim, at, run_time, newcomer
        self.given: dict[object, Test] = {}
        """Answers that take the place of the usual ones, by question."""
        self._tests: dict[Asked, Test] = {}

    def __call__(self, asked: Asked) -> bool | None:
        if asked not in self._tests:
            self._tests[asked] = self.given.get(asked.question) or self._answer(asked)
        holds = self._tests[asked].holds
        return holds if isinstance(holds, bool) else None

    def test(self, given: Answers) -> Test:
        """When a rule gets these answers."""
        return both(*(self._tests[q] if yes else self._tests[q].negated() for q, yes in given))

    def alternative(self, given: Answers, time: Number, story: str, also: Test) -> Alternative:
        return Alternative(both(also, self.test(given)), time, story, given)

    def _answer(self, asked: Asked) -> Test:
        claim, context, run_time = self._claim, self._claim.context, self._run_time
        at, target = claim.after(self._at, asked), self._newcomer if asked.about_newcomer else JOB
        match asked.question:
            case retirement.HAS_RETIREMENT_LEFT:
                return answers.has_retirement_left(context, at, run_time)
            case retirement.OUTLASTS_VACATE_TIME:
                return answers.outlasts_vacate_time(context, at, run_time, claim.vacate_time)
            case policy.REQUIREMENTS:
                return Test(True)
            case policy.PREEMPTION_REQUIREMENTS:
                return answers.passes(context, context.placement.may_preempt, at, target)
            case policy.WORKLIFE_OVER:
                return answers.worklife_is_over(context, at, at.now - claim.began)
            case policy.START_IS_FALSE:
                return answers.start_is_false(context, at)
            case policy.IS_OWNER:
                return answers.passes(context, "IsOwner", at, NO_JOB)
            case policy.DAEMON_SHUTDOWN | policy.DAEMON_SHUTDOWN_FAST as question:
                return other_ads.orders_shutdown(context, question.name, at)
            case policy.Question(name=knob) if knob.lower() in context.slot.running_ad:
                return answers.passes(context, knob, at, target)
        return Test(claim.flag(f"{asked.question}/{asked.entered}/{at.instant}"))
