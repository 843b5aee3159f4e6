from dataclasses import replace

import pytest

from benchmarks.spin_runner import run_spin
from protocol_model.engines import compiled
from protocol_model.engines.promela import promela
from protocol_model.report.files import SIGNATURE
from protocol_model.spec import Instance, Model, Variable, action
from protocol_model.spec.definition import define
from protocol_model.spec.system import System
from tests.engines.random_models import random_parts
from tests.engines.two_phase import ACTIONS, Manager, consistent, hasty, two_phase


@pytest.fixture
def judge(program, tmp_path):
    program("spin")
    program("gcc")
    return lambda model: run_spin(model, tmp_path, optimisation="-O0")


@pytest.fixture
def spin(judge):
    return lambda system, notes=(): judge(promela(system, notes))


def test_spin_counts_the_published_states_of_two_phase_commit(spin):
    report = spin(two_phase(5))
    assert (report.states, report.whole, report.violated) == (8832, True, False)


def test_spin_catches_the_hasty_coordinator(spin):
    assert spin(two_phase(3, hasty)).violated


@pytest.mark.parametrize("seed", range(4))
def test_spin_agrees_on_random_models(spin, seed):
    model, instance, properties = random_parts(seed)
    bare, checked = (System(define(model, instance, some)) for some in ([], properties[:1]))
    assert spin(bare).states == compiled.search(bare, reduce=False).states
    violated = checked.queries[0].violation in compiled.search(checked).reached
    assert spin(checked).violated == violated


def test_updates_are_simultaneous_and_unread_variables_count(spin):
    left, right, unread = (Variable(n, bool, initial=n == "if") for n in ("if", "od", "int"))

    @action(by="juggler")
    def swap():
        left.value, right.value = right.value, left.value

    @action(by="juggler")
    def note():
        unread.value = True

    assert spin(System(define(Model([swap, note]), Instance({})))).states == 4


def test_names_stay_text(spin):
    names = ["*/ assert(false) /*", 'a\n#include "none"', "é ??/", "back\\"]
    odd = replace(consistent, name=names[0], description=names[1])
    report = spin(System(define(Model(ACTIONS), Instance({Manager: names}), [odd])), names)
    assert (report.states, report.violated) == (1568, False)


HOLDING = [
    "--fix private-first",
    "--fix atomic-fetch",
    "--fix claim-id-join",
    "--fix private-first --slots 2 --jobs 1",
    "--fix atomic-fetch --collectors 2 --jobs 2 --in-flight 1",
    "--fix claim-id-join --tree --jobs 1 --with condor_rm",
]
RACE = ["--property", "no-preempting-secret-on-unclaimed"]


@pytest.fixture
def spin_on(cli, judge):
    return lambda *pool: judge(cli("export", "promela", *pool).out)


def checked(cli, *pool):
    engines = [["--engine", "graph"], ["--engine", "compiled", "--no-reduction"]]
    return [cli("check", "--format", "json", *engine, *pool).json for engine in engines]


@pytest.mark.parametrize("pool", HOLDING)
def test_spin_and_both_engines_count_the_same_states(cli, spin_on, pool):
    report = spin_on(*pool.split())
    assert (report.whole, report.violated) == (True, False)
    for answer in checked(cli, *pool.split(), *RACE):
        assert (answer["states"], answer["results"][0]["verdict"]) == (report.states, "holds")


@pytest.mark.parametrize(
    "pool", ["--fix none", "--fix private-first --collectors 2 --in-flight 1", "--tree"]
)
def test_spin_and_both_engines_find_the_race(cli, spin_on, pool):
    assert spin_on(*pool.split(), *RACE).violated
    first, second = (answer["results"][0] for answer in checked(cli, *pool.split(), *RACE))
    assert first["verdict"] == second["verdict"] == "violated"
    assert len(first["trace"]["steps"]) == len(second["trace"]["steps"])


def test_only_the_chosen_property_is_asserted(spin_on):
    report = spin_on("--fix", "none", "--property", "one-id-one-taker")
    assert (report.whole, report.violated) == (True, False)


def test_a_liveness_property_is_refused(cli):
    refused = cli("export", "promela", "--property", "rank-wins")
    assert (refused.status, refused.out) == (2, "")
    assert "rank-wins is no safety property" in refused.err


def test_json_and_the_saved_file_hold_the_same_model(cli, tmp_path):
    answer = cli("export", "promela", *RACE, "--format", "json", "--out", tmp_path).json
    assert answer["properties"] == RACE[1:]
    assert (tmp_path / "model.pml").read_text() == f"{answer['model']}\n/* {SIGNATURE} */\n"
