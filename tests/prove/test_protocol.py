import random
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pytest

from protocol_model.analyses.check import definition_of, select_properties
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.prove import ProveOptions, prove
from protocol_model.engines import compiled
from protocol_model.engines.proof.invariants import Invariant
from protocol_model.engines.proof.obligations import obligations
from protocol_model.engines.proof.prover import Arises, Proof, Prover
from protocol_model.engines.search import Limits
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.pool import Fix
from protocol_model.spec import Safety
from protocol_model.spec.system import System
from tests.prove.judges import assumptions_can_hold, cvc5_refutes, z3_refutes

SECRET, GROUP = "no-preempting-secret-on-unclaimed", "preemption-stays-in-group"
HARSH = ["--collectors", 2, "--updates", "reordered"]
THREE_SLOTS = Path(__file__).with_name("three_slots.py")


def verdict(cli, *options):
    run = cli("prove", "--format", "json", "--property", SECRET, *options)
    (result,) = run.json["results"]
    assert run.status == {"holds": 0, "vacuous": 0, "violated": 1, "unknown": 3}[result["verdict"]]
    return result


@pytest.mark.parametrize(
    "options",
    [
        ["--fix", "atomic-fetch", *HARSH, "--seed", 1],
        ["--fix", "claim-id-join", *HARSH, "--seed", 2],
        ["--fix", "private-first", "--seed", 3],
    ],
    ids=lambda options: options[1],
)
def test_a_fix_is_proved(cli, options):
    result = verdict(cli, *options)
    assert result["verdict"] == "holds"
    assert "any number of static slots" in result["scope"]
    assert ("2 collectors, reordered" in result["scope"]) == ("reordered" in options)
    assert any("negotiator.claim_id[slot]" in lemma for lemma in result["lemmas"])


@pytest.mark.parametrize(
    "options",
    [["--fix", "none"], ["--collectors", 2], ["--updates", "reordered"]],
    ids=lambda options: options[0],
)
def test_the_race_is_answered_with_a_trace(cli, options):
    result = verdict(cli, *options)
    assert result["verdict"] == "violated"
    assert result["trace"]["steps"][-1]["action"] == "request-arrives"
    assert "1 static slot" in result["scope"]


def test_cvc5_confirms_the_exported_obligations(cli, tmp_path):
    stale = tmp_path / f"{SECRET}.proof" / "99-gone.smt2"
    stale.parent.mkdir()
    stale.write_text("; written by check-protocol\n")
    names = [SECRET, GROUP, "resources-are-conserved"]
    run = cli(
        "prove", "--fix", "atomic-fetch", "--out", tmp_path, *(f"--property={n}" for n in names)
    )
    assert run.status == 0
    assert "2 holds, 1 vacuous" in run.out
    assert "   1. if " in run.out
    assert not stale.exists()
    for name in names:
        files = sorted(tmp_path.glob(f"{name}.proof/*.smt2"))
        assert files[0].name == "00-first-state.smt2"
        assert len(files) > 10
        assert all(cvc5_refutes(file.read_text()) for file in files)
        (match,) = tmp_path.glob(f"{name}.proof/*-match.smt2")
        assert assumptions_can_hold(match.read_text())
    assert all(assumptions_can_hold(f.read_text()) for f in tmp_path.glob(f"{SECRET}.proof/*"))


def test_a_fault_that_needs_three_slots_is_found(cli, tmp_path):
    options = ["--fix", "atomic-fetch", "--bug", THREE_SLOTS]
    two = ["--slots", 2, "--engine", "compiled", "--property", SECRET]
    assert cli("check", *options, *two).status == 0
    result = verdict(cli, *options, "--out", tmp_path)
    assert result["verdict"] == "violated"
    assert "3 static slots" in result["scope"]
    assert cli("replay", tmp_path / f"{SECRET}.trace.json", "--bug", THREE_SLOTS).status == 0


