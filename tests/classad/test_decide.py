import os
import subprocess
import sys

import pytest

from protocol_model.inputs.classad.decide import ERROR, UNDEFINED, decide, truth

IN_GROUP = "SubmitterGroup =?= RemoteGroup && RemoteUserPrio > 1.2 * SubmitterUserPrio"


@pytest.mark.parametrize(
    ("text", "value", "passes"),
    [
        ("11 * 3600", 39600, True),
        ("0.0", 0.0, False),
        ('"yes"', "yes", False),
        ("1 / 0", ERROR, False),
        ("false && x", False, False),
        ("x && false", None, False),  # ERROR, if x is a string
        ("x || true", None, None),
        ("x =?= 1 || true", True, True),
        ("x > 5 && x < 3", None, False),
        ("isString(x) ? 7 : 7", 7, True),
        ('x == "a" && x == "A"', None, None),
        ('x =?= "a" && x =?= "A"', False, False),
        ("time() > 0", None, None),
        ("CurrentTime == time()", True, True),
        ("random(2) == random(2)", None, None),
        ("random(2) < 2", True, True),
        ("x + 1 < x", None, None),  # overflow
        ("x =?= x + 0.0 || isReal(x) && x != x", None, None),
        ("isReal(x) && !(x < 1) && !(x >= 1)", None, None),  # NaN
        ('userMap("groups", "me")', None, None),
        ('stringListMember("b", "a, b")', True, True),
        (r'regexp("^a\.b", "axb")', False, False),
    ],
)
def test_without_attributes(text, value, passes):
    assert repr(decide(text, {}, {})) == repr(value)
    assert truth(text, {}, {}) is passes


def test_a_group_test_rules_out_only_other_groups():
    assert truth(IN_GROUP, {"SubmitterGroup": '"a"', "remotegroup": '"b"'}, {}) is False
    assert truth(IN_GROUP, {"SubmitterGroup": '"a"', "remotegroup": '"a"'}, {}) is None


def test_only_boolean_lets_no_number_pass():
    assert truth("1", {}, {}, only_boolean=True) is False
    assert truth("x =?= 1 ? 2 : 3", {}, {}) is True
    assert truth("x =?= 1 ? 2 : 3", {}, {}, only_boolean=True) is False


def test_an_unscoped_name_reaches_the_target_only_past_an_absent_attribute():
    assert decide("a", {"A": "1"}, {"a": "2"}) == 1
    assert decide("a", {"A": "UNDEFINED"}, {"a": "2"}) == 2
    assert decide("a", {}, {"a": "2"}) is None
    assert decide("MY.a", {"a": "undefined"}, {"a": "2"}) is UNDEFINED


def test_an_attribute_is_evaluated_in_its_own_ad():
    assert decide("TARGET.a", {"b": "1"}, {"a": "10 * b + TARGET.b", "b": "2"}) == 21
    assert decide('eval(strcat("slot", id))', {"id": "2", "slot2": "id + 1"}, {}) == 3


def test_a_cycle_matters_only_if_it_is_reached():
    cycle = {"a": "b", "b": "a"}
    assert truth("isError(a) || true", cycle, {}) is None
    assert truth("true || a", cycle, {}) is True


def test_a_random_attribute_is_drawn_at_each_mention():
    assert truth("r == r", {"r": "random(2)"}, {}) is None


@pytest.mark.parametrize("link", ["{0}", "{0} + {0}", "strcat({0}, {0})", "{{{0}, {0}}}"])
@pytest.mark.parametrize("length", [35, 2000])
def test_attributes_that_build_on_each_other_stay_cheap(link, length):
    ad = {f"a{n}": link.format(f"a{n + 1}") for n in range(length)} | {f"a{length}": "1"}
    assert truth("isUndefined(a0)", ad, {}) in (False, None)


def test_a_closed_expression_needs_no_z3_and_reads_no_condor_config(tmp_path):
    config = tmp_path / "config"
    config.write_text(f"include command : touch {tmp_path}/ran\n")
    knobs = ["CONDOR_CONFIG", "_condor_LOCAL_CONFIG_FILE", "_CONDOR_USER_CONFIG_FILE"]
    script = """
import os, sys
from protocol_model.inputs.classad.decide import decide
before = dict(os.environ)
assert decide('splitUserName(a)[0] == "B" || x', {"a": '"b@c"'}, {}) is True
assert "z3" not in sys.modules and os.environ == before
"""
    environment = os.environ | dict.fromkeys(knobs, str(config))
    subprocess.run([sys.executable, "-c", script], env=environment, timeout=60, check=True)
    assert not (tmp_path / "ran").exists()
