"""A definition with a few members of each open sort, as a circuit for one step."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce
from itertools import product
from operator import getitem

from protocol_model.engines.bounded.circuit import Circuit, Options, Wire, opposite
from protocol_model.engines.proof.invariants import (
    Invariant,
    afterwards,
    arbitrary_tables,
    next_of,
)
from protocol_model.spec import terms
from protocol_model.spec.deadline import stop_if_late
from protocol_model.spec.definition import Definition
from protocol_model.spec.instance import Index
from protocol_model.spec.knowledge import UNLIMITED, Values
from protocol_model.spec.model import Action
from protocol_model.spec.paths import Path
from protocol_model.spec.system import cell_at, constants
from protocol_model.spec.terms import Op, Param, Quantified, Read, Term
from protocol_model.spec.types import Declaration, Sort, is_open

_LARGEST_ENTRY = 3
"""Of a table whose entries may be any."""


def _with_tops(definition: Definition) -> Definition:
    def few(declared: Declaration) -> Values:
        top = 0 if declared.constant else definition.instance.values(declared.type)[-1]
        return frozenset(range(max(top, _LARGEST_ENTRY) + 1))

    domains = {each: few(each) if v == UNLIMITED else v for each, v in definition.domains.items()}
    return replace(definition, domains=domains)


@dataclass(frozen=True, eq=False)
class Way:
    """A path of an action, for whichever members its parameters stand for."""

    action: Action
    path: Path
    possible: Wire
    taken: Wire


class FiniteInstance(Circuit):
    """Its inputs are the state, the arbitrary tables, the parameters and the way that is taken."""

    def __init__(self, definition: Definition, sizes: Mapping[Sort, int]) -> None:
        self.definition = definition = _with_tops(definition)
        self.sizes = sizes
        self.variables = definition.variables
        names = {sort: [str(n) for n in range(size)] for sort, size in sizes.items()}
        self.instance = replace(
            definition.instance, members={**definition.instance.members, **names}
        )
        values = {
            cell_at(variable, index): self._domain(variable)
            for variable in (*self.variables, *arbitrary_tables(definition))
            for index in self.instance.indices(variable.per)
        }
        super().__init__(values)
        self.state = dict(self.cells)
        self.state_inputs = list(self.inputs)
        self.params = {
            member: self.new_options(self.instance.numbers(member.type))
            for member in dict.fromkeys(p for action in definition.paths for p in action.params)
        }
        self.ways = [
            Way(action, path, self.all_of(map(self.holds, path.guard)), self.new_input())
            for action, paths in definition.paths.items()
            for path in paths
        ]
        self.computed: dict[Read, Options] = {}
        """Each variable's cell after the step, as gates. `cells` has it as inputs too."""
        for variable in self.variables:
            stop_if_late()
            self._add_next(variable)
        self.broken = cache(self._broken)

    def _domain(self, variable: Declaration) -> Sequence[int]:
        domain = self.definition.domains[variable]
        if is_open(variable.type):
            return self.instance.values(variable.type)[min(domain) :]
        return sorted(domain)

    def _add_next(self, variable: Declaration) -> None:
        writers = defaultdict(list)
        for way in self.ways:
            if variable in way.path.effects.updates:
                writers[way.path.effects.updates[variable]].append(way.taken)
        branches = [(self.any_of(taken), value) for value, taken in writers.items()]
        kept = self.all_of(opposite(taken) for taken, _ in branches)
        for index in self.instance.indices(variable.per):
            cell, here = cell_at(variable, index), constants(terms.formals(variable), index)
            cases = [(taken, terms.bind(value, here)) for taken, value in branches]
            self.computed[cell] = self.select([*cases, (kept, cell)])
            self.cells[cell_at(next_of(variable), index)] = self.new_options([*self.cells[cell]])

    def after(self, term: Term) -> Term:
        return afterwards(term, self.variables)

    def _broken(self, invariant: Invariant) -> Wire:
        """On when the step breaks the invariant at an event."""
        return self.any_of(
            self.all_of((way.taken, self.holds(invariant.during(way.path)))) for way in self.ways
        )

    def cases(self, term: Quantified) -> list[Term]:
        sort = term.param.type
        members = (terms.const(sort, number) for number in self.instance.numbers(sort))
        return [terms.substitute(term.body, term.param, member) for member in members]

    def _options(self, term: Term) -> Options:
        match term:
            case Param():
                return self.params[term]
            case Quantified(op=Op.PLUS):
                amounts = map(self.options, self.cases(term))
                return reduce(lambda left, right: self.combine(Op.PLUS, left, right), amounts)
            case Quantified():
                return self.options(terms.apply(term.op, *self.cases(term)))
            case Read() if term not in self.cells:
                return self._look_up(term.variable, [self.options(part) for part in term.index])
        return super()._options(term)

    def _look_up(self, variable: Declaration, places: Sequence[Options]) -> Options:
        return self.select(
            (self.all_of(map(getitem, places, index)), self._entry(variable, index))
            for index in product(*places)
        )

    def _entry(self, variable: Declaration, index: Index) -> Term:
        if (cell := cell_at(variable, index)) in self.cells:
            return cell
        if not all(n in self.instance.numbers(s) for n, s in zip(index, variable.per, strict=True)):
            return terms.const(variable.type, 0)
        fixed = self.instance.entries(variable)[index] if variable.constant else variable.initial
        return terms.const(variable.type, fixed)
