"""The claim that the job runs on: its clocks, and what may have happened on it before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import z3

from protocol_model.analyses.audit import answers, shutdowns, steps
from protocol_model.analyses.audit.rules import Asked, Oracle, Rules, Way
from protocol_model.analyses.audit.scene import JOB, NO_JOB, Moment, Scene, Test
from protocol_model.errors import CheckerFault
from protocol_model.inputs.classad.logic import Condition, Number, all_of, any_of, either, negate
from protocol_model.inputs.classad.syntax import UNDEFINED, spell
from protocol_model.inputs.classad.terms import Term, first
from protocol_model.protocol import policy
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import Activity

JOB_START = z3.Int("the job's start")
_DEFAULT_POLLING_INTERVAL = 5


@dataclass(frozen=True, eq=False)
class Episode:
    """One way for part of a timeline to go. Without a story it is not shown."""

    test: Test
    time: Number
    story: str = ""
    answers: tuple[tuple[Asked, bool], ...] = ()
    doubt: str | None = None
    earlier: int = 0
    """Of episodes in the same second, one with a greater number comes first."""


Alternatives = Sequence[Episode]


def episodes(ways: Sequence[Way], time: Number, story: str) -> list[Episode]:
    return [Episode(way.test, time, story, way.answers) for way in ways]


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
    def __init__(self, scene: Scene, rules: Rules) -> None:
        self.scene, self.rules = scene, rules
        self.variables: list[Any] = []
        """Those that describe a timeline, and not the world that it happens in."""
        self.began, self.idle_since = self.time("claimed"), self.time("idle")
        self.last_poll = self.time("last poll while idle")
        self.reused = self.flag("reused")
        self.earlier_run = self.time("run time of earlier jobs")
        self.earlier_suspension = self.time("suspended time of earlier jobs")
        self.activation = self._idle("start", JOB_START)
        self.rank = answers.rank(scene, self.activation, JOB)
        self.vacate_time = answers.pledged_vacate_time(scene, self.activation)
        started = rules.ways(steps.activate, self.oracle(self.activation, z3.IntVal(0), JOB))
        self.prelude: list[Alternatives] = [
            self._history(),
            episodes(started.get(True, ()), JOB_START, "The job starts"),
        ]

    def time(self, name: str) -> Number:
        self.variables.append(z3.Int(f"timeline: {name}"))
        return self.variables[-1]

    def flag(self, name: str) -> Condition:
        self.variables.append(z3.Bool(f"timeline: {name}"))
        return self.variables[-1]

    @property
    def wishes(self) -> list[Condition]:
        """For a witness: a claim that is new or, failing that, never idle."""
        busy = all_of(self.earlier_run == JOB_START - self.began, self.idle_since == JOB_START)
        return [self.began == JOB_START, busy, negate(self.reused), self.earlier_suspension == 0]

    def _history(self) -> list[Episode]:
        """Nothing limits how long a new claim waits for its first job."""
        used = self.earlier_run + self.earlier_suspension
        sane = all_of(self.earlier_run >= 0, self.earlier_suspension >= 0, self.began >= 1)
        times = in_order(self.began + used, self.idle_since, self.last_poll, JOB_START)
        new = all_of(negate(self.reused), self.idle_since == self.began, used == 0)
        found = [
            Episode(Test(all_of(sane, times, new)), self.began, "The slot is claimed", earlier=2)
        ]
        interval = self.scene.site.seconds("POLLING_INTERVAL", _DEFAULT_POLLING_INTERVAL)
        polled = interval is None or self.last_poll + max(interval, 0) >= JOB_START
        oracle = self.oracle(self._idle("between jobs", self.last_poll), z3.IntVal(0))
        story = "The slot is claimed, and runs other jobs of the same submitter"
        for test, _ in self.rules.ways(steps.keep_used_claim, oracle).get(True, ()):
            holds = all_of(sane, times, self.reused, polled, test.holds)
            found.append(Episode(test._replace(holds=holds), self.began, story, earlier=2))
        return found

    def _idle(self, instant: str, now: Number) -> Moment:
        figures = {
            **self._figures(now, Activity.IDLE, self.idle_since),
            **dict.fromkeys(("JobStart", "TotalJobRunTime", "TotalJobSuspendTime"), "undefined"),
            "TotalClaimRunTime": if_positive(self.earlier_run),
            "TotalClaimSuspendTime": if_positive(self.earlier_suspension),
        }
        return Moment(instant, now, figures)

    def _figures(self, now: Number, activity: Activity | Term, entered: Number) -> dict[str, Any]:
        return {
            "State": spell("Claimed"),
            "Activity": spell(activity.value) if isinstance(activity, Activity) else activity,
            "EnteredCurrentState": self.began,
            "EnteredCurrentActivity": entered,
            "MyCurrentTime": now,
        }

    def running(self, instant: str, activity: Activity | Term, clocks: Clocks) -> Moment:
        figures = {
            **self._figures(clocks.now, activity, clocks.entered_activity),
            "JobStart": JOB_START,
            "TotalJobRunTime": if_positive(clocks.run_time),
            "TotalJobSuspendTime": if_positive(clocks.suspended_time),
            "TotalClaimRunTime": if_positive(self.earlier_run + clocks.run_time),
            "TotalClaimSuspendTime": if_positive(self.earlier_suspension + clocks.suspended_time),
            "CurrentRank": self.rank.value,
        }
        return Moment(instant, clocks.now, figures)

    def oracle(self, moment: Moment, run_time: Number, newcomer: str = NO_JOB) -> Oracle:
        def answer(asked: Asked) -> Test:
            at = moment
            if asked.new_activity:
                entered = self._figures(moment.now, asked.new_activity, moment.now)
                at = replace(moment, figures={**moment.figures, **entered})
            target = newcomer if asked.about_newcomer else JOB
            return self._answer(asked.question, at, run_time, target)

        return answer

    def _answer(self, question: object, at: Moment, run_time: Number, target: str) -> Test:
        scene = self.scene
        match question:
            case retirement.HAS_RETIREMENT_LEFT:
                return answers.has_retirement_left(scene, at, run_time)
            case retirement.OUTLASTS_VACATE_TIME:
                return answers.outlasts_vacate_time(scene, at, run_time, self.vacate_time)
            case policy.REQUIREMENTS:
                return Test(True)
            case policy.PREEMPTION_REQUIREMENTS:
                return answers.preemption_is_allowed(scene, at, target)
            case policy.WORKLIFE_OVER:
                return answers.worklife_is_over(scene, at, at.now - self.began)
            case policy.START_IS_FALSE:
                return answers.start_is_false(scene, at)
            case policy.IS_OWNER:
                return answers.passes(scene, "IsOwner", at, NO_JOB)
            case policy.DAEMON_SHUTDOWN | policy.DAEMON_SHUTDOWN_FAST:
                return shutdowns.is_ordered(scene, question.name, at)
            case policy.Question(name=knob) if knob.lower() in scene.slot.expressions:
                return answers.passes(scene, knob, at, target)
        raise CheckerFault(f"the audit cannot tell whether {question}")
