import json

import pytest
import z3

from protocol_model.inputs.classad.decide import truth
from protocol_model.inputs.classad.parser import NotAnExpression, parse
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.classad.terms import first
from protocol_model.inputs.classad.translate import Ad, Kind, translate
from protocol_model.inputs.classad.witness import plain_model, relied_on, values
from protocol_model.inputs.config import read_config

JOB = Ad("job", steady=lambda _: True)
NOW = z3.Int("now")


def solver_of(*conditions):
    solver = z3.Solver()
    solver.add(*conditions)
    return solver


def possible(*conditions):
    return solver_of(*conditions).check() != z3.unsat


@pytest.mark.parametrize(
    ("policy", "least"),
    [
        ("time() - JobStart > 10 * 60", 601),
        ("(CurrentTime - JobStart) / 60 > 10", 660),
        ("(time() - JobStart) / 60.0 > 10", 601),
        ("time() - JobStart >= 0.9 * 100", 90),
        ("(time() - JobStart) * 0.1 > 0.3", 3),  # 0.30000000000000004
        ("time() - JobStart > max({TARGET.Wanted, 50})", 51),
        ("time() - JobStart > (TARGET.Long =?= true) * 100 + 20", 21),
        ("quantize(time() - JobStart, 30) > 60", 61),
        ("round((time() - JobStart) * 0.5) >= 3", 6),
    ],
)
def test_least_run_time(policy, least):
    fires = translate(policy, Ad("slot", {"JobStart": "1000"}), JOB, now=NOW).value.is_true
    assert possible(fires, least + 1000 == NOW)
    assert not possible(fires, NOW >= 1000, least + 1000 > NOW)


def test_steady_attributes_are_shared_between_instants_and_others_are_not():
    def at(instant, text):
        slot = Ad("slot", {"Owner": "undefined"}, instant=instant)
        return translate(text, slot, JOB).value.is_true

    assert possible(at("1", "MY.LoadAvg > 1"), at("2", "MY.loadavg < 1"))
    assert not possible(at("1", "MY.LoadAvg > 1"), at("1", "MY.loadavg < 1"))
    assert not possible(at("1", 'Owner == "a"'), at("2", 'TARGET.OWNER != "A"'))


@pytest.mark.parametrize(
    ("old", "new", "differ"),
    [
        ('regexp("^a", Owner) && x > 1', 'REGEXP("^a", owner) && 1 < x', False),
        ('regexp("^a", Owner)', 'regexp("^b", Owner)', True),
        ('formatTime(time(), "%H") == "09"', '"09" == formatTime(CurrentTime, "%H")', False),
        ("eval(x) > 1", "1 < eval(x)", False),
        ("eval(x) > 1", "eval(y) > 1", True),
        ("random(10) > 4", "random(10) >= 5", False),
    ],
)
def test_two_configs_share_unknowns_and_calls(old, new, differ):
    one, other = (translate(text, Ad("slot"), JOB, label="PREEMPT") for text in (old, new))
    assert possible(one.value.is_true != other.value.is_true) is differ


def test_eval_of_an_unknown_string_may_reach_an_attribute_that_changed():
    one, other = (translate("eval(x)", Ad("slot", {"a": a}), JOB, label="KILL") for a in "01")
    assert possible(one.value.is_true != other.value.is_true)


def test_functions_of_a_few_known_strings_are_exact():
    busy = z3.Bool("busy")
    slot = Ad("slot", {"Activity": first((busy, "Busy"), otherwise="Suspended")})
    result = translate('regexp("^Su", Activity) && size(Activity) > 4', slot, JOB)
    assert not result.approximations
    assert not possible(result.value.is_true == busy)


def test_what_is_certain_folds_to_a_constant():
    result = translate(
        "isUndefined(Clock) || isString(Load)", Ad("", {"Clock": NOW, "Load": Kind.REAL}), JOB
    )
    assert result.value.is_true is False


def witness(text):
    result = translate(text, Ad("slot", lacks=lambda _: True), JOB)
    solver = solver_of(result.value.is_true)
    assert solver.check() == z3.sat
    model = plain_model(solver, [result])
    found = {unknown.name: value for unknown, value in values(model, [result]).items()}
    return found, [str(approximation) for approximation in relied_on(model, [result])]


def test_a_witness_passes_in_classad2():
    text = 'a == "busy" && a =!= "busy" && a =!= "BUSY" && b != a && c > 2 * d && e - d > 0.5'
    found, approximations = witness(text)
    assert not approximations
    assert truth(text, {name: spell(value) for name, value in found.items()}, {}) is True


def test_a_witness_keeps_to_the_assumptions_of_the_check():
    result = translate("MY.Load > 5", Ad("slot"), JOB)
    solver = z3.Solver()
    assert solver.check(result.value.is_true) == z3.sat
    [load] = values(plain_model(solver, [result], result.value.is_true), [result]).values()
    assert load > 5


def test_a_witness_says_when_it_needs_an_approximation():
    assert witness('regexp("^a", Owner) =?= true || x == 1')[1] == []
    assert witness('regexp("^a", Owner)')[1] == [
        'regexp("^a", Owner): the result of regexp is not followed'
    ]


def test_site_policies_are_valid_just_if_htcondor_says_so_and_can_be_solved(shared):
    expected = json.loads((shared / "site-configs" / "expected.json").read_text())
    solved = 0
    for site in expected["files"].values():
        for knob, text in (site["STARTD"] | site["NEGOTIATOR"]).items():
            if text is None or knob == "GROUP_NAMES":
                continue
            if knob in site.get("not_valid_classad", ()):
                with pytest.raises(NotAnExpression):
                    parse(text)
                continue
            passes = translate(text, Ad("slot"), JOB).value.is_true
            answer = solver_of(passes).check()
            assert answer == (z3.unsat if truth(text, {}, {}) is False else z3.sat), text
            solved += 1
    assert solved > 50


def test_the_desktop_policy_evicts_a_suspended_job_after_ten_minutes(tmp_path):
    (path := tmp_path / "condor_config").write_text("use POLICY : Desktop\n")
    config = read_config([path])
    knobs = ["START", "SUSPEND", "WANT_SUSPEND", "CONTINUE", "PREEMPT", "WANT_VACATE", "KILL"]
    policies = {knob: config.get(knob, "STARTD") for knob in knobs}
    state = {"Activity": '"Suspended"', "EnteredCurrentActivity": "0", "WANT_SUSPEND": "true"}
    slot = Ad("slot", policies | state)
    fires = {knob: translate(knob, slot, JOB, now=NOW).value.is_true for knob in knobs}
    assert all(map(possible, (fires[knob] for knob in knobs if knob != "KILL")))
    assert possible(fires["PREEMPT"], NOW == 601)
    assert not possible(fires["PREEMPT"], NOW <= 600)


def test_a_count_over_many_sibling_slots_can_be_solved():
    busy = '(TARGET.Group =?= splitUserName(slot{0}_User)[0] && slot{0}_Activity == "Busy")'
    text = f"{' + '.join(map(busy.format, range(48)))} > 5"
    solver = z3.SimpleSolver()
    assert solver.check(translate(text, Ad("slot"), JOB).value.is_true) == z3.sat
