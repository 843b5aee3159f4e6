"""Takes the protocol model's own actions on one slot, and leaves their questions to an oracle.

Every action is tried, a variant's too, but for those of matchmaking. `matches` stands for these,
with the model's rules for what is matched, and `stale_ads` for which ad meets which claim id.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

from protocol_model.protocol import collector, events, policy, slot
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.model import model_of
from protocol_model.protocol.pool import Answer, Feature, JobClass, PolicyForJob, Pool, SlotClass
from protocol_model.protocol.startd import retirement
from protocol_model.protocol.vocabulary import (
    COLLECTOR,
    NEGOTIATOR,
    Activity,
    Job,
    Layout,
    Slot,
    State,
)
from protocol_model.spec import Action, Expr, Variant, terms
from protocol_model.spec.instance import Index
from protocol_model.spec.oracle import Branch, Cells, Emitted, Runner

THE_SLOT = Expr(terms.const(Slot, 1))
HOLDER, NEWCOMER = 1, 2
"""The numbers of the job that runs and of one that wants its slot, and of their autoclusters."""
EQUAL_RANK = 1
"""Only the order of ranks matters, so the claim's is set to one less, the same, or one more."""

_MOST_URGENT_STEPS = 20
_UPDATES = [each for each in vars(collector).values() if isinstance(each, Action)]


class Asked(NamedTuple):
    question: object
    about_newcomer: bool
    entered: tuple[State, Activity] | None
    """What the slot has entered earlier in this step, if anything."""


Answers = tuple[tuple[Asked, bool], ...]
Oracle = Callable[[Asked], bool | None]
"""None leaves both answers open."""


@dataclass(frozen=True)
class Call:
    action: Action
    arguments: Index

    def __call__(self) -> None:
        members = zip(self.action.params, self.arguments, strict=True)
        self.action(*(Expr(terms.const(param.type, number)) for param, number in members))

    def concerns(self, job: int) -> bool:
        members = zip(self.action.params, self.arguments, strict=True)
        return any(param.type is Job and number == job for param, number in members)


def by_default(asked: Asked) -> bool:
    """The answers of a config that sets nothing."""
    return isinstance(asked.question, policy.Question) and asked.question.default is Answer.YES


def last_entered(emitted: Sequence[Emitted]) -> tuple[State, Activity] | None:
    for event, arguments in reversed(emitted):
        if event is events.state_changes:
            return list(State)[arguments[-2]], list(Activity)[arguments[-1]]
    return None


def is_matchmaking(action: Action) -> bool:
    return action.actor == NEGOTIATOR or action in _UPDATES


class Mover:
    """For one slot and two jobs, in a pool where nothing happens unasked but for `feature`."""

    def __init__(
        self, pool: Pool, layout: Layout, variants: Sequence[Variant], feature: Feature | None
    ) -> None:
        features = frozenset(filter(None, (Feature.REQUEST_TIMEOUT, feature)))
        pool = replace(_with_open_policy(pool, layout), features=features)
        model, instance = model_of(pool, variants), instance_of(pool)
        self._runner = Runner(instance, model.variants, {slot.retirement: _read_the_clock})
        self.added = [each for variant in model.variants for each in variant.additions]
        calls = [
            Call(action, arguments)
            for action in model.actions
            if action in self.added or not is_matchmaking(action)
            for arguments in instance.indices(param.type for param in action.params)
        ]
        self._of_added = [each for each in calls if each.action in self.added]
        self._urgent = [each for each in calls if each.action.urgent]
        self.calls = [each for each in calls if not each.action.urgent]
        self._known: dict[object, list[tuple[dict[Asked, bool | None], list[Branch]]]] = {}
        """The ways through each call, with what the oracle said. The next may say the same."""
        self.look = cache(self.surely)

    @cached_property
    def unfollowed(self) -> list[Action]:
        """The added actions that can do something to matchmaking, or to a slot with no job."""
        return [each.action for each in self._of_added if self._strays(each)]

    def _strays(self, call: Call) -> bool:
        for given in ({slot.has_starter: False}, {slot.state: State.PREEMPTING}):
            if self._runner.may_write(call, given):
                return True
        return is_matchmaking(call.action) or call.action.actor == COLLECTOR

    def surely(self, state: Cells, rule: Callable[[], Any]) -> Branch:
        return next(self.branches(state, rule, by_default))

    def branches(
        self, state: Cells, rule: Callable[[], Any], oracle: Oracle, past: Sequence[Emitted] = ()
    ) -> Iterator[Branch]:
        """`past` has the events of the same step so far."""
        if not isinstance(rule, Call):
            return self._runner.branches(state, rule, partial(_consult, oracle, past))
        known = self._known.setdefault((state, rule, last_entered(past)), [])
        for said, found in known:
            if all(oracle(asked) is answer for asked, answer in said.items()):
                return iter(found)
        said = {}
        consult = partial(_consult, lambda asked: said.setdefault(asked, oracle(asked)), past)
        known.append((said, found := list(self._runner.branches(state, rule, consult, rule))))
        return iter(found)

    def steps(self, state: Cells, call: Call, oracle: Oracle) -> Iterator[Branch]:
        """Each way to take an action, with all that is then urgent."""
        for branch in self.branches(state, call, oracle):
            if branch.after is not None:
                yield from self._finished(branch, oracle, _MOST_URGENT_STEPS)

    def _finished(self, done: Branch, oracle: Oracle, patience: int) -> Iterator[Branch]:
        assert done.after is not None
        known = dict(done.answers)

        def consistently(asked: Asked) -> bool | None:
            return known[asked] if asked in known else oracle(asked)

        may_rest = True
        for call in self._urgent if patience else ():
            further = list(self.branches(done.after, call, consistently, done.events))
            may_rest &= not further or any(each.after is None for each in further)
            for each in further:
                if each.after is not None:
                    answers = tuple({**known, **dict(each.answers)}.items())
                    joined = Branch(answers, done.events + each.events, None, each.after)
                    yield from self._finished(joined, oracle, patience - 1)
        if may_rest:
            yield done


def _consult(
    oracle: Oracle,
    past: Sequence[Emitted],
    question: object,
    about: Index,
    emitted: Sequence[Emitted],
) -> tuple[Asked, bool | None]:
    about_newcomer = isinstance(question, policy.Question) and about[1:2] == (NEWCOMER,)
    asked = Asked(question, about_newcomer, last_entered((*past, *emitted)))
    return asked, oracle(asked)


def _read_the_clock() -> None:
    """MAXJOBRETIREMENTTIME is evaluated afresh whenever a rule looks at the retirement."""
    if slot.has_starter[THE_SLOT]:
        retirement.start_clock(THE_SLOT)


def _with_open_policy(pool: Pool, layout: Layout) -> Pool:
    names = ("holder", "newcomer")
    questions = (each for each in policy.ABOUT_JOBS if each is not policy.RANK_IS_HIGH)
    answers = {question.name: Answer.EITHER for question in questions}
    for_job = PolicyForJob(answers, {"holder": Answer.EITHER}, EQUAL_RANK, retirement=None)
    about_slot = {question.name: Answer.EITHER for question in policy.ABOUT_SLOTS}
    return replace(
        pool,
        slot_classes=(SlotClass("slot", layout, dict.fromkeys(names, for_job), about_slot),),
        job_classes=tuple(JobClass(name, name) for name in names),
        slots=("slot",),
        jobs=names,
        schedds=len(names),
    )
