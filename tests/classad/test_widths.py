import pytest
import z3

from protocol_model.inputs.classad.decide import ERROR, UNDEFINED, decide
from protocol_model.inputs.classad.terms import value_in
from protocol_model.inputs.classad.translate import Ad, translate

YEAR = 365 * 24 * 3600


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("9223372036854775807 + X", 1, -(2**63)),
        ("-9223372036854775807 - X", 2, 2**63 - 1),
        ("X * 4294967296 * 3", 2**31, -(2**63)),
        ("-(X > 0 ? 9223372036854775807 : 0) - X * 2", 1, 2**63 - 1),
        ("int(X * 4294967296) * 2", 2**30, -(2**63)),
        ("max({X, 9223372036854775800}) + 100", 0, -(2**63) + 92),
        ("X * 3600", 10**9, 3600 * 10**9),
        (f"c_int(X * {YEAR})", 100, 100 * YEAR - 2**32),
        (f"c_int(X * {YEAR})", 68, 68 * YEAR),
        ("c_int(X)", -(2**31) - 1, 2**31 - 1),
        ("c_int(X > 0)", 5, 1),
        ("c_int(X > 0 ? 2.9 : 0)", 5, 2),
        ("c_int(X > 0 ? undefined : X)", 5, UNDEFINED),
        ('c_int(X > 0 ? "7" : X)', 5, ERROR),
        ("c_float(X)", 2**24, 2.0**24),
    ],
)
def test_both_evaluators_wrap_as_c_does(text, x, expected):
    assert decide(text, {"X": str(x)}, {}) == expected
    unknown = z3.Int("x")
    value = translate(text, Ad("my", {"X": unknown}), Ad("target")).value
    solver = z3.SimpleSolver()
    solver.add(unknown == x)
    assert solver.check() == z3.sat
    assert value_in(solver.model(), value) == expected


def test_two_ranks_can_be_equal_as_floats():
    text = "c_float(X + 1) == c_float(X)"
    assert decide(text, {"X": str(2**24)}, {}) is True
    unknown = z3.Int("x")
    tie = translate(text, Ad("my", {"X": unknown}), Ad("target")).value.is_true
    assert z3.SimpleSolver().check(tie, unknown == 2**24) == z3.sat
    assert z3.SimpleSolver().check(tie, unknown == 1000) == z3.unsat


def test_ordinary_arithmetic_has_no_case_for_overflow():
    ad = Ad("my", {"X": z3.Int("x")})
    value = translate("(X - 5) * 1024 * 1024 + X / 60", ad, Ad("target")).value
    assert "mod" not in value.integer.sexpr()
