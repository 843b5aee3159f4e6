import pytest
from hypothesis import given, settings

from protocol_model.engines import graph
from protocol_model.engines.proof.finite_instance import FiniteInstance
from protocol_model.engines.proof.induction import Breach, Induction
from protocol_model.engines.proof.invariants import Invariant
from protocol_model.engines.proof.obligations import obligations
from protocol_model.engines.proof.prover import Arises, Proof, Prover, Stuck
from protocol_model.engines.proof.wording import state_invariant
from protocol_model.engines.search import Limits
from protocol_model.spec import (
    Instance,
    Model,
    Range,
    Safety,
    Variable,
    action,
    in_state,
    require,
    total,
)
from protocol_model.spec.definition import define
from protocol_model.spec.system import System
from tests.engines.random_models import Node, random_parts, seeds
from tests.engines.two_phase import consistent, hasty, two_phase
from tests.prove import lock_server as lock
from tests.prove.judges import assumptions_can_hold, cvc5_refutes, z3_refutes
from tests.prove.lock_server import Client, exclusive, lock_server, panics_at


def is_violated(definition):
    system = System(definition)
    return system.queries[0].violation in graph.search(system).reached


@pytest.mark.parametrize(
    "definition", [two_phase(1).definition, lock_server()], ids=["2pc", "lock"]
)
def test_a_textbook_protocol_is_proved_and_every_lemma_is_needed(definition):
    never = definition.properties[0].never
    proof = Prover(definition).rule_out(never)
    for obligation in proof.obligations:
        assert cvc5_refutes(obligation.text)
        assert assumptions_can_hold(obligation.text)
    goal = Invariant.against(never[0], definition)
    assert proof.lemmas
    for spare in proof.lemmas:
        rest = [goal, *(lemma for lemma in proof.lemmas if lemma is not spare)]
        assert not all(map(z3_refutes, obligations(definition, rest)))


def test_lemmas_are_told_in_the_models_terms_and_are_the_same_for_a_seed():
    definition = lock_server()
    first, second = (
        [state_invariant(lemma, definition) for lemma in proof.lemmas]
        for proof in (Prover(definition, seed=5).rule_out(exclusive.never) for _ in "ab")
    )
    assert first == second
    assert {"if holds[client] then not free", "if free then not holds[client]"} & set(first)


def test_a_false_property_is_seen_to_arise():
    assert isinstance(Prover(two_phase(1, hasty).definition).rule_out(consistent.never), Arises)


def test_a_fault_that_needs_one_member_more_than_the_first_instance_is_found():
    assert not is_violated(lock_server(panics_at(4), clients=3))
    assert Prover(lock_server(panics_at(4))).rule_out(exclusive.never) == Arises({Client: 4})


def test_a_fault_beyond_every_instance_leaves_the_step_where_induction_fails():
    assert not is_violated(lock_server(panics_at(5), clients=4))
    assert is_violated(lock_server(panics_at(5), clients=5))
    outcome = Prover(lock_server(panics_at(5))).rule_out(exclusive.never)
    assert isinstance(outcome, Stuck)
    assert outcome.gap.action is lock.grant


def test_a_claim_that_some_member_exists_is_proved():
    @in_state()
    def lock_is_lost():
        has_it = lambda c: lock.granted[c] or lock.holds[c] or lock.returned[c]  # noqa: E731
        return not lock.free.value and not lock.exists(Client, has_it)

    definition = lock_server(properties=[Safety("kept", "", [lock_is_lost], lock_is_lost)])
    proof = Prover(definition).rule_out([lock_is_lost])
    assert all(cvc5_refutes(obligation.text) for obligation in proof.obligations)


@pytest.mark.parametrize("is_leaky", [False, True])
def test_a_total_over_any_number_of_members_is_proved_only_if_it_is_kept(is_leaky):
    coins = Range("Coins", top=2)
    spent, purse = Variable("spent", coins), Variable("purse", coins, Client)

    @action(Client, by="bank")
    def pay(c):
        require(spent.value < 2, purse[c] < 2)
        spent.value, purse[c] = spent.value + 1, purse[c] + 1

    @action(Client, Client, by="bank")
    def give(c, d):
        require(purse[c] > 0, purse[d] < 2, is_leaky or c != d)
        purse[c], purse[d] = purse[c] - 1, purse[d] + 1

    is_off = in_state()(lambda: total(Client, lambda c: purse[c]) != spent.value)
    instance = Instance({Client: "ab"})
    definition = define(Model([pay, give]), instance, [Safety("kept", "", [is_off], is_off)])
    duties = list(obligations(definition, [Invariant.against(is_off, definition)]))
    assert [z3_refutes(each) for each in duties] == [True, True, not is_leaky]
    assert all(assumptions_can_hold(each.text) for each in duties)


def test_a_hint_is_used_if_true_and_never_assumed():
    @in_state(Client)
    def held_while_free(c):
        return lock.holds[c] and lock.free.value

    hints = [held_while_free, lock.someone_holds]
    properties = [exclusive, Safety("hints", "", hints, held_while_free)]
    proof = Prover(lock_server(properties=properties), hints).rule_out(exclusive.never)
    assert [each.situation for each in proof.lemmas if each.situation] == [held_while_free]
    faulty = lock_server(panics_at(5), properties=properties)
    assert isinstance(Prover(faulty, hints).rule_out(exclusive.never), Stuck)


def test_the_deadline_ends_the_search():
    outcome = Prover(lock_server(), limits=Limits(deadline=0)).rule_out(exclusive.never)
    assert "time limit" in outcome.cause


@settings(max_examples=15)
@given(seeds)
def test_nothing_is_proved_of_a_random_model_that_enumeration_finds_violated(seed):
    model, instance, properties = random_parts(seed)
    safety = properties[:2]
    prover = Prover(define(model, instance, safety))
    proved = [each for each in safety if isinstance(prover.rule_out(each.never), Proof)]
    for nodes in (1, 2, 3) if proved else ():
        sized = Instance({Node: "abc"[:nodes]}, instance.tops, instance.tables)
        system = System(define(model, sized, proved))
        reached = graph.search(system, Limits(max_states=2000)).reached
        assert not any(query.violation in reached for query in system.queries)


@settings(max_examples=40)
@given(seeds)
def test_an_obligation_fails_wherever_a_step_of_a_small_instance_breaks_the_claim(seed):
    """The search hides most mistakes in the obligations, so this tries them without it."""
    model, instance, properties = random_parts(seed)
    definition = define(model, instance, properties[:2])
    small = Induction(FiniteInstance(definition, {Node: 2}), Limits())
    for situation in properties[1].never:
        claim = Invariant.against(situation, definition)
        for obligation in list(obligations(definition, [claim]))[1:]:
            others = [action for action in definition.paths if action is not obligation.action]
            if isinstance(small.check(claim, [claim], others), Breach):
                assert not z3_refutes(obligation)
