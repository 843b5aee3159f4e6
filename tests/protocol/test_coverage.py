import numpy as np

from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.engines.compiled import search
from protocol_model.protocol.model import ACTIONS, define_pool
from protocol_model.spec.system import System

SCENARIOS = (
    "job-starts-during-drain", "schedd-ends-claims-early",
    "claim-kept-idle", "commands-during-retirement", "desktop-owner-returns",
    "drain-with-match-notice", "match-goes-to-another-job", "partitionable-leftovers",
    "preemptor-is-removed", "schedd-fails", "startd-fails", "startd-shuts-down",
    "schedd-restarts", "failing-job-bounces", "failing-job-is-held", "failing-job-is-released",
    "startd-restarts", "starter-takes-no-signal", "relay-filter-ignores-ids-again",
    "victim-outranks-the-preemptor",
)  # fmt: skip


def fired_in(scenario):
    system = System(define_pool(set_up(PoolOptions(scenario=scenario)).pool))
    moves = np.unique(search(system, keep_graph=True, workers=1).graph.move)
    return {system.moves[number].action for number in moves}


def test_every_action_fires_in_some_scenario():
    assert set(ACTIONS) - set().union(*map(fired_in, SCENARIOS)) == set()
