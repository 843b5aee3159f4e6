"""A count that changes means that the model has gained or lost behaviour: say which, and why."""

import pytest

from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.engines.compiled import search
from protocol_model.protocol.model import define_pool
from protocol_model.spec.system import System


@pytest.mark.parametrize(
    ("options", "states"),
    [
        ({}, 4_390),
        ({"fix": "none"}, 10_984),
        ({"fix": "atomic-fetch"}, 2_573),
        ({"startds": 2, "jobs": 2, "in_flight": 1}, 52_337),
        ({"scenario": "partitionable-leftovers"}, 99_503),
        ({"scenario": "limit-without-preemption"}, 18_322),
        ({"scenario": "two-slots-one-shadow"}, 2_393),
        ({"scenario": "schedd-restarts"}, 1_448),
        ({"scenario": "startd-restarts"}, 8_709),
        ({"scenario": "failing-job-bounces"}, 618),
    ],
    ids=str,
)
def test_the_number_of_states(options, states):
    system = System(define_pool(set_up(PoolOptions(**options)).pool))
    assert search(system, reduce=False, workers=1).states == states