def definition_for(options, names=()):
    setup = set_up(options)
    claims = [each for each in select_properties(setup, names, ()) if isinstance(each, Safety)]
    return definition_of(setup, claims, ())


def violated(definition):
    system = System(definition)
    found = compiled.search(system, Limits(max_states=200_000), workers=1)
    return [query.property for query in system.queries if query.violation in found.reached]


def test_no_past_bug_is_proved_harmless():
    outcomes = {}
    for name, bug in BUGS.items():
        definition = definition_for(PoolOptions(scenario=bug.scenario, bugs=[name]))
        for claim in violated(definition)[-1:]:
            outcomes[name] = type(Prover(definition).rule_out(claim.never, guesses=3))
    assert len(outcomes) >= 10, "only a few break nothing but liveness"
    assert Proof not in outcomes.values()
    too_deep_to_sample = {"spared-dslot-preempted"}
    assert {name for name, each in outcomes.items() if each is not Arises} <= too_deep_to_sample


def mutant(definition, rng):
    """One action forgets a test, or to update a variable."""
    action = rng.choice(list(definition.paths))
    paths = definition.paths[action]
    lost = rng.choice([part for path in paths for part in (*path.guard, *path.effects.updates)])
    changed = [
        replace(
            path,
            guard=tuple(test for test in path.guard if test is not lost),
            effects=replace(
                path.effects,
                updates={v: new for v, new in path.effects.updates.items() if v is not lost},
            ),
        )
        for path in paths
    ]
    return replace(definition, paths={**definition.paths, action: changed})


def test_no_mutant_that_enumeration_finds_violated_is_proved():
    sound = definition_for(PoolOptions(fix=Fix.ATOMIC_FETCH))
    prover, rng = Prover(sound), random.Random(0)
    mutants = (mutant(sound, rng) for _ in range(60))
    faulty = list(islice(((each, claim) for each in mutants for claim in violated(each)[:1]), 4))
    assert len(faulty) == 4
    for definition, claim in faulty:
        assert not isinstance(Prover(definition).rule_out(claim.never), Proof)
        # Nor would the sound rules' lemmas pass, had the search come up with them.
        claims = [Invariant.against(situation, definition) for situation in claim.never]
        claims += prover.rule_out(claim.never).lemmas
        assert not all(map(z3_refutes, obligations(definition, claims)))


LEMMAS = '''
from protocol_model.protocol import match_record, slot
from protocol_model.protocol.vocabulary import Approval, Id, Job, Slot, State
from protocol_model.spec import in_state

@in_state(Job)
def wrong_id(j):
    """A match for a free slot carries another id than the current one."""
    return match_record.approval[j] == Approval.FREE_SLOT and match_record.claim_id[j] != Id.CURRENT

@in_state(Slot)
def claimed(s):
    return slot.state[s] == State.CLAIMED
'''


def test_a_users_true_lemma_is_used_and_a_false_one_is_named(tmp_path):
    (tmp_path / "lemmas.py").write_text(LEMMAS)
    options = ProveOptions([SECRET], lemma_files=[tmp_path / "lemmas.py"])
    proved = prove(PoolOptions(fix=Fix.ATOMIC_FETCH), options)
    assert proved.results[0].verdict == "holds"
    assert "never: A match for a free slot" in proved.certificates[SECRET].lemmas[0]
    assert proved.warnings == ("The lemma claimed is false, and was not used.",)


def test_running_out_of_time_is_unknown(cli):
    result = verdict(cli, "--fix", "atomic-fetch", "--timeout", 0)
    assert (result["verdict"], result["lemmas"]) == ("unknown", [])
    assert "time limit" in result["scope"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--property", "waiting-states-end"], "only safety properties"),
        (["--lemmas", THREE_SLOTS], "defines no situation"),
        (["--lemmas", "missing.py"], "no such file"),
        (["--slots", 0], "--slots must be"),
    ],
)
def test_bad_input_is_refused_with_its_cause(cli, options, cause):
    run = cli("prove", *options)
    assert run.status == 2
    assert cause in run.err
