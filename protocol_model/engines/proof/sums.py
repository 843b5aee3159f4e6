"""What is true of totals over an open sort, whatever its size.

To a solver a total is just some integer. But two totals whose terms agree on all but a few members
differ by what those few contribute, and a step changes only a few.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

from protocol_model.engines.proof.invariants import in_order
from protocol_model.spec import terms
from protocol_model.spec.instance import Instance
from protocol_model.spec.terms import Op, Param, Quantified, Term
from protocol_model.spec.types import is_open

_ZERO = terms.const(int, 0)


def totals_in(roots: Iterable[Term]) -> list[Quantified]:
    return [
        part
        for part in terms.subterms(roots)
        if isinstance(part, Quantified) and part.op is Op.PLUS and is_open(part.param.type)
    ]


def case_by_case(term: Term, instance: Instance) -> Term:
    """An equal term, whose totals name the members of bounded sorts that they are about."""

    def rewritten(part: Term) -> Term:
        if part not in totals:
            return terms.rebuild(part, (done[child] for child in terms.children(part)))
        for member in (each for each in in_order(part.free) if not is_open(each.type)):
            cases = (terms.const(member.type, n) for n in instance.numbers(member.type))
            whole, part = part, _ZERO
            for case in cases:
                part = terms.ite(
                    terms.equal(member, case), terms.substitute(whole, member, case), part
                )
        return part

    if not (totals := totals_in([term])):
        return term
    done: dict[Term, Term] = {}
    for part in terms.subterms([term]):
        done[part] = rewritten(part)
    return done[term]


def facts_of_totals(totals: Iterable[Quantified], known: Sequence[Param]) -> Iterator[Term]:
    """Of each total that is about known members, alone and beside each other one."""
    ours = [total for total in totals if total.free <= set(known)]
    for total in ours:
        yield from _difference(total, None, known)
    for one, other in combinations(ours, 2):
        if one.param.type is other.param.type and one.free == other.free:
            yield from _difference(one, other, known)


def _difference(
    one: Quantified, other: Quantified | None, known: Sequence[Param]
) -> Iterator[Term]:
    """The difference exceeds that of the few members only if another's is positive, and likewise
    if it falls short."""
    few = [member for member in known if member.type is one.param.type]
    stranger = terms.param(one.param.type, "stranger")

    def part(member: Param) -> Term:
        first, second = (
            terms.substitute(each.body, each.param, member) if each else _ZERO
            for each in (one, other)
        )
        return terms.apply(Op.MINUS, first, second)

    def is_new(member: Param, earlier: Sequence[Param]) -> Term:
        return terms.conjoin(terms.negate(terms.equal(member, each)) for each in earlier)

    rest = terms.apply(Op.MINUS, one, other or _ZERO)
    for place, member in enumerate(few):
        counted_once = terms.ite(is_new(member, few[:place]), part(member), _ZERO)
        rest = terms.apply(Op.MINUS, rest, counted_once)
    for way in (1, -1):
        excess, amount = (_ZERO, rest)[::way], (_ZERO, part(stranger))[::way]
        has_it = terms.conjoin((is_new(stranger, few), terms.less(*amount)))
        yield terms.disjoin((terms.negate(terms.less(*excess)), terms.exists([stranger], has_it)))
