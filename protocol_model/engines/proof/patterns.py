"""Patterns: facts about some distinct members, whichever these are."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, combinations, count, permutations, product

import networkx as nx

from protocol_model.engines.proof.invariants import Invariant, in_order
from protocol_model.engines.proof.reasons import Fact
from protocol_model.spec import terms
from protocol_model.spec.knowledge import Values
from protocol_model.spec.terms import Among, Apply, Const, Op, Param, Read, Term
from protocol_model.spec.types import Sort, is_open

Pattern = Sequence[Fact]
"""Its members are parameters, named by number."""
Placing = Mapping[Param, Const]
_MOST_LINKS = 2


def stand_in(sort: Sort, number: int) -> Param:
    return terms.param(sort, str(number))


def as_pattern(facts: Sequence[Fact]) -> Pattern:
    return [Fact(_anonymous(term), values) for term, values in facts]


@cache
def _anonymous(term: Term) -> Term:
    match term:
        case Const(type=Sort(bounded=False) as sort) if term.value:
            return stand_in(sort, term.value)
        case Among(term=inner) if is_open(inner.type):
            member = terms.const(inner.type, *term.values)
            return terms.equal(_anonymous(inner), _anonymous(member))
    return terms.rebuild(term, map(_anonymous, terms.children(term)))


def members_of(pattern: Pattern) -> list[Param]:
    return in_order(member for fact in pattern for member in fact.term.free)


def placings(members: list[Param], sizes: Mapping[Sort, int]) -> Iterator[Placing]:
    """Each way to take distinct members of a finite instance for these."""
    census = Counter(member.type for member in members)
    choices = (permutations(range(1, sizes[sort] + 1), n) for sort, n in census.items())
    for numbers in product(*choices):
        yield {m: terms.const(m.type, n) for m, n in zip(members, chain(*numbers), strict=True)}


def complete(placing: Placing, members: list[Param]) -> Placing:
    """The placing, with the first members that it leaves unused for the rest of these."""
    full = dict(placing)
    for member in members:
        unused = (c for n in count(1) if (c := terms.const(member.type, n)) not in full.values())
        full.setdefault(member, next(unused))
    return full


def _is_link(fact: Fact) -> bool:
    """Whether it ties members together, as "this job's slot is that slot" does."""
    match fact.term:
        case Apply(op=Op.EQUAL, args=(Read(), Param())):
            return fact.values == {1}
        case Read(index=index):
            return sum(isinstance(part, Param) for part in index) > 1
    return False


def is_linked(pattern: Pattern) -> bool:
    ties: nx.Graph[Param] = nx.empty_graph(members_of(pattern))
    for fact in filter(_is_link, pattern):
        nx.add_path(ties, fact.term.free)
    return nx.number_connected_components(ties) <= 1


def linked(part: Pattern, whole: Pattern) -> Pattern | None:
    """`part` with the fewest facts of `whole` that tie all of its members together, if any do."""
    links = [fact for fact in whole if _is_link(fact)]
    longer = ([*part, *more] for n in range(_MOST_LINKS + 1) for more in combinations(links, n))
    return next(filter(is_linked, longer), None)


def merged(pattern: Pattern) -> dict[Term, Values]:
    left: dict[Term, Values] = {}
    for term, values in pattern:
        left[term] = left.get(term, values) & values
    return left


def condition(pattern: Pattern) -> Term:
    return terms.conjoin(terms.among(term, values) for term, values in merged(pattern).items())


def invariant_against(body: Term) -> Invariant:
    """That a pattern's condition is never true of distinct members."""
    members = in_order(body.free)
    distinct = (
        terms.negate(terms.equal(one, other))
        for one, other in combinations(members, 2)
        if one.type is other.type
    )
    example = terms.bind(body, complete({}, members))
    return Invariant(terms.exists(reversed(members), terms.conjoin((*distinct, body))), example)


def bounded_indices(body: Term) -> list[Const]:
    """The particular members of bounded sorts at which variables are read."""
    found = (
        terms.const(sort, part.value)
        for read in terms.subterms([body])
        if isinstance(read, Read)
        for sort, part in zip(read.variable.per, read.index, strict=True)
        if isinstance(part, Const) and not is_open(sort)
    )
    return list(dict.fromkeys(found))


def for_any(index: Const, body: Term) -> Term:
    """`body` with any member of the sort in place of this index."""
    assert isinstance(index.type, Sort)
    member = terms.param(index.type, "any")

    def replace(term: Term) -> Term:
        parts = [replace(child) for child in terms.children(term)]
        if isinstance(term, Read):
            parts = [
                member if isinstance(p, Const) and terms.const(sort, p.value) is index else p
                for sort, p in zip(term.variable.per, parts, strict=True)
            ]
        return terms.rebuild(term, parts)

    return terms.exists([member], replace(body))
