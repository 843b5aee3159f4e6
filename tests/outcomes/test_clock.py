"""An expression over a span of time, against HTCondor's library at each second."""

from itertools import groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol_model.allocation.expressions import evaluate
from protocol_model.analyses.outcomes.clock import at_time, may_pass, values_between
from protocol_model.site.expression import reads

AD = {"age": "CurrentTime - since", "since": "1020", "holds": "[memory = 2]"}


def joined(operators, operands):
    return st.builds("({}) {} ({})".format, operands, st.sampled_from(operators.split()), operands)


NUMBERS = st.recursive(
    st.sampled_from(["time() - 1000", "Age", "-Age", "7", "-3", "0", "2.5", "Holds.memory", "No"]),
    lambda inner: joined("+ - * / % ?:", inner) | inner.map("floor({})".format),
    max_leaves=4,
)
TESTS = st.recursive(
    joined("< <= > >= == != =?= =!=", NUMBERS), lambda inner: joined("&& ||", inner), max_leaves=2
)


def at(now, text):
    ad, text = {name: at_time(each, now) for name, each in AD.items()}, at_time(text, now)
    return evaluate(text, reads([text], ad), ad, {})


@settings(max_examples=100)
@given(TESTS)
def test_it_passes_in_the_same_turns_as_second_by_second(test):
    expected = (at(now, test) is True for now in range(1000, 1041))
    found = (value is True for value in values_between(1000, 1040, test, AD))
    assert [each for each, _ in groupby(found)] == [each for each, _ in groupby(expected)]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("Age == 777", True),
        ("Age % 3600 > 3000", False),
        ("Holds.disk > 0 && Age > 60", False),
        ("Age > 60 && random(100) == 0", True),
        ("Age > 6000 && random(100) == 0", False),
        ('formatTime(time(), "%H") == "25"', True),
        ('strcat(time()) == "2700"', True),
    ],
)
def test_what_cannot_be_told_may_pass(test, expected):
    assert may_pass(1000, 2800, test, AD) is expected
