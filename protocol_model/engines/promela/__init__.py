"""Writes a system in Promela, so that SPIN stores exactly the states that our searches do."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby

from protocol_model.engines.promela.shortening import Simplifier, reads
from protocol_model.spec import terms
from protocol_model.spec.system import Cell, Move, System
from protocol_model.spec.terms import FALSE, Among, Apply, Const, Op, Read, Term
from protocol_model.spec.types import is_number

_INFIX = {Op.AND: "&&", Op.OR: "||", Op.EQUAL: "==", Op.LESS: "<", Op.PLUS: "+", Op.MINUS: "-"}
_UNSAFE = re.compile(r"[^A-Za-z0-9 ,.:;=&@'/()\[\]_-]")
_HOW_TO_RUN = "spin -a model.pml && gcc -O2 -DSAFETY -o pan pan.c && ./pan -m10000000"


def promela(system: System, notes: Sequence[str] = ()) -> str:
    """One process that makes any enabled move, with each safety property as assertions."""
    return "\n".join(_Writer(system).model(notes)) + "\n"


def _comment(text: str) -> str:
    """No character is left that could end the comment or reach the preprocessor."""
    return f"/* {_UNSAFE.sub('_', text)} */"


class _Writer:
    def __init__(self, system: System) -> None:
        self.system = system
        self.code = cache(self._code)
        self.simplified = Simplifier(system)
        self.temporaries = 0
        # The number keeps a name apart from others, and from the words of C and Promela.
        self.names = {
            variable: f"v{number}_{re.sub('[^A-Za-z0-9]', '_', variable.name)[:60]}"
            for number, variable in enumerate(system.definition.variables)
        }

    def model(self, notes: Sequence[str]) -> Iterator[str]:
        options = list(self._state_checks())
        for number, move in enumerate(map(self.simplified.move, self.system.moves)):
            options += self._option(number, move) if move else ()
        yield from map(_comment, [*notes, f"To check: {_HOW_TO_RUN}"])
        yield from (
            _comment(f"{query.property.name}: {query.property.description}")
            for query in self.system.queries
        )
        yield from self._declarations()
        yield from ("", "active proctype system() {", "end:", "  do")
        yield from (f"  {line}" for line in (*options, *self._keep_every_variable()))
        yield from ("  od", "}")

    def _declarations(self) -> Iterator[str]:
        instance = self.system.instance
        for variable, group in groupby(self.system.cells.values(), lambda cell: cell.variable):
            cells = list(group)
            yield ""
            if variable.type is not bool and not is_number(variable.type):
                labels = (f"{n} = {instance.label(variable.type, n)}" for n in cells[0].values)
                yield _comment(", ".join(labels))
            for cell in cells:
                yield (
                    f"unsigned {self._name(cell)} : {cell.width} = {variable.initial}; "
                    + _comment(instance.cell_name(variable, cell.index))
                )
        if self.temporaries:
            yield from ("", f"hidden int after[{self.temporaries}];")

    def _keep_every_variable(self) -> Iterator[str]:
        yield _comment("Never taken. SPIN would leave out a variable that nothing reads.")
        yield f":: {' && '.join(['false', *map(self.code, self.system.cells)])}"

    def _state_checks(self) -> Iterator[str]:
        for query in self.system.queries:
            if query.violation.in_state is not FALSE:
                yield _comment(query.property.name)
                violated = self.code(self.simplified.term(query.violation.in_state))
                yield f":: d_step {{ {violated} -> assert(false) }}"

    def _option(self, number: int, move: Move) -> Iterator[str]:
        statements = [*self._assertions(number), *self._assignments(move.updates)]
        if statements:
            members = zip(move.action.params, move.arguments, strict=True)
            names = (str(self.system.instance.label(param.type, n)) for param, n in members)
            yield _comment(f"{move.action.name}({', '.join(names)})")
            yield f":: d_step {{ {self._all(move.guard)} ->"
            yield from (f"    {statement};" for statement in statements)
            yield "   }"

    def _assertions(self, move: int) -> Iterator[str]:
        goals = {query.property.name: query.violation for query in self.system.queries}
        if goals:  # No property may seem to hold past the end of a range.
            goals["numbers-stay-in-range"] = self.system.overflow
        for name, goal in goals.items():
            if move in goal.in_move:
                holds = self.code(self.simplified.term(terms.negate(goal.in_move[move])))
                yield f"assert({holds}) {_comment(name)}"

    def _assignments(self, updates: Mapping[Read, Term]) -> Iterator[str]:
        """A cell is written after all that read it. Where they form a ring, a value must wait."""
        due, waiting = dict(updates), list[Read]()
        while due:
            needed = {
                read for cell, value in due.items() for read in reads(value) if read is not cell
            }
            if ready := [cell for cell in due if cell not in needed]:
                yield from (f"{self.code(cell)} = {self.code(due.pop(cell))}" for cell in ready)
            else:
                cell, value = due.popitem()
                yield f"after[{len(waiting)}] = {self.code(value)}"
                waiting.append(cell)
        yield from (f"{self.code(cell)} = after[{place}]" for place, cell in enumerate(waiting))
        self.temporaries = max(self.temporaries, len(waiting))

    def _name(self, cell: Cell) -> str:
        return "_".join([self.names[cell.variable], *map(str, cell.index)])

    def _all(self, conditions: Sequence[Term]) -> str:
        return " && ".join(map(self.code, conditions)) or "true"

    def _code(self, term: Term) -> str:
        match term:
            case Const():
                return str(term.value) if term.value >= 0 else f"({term.value})"
            case Read():
                return self._name(self.system.cells[term])
            case Among():
                inner = self.code(term.term)
                return f"({' || '.join(f'{inner} == {value}' for value in sorted(term.values))})"
            case Apply(op=Op.NOT, args=(negated,)):
                return f"!{self.code(negated)}"
            case Apply(op=Op.ITE, args=(test, yes, no)):
                return f"({self.code(test)} -> {self.code(yes)} : {self.code(no)})"
        assert isinstance(term, Apply)
        return f"({f' {_INFIX[term.op]} '.join(map(self.code, term.args))})"
