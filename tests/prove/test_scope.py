from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.prove import describe


def test_the_scope_of_a_proof_states_the_size_of_a_partitionable_slot():
    setup = set_up(PoolOptions(scenario="partitionable-leftovers"))
    assert "a partitionable slot has 2 CPUs" in describe(setup)
