"""Runs the protocol model's own rules on one slot, and leaves their questions to the real policy.

The model's variables are all given here, so a rule branches only on what it asks. Each way
through it comes back with the answers that it needs.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from protocol_model.analyses.audit.scene import Test, both
from protocol_model.errors import CheckerFault
from protocol_model.protocol import events, policy, slot
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.pool import Answer, Feature, JobClass, PolicyForJob, Pool, SlotClass
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import (
    Activity,
    Autocluster,
    Cause,
    Job,
    Layout,
    Slot,
)
from protocol_model.spec import Expr, Model, Variant, terms
from protocol_model.spec.knowledge import Domains, Knowledge
from protocol_model.spec.paths import Choice, Decision, Fork, Occurrence, explore
from protocol_model.spec.run import Blocked, Context, Run
from protocol_model.spec.terms import Const, Term
from protocol_model.spec.types import Declaration

Outcome = TypeVar("Outcome", bound=Hashable)

THE_SLOT, THE_JOB = Expr(terms.const(Slot, 1)), Expr(terms.const(Job, 1))
HOLDER, NEWCOMER = Expr(terms.const(Autocluster, 1)), Expr(terms.const(Autocluster, 2))
"""THE_JOB is a NEWCOMER."""
NEWCOMERS_RANK = 1
"""Only the order of ranks matters, so the claim's is set to one less, the same, or one more."""
_PROVOCATIONS = frozenset(
    {Feature.CONDOR_VACATE, Feature.DRAIN, Feature.SHUTDOWN, Feature.SCHEDD_FAILURE}
)


class Asked(NamedTuple):
    question: object
    about_newcomer: bool
    new_activity: Activity | None
    """The activity that the slot has entered earlier in this step, if any."""


class Way(NamedTuple):
    test: Test
    answers: tuple[tuple[Asked, bool], ...]


class Evicted(NamedTuple):
    cause: Cause


class _Eviction(Exception):
    """What follows an eviction is of no interest."""


Oracle = Callable[[Asked], Test]


class Rules:
    def __init__(self, pool: Pool, layout: Layout, variants: Sequence[Variant]) -> None:
        """`pool` gives the release and the negotiator's knobs."""
        open_questions = [q for q in policy.ABOUT_JOBS if q is not policy.RANK_IS_HIGH]
        answers = {question.name: Answer.EITHER for question in open_questions}
        treats = {
            name: PolicyForJob(answers, {"holder": Answer.EITHER}, rank, retirement=None)
            for name, rank in (("holder", NEWCOMERS_RANK + 1), ("newcomer", NEWCOMERS_RANK))
        }
        about_slot = {question.name: Answer.EITHER for question in policy.ABOUT_SLOTS}
        pool = replace(
            pool,
            slot_classes=(SlotClass("slot", layout, treats, about_slot),),
            job_classes=tuple(JobClass(name, name) for name in treats),
            slots=("slot",),
            startds=(),
            jobs=("newcomer",),
            schedds=1,
            features=_PROVOCATIONS,
        )
        replacements = Model((), variants).replacements()
        self._context = Context(
            Knowledge(Domains(instance_of(pool))), replacements, _stop_at_eviction
        )

    def ways(
        self, step: Callable[[], Outcome], oracle: Oracle
    ) -> dict[Outcome | Evicted, list[Way]]:
        """Each thing that the step can return, or the eviction that it ends in, and when."""
        tests: dict[Asked, Test] = {}

        def consult(asked: Asked) -> Test:
            if asked not in tests:
                tests[asked] = oracle(asked)
            return tests[asked]

        def attempt(script: Sequence[bool]) -> tuple[Sequence[Decision], Outcome | Evicted | None]:
            run = _Consulting(self._context, script, consult)
            try:
                return run.decisions, run.call(step)
            except Blocked:
                return run.decisions, None
            except _Eviction as eviction:
                return run.decisions, Evicted(eviction.args[0])

        found: dict[Any, list[Way]] = defaultdict(list)
        for outcome, answers in _leaves(explore(attempt), ()):
            needed = (tests[asked] if yes else tests[asked].negated() for asked, yes in answers)
            found[outcome].append(Way(both(*needed), answers))
        return dict(found)


def _stop_at_eviction(occurrence: Occurrence) -> dict[object, Term]:
    if occurrence.event is events.job_evicted:
        raise _Eviction(Expr(occurrence.arguments[1]).which(Cause))
    return {}


def _leaves(
    tree: object, answers: tuple[tuple[Asked, bool], ...]
) -> Iterator[tuple[object, tuple[tuple[Asked, bool], ...]]]:
    if isinstance(tree, Fork):
        if not (isinstance(tree.test, Choice) and isinstance(tree.test.question, Asked)):
            raise CheckerFault("a rule tests a variable that the audit has not given")
        yield from _leaves(tree.no, (*answers, (tree.test.question, False)))
        yield from _leaves(tree.yes, (*answers, (tree.test.question, True)))
    elif tree is not None:
        yield tree, answers


def new_activity(run: Run) -> Activity | None:
    for record in reversed(run.records):
        if isinstance(record, Occurrence) and record.event is events.state_changes:
            return Expr(record.arguments[-1]).which(Activity)
    return None


class _Consulting(Run):
    def __init__(self, context: Context, script: Sequence[bool], oracle: Oracle) -> None:
        super().__init__(context, script)
        self._oracle = oracle
        self._answers: dict[Asked, bool] = {}
        self._reading_clock = False

    def choose(self, question: object, arguments: tuple[Term, ...]) -> bool:
        about = [
            each.value for each in arguments if isinstance(each, Const) and each.type is Autocluster
        ]
        asked = Asked(question, about == [2], new_activity(self))
        if asked not in self._answers:
            holds = self._oracle(asked).holds
            self._answers[asked] = holds if isinstance(holds, bool) else super().choose(asked, ())
        return self._answers[asked]

    def read(self, variable: Declaration, index: tuple[Term, ...]) -> Term:
        """MAXJOBRETIREMENTTIME is evaluated afresh whenever a rule looks at the clock."""
        if variable is slot.retirement and not self._reading_clock and slot.has_starter[THE_SLOT]:
            self._reading_clock = True
            retirement.start_clock(THE_SLOT)
            self._reading_clock = False
        return super().read(variable, index)
