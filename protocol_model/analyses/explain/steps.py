"""The steps that the model lets one slot take, each with the lines that it logs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from typing import NamedTuple, cast

from protocol_model.analyses.explain.projection import (
    CONTINUATIONS,
    OTHER,
    PLACE,
    THIS,
    Continuation,
    Known,
    Question,
    SlotRun,
    context_for,
)
from protocol_model.inputs.logs.start_log import reaches_every_slot, wording
from protocol_model.protocol import events, schedd, slot, startd
from protocol_model.protocol.model import ACTIONS
from protocol_model.protocol.startd import state_machine
from protocol_model.protocol.vocabulary import Activity, Cause, Slot, State
from protocol_model.spec import Action, Expr, Model, Variant, terms
from protocol_model.spec.model import Rule
from protocol_model.spec.paths import Occurrence, Said
from protocol_model.spec.terms import Const, Term

Phase = tuple[State, Activity]


class Logged(NamedTuple):
    """A line, and the model's events that go with it."""

    said: str
    change: tuple[Phase, Phase] | None = None
    retires: Cause = Cause.NONE
    evicts: Cause = Cause.NONE
    ends_idle_claim: Cause = Cause.NONE
    is_preempting_request: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Lines:
    """What a step has yet to log. Equal ones are one object, so they are quick to compare."""

    first: Logged
    rest: "Lines | None"


@cache
def _lines_like(lines: tuple[Logged, ...]) -> Lines | None:
    return Lines(lines[0], _lines_like(lines[1:])) if lines else None


class Step(NamedTuple):
    lines: Lines | None
    after: Known


class _Outcome(NamedTuple):
    lines: Lines | None
    updates: tuple[tuple[int, int], ...]
    to_do: tuple[Continuation, ...]


@dataclass(slots=True)
class _Tree:
    """The ways through a rule that have been run so far. A leaf has no branches."""

    question: Question | None = None
    """What the rule asks here. None where it makes a free choice."""
    branches: dict[int, "_Tree"] = field(default_factory=dict)
    outcome: _Outcome | None = None
    """None where the rule is blocked."""


@dataclass
class _Call:
    rule: Callable[..., None]
    arguments: tuple[Term, ...]
    root: dict[int, _Tree] = field(default_factory=dict)


class Steps:
    def __init__(self, variants: Sequence[Variant] = ()) -> None:
        model = Model([each for each in ACTIONS if _involves_startd(each)], variants)
        replacements = model.replacements()
        self._context = context_for(model)
        self._urgent = [_Call(each, (THIS,)) for each in model.actions if _is_urgent(each)]
        self._others = [
            _Call(each, arguments)
            for each in model.actions
            if not _is_urgent(each)
            for arguments in _arguments(each)
        ]
        self._continuations = {
            rule: _Call(replacements.get(rule, rule.original), (THIS,)) for rule in CONTINUATIONS
        }
        self.of = cache(self._of)

    def _of(self, state: Known) -> tuple[bool, tuple[Step, ...]]:
        """Whether the startd is between two handlers here, and the steps from here."""
        if state.to_do:
            return False, self._take([self._continuations[state.to_do[0]]], state)
        urgent = self._take(self._urgent, state)
        return not urgent, urgent or self._take(self._others, state)

    def _take(self, calls: Sequence[_Call], state: Known) -> tuple[Step, ...]:
        outcomes: dict[_Outcome, None] = {}
        for call in calls:
            self._walk(call, state, call.root, 0, (), outcomes)
        return tuple(Step(outcome.lines, _after(state, outcome)) for outcome in outcomes)

    def _walk(
        self,
        call: _Call,
        state: Known,
        branches: dict[int, _Tree],
        taken: int,
        script: tuple[bool, ...],
        outcomes: dict[_Outcome, None],
    ) -> None:
        """Each way through a rule is run once, and serves every state that answers alike."""
        while True:
            if taken not in branches:
                self._run(call, state, script)
            tree = branches[taken]
            branches = tree.branches
            if tree.question is not None:
                taken = state.answer(tree.question)
            elif branches:
                self._walk(call, state, branches, True, (*script, True), outcomes)
                taken, script = False, (*script, False)
            else:
                if tree.outcome:
                    outcomes[tree.outcome] = None
                return

    def _run(self, call: _Call, state: Known, script: Sequence[bool]) -> None:
        run = SlotRun(self._context, script, state)
        outcome = None
        if run.is_enabled(lambda: call.rule(*map(Expr, call.arguments))):
            lines = _lines(run.records, OTHER if call.arguments[0] is OTHER else THIS)
            outcome = _Outcome(lines, run.updates, tuple(run.to_do))
        branches, taken = call.root, 0
        for question, answer in run.turns:
            if taken not in branches:
                branches[taken] = _Tree(question)
            branches, taken = branches[taken].branches, answer
        branches[taken] = _Tree(outcome=outcome)


