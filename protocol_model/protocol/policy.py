"""The constants that rules consult, and the questions that they put to the pool's policy."""

from protocol_model.history.release import Change
from protocol_model.protocol.pool import Answer, Feature, Pool
from protocol_model.protocol.vocabulary import (
    Autocluster,
    Cpus,
    Job,
    Layout,
    Rank,
    Retirement,
    Schedd,
    Slot,
    SlotType,
    Submitter,
)
from protocol_model.spec import Expr, Setting, Sort, Table, Truth, choose

pool = Setting[Pool]()

slot_type = Table("slot_type", SlotType, Slot)
layout = Table("layout", Layout, SlotType)
slot_cpus = Table("slot_cpus", Cpus, SlotType)
autocluster = Table("autocluster", Autocluster, Job)
schedd = Table("schedd", Schedd, Job)
submitter = Table("submitter", Submitter, Autocluster)
request_cpus = Table("request_cpus", Cpus, Autocluster)
same_group = Table("same_group", bool, Submitter, Submitter)
least_rank = Table("least_rank", Rank, SlotType, Autocluster)
first_retirement = Table("first_retirement", Retirement, SlotType, Autocluster)
retirement_varies = Table("retirement_varies", bool, SlotType, Autocluster)


def has(feature: Feature) -> bool:
    return feature in pool().features


def release_has(change: Change) -> bool:
    return pool().release.has(change)


def laid_out(s: Expr, how: Layout) -> Expr:
    return layout[slot_type[s]] == how


class Question:
    """Asked about a slot. Where the pool does not decide it, each asking is a free choice."""

    def __init__(self, name: str, claim: str, default: Answer, *about: Sort) -> None:
        self.name = name
        self.claim = claim
        self.default = default
        self.table = Table(name, Answer, SlotType, *about)

    def __call__(self, s: Expr, *about: Expr) -> bool:
        if self._is(Answer.EITHER, s, *about):
            return choose(self, s, *about)
        return bool(self.surely(s, *about))

    def surely(self, s: Expr, *about: Expr) -> Truth:
        return self._is(Answer.YES, s, *about)

    def surely_not(self, s: Expr, *about: Expr) -> Truth:
        return self._is(Answer.NO, s, *about)

    def _is(self, answer: Answer, s: Expr, *about: Expr) -> Truth:
        return self.table.always(answer) or self.table[slot_type[s], *about] == answer

    def __str__(self) -> str:
        return self.claim


def _knob(name: str, default: Answer, *about: Sort) -> Question:
    return Question(name, f"{name} is true", default, *about)


IS_OWNER = _knob("IS_OWNER", Answer.NO)
DAEMON_SHUTDOWN = _knob("DAEMON_SHUTDOWN", Answer.NO)
DAEMON_SHUTDOWN_FAST = _knob("DAEMON_SHUTDOWN_FAST", Answer.NO)
WORKLIFE_OVER = Question("CLAIM_WORKLIFE", "the claim is older than CLAIM_WORKLIFE", Answer.EITHER)
ABOUT_SLOTS = (IS_OWNER, DAEMON_SHUTDOWN, DAEMON_SHUTDOWN_FAST, WORKLIFE_OVER)

START = _knob("START", Answer.YES, Autocluster)
START_IS_FALSE = Question("START_IS_FALSE", "START is false", Answer.NO, Autocluster)
"""Not the opposite of START, which may also be undefined."""
PREEMPT = _knob("PREEMPT", Answer.NO, Autocluster)
WANT_SUSPEND = _knob("WANT_SUSPEND", Answer.NO, Autocluster)
SUSPEND = _knob("SUSPEND", Answer.NO, Autocluster)
CONTINUE = _knob("CONTINUE", Answer.YES, Autocluster)
WANT_VACATE = _knob("WANT_VACATE", Answer.YES, Autocluster)
WANT_HOLD = _knob("WANT_HOLD", Answer.NO, Autocluster)
KILL = _knob("KILL", Answer.NO, Autocluster)
REQUIREMENTS = Question("Requirements", "the job's Requirements are true", Answer.YES, Autocluster)
RANK_IS_HIGH = Question("RANK", "RANK comes out high", Answer.NO, Autocluster)
"""A RANK that the pool does not decide is one of two values."""
ABOUT_JOBS = (
    START, START_IS_FALSE, PREEMPT, WANT_SUSPEND, SUSPEND, CONTINUE, WANT_VACATE, WANT_HOLD, KILL,
    REQUIREMENTS, RANK_IS_HIGH,
)  # fmt: skip

PREEMPTION_REQUIREMENTS = _knob("PREEMPTION_REQUIREMENTS", Answer.NO, Autocluster, Submitter)


def rank_of(s: Expr, job: Expr) -> Expr:
    """The slot's RANK of a job of this autocluster."""
    return least_rank[slot_type[s], job] + int(RANK_IS_HIGH(s, job))


def surely_accept_each_other(s: Expr, job: Expr) -> Truth:
    return START.surely(s, job) and REQUIREMENTS.surely(s, job)
