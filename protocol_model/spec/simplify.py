"""Keeps terms small while one step rewrites the same variables again and again."""

from functools import cache

from protocol_model.spec import terms
from protocol_model.spec.terms import Among, Apply, Const, Op, Term

_MAX_SUBJECTS = 12
"""Splitting into cases is exponential in this at worst."""
_CONNECTIVES = (Op.NOT, Op.AND, Op.OR, Op.ITE)
_ANOTHER_VALUE = -(1 << 62)


@cache
def simplify(term: Term) -> Term:
    """An equal term that tests nothing twice, if that is smaller."""
    if len(_tests(term)) > _MAX_SUBJECTS:
        return term
    return min(term, _by_cases(term), key=_size)


@cache
def _size(term: Term) -> int:
    return 1 + sum(map(_size, terms.children(term)))


@cache
def _tests(term: Term) -> dict[Term, frozenset[int]]:
    """The subjects that a term's connectives test, each with the values that it is tested for."""
    if isinstance(term, Among):
        return {term.term: term.values}
    if not (isinstance(term, Apply) and term.op in _CONNECTIVES):
        return {term: frozenset({1})} if term.type is bool and not isinstance(term, Const) else {}
    found: dict[Term, frozenset[int]] = {}
    for arg in term.args:
        for subject, values in _tests(arg).items():
            found[subject] = found.get(subject, values) | values
    return found


@cache
def _by_cases(term: Term) -> Term:
    for subject, values in _tests(term).items():
        result = otherwise = _by_cases(given(term, subject, _ANOTHER_VALUE))
        cases: dict[Term, set[int]] = {}
        for value in sorted(values):
            cases.setdefault(_by_cases(given(term, subject, value)), set()).add(value)
        for case, alike in cases.items():
            if case is not otherwise:
                result = terms.ite(terms.among(subject, frozenset(alike)), case, result)
        return result
    return term


@cache
def given(term: Term, subject: Term, value: int) -> Term:
    """`term` where its connectives' tests of the subject find this value."""
    if subject not in _tests(term):
        return term
    if isinstance(term, Among):
        return terms.const(bool, value in term.values)
    if term is subject:
        return terms.const(bool, value == 1)
    return terms.rebuild(term, [given(part, subject, value) for part in terms.children(term)])