def _involves_startd(action: Rule[..., None]) -> bool:
    return action is schedd.activate or action.original.__module__.startswith(startd.__name__)


def _is_urgent(action: Action) -> bool:
    """Any other may be due because of another slot, so to this one it comes at any time."""
    return action.urgent and [param.type for param in action.params] == [Slot]


def _arguments(action: Action) -> Iterator[tuple[Term, ...]]:
    return product(
        *((THIS, OTHER) if p.type is Slot else (terms.const(p.type, 1),) for p in action.params)
    )


_CURRENT_RANK, _PENDING_RANK = PLACE[slot.current_rank], PLACE[slot.pending_rank]


def _after(state: Known, outcome: _Outcome) -> Known:
    values = list(state.values)
    for place, value in outcome.updates:
        values[place] = value
    # Only the order of ranks matters. Renumbering them leaves room for any number of better ones.
    values[_PENDING_RANK] = int(values[_PENDING_RANK] > values[_CURRENT_RANK])
    values[_CURRENT_RANK] = 0
    return Known(state.version, tuple(values), outcome.to_do + state.to_do[1:])


_wording = cache(wording)


def _lines(records: Sequence[Said | Occurrence], actor: Term) -> Lines | None:
    """This slot's lines. Within a step, a dynamic slot speaks from its creation to its deletion."""
    lines: list[Logged] = []
    speaker, coming = actor, Logged("")
    for record in records:
        if isinstance(record, Said):
            text = "".join(part if isinstance(part, str) else "slot" for part in record.phrase)
            said = _wording(text) if record.logged else None
            if said and (speaker is THIS or reaches_every_slot(said)):
                lines.append(coming._replace(said=said))
                coming = Logged("")
            continue
        subject = record.arguments[0] if record.arguments else None
        if record.event is events.state_changes:
            old, new = _phase(record, 1), _phase(record, 3)
            if old[0] is State.ABSENT:
                speaker = record.arguments[0]
            elif subject is THIS and lines:
                lines[-1] = lines[-1]._replace(change=(old, new))
            if new[0] is State.ABSENT:
                speaker = actor
        elif subject is THIS:
            if record.event is events.job_retires and lines:
                lines[-1] = lines[-1]._replace(retires=_cause(record))
            elif record.event is events.job_evicted:
                coming = coming._replace(evicts=_cause(record))
            elif record.event is state_machine.idle_claim_ends:
                coming = coming._replace(ends_idle_claim=_cause(record))
            elif record.event is events.claim_preempted:
                coming = coming._replace(is_preempting_request=True)
    return _lines_like(tuple(lines))


_STATES, _ACTIVITIES, _CAUSES = list(State), list(Activity), list(Cause)


def _phase(record: Occurrence, place: int) -> Phase:
    state, activity = (cast(Const, term).value for term in record.arguments[place : place + 2])
    return _STATES[state], _ACTIVITIES[activity]


def _cause(record: Occurrence) -> Cause:
    return _CAUSES[cast(Const, record.arguments[1]).value]
