from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.prove import ProveOptions, describe, prove


def test_the_scope_of_a_proof_states_the_size_of_a_partitionable_slot():
    setup = set_up(PoolOptions(scenario="partitionable-leftovers"))
    assert "a partitionable slot has 2 CPUs" in describe(setup)


def test_a_proof_is_about_as_large_a_partitionable_slot_as_was_asked_for():
    pool = PoolOptions(scenario="partitionable-leftovers", slots=3)
    (result,) = prove(pool, ProveOptions(["limits-hold"], timeout=0)).results
    assert "a partitionable slot has 3 CPUs" in result.scope


def test_a_limit_that_the_model_cannot_count_to_is_a_gap_of_a_proof():
    pool = PoolOptions(scenario="leftovers-under-a-limit", settings=["LICENSE_LIMIT = 100"])
    (gap,) = prove(pool, ProveOptions(timeout=0)).setup.gaps
    assert "LICENSE_LIMIT only up to 10" in gap
