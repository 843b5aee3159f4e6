"""The constants that rules consult, and the questions that they put to the pool's policy."""

from protocol_model.history.release import Change
from protocol_model.protocol.pool import Answer, Feature, Pool
from protocol_model.protocol.vocabulary import (
    Activity,
    Autocluster,
    Cpus,
    Failure,
    Job,
    Layout,
    Limit,
    LimitList,
    Rank,
    Retirement,
    Schedd,
    Slot,
    SlotType,
    Startd,
    Submitter,
    Units,
)
from protocol_model.spec import Expr, Setting, Sort, Table, Truth, choose
from protocol_model.spec.types import ModelError

pool = Setting[Pool]()

startd = Table("startd", Startd, Slot)
parent = Table("parent", Slot, Slot)
"""The partitionable slot that a dynamic slot is cut from."""
slot_type = Table("slot_type", SlotType, Slot)
layout = Table("layout", Layout, SlotType)
slot_cpus = Table("slot_cpus", Cpus, SlotType)
has_consumption_policy = Table("has_consumption_policy", bool, SlotType)
lists_two_ids = Table("lists_two_ids", bool, SlotType)
autocluster = Table("autocluster", Autocluster, Job)
schedd = Table("schedd", Schedd, Job)
submitter = Table("submitter", Submitter, Autocluster)
request_cpus = Table("request_cpus", Cpus, Autocluster)
same_group = Table("same_group", bool, Submitter, Submitter)
least_rank = Table("least_rank", Rank, SlotType, Autocluster)
first_retirement = Table("first_retirement", Retirement, SlotType, Autocluster)
retirement_varies = Table("retirement_varies", bool, SlotType, Autocluster)
limits = Table("limits", LimitList, Autocluster)
increment = Table("increment", Units, LimitList, Limit)
limit_max = Table("limit_max", Units, Limit)
may_fail = {how: Table(f"may_fail by {how.value}", bool, Autocluster) for how in Failure}


def has(*features: Feature) -> bool:
    """Whether any of these is switched on."""
    return not pool().features.isdisjoint(map(Feature, features))


def release_has(change: Change) -> bool:
    return pool().release.has(change)


def is_kind(s: Expr, how: Layout) -> Expr:
    return layout[slot_type[s]] == how


class Question:
    """Asked about a slot. Where the pool does not decide it, each asking is a free choice."""

    def __init__(self, name: str, claim: str, default: Answer, *about: Sort) -> None:
        self.name = name
        self.claim = claim
        self.default = default
        self.table = Table(name, Answer, SlotType, *about)
        self.by_activity: dict[Activity, Table] = {}

    def __call__(self, s: Expr, *about: Expr) -> bool:
        if self._is(Answer.EITHER, s, *about):
            return choose(self, s, *about)
        return bool(self.surely(s, *about))

    def during(self, activity: Expr, s: Expr, *about: Expr) -> bool:
        """As the startd asks it, whose expression may depend on the slot's activity."""
        if self.name in pool().depends_on_activity:
            for each, table in self.by_activity.items():
                if activity == each:
                    answer = table[slot_type[s], *about]
                    if answer == Answer.EITHER:
                        return choose(self, s, *about)
                    return bool(answer == Answer.YES)
        return self(s, *about)

    def surely(self, s: Expr, *about: Expr) -> Truth:
        return self._is(Answer.YES, s, *about)

    def surely_not(self, s: Expr, *about: Expr) -> Truth:
        return self._is(Answer.NO, s, *about)

    def _is(self, answer: Answer, s: Expr, *about: Expr) -> Truth:
        return self.table.always(answer) or self.table[slot_type[s], *about] == answer

    def __bool__(self) -> bool:
        raise ModelError(f"{self.name} is a question, and so always true. Call it")

    def __str__(self) -> str:
        return self.claim


def _knob(name: str, default: Answer, *about: Sort) -> Question:
    return Question(name, f"{name} is true", default, *about)


def _about_running_job(name: str, default: Answer) -> Question:
    question = _knob(name, default, Autocluster)
    for each in (Activity.BUSY, Activity.RETIRING, Activity.SUSPENDED, Activity.VACATING):
        table = Table(f"{name} while {each.value}", Answer, SlotType, Autocluster)
        question.by_activity[each] = table
    return question


IS_OWNER = _knob("IS_OWNER", Answer.NO)
DAEMON_SHUTDOWN = _knob("DAEMON_SHUTDOWN", Answer.NO)
DAEMON_SHUTDOWN_FAST = _knob("DAEMON_SHUTDOWN_FAST", Answer.NO)
WORKLIFE_OVER = Question("CLAIM_WORKLIFE", "the claim is older than CLAIM_WORKLIFE", Answer.EITHER)
ABOUT_SLOTS = (IS_OWNER, DAEMON_SHUTDOWN, DAEMON_SHUTDOWN_FAST, WORKLIFE_OVER)

START = _knob("START", Answer.YES, Autocluster)
START_IS_FALSE = Question("START_IS_FALSE", "START is false", Answer.NO, Autocluster)
"""Not the opposite of START, which may also be undefined."""
PREEMPT = _about_running_job("PREEMPT", Answer.NO)
WANT_SUSPEND = _about_running_job("WANT_SUSPEND", Answer.NO)
SUSPEND = _about_running_job("SUSPEND", Answer.NO)
CONTINUE = _about_running_job("CONTINUE", Answer.YES)
WANT_VACATE = _about_running_job("WANT_VACATE", Answer.YES)
WANT_HOLD = _about_running_job("WANT_HOLD", Answer.NO)
KILL = _about_running_job("KILL", Answer.NO)
REQUIREMENTS = Question("Requirements", "the job's Requirements are true", Answer.YES, Autocluster)
RANK_IS_HIGH = Question("RANK", "RANK comes out high", Answer.NO, Autocluster)
"""A RANK that the pool does not decide is one of two values."""
OUTLASTS_SHUTDOWN = Question(
    "SHUTDOWN_GRACEFUL_TIMEOUT", "retirement outlasts the timeout", Answer.EITHER, Autocluster
)
PREEMPTS_WITH_RETIREMENT_LEFT = Question(
    "PREEMPT_IN_RETIREMENT_TIME", "PREEMPT is true with retirement left", Answer.EITHER, Autocluster
)
CUTS_PEACE_SHORT = Question(
    "PEACEFUL_RETIREMENT_ENDS", "retirement time is -1 or the job's own", Answer.NO, Autocluster
)
ABOUT_JOBS = (
    START, START_IS_FALSE, PREEMPT, WANT_SUSPEND, SUSPEND, CONTINUE, WANT_VACATE, WANT_HOLD, KILL,
    REQUIREMENTS, RANK_IS_HIGH, OUTLASTS_SHUTDOWN, PREEMPTS_WITH_RETIREMENT_LEFT, CUTS_PEACE_SHORT,
)  # fmt: skip

PREEMPTION_REQUIREMENTS = _knob("PREEMPTION_REQUIREMENTS", Answer.NO, Autocluster, Submitter)


def rank_of(s: Expr, job: Expr) -> Expr:
    """The slot's RANK of a job of this autocluster."""
    return least_rank[slot_type[s], job] + int(RANK_IS_HIGH(s, job))


def surely_accept_each_other(s: Expr, job: Expr) -> Truth:
    return START.surely(s, job) and REQUIREMENTS.surely(s, job)
