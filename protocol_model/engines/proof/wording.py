"""Invariants in the model's own terms."""

from itertools import count

from protocol_model.engines.proof.invariants import Invariant
from protocol_model.spec import terms
from protocol_model.spec.definition import Definition
from protocol_model.spec.knowledge import UNLIMITED, Values
from protocol_model.spec.terms import Among, Apply, Const, Op, Param, Quantified, Read, Term
from protocol_model.spec.types import is_open

_INFIX = {Op.AND: "and", Op.OR: "or", Op.EQUAL: "=", Op.LESS: "<", Op.PLUS: "+", Op.MINUS: "-"}
_NEGATED = {Op.EQUAL: "!=", Op.LESS: ">="}
_QUANTIFIERS = {Op.AND: "for all", Op.OR: "for some", Op.PLUS: "total over"}


def state_invariant(invariant: Invariant, definition: Definition) -> str:
    """As in "if busy[slot] then owner[slot] is not none", which is meant of every slot."""
    if invariant.situation is not None:
        return f"never: {invariant.situation.description}"
    words = _Words(definition)
    parts = _conjuncts(invariant.never, words)
    last = max(reversed(parts), key=words.breadth)
    premises = " and ".join(words.say(part, nested=True) for part in parts if part is not last)
    conclusion = words.say(terms.negate(last))
    return f"if {premises} then {conclusion}" if premises else conclusion


def _conjuncts(body: Term, words: "_Words") -> list[Term]:
    if isinstance(body, Quantified) and body.op is Op.OR:
        return _conjuncts(words.name(body), words)
    if isinstance(body, Apply) and body.op is Op.AND:
        return [inner for part in body.args for inner in _conjuncts(part, words)]
    return [body]


def state_condition(condition: Term, definition: Definition) -> str:
    return _Words(definition).say(condition)


class _Words:
    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        self._names: dict[Param, str] = {}

    def name(self, term: Quantified) -> Term:
        """The body, about a member that has a name of its own."""
        member = terms.param(term.param.type, f"named {len(self._names)}")
        self._member(member)
        return terms.substitute(term.body, term.param, member)

    def _member(self, member: Param) -> str:
        stem = member.type.name.lower()
        unused = (name for n in count() if (name := stem + "'" * n) not in self._names.values())
        return self._names.setdefault(member, next(unused))

    def breadth(self, fact: Term) -> float:
        """The more often a fact is true, the more its denial tells."""
        match fact:
            case Among(term=inner) if not is_open(inner.type):
                return len(fact.values) / len(self._possible(inner) | fact.values)
            case Apply(op=Op.NOT, args=(Apply(args=(Param(), Param())),)):
                return 0
            case Apply(op=Op.NOT, args=(inner,)):
                return 1 - self.breadth(inner)
            case Among() | Apply(op=Op.EQUAL):
                return 0.2
        return 0.4

    def _possible(self, term: Term) -> Values:
        values = self._definition.domains[term.variable] if isinstance(term, Read) else UNLIMITED
        return frozenset() if values == UNLIMITED else values

    def say(self, term: Term, *, nested: bool = False) -> str:
        match term:
            case Const():
                return str(self._definition.instance.label(term.type, term.value))
            case Param():
                return self._member(term)
            case Read():
                index = ", ".join(map(self.say, term.index))
                return f"{term.variable.name}[{index}]" if index else term.variable.name
            case Among():
                return self._among(term, true=True)
            case Apply(op=Op.NOT, args=(Among() as inner,)):
                return self._among(inner, true=False)
            case Apply(op=Op.NOT, args=(Apply(op=Op.EQUAL | Op.LESS as op, args=args),)):
                return f" {_NEGATED[op]} ".join(self.say(arg, nested=True) for arg in args)
            case Apply(op=Op.NOT, args=(inner,)):
                return f"not {self.say(inner, nested=True)}"
            case Apply(op=Op.ITE):
                return "({1} if {0} else {2})".format(*map(self.say, term.args))
            case Quantified():
                body = self.name(term)
                member = [*self._names.values()][-1]
                return f"({_QUANTIFIERS[term.op]} {member}: {self.say(body)})"
        text = f" {_INFIX[term.op]} ".join(self.say(arg, nested=True) for arg in term.args)
        return f"({text})" if nested and term.op not in _NEGATED else text

    def _among(self, term: Among, *, true: bool) -> str:
        """By the shorter of the two lists: the values that it has, or those that it has not."""
        values, rest = term.values, self._possible(term.term) - term.values
        if not is_open(term.term.type) and rest and len(rest) < len(values) + (not true):
            values, true = rest, not true
        labels = [str(self._definition.instance.label(term.term.type, v)) for v in sorted(values)]
        subject = self.say(term.term, nested=True)
        if len(labels) == 1:
            return f"{subject} {'=' if true else '!='} {labels[0]}"
        return f"{subject} {'in' if true else 'not in'} {{{', '.join(labels)}}}"
