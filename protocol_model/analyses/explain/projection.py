"""Runs one of the model's rules as a single slot sees it.

The slot's own variables and the startd's are known. All others, such as the schedd's, claim ids
and retirement time, may have any value, and so may every policy expression.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

from protocol_model.errors import CheckerFault
from protocol_model.history.release import Change, Release, Version
from protocol_model.protocol import machine, policy, slot
from protocol_model.protocol.ads import Ad
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.pool import Answer, Feature, JobClass, PolicyForJob, Pool, SlotClass
from protocol_model.protocol.startd import advertising, commands, state_machine
from protocol_model.protocol.vocabulary import Layout, Rank, Slot, State
from protocol_model.spec import Expr, Model, terms
from protocol_model.spec.model import Rule
from protocol_model.spec.partial_run import Index, PartialRun, context_of
from protocol_model.spec.run import Context, current
from protocol_model.spec.terms import Const, Term
from protocol_model.spec.types import Declaration, encode

THIS, OTHER = terms.const(Slot, 1), terms.const(Slot, 2)
"""The other slot is there so that a dynamic slot can be cut from a partitionable one."""

KNOWN: tuple[Declaration, ...] = (
    policy.slot_type,
    slot.state, slot.activity, slot.current_rank, slot.was_activated, slot.has_starter,
    slot.must_retire_for, slot.preempt_was_true, slot.suspended_by_command, slot.pending,
    slot.pending_rank, slot.has_next_id, slot.order_is_due, commands.vacate_is_due,
    slot.accepted_while_draining, slot.ends_after_cleaning,
    machine.health, machine.drain, machine.shutdown, machine.shuts_itself_down,
)  # fmt: skip
PLACE = {variable: place for place, variable in enumerate(KNOWN)}
RANKS = range(3)
"""Enough for a request that outranks a pending claim that outranks the current one."""

Question = int | Change
"""What a rule asks of a state: the value at a place, or whether its release has a change."""
Continuation = Rule[[Expr], None]


def slot_type(layout: Layout) -> int:
    return encode(layout) + 1


class Known(NamedTuple):
    """One slot's state, between two steps or two parts of a step."""

    version: Version
    values: tuple[int, ...]
    to_do: tuple[Continuation, ...] = ()

    @classmethod
    def first(cls, version: Version, layout: Layout) -> "Known":
        return cls(version, (slot_type(layout), *(variable.initial for variable in KNOWN[1:])))

    def answer(self, question: Question) -> int:
        return self.values[question] if isinstance(question, int) else question.is_in(self.version)


class SlotRun(PartialRun):
    def __init__(self, context: Context, script: Sequence[bool], state: Known) -> None:
        super().__init__(context, script, THIS, PLACE)
        self.state = state
        self.turns: list[tuple[Question | None, int]] = []
        """Each question to the state and each free choice (None), with its answer."""
        self._answers: dict[Question, int] = {}
        self.to_do: list[Continuation] = []

    @property
    def updates(self) -> tuple[tuple[int, int], ...]:
        return tuple(
            (PLACE[variable], cast(Const, value).value)
            for (variable, index), value in self.written.items()
            if variable in PLACE and OTHER not in index
        )

    def ask(self, question: Question) -> int:
        if question not in self._answers:
            self._answers[question] = self.state.answer(question)
            self.turns.append((question, self._answers[question]))
        return self._answers[question]

    def chose(self, outcome: bool) -> None:
        self.turns.append((None, outcome))

    def touches(self, variable: Declaration, index: Index) -> None:
        if self.to_do and THIS in index:
            raise CheckerFault(f"a rule uses {variable} after a call that must come last")

    def look_up(self, variable: Declaration, index: Index) -> Term | None:
        if variable in PLACE:
            value = self._other(variable) if OTHER in index else self.ask(PLACE[variable])
            return terms.const(variable.type, value)
        if variable is policy.least_rank:
            return self.written.setdefault((variable, index), terms.const(Rank, self._any_rank()))
        if variable is policy.parent:
            return OTHER if THIS in index else THIS
        if variable is policy.autocluster or variable is policy.startd:
            return terms.const(variable.type, 1)
        return None

    def _any_rank(self) -> int:
        """A rank is only ever compared with a claim's, so without a claim one stands for all."""
        is_claimed = self.ask(PLACE[slot.state]) == encode(State.CLAIMED)
        return next((each for each in RANKS[1:] if is_claimed and self.choose(Rank, ())), RANKS[0])

    def _other(self, variable: Declaration) -> int:
        """An Unclaimed parent for a dynamic slot, and room for a child for any other."""
        if variable is not policy.slot_type and variable is not slot.state:
            return variable.initial
        is_parent = self.ask(PLACE[policy.slot_type]) == slot_type(Layout.DYNAMIC)
        if variable is slot.state:
            return encode(State.UNCLAIMED if is_parent else State.ABSENT)
        return slot_type(Layout.PARTITIONABLE if is_parent else Layout.DYNAMIC)


class _AnyRelease:
    """Leaves the release to the state, so that any version between the modelled ones will do."""

    def has(self, change: Change) -> bool:
        return bool(cast(SlotRun, current()).ask(change))


def _any_pool() -> Pool:
    questions = (*policy.ABOUT_SLOTS, *policy.ABOUT_JOBS)
    either = {each.name: Answer.EITHER for each in questions if each is not policy.RANK_IS_HIGH}
    job = JobClass("job", "user")
    treats = {job.name: PolicyForJob(either, rank=RANKS[-1], retirement=None)}
    classes = tuple(SlotClass(layout.value, layout, treats, either, cpus=1) for layout in Layout)
    slots = tuple(each.name for each in classes)
    release = cast(Release, _AnyRelease())
    features = frozenset(Feature) - {Feature.STARTD_RESTART}  # A log shows that by its banner.
    return Pool(
        classes,
        (job,),
        slots,
        (job.name,),
        release=release,
        features=features,
        preempts_dynamic_slots=True,
    )


CONTINUATIONS: tuple[Continuation, ...] = (
    state_machine.leave_preempting,
    state_machine.enter_owner,
    state_machine.evaluate_again,
    state_machine.evaluate_policy,
)
"""Rules that come last in their callers. Running each as a step of its own, straight after the
caller, makes the ways through a cascade add up where they would multiply."""


def _postpone(rule: Continuation) -> Callable[[Expr], None]:
    def note(s: Expr) -> None:
        if s.term is THIS:
            cast(SlotRun, current()).to_do.append(rule)

    return note


def context_for(model: Model) -> Context:
    own: dict[object, Callable[..., Any]] = {rule: _postpone(rule) for rule in CONTINUATIONS}
    own[advertising.ad_of] = lambda _: Ad()
    return context_of(model, instance_of(_any_pool()), own)
