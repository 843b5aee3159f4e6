"""Terms in SMT-LIB, for any number of members of the open sorts.

An open sort is an uninterpreted sort with one element that stands for None. An enumeration is a
datatype. Numbers and the members of bounded sorts are integers, which nothing is quantified over.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache

from protocol_model.engines.proof.invariants import Next, in_order, is_arbitrary
from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.system import constants
from protocol_model.spec.terms import Among, Apply, Const, Op, Param, Quantified, Read, Term
from protocol_model.spec.types import NOTHING, Declaration, Sort, Type, is_open, type_name

_OPERATORS = {
    Op.NOT: "not",
    Op.AND: "and",
    Op.OR: "or",
    Op.EQUAL: "=",
    Op.LESS: "<",
    Op.PLUS: "+",
    Op.MINUS: "-",
}
_LONGEST = 400
"""A longer term gets a name, so that repeating it cannot blow the text up."""


def call(function: str, arguments: Iterable[str]) -> str:
    text = " ".join(arguments)
    return f"({function} {text})" if text else function


def joined(operator: str, parts: Sequence[str]) -> str:
    if len(parts) == 1:
        return parts[0]
    return call(operator, parts) if parts else {"and": "true", "or": "false"}[operator]


class Script:
    """Whatever a term needs is declared in `lines` when the term is first written."""

    def __init__(self, definition: Definition) -> None:
        self.lines: list[str] = ["(set-logic UFDTLIA)"]
        self._instance = definition.instance
        self._changing = set(definition.variables)
        self._symbols: dict[object, str] = {}
        self._sorts: dict[Type, str] = {}
        self.function = cache(self._declare_function)
        self.term = cache(self._write)

    def symbol(self, thing: object, name: str) -> str:
        """A name for this thing alone. Each has a dot or a question mark, so none is reserved."""
        if thing not in self._symbols:
            symbol = re.sub(r"[^A-Za-z0-9_.?-]", "_", name)
            while symbol in self._symbols.values():
                symbol += "_"
            self._symbols[thing] = symbol
        return self._symbols[thing]

    def comment(self, words: str) -> None:
        self.lines.append(f"; {words.encode('unicode_escape').decode()}")

    def sort(self, kind: Type) -> str:
        if kind not in self._sorts:
            self._sorts[kind] = self._declare_sort(kind)
        return self._sorts[kind]

    def define(self, name: str, params: Iterable[Param], kind: Type, body: str) -> None:
        formals = " ".join(f"({self.term(p)} {self.sort(p.type)})" for p in params)
        self.lines.append(f"(define-fun {name} ({formals}) {self.sort(kind)} {body})")

    def declare_member(self, member: Param) -> None:
        self.lines.append(f"(declare-const {self.term(member)} {self.sort(member.type)})")
        self.lines.append(f"(assert {self.is_member(member, member.type)})")

    def is_member(self, term: Term, sort: Sort) -> str:
        if is_open(sort):
            return f"(distinct {self.typed(term, sort)} {self.value(sort, 0)})"
        return f"(<= 1 {self.typed(term, sort)} {len(self._instance.members[sort])})"

    def typed(self, term: Term, kind: Type) -> str:
        """A bare None takes its sort from where it stands."""
        return self.value(kind, 0) if term.type is NOTHING else self.term(term)

    def value(self, kind: Type, number: int) -> str:
        self.sort(kind)
        if kind is bool:
            return "true" if number else "false"
        if is_open(kind):
            assert number == 0, "rules cannot name a member of an open sort"
            return self.symbol((kind, 0), f"{type_name(kind)}.none")
        if isinstance(kind, type) and issubclass(kind, Enum):
            return self._constructor(list(kind)[number])
        return str(number) if number >= 0 else f"(- {-number})"

    def _constructor(self, member: Enum) -> str:
        return self.symbol((type(member), member.name), f"{type(member).__name__}.{member.name}")

    def _declare_sort(self, kind: Type) -> str:
        name = self.symbol(kind, f"sort.{type_name(kind)}")
        if is_open(kind):
            none = self.symbol((kind, 0), f"{type_name(kind)}.none")
            some = self.symbol((kind, 1), f"{type_name(kind)}.some")
            self.lines += [
                f"(declare-sort {name} 0)",
                f"(declare-const {none} {name})",
                f"(declare-const {some} {name})",
                f"(assert (distinct {some} {none}))",
            ]
        elif isinstance(kind, type) and issubclass(kind, Enum):
            members = " ".join(f"({self._constructor(member)})" for member in kind)
            self.lines.append(f"(declare-datatype {name} ({members}))")
        else:
            return "Bool" if kind is bool else "Int"
        return name

    def _declare_function(self, variable: Declaration) -> str:
        """The caller defines the variables after the step."""
        prefix = "next" if isinstance(variable, Next) else "table" if variable.constant else "now"
        name = self.symbol(variable, f"{prefix}.{variable.name}")
        if variable in self._changing or is_arbitrary(variable, self._instance):
            sorts = " ".join(map(self.sort, variable.per))
            self.lines.append(f"(declare-fun {name} ({sorts}) {self.sort(variable.type)})")
        elif not isinstance(variable, Next):
            self.define(name, terms.formals(variable), variable.type, self._fixed(variable))
        return name

    def _fixed(self, variable: Declaration) -> str:
        text = self.value(variable.type, variable.initial)
        for index, entry in self._instance.entries(variable).items() if variable.constant else ():
            places = constants(terms.formals(variable), index).items()
            here = self.term(terms.conjoin(terms.equal(*place) for place in places))
            text = f"(ite {here} {self.value(variable.type, entry)} {text})"
        return text

    def _write(self, term: Term) -> str:
        text = self._spell_out(term)
        if len(text) <= _LONGEST:
            return text
        name = self.symbol(term, f"part.{len(self.lines)}")
        self.define(name, in_order(term.free), term.type, text)
        return call(name, map(self.term, in_order(term.free)))

    def _spell_out(self, term: Term) -> str:
        match term:
            case Const():
                return self.value(term.type, term.value)
            case Param():
                return self.symbol(term, f"?{term.type.name}.{term.name.lstrip('%#')}")
            case Read():
                return self._read(term)
            case Among(term=inner) if inner.type is NOTHING:
                return self.value(bool, 0 in term.values)
            case Among(term=inner):
                values = (self.value(inner.type, number) for number in sorted(term.values))
                return joined("or", [f"(= {self.term(inner)} {value})" for value in values])
            case Quantified():
                return self._quantified(term)
            case Apply(op=Op.ITE, args=(test, *branches)):
                return call("ite", [self.term(test), *(self.typed(b, term.type) for b in branches)])
        return call(_OPERATORS[term.op], map(self.term, term.args))

    def _read(self, term: Read) -> str:
        places = list(zip(term.index, term.variable.per, strict=True))
        text = call(self.function(term.variable), (self.typed(*place) for place in places))
        doubts = [self.is_member(part, sort) for part, sort in places if not self._sure(part, sort)]
        return (
            f"(ite {joined('and', doubts)} {text} {self.value(term.type, 0)})" if doubts else text
        )

    def _sure(self, part: Term, sort: Sort) -> bool:
        if isinstance(part, Const):
            return part.value in self._instance.numbers(sort)
        return isinstance(part, Param) and part.type is sort

    def _quantified(self, term: Quantified) -> str:
        sort = term.param.type
        if not is_open(sort):
            members = (terms.const(sort, number) for number in self._instance.numbers(sort))
            cases = [self.term(terms.substitute(term.body, term.param, m)) for m in members]
            return joined(_OPERATORS[term.op], cases)
        if term.op is Op.PLUS:
            # Any integer, but for what `sums` says of it.
            name, free = self.symbol(term, f"total.{len(self.lines)}"), in_order(term.free)
            sorts = " ".join(self.sort(member.type) for member in free)
            self.lines.append(f"(declare-fun {name} ({sorts}) Int)")
            return call(name, map(self.term, free))
        quantifier, link = ("forall", "=>") if term.op is Op.AND else ("exists", "and")
        body = f"({link} {self.is_member(term.param, sort)} {self.term(term.body)})"
        return f"({quantifier} (({self.term(term.param)} {self.sort(sort)})) {body})"
