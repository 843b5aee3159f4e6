"""Terms: the expressions that engines read.

Build them only with the functions here. These simplify, and return the same object for the same
term, so terms are compared by identity.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache

from protocol_model.spec.types import NOTHING, Declaration, Sort, Type


class Op(Enum):
    NOT = auto()
    AND = auto()
    OR = auto()
    EQUAL = auto()
    LESS = auto()
    PLUS = auto()
    MINUS = auto()
    """Exact: a difference may be negative."""
    ITE = auto()


@dataclass(frozen=True, eq=False, slots=True)
class Const:
    type: Type
    value: int
    free: frozenset["Param"] = frozenset()


@dataclass(frozen=True, eq=False, slots=True)
class Param:
    """Stands for any member of a sort; never for None."""

    type: Sort
    name: str

    @property
    def free(self) -> frozenset["Param"]:
        return frozenset((self,))


@dataclass(frozen=True, eq=False, slots=True)
class Read:
    """A value before the step. At an index that is no member, such as None, it is 0."""

    type: Type
    variable: Declaration
    index: tuple["Term", ...]
    free: frozenset[Param]


@dataclass(frozen=True, eq=False, slots=True)
class Among:
    type: Type
    term: "Term"
    values: frozenset[int]
    free: frozenset[Param]


@dataclass(frozen=True, eq=False, slots=True)
class Apply:
    type: Type
    op: Op
    args: tuple["Term", ...]
    free: frozenset[Param]


@dataclass(frozen=True, eq=False, slots=True)
class Quantified:
    """`body` for every member, joined by AND (for all), OR (exists) or PLUS (total)."""

    type: Type
    op: Op
    param: Param
    body: "Term"
    free: frozenset[Param]


Term = Const | Param | Read | Among | Apply | Quantified


const: Callable[..., Const] = cache(lambda kind, value: Const(kind, int(value)))
FALSE, TRUE = const(bool, 0), const(bool, 1)


@cache
def param(sort: Sort, name: str, /) -> Param:
    return Param(sort, name)


@cache
def formals(variable: Declaration) -> tuple[Param, ...]:
    """The parameters in terms of which a variable's next value is written."""
    return tuple(param(sort, f"#{place}") for place, sort in enumerate(variable.per))


def _free(terms: Iterable[Term]) -> frozenset[Param]:
    return frozenset().union(*(term.free for term in terms))


@cache
def read(variable: Declaration, index: tuple[Term, ...], /) -> Read:
    return Read(variable.type, variable, index, _free(index))


_apply: Callable[..., Apply] = cache(lambda kind, op, *args: Apply(kind, op, args, _free(args)))


@cache
def among(term: Term, values: frozenset[int], /) -> Term:
    match term:
        case Const(value=value):
            return const(bool, value in values)
        case _ if not values:
            return FALSE
        case _ if term.type is bool:
            return ite(term, const(bool, 1 in values), const(bool, 0 in values))
        case Apply(op=Op.ITE, args=(test, yes, no)):
            return ite(test, among(yes, values), among(no, values))
    return Among(bool, term, values, term.free)


def negate(term: Term) -> Term:
    match term:
        case Const(value=value):
            return const(bool, not value)
        case Apply(op=Op.NOT, args=(inner,)):
            return inner
    return _apply(bool, Op.NOT, term)


def operands(op: Op, term: Term) -> tuple[Term, ...]:
    """`term` as a list joined by `op`."""
    return term.args if isinstance(term, Apply) and term.op is op else (term,)


def _join(op: Op, terms: Iterable[Term], neutral: Const, decisive: Const) -> Term:
    parts = dict.fromkeys(part for term in terms for part in operands(op, term))
    parts.pop(neutral, None)
    if decisive in parts or any(
        isinstance(part, Apply) and part.op is Op.NOT and part.args[0] in parts for part in parts
    ):
        return decisive
    return _apply(bool, op, *parts) if len(parts) > 1 else next(iter(parts), neutral)


def conjoin(terms: Iterable[Term]) -> Term:
    return _join(Op.AND, terms, TRUE, FALSE)


def disjoin(terms: Iterable[Term]) -> Term:
    tests: dict[tuple[Term, bool], Term] = {}
    for part in (part for term in terms for part in operands(Op.OR, term)):
        if isinstance(part, Among):
            earlier = tests.get((part.term, True))
            listed = earlier.values if isinstance(earlier, Among) else frozenset()
            tests[part.term, True] = among(part.term, listed | part.values)
        else:
            tests[part, False] = part
    return _join(Op.OR, tests.values(), FALSE, TRUE)


def equal(left: Term, right: Term) -> Term:
    if left is right:
        return TRUE
    if isinstance(right, Const):
        return among(left, frozenset((right.value,)))
    if isinstance(left, Const):
        return equal(right, left)
    if isinstance(left, Param) and isinstance(right, Param) and right.name < left.name:
        return equal(right, left)
    return _apply(bool, Op.EQUAL, left, right)


