"""Random expressions, judged by HTCondor's own library."""

import math
from itertools import accumulate

import z3
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from protocol_model.inputs.classad import concrete
from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.functions import FUNCTIONS
from protocol_model.inputs.classad.logic import formula, negate
from protocol_model.inputs.classad.operators import OPERATORS, UNARY
from protocol_model.inputs.classad.parser import NotAnExpression, parse
from protocol_model.inputs.classad.syntax import ERROR, UNDEFINED, spell, unparse
from protocol_model.inputs.classad.terms import Kind, term
from protocol_model.inputs.classad.translate import Ad, translate

classad2 = concrete.library()

BINARY = [symbol for symbol in OPERATORS if symbol not in ("?", "[]")]
SCALARS = [UNDEFINED, ERROR, True, False, 0, 1, 2, -3, 7, 0.0, 0.1, 1.0, 2.5, -1.5]
SCALARS += ["", "ab", "Ab", "AB", "3", "true", "ab, cd", "cd@ab"]
scalars = st.sampled_from(SCALARS)
values = st.one_of(scalars, scalars, st.just((1, "ab")))
NAMES = ["a", "MY.a", "TARGET.A", "b", "MY.B", "target.b"]


def compounds(parts):
    def call(signature):
        name, count = signature
        arguments = st.lists(parts, min_size=count, max_size=count)
        return arguments.map(lambda texts: f"{name}({', '.join(texts)})")

    calls = [key for key in FUNCTIONS if key[1] < 4] + [("ifThenElse", 3), ("strcmp", 2)]
    binary = st.builds("({} {} {})".format, parts, st.sampled_from(BINARY), parts)
    aggregates = st.sampled_from(["min", "max", "sum", "size"])
    return st.one_of(
        binary,
        st.builds("({} {} {})".format, parts, st.sampled_from(["&&", "||", "==", "<", "*"]), parts),
        st.builds("({}({}))".format, st.sampled_from(list(UNARY)), parts),
        st.builds("({} ? {} : {})".format, parts, parts, parts),
        st.sampled_from(calls).flatmap(call),
        st.builds("{}({{{}, {}}})".format, aggregates, parts, parts),
        st.builds("member({}, {{{}, {}}})".format, parts, parts, parts),
        st.builds("quantize({}, {})".format, parts, st.sampled_from(["4", "{2, 5}"])),
        st.builds("{{{}, {}}}[{}]".format, parts, parts, parts),
    )


leaves = st.one_of(st.sampled_from(NAMES), scalars.map(spell))
expressions = compounds(st.recursive(leaves, compounds, max_leaves=3))
ads = st.fixed_dictionaries({"a": values, "b": values})


def judge(text, my, target):
    """classad2's value. An attribute that is UNDEFINED is absent."""
    scopes = [
        classad2.ClassAd(
            {key: classad2.ExprTree(spell(v)) for key, v in ad.items() if v is not UNDEFINED}
        )
        for ad in (my, target)
    ]
    result = classad2.ExprTree(text).eval(*scopes)
    if isinstance(result, classad2.Value):
        return UNDEFINED if result is classad2.Value.Undefined else ERROR
    return result


def equals(value, constant):
    expected = term(constant).identity
    return z3.And([mine == theirs for mine, theirs in zip(value.identity, expected, strict=True)])


def check_translation(text, my, target):
    expected = judge(text, my, target)
    assume(not isinstance(expected, float) or math.isfinite(expected))
    result = translate(text, Ad("my"), Ad("target"))
    solver = z3.SimpleSolver()
    for unknown in result.unknowns:
        key = unknown.name.lower()
        value = {"my": my, "target": target}[unknown.ad][key]
        is_list = isinstance(value, tuple)
        solver.add(unknown.value.is_a(Kind.LIST) if is_list else equals(unknown.value, value))
        solver.add(z3.Not(z3.Bool(f"my.{key}@:hides")))
    if isinstance(expected, list):
        agrees = formula(result.value.is_a(Kind.LIST))
    elif isinstance(expected, str):
        agrees = translate("x =?= y", Ad("", {"x": result.value, "y": term(expected)}), Ad(""))
        agrees = formula(agrees.value.is_true)
    else:
        agrees = equals(result.value, expected)
    assert solver.check(agrees) == z3.sat, f"{text} cannot be {expected!r}"

    given_values = [*my.values(), *target.values()]
    orders_strings = any(c in text for c in "<>") and any(isinstance(v, str) for v in given_values)
    compares_lists = any(c in text for c in "?!") and (1, "ab") in given_values
    # An approximation that is at work may still happen to be right: rule out only what cannot be.
    idle = all(solver.check(formula(a.when)) == z3.unsat for a in result.approximations)
    if idle and not orders_strings and not compares_lists:
        assert solver.check(negate(agrees)) == z3.unsat, f"{text} need not be {expected!r}"


@settings(max_examples=250)
@given(expressions, ads, ads)
def test_a_term_can_have_the_true_value_and_no_other_unless_it_says_so(text, my, target):
    check_translation(text, my, target)


@settings(max_examples=150)
@given(expressions, ads, ads, st.sets(st.sampled_from(["my a", "my b", "target a", "target b"])))
def test_what_is_decided_is_so_whatever_was_hidden(text, my, target, hidden):
    known = [
        {key: spell(value) for key, value in ad.items() if f"{name} {key}" not in hidden}
        for name, ad in (("my", my), ("target", target))
    ]
    expected = judge(text, my, target)
    decided = decide(text, *known)
    assert decided is None or spell(decided) == spell(expected) or decided == expected == 0.0
    assert truth(text, *known) in (None, isinstance(expected, int | float) and expected != 0)
    assert truth(text, *known, only_boolean=True) in (None, expected is True)


@settings(max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(BINARY), st.sampled_from("01237")), max_size=5))
def test_operators_bind_as_in_classad2(rest):
    text = "5 " + " ".join(f"{symbol} {digit}" for symbol, digit in rest)
    assert repr(decide(text, {}, {})) == repr(judge(text, {}, {}))


TOKENS = ["a", "MY", "f(", "1", "-1", "07", "2.5", "1e3", '"s"', "TRUE", "is", "ISNT", "(", ")"]
TOKENS += [*"{}[],.+-!<=", "&&", "?:", "=?=", "/*c*/", " ", " "]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(TOKENS), min_size=1, max_size=6).map("".join))
def test_text_is_an_expression_just_if_classad2_says_so(text):
    # ExprTree parses its text inside an ad, which a stray bracket would close.
    assume(min(accumulate((c == "[") - (c == "]") for c in text)) >= 0)
    # It also joins adjacent strings, which a daemon reading its config does not.
    assume('""' not in text.replace(" ", ""))
    assume(".." not in text)  # Its lexer skips the character after a dot, if that is a dot too.
    try:
        theirs = classad2.ExprTree(text)
    except classad2.ClassAdException:
        theirs = None
    try:
        ours = parse(text)
    except NotAnExpression:
        ours = None
    assert (ours is None) == (theirs is None)


@settings(max_examples=50)
@given(expressions)
def test_unparsed_text_parses_to_the_same_tree(text):
    assert parse(unparse(parse(text))) == parse(text)
