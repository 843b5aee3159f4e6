"""Runs a definition on concrete states. It bypasses grounding, so it can judge the searches."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from protocol_model.spec.definition import Definition, subject
from protocol_model.spec.instance import Index
from protocol_model.spec.knowledge import BINARY
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Overflow, Path, Phrase, Transit
from protocol_model.spec.properties import Watch
from protocol_model.spec.terms import Among, Const, Op, Param, Quantified, Read, Term, formals
from protocol_model.spec.types import Declaration

Binding = Mapping[Param, int]


@dataclass(frozen=True)
class State:
    definition: Definition
    values: Mapping[tuple[Declaration, Index], int]

    @classmethod
    def first(cls, definition: Definition) -> "State":
        indices = definition.instance.indices
        return cls(
            definition, {(v, i): v.initial for v in definition.variables for i in indices(v.per)}
        )

    def get(self, variable: Declaration, *index: int) -> int:
        instance = self.definition.instance
        if not all(n in instance.numbers(s) for n, s in zip(index, variable.per, strict=True)):
            return 0
        if variable.constant:
            return instance.entries(variable)[index]
        return self.values.get((variable, index), variable.initial)

    def evaluate(self, term: Term, binding: Binding) -> int:
        match term:
            case Const():
                return term.value
            case Param():
                return binding[term]
            case Read():
                return self.get(term.variable, *(self.evaluate(i, binding) for i in term.index))
            case Among():
                return self.evaluate(term.term, binding) in term.values
            case Quantified():
                numbers = self.definition.instance.numbers(term.param.type)
                each = (self.evaluate(term.body, {**binding, term.param: n}) for n in numbers)
                return (
                    sum(each) if term.op is Op.PLUS else (all if term.op is Op.AND else any)(each)
                )
        args = (self.evaluate(arg, binding) for arg in term.args)
        match term.op:
            case Op.NOT:
                return not next(args)
            case Op.AND:
                return all(args)
            case Op.OR:
                return any(args)
            case Op.ITE:
                return self.evaluate(term.args[1 if next(args) else 2], binding)
        return BINARY[term.op](*args)

    def shows(self, watch: Watch, subjects: Index = ()) -> bool:
        """Whether a situation without an event arises here."""
        term = self.definition.in_state.get(watch)
        return term is not None and bool(self.evaluate(term, _tied(watch, subjects)))

    def firings(self, action: Action, arguments: Index) -> Iterator["Firing"]:
        """Each way in which the action can happen here, for these members."""
        binding = dict(zip(action.params, arguments, strict=True))
        for path in self.definition.paths.get(action, ()):
            if all(self.evaluate(condition, binding) for condition in path.guard):
                yield Firing(action, arguments, path, self, self._after(path, binding))

    def all_firings(self) -> Iterator["Firing"]:
        for action in self.definition.paths:
            for arguments in self.definition.instance.indices(p.type for p in action.params):
                yield from self.firings(action, arguments)

    def _after(self, path: Path, binding: Binding) -> "State":
        values = dict(self.values)
        for variable, index in values:
            if variable in path.effects.updates:
                known = {**binding, **dict(zip(formals(variable), index, strict=True))}
                values[variable, index] = int(self.evaluate(path.effects.updates[variable], known))
        return State(self.definition, values)


class Passage(NamedTuple):
    """A transit's places and envelope, with their values filled in."""

    places: list[Hashable]
    envelope: list[str]


@dataclass(frozen=True)
class Firing:
    """One step of a run."""

    action: Action
    arguments: Index
    path: Path
    before: State
    after: State

    def evaluate(self, term: Term, more: Binding | None = None) -> int:
        binding = dict(zip(self.action.params, self.arguments, strict=True))
        return self.before.evaluate(term, {**binding, **(more or {})})

    def label(self, term: Term, more: Binding | None = None) -> str:
        return str(self.before.definition.instance.label(term.type, self.evaluate(term, more)))

    def say(self, phrase: Phrase, more: Binding | None = None) -> str:
        return "".join(part if isinstance(part, str) else self.label(part, more) for part in phrase)

    def passages(self, transit: Transit) -> list[Passage]:
        """One for each message that it is about."""
        indices = self.before.definition.instance.indices(each.type for each in transit.members)
        bindings = (dict(zip(transit.members, index, strict=True)) for index in indices)
        return [
            Passage(
                [(transit.channel, *(self.evaluate(t, more) for t in p)) for p in transit.places],
                [self.say(phrase, more) for phrase in transit.envelope],
            )
            for more in bindings
            if self.evaluate(transit.when, more)
        ]

    @property
    def overflows(self) -> list[Overflow]:
        return [each for each, when in self.path.effects.overflows.items() if self.evaluate(when)]

    def shows(self, watch: Watch, subjects: Index = ()) -> bool:
        """Whether a situation arises during this step, or in the state after it."""
        term = self.path.effects.hits.get(watch)
        during = term is not None and self.evaluate(term, _tied(watch, subjects))
        return bool(during) or self.after.shows(watch, subjects)


def _tied(watch: Watch, subjects: Index) -> Binding:
    return {subject(*each): n for each, n in zip(watch.subjects, subjects, strict=True)}