def less(left: Term, right: Term) -> Term:
    if isinstance(left, Const) and isinstance(right, Const):
        return const(bool, left.value < right.value)
    return FALSE if left is right else _apply(bool, Op.LESS, left, right)


def _arithmetic(op: Op, left: Term, right: Term) -> Term:
    if isinstance(right, Const) and right.value == 0:
        return left
    if isinstance(left, Const) and isinstance(right, Const):
        return const(int, left.value + (right.value if op is Op.PLUS else -right.value))
    return _apply(int, op, left, right)


@cache
def ite(test: Term, yes: Term, no: Term, /) -> Term:
    if test is TRUE or yes is no:
        return yes
    if test is FALSE:
        return no
    if yes is TRUE:
        return disjoin((test, no))
    if yes is FALSE:
        return conjoin((negate(test), no))
    if no is TRUE:
        return disjoin((negate(test), yes))
    if no is FALSE:
        return conjoin((test, yes))
    match test, yes, no:
        case _, Apply(op=Op.ITE, args=(inner, then, _)), _ if inner is test:
            return ite(test, then, no)
        case _, _, Apply(op=Op.ITE, args=(inner, _, otherwise)) if inner is test:
            return ite(test, yes, otherwise)
        case _, _, Apply(op=Op.ITE, args=(inner, then, otherwise)) if then is yes:
            return ite(disjoin((test, inner)), yes, otherwise)
    return _apply(no.type if yes.type in (NOTHING, int) else yes.type, Op.ITE, test, yes, no)


@cache
def translate(term: Term, pairs: tuple[tuple[int, int], ...], /) -> Term:
    """`term` with each first value of a pair replaced by the second."""
    match term:
        case Const():
            return const(term.type, dict(pairs).get(term.value, term.value))
        case Apply(op=Op.ITE, args=(test, yes, no)):
            return ite(test, translate(yes, pairs), translate(no, pairs))
    result: Term = term
    for old, new in pairs:
        result = ite(among(term, frozenset({old})), const(term.type, new), result)
    return result


def apply(op: Op, *args: Term) -> Term:
    match op:
        case Op.NOT:
            return negate(*args)
        case Op.AND:
            return conjoin(args)
        case Op.OR:
            return disjoin(args)
        case Op.EQUAL:
            return equal(*args)
        case Op.LESS:
            return less(*args)
        case Op.ITE:
            return ite(*args)
    return _arithmetic(op, *args)


def quantify(op: Op, member: Param, body: Term) -> Term:
    if member not in body.free and op is not Op.PLUS:
        return body  # No sort is empty.
    # Naming the member after its height makes equal formulas identical, and rules out capture.
    bound = param(member.type, f"%{_height(body) + 1}")
    return _quantified(op, bound, substitute(body, member, bound))


@cache
def _quantified(op: Op, bound: Param, body: Term) -> Term:
    if bound not in body.free and op is not Op.PLUS:
        return body
    return Quantified(int if op is Op.PLUS else bool, op, bound, body, body.free - {bound})


@cache
def _height(term: Term) -> int:
    own = int(term.param.name[1:]) if isinstance(term, Quantified) else 0
    return max([own, *map(_height, children(term))])


def exists(members: Iterable[Param], body: Term) -> Term:
    for member in members:
        body = quantify(Op.OR, member, body)
    return body


def children(term: Term) -> tuple[Term, ...]:
    match term:
        case Read():
            return term.index
        case Among():
            return (term.term,)
        case Apply():
            return term.args
        case Quantified():
            return (term.body,)
    return ()


def rebuild(term: Term, parts: Iterable[Term]) -> Term:
    """`term` with `parts` in place of its children."""
    match term:
        case Read():
            return read(term.variable, tuple(parts))
        case Among():
            return among(next(iter(parts)), term.values)
        case Apply():
            return apply(term.op, *parts)
        case Quantified():
            return _quantified(term.op, term.param, next(iter(parts)))
    return term


def subterms(roots: Iterable[Term]) -> Iterator[Term]:
    """Each distinct term under `roots`, after its children."""
    seen: set[Term] = set()

    def visit(term: Term) -> Iterator[Term]:
        if term not in seen:
            seen.add(term)
            for child in children(term):
                yield from visit(child)
            yield term

    for root in roots:
        yield from visit(root)


def substitute(term: Term, member: Param, value: Term) -> Term:
    if term is member:
        return value
    return _substitute(term, member, value) if member in term.free else term


@cache
def _substitute(term: Term, member: Param, value: Term) -> Term:
    return rebuild(term, [substitute(child, member, value) for child in children(term)])


def bind(term: Term, values: Mapping[Param, Term]) -> Term:
    """Substitute several parameters, none of which occurs in `values`' terms."""
    for member, value in values.items():
        term = substitute(term, member, value)
    return term
