"""Several startds, and what a startd's rules do that no past bug shows."""

from dataclasses import replace

import pytest

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.prove import ProveOptions, prove
from protocol_model.engines.symmetry import families
from protocol_model.protocol import events, machine, slot
from protocol_model.protocol.model import define_pool
from protocol_model.protocol.pool import Feature
from protocol_model.protocol.startd import leases, match_notice, requests, starter
from protocol_model.protocol.vocabulary import Cause, Order, Slot, Startd, State
from protocol_model.spec import Safety, Variant, at, in_state, require
from protocol_model.spec.system import System

PARTITIONABLE = "SLOT_TYPE_1_PARTITIONABLE = True"
SMALL = {"jobs": 1, "in_flight": 1}


def verdict(prop, variants=(), **pool):
    setup = replace(set_up(PoolOptions(**pool)), variants=tuple(variants))
    return check(setup, CheckOptions([prop], workers=1, cross_check=False)).results[0].verdict


def arises(situation, **pool):
    return verdict(Safety("never", "", [situation], situation), **pool) == "violated"


@in_state(Slot, Slot)
def drained_beside_an_undrained_slot(s, other):
    return slot.state[s] == State.DRAINED and not machine.is_draining(other)


@in_state(Slot)
def drained_by_another_startd(s):
    has_heard = slot.order_is_due[s] == Order.NONE
    return slot.state[s] == State.DRAINED and not machine.is_draining(s) and has_heard


def test_a_drain_reaches_only_the_slots_of_its_startd():
    pool = {"startds": 2, "features": [Feature.DRAIN], **SMALL}
    assert arises(drained_beside_an_undrained_slot, **pool)
    assert not arises(drained_by_another_startd, **pool)


def test_a_dynamic_slot_returns_its_cpus_to_its_own_parent():
    pool = {"startds": 2, "settings": [PARTITIONABLE], **SMALL}
    assert verdict("resources-are-conserved", **pool) == "holds"


def test_equal_startds_are_exchanged_with_their_slots():
    pool = set_up(PoolOptions(startds=2, features=[Feature.DRAIN], **SMALL)).pool
    assert any({Startd, Slot} <= set(each.sorts) for each in families(System(define_pool(pool))))


def test_a_proof_covers_several_startds():
    pool = PoolOptions(startds=2, features=[Feature.STARTD_RESTART], **SMALL)
    (result,) = prove(pool, ProveOptions(["one-id-one-taker"])).results
    assert result.verdict == "holds"
    assert "of 2 startds" in result.scope


@at(events.job_retires)
def preempt_fires(s, cause):
    return cause == Cause.PREEMPT_EXPRESSION


@pytest.mark.parametrize(("features", "fires"), [([], False), ([Feature.CONDOR_SUSPEND], True)])
def test_a_preempt_that_needs_a_suspended_job_fires_on_no_other(features, fires):
    settings = ['PREEMPT = Activity == "Suspended"']
    assert arises(preempt_fires, settings=settings, features=features, **SMALL) is fires


@pytest.mark.parametrize(
    ("cases", "state"),
    [
        (requests.request_cases, State.CLAIMED),
        (match_notice.notice_cases, State.UNCLAIMED),
        (leases.release_cases, State.CLAIMED),
        (starter.exit_cases, State.PREEMPTING),
        (starter.activation_cases, State.CLAIMED),
    ],
    ids=str,
)
def test_a_handler_without_a_rule_for_a_state_is_caught(cases, state):
    lacking = Variant("lacking", "")
    lacking.replaces(cases)(lambda: {s: c for s, c in cases.original().items() if s is not state})
    pool = {"jobs": 2, "in_flight": 1, "settings": ["NEGOTIATOR_INFORM_STARTD = True"]}
    assert verdict("every-message-is-handled", [lacking], **pool) == "violated"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (["STARTD.DAEMON_SHUTDOWN = KeyboardIdle < 60"], "violated"),
        (
            ["STARTD.DAEMON_SHUTDOWN = KeyboardIdle < 60", "SHUTDOWN_GRACEFUL_TIMEOUT = 3000"],
            "holds",
        ),
        (["MASTER.DAEMON_SHUTDOWN = true", "STARTD.SHUTDOWN_GRACEFUL_TIMEOUT = 3000"], "violated"),
        (["STARTD.DAEMON_SHUTDOWN_FAST = KeyboardIdle < 60"], "violated"),
    ],
)
def test_a_shutdown_that_nobody_asked_for_must_honour_retirement(settings, expected):
    settings = ["MAXJOBRETIREMENTTIME = 3600", *settings]
    assert verdict("retirement-is-honoured", settings=settings, **SMALL) == expected


def test_a_startd_that_misses_a_hang_up_is_caught_before_retirement_ends():
    deaf = Variant("deaf", "")
    deaf.replaces(leases.hang_up_is_noticed)(lambda s: require(False))
    name, scenario = "retiring-ends-when-preemptor-goes", "retirement-preemptor-backs-off"
    assert verdict(name, [deaf], scenario=scenario) == "violated"


@pytest.mark.parametrize(
    "settings",
    [
        ["CONSUMPTION_POLICY = True", "CONSUMPTION_CPUS = 2"],
        ["ALLOW_PSLOT_PREEMPTION = $ENV(PREEMPTS:true)"],
    ],
)
def test_what_the_model_has_no_room_for_is_unknown(settings):
    pool = {"settings": [PARTITIONABLE, *settings], **SMALL}
    assert verdict("resources-are-conserved", **pool) == "unknown"


def test_a_pool_pays_for_none_of_this_unless_it_asks():
    names = {each.name for each in define_pool(set_up(PoolOptions()).pool).variables}
    assert not [name for name in names if name.startswith(("startd.", "match.victim"))]
    assert not [name for name in names if "second_id" in name or "drain" in name]
