import pytest

from protocol_model.inputs.classad import concrete
from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.parser import (
    MAX_LENGTH,
    MAX_NESTING,
    ExpressionTooLarge,
    NotAnExpression,
    parse,
)
from protocol_model.inputs.classad.syntax import Reference, references, unparse


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" ", "it is empty"),
        ("a &&", "it ends too soon"),
        ("(True) && ()", r"unexpected '\)' at character 12"),
        ("Memory > 4G", "unexpected 'G'"),
        ("Owner == \u201cme\u201d", "unexpected '\u201c'"),
        ('Owner == "me', "unexpected '\"'"),
        ("010", "unexpected '0'"),
        ("(a ? b : c d)", "unexpected 'd'"),
        ("a # why", "unexpected '#'"),
    ],
)
def test_a_refusal_names_its_cause(text, cause):
    with pytest.raises(NotAnExpression, match=cause):
        parse(text)


@pytest.mark.parametrize("text", [r'"a\.b\n"', r'"say \"x\" now"', '"C:\\"', "true ? 1 : 2) x"])
def test_config_syntax_is_that_of_old_ads(text):
    classad2 = concrete.library()
    assert decide(text, {}, {}) == classad2.parseOne(f"x = {text}", classad2.ParserType.Old).eval(
        "x"
    )


def test_line_ends_and_case_do_not_matter():
    assert parse("my.A IS True\r\n && target.B\r\n") == parse("MY.A =?= true && TARGET.B")


def test_literals_of_different_types_differ():
    assert len({parse("1"), parse("1.0"), parse("true")}) == 3


def test_references_come_once_each_in_order():
    found = references(parse('f(b, my.A, "c") + B + TARGET.a[i]'))
    assert found == (Reference("b"), Reference("A", "MY"), Reference("a", "TARGET"), Reference("i"))


NESTINGS = ["({})", "!{}", "int({})", "a ? 1 : {}", "a ?: {}", "{}[0]", "(a && {})", "[x = {}]"]


def nest(pattern, depth):
    before, after = pattern.split("{}")
    return before * depth + "a" + after * depth


@pytest.mark.parametrize("pattern", NESTINGS)
def test_nesting_works_up_to_the_limit_and_is_refused_beyond(pattern):
    deepest = nest(pattern, MAX_NESTING)
    assert parse(unparse(parse(deepest))) == parse(deepest)
    assert truth(deepest, {"a": nest(pattern, MAX_NESTING).replace("a", "b")}, {}) is not True
    for depth in (MAX_NESTING + 1, 5000):
        with pytest.raises(ExpressionTooLarge, match="nested"):
            parse(nest(pattern, depth))


def test_a_long_chain_is_not_nesting():
    text = " || ".join(f"a == {number}" for number in range(3000))
    assert unparse(parse(text)).count("||") == 2999
    assert decide(text, {"a": "2999"}, {}) is True


def test_too_long_a_text_is_refused():
    with pytest.raises(ExpressionTooLarge, match="characters"):
        parse("a" * (MAX_LENGTH + 1))
