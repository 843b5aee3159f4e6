"""Which facts about the state before a step make it break an invariant."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

from protocol_model.engines.proof.finite_instance import FiniteInstance
from protocol_model.engines.proof.induction import Breach
from protocol_model.engines.proof.invariants import is_arbitrary
from protocol_model.spec import terms
from protocol_model.spec.knowledge import Values
from protocol_model.spec.paths import Path
from protocol_model.spec.system import constants
from protocol_model.spec.terms import Among, Apply, Const, Op, Quantified, Read, Term
from protocol_model.spec.types import Range, Sort, is_open


class Fact(NamedTuple):
    """The term has one of these values."""

    term: Term
    values: Values


def reasons(breach: Breach) -> list[Fact]:
    """Facts of particular members, and any condition on all members as one fact."""
    way, model = breach.way, breach.model
    arguments = constants(way.action.params, tuple(breach.arguments.values()))
    before = _Reasons(model, breach.value, arguments.values())
    event = terms.bind(breach.invariant.during(way.path), arguments)
    if breach.value(event):
        before.explain(event)
    else:
        after = _Reasons(model, lambda term: breach.value(model.after(term)), arguments.values())
        after.explain(breach.invariant.example)
        for term, values in after.finish():
            if isinstance(term, Quantified):
                before.explain(term)
            else:
                before.explain(terms.among(terms.bind(_updated(term, way.path), arguments), values))
    for condition in way.path.guard:
        before.explain(terms.bind(condition, arguments))
    return before.finish()


def details(breach: Breach, facts: Sequence[Fact]) -> list[Fact]:
    """The facts, the cells that they read, and which of their parts are equal."""
    more = _Reasons(breach.model, breach.value, ())
    parts = [
        part
        for part in terms.subterms(fact.term for fact in facts)
        if isinstance(part, Read) and not (part.free or part.type is bool or is_open(part.type))
    ]
    for one, other in combinations(parts, 2):
        if one.type is other.type and isinstance(one.type, Sort | Range):
            more.note(terms.equal(one, other))
    for part in parts:
        if part in breach.model.state:
            more.note(part)
        if isinstance(part.type, Sort):
            more.note(terms.among(part, frozenset({0})))
    return list(dict.fromkeys([*facts, *more.finish()]))


def _updated(term: Term, path: Path) -> Term:
    """What a fact's term will be after the step, in terms of the state before."""
    parts = [_updated(child, path) for child in terms.children(term)]
    if isinstance(term, Read) and term.variable in path.effects.updates:
        index = dict(zip(terms.formals(term.variable), parts, strict=True))
        return terms.bind(path.effects.updates[term.variable], index)
    return terms.rebuild(term, parts)


class _Reasons:
    def __init__(
        self, model: FiniteInstance, value: Callable[[Term], int], members: Iterable[Const]
    ) -> None:
        self._model = model
        self._value = value
        self._facts: dict[Fact, None] = {}
        self._explained: set[Term] = set()
        self._of_all: list[Quantified] = []
        self._members = dict.fromkeys(members)

    def finish(self) -> list[Fact]:
        """Add what the conditions on all members say of those that the facts mention."""
        while due := [
            case
            for term in self._of_all
            for member in self._members
            if member.type is term.param.type
            and (case := terms.substitute(term.body, term.param, member)) not in self._explained
        ]:
            for case in due:
                self.explain(case)
        return [*self._facts]

    def explain(self, term: Term) -> None:
        """Note facts that give this term the value that it has."""
        if term in self._explained:
            return
        self._explained.add(term)
        match term:
            case Apply(op=Op.AND | Op.OR):
                deciding = [part for part in term.args if self._value(part) == (term.op is Op.OR)]
                known = [part for part in deciding if part in self._explained]
                for part in (known or deciding)[:1] or term.args:
                    self.explain(part)
            case Quantified():
                self._explain_quantified(term)
            case Apply(op=Op.NOT):
                self.explain(term.args[0])
            case Apply(op=Op.EQUAL) if term.args[0].type is not bool and is_open(term.args[0].type):
                left, right = term.args
                self.note(terms.equal(self._resolve(left), self._pin(right)))
            case Among() | Apply(op=Op.EQUAL | Op.LESS):
                self.note(terms.rebuild(term, map(self._resolve, terms.children(term))))
            case _:
                self.note(self._resolve(term))

    def _explain_quantified(self, term: Quantified) -> None:
        cases = self._model.cases(term)
        if term.op is not Op.PLUS and (
            not is_open(term.param.type) or self._value(term) == (term.op is Op.OR)
        ):
            self.explain(terms.apply(term.op, *cases))
        else:
            self._of_all.append(term)
            self.note(term)

    def _resolve(self, term: Term) -> Term:
        """A constant, a cell or a fixed table's entry that is the term's value, given the facts."""
        match term:
            case Const():
                return self._mention(term)
            case Apply(op=Op.ITE, args=(test, yes, no)):
                self.explain(test)
                return self._resolve(yes if self._value(test) else no)
            case Apply(op=Op.PLUS | Op.MINUS):
                return terms.rebuild(term, map(self._pin, term.args))
            case Read():
                fixed = term.variable.constant and not is_arbitrary(
                    term.variable, self._model.instance
                )
                index = tuple(map(self._resolve if fixed else self._pin, term.index))
                read = terms.read(term.variable, index)
                if read in self._model.state or not all(isinstance(i, Const) for i in index):
                    return read
                return terms.const(term.type, self._value(read))
        self.explain(term)
        return terms.const(term.type, self._value(term))

    def _pin(self, term: Term) -> Term:
        """The term's value, which becomes a fact."""
        value = self._mention(terms.const(term.type, self._value(term)))
        self.note(terms.equal(self._resolve(term), value))
        return value

    def _mention(self, value: Const) -> Const:
        if is_open(value.type) and value.value:
            self._members[value] = None
        return value

    def note(self, term: Term) -> None:
        if isinstance(term, Const):
            return
        if isinstance(term, Apply) and term.op is Op.NOT:
            self.note(term.args[0])
            return
        values = frozenset({self._value(term)})
        if isinstance(term, Among) and not is_open(term.term.type):
            possible = frozenset(self._model.options(term.term))
            values = possible & term.values if 1 in values else possible - term.values
            term = term.term
        elif isinstance(term, Among):
            for number in term.values:
                self._mention(terms.const(term.term.type, number))
        self._facts[Fact(term, values)] = None
