"""What real pools log and the recordings lack. Each script follows that release's source."""

import pytest

from tests.explain.scripts import (
    CLAIM,
    DRAINED,
    EXPIRE,
    FREE,
    KILL,
    OLD_CLAIM,
    OLD_RUNS,
    PREEMPT,
    RETIRE,
    RUNS,
    START,
    WAIT,
    entries,
    hand_over,
    leave,
    log,
)  # fmt: skip

NEW, OLD = "25.7.2", "8.0.5"
BENCHMARK = "! * RunBenchmarks is TRUE \n Changing activity: Idle -> Benchmarking"
EXIT = "* starter exited \n Changing activity: Busy -> Idle"
MATCH = "* match notification protocol successful \n Changing state: Unclaimed -> Matched"
END_IDLE = "Changing state and activity: Claimed/Idle -> Preempting/Vacating" + leave(starter="")
REFUSE = "Refusing request to claim Resource"
UNRETIRE = "* unretiring because no preempting claim exists \n Changing activity: Retiring -> Busy"
OUTRANK = f"""
    Replacing existing preempting claim with new preempting claim based on machine rank.
    {REFUSE}
    * preempting claim based on machine rank"""

SCRIPTS = {
    "benchmarks": (NEW, [], FREE, BENCHMARK, """
        ! * benchmarks completed
        Changing activity: Benchmarking -> Idle""", BENCHMARK, """
        Changing state and activity: Unclaimed/Benchmarking -> Claimed/Idle
        * claiming protocol successful
        ! * benchmarks completed""", START),
    "owner": (NEW, [], FREE, "* IS_OWNER is TRUE. \n Changing state: Unclaimed -> Owner", FREE),
    "owner ends an idle claim": (NEW, [], RUNS, EXIT, "* IS_OWNER is true.", END_IDLE),
    "START ends an idle claim": ("24.0.7", [], OLD_RUNS, EXIT, "* START is false", END_IDLE),
    "worklife": (NEW, [], RUNS, EXIT,
        "* idle claim shutting down due to CLAIM_WORKLIFE.", END_IDLE),
    "revert": (NEW, [], FREE, """
        Changing state: Unclaimed -> Claimed
        * IS_OWNER is true reverting to Unclaimed/Idle
        Reverting state: Claimed -> Unclaimed
        * claiming protocol failed
        Changing state: Unclaimed -> Owner"""),
    "lost reply": (NEW, [], FREE, CLAIM, """
        * claiming protocol failed
        Changing state: Claimed -> Owner""", FREE),
    "lost reply in 23.0": ("23.0.28", [], FREE, """
        * claiming protocol successful
        Changing state: Unclaimed -> Claimed
        * claiming protocol failed
        Changing state: Claimed -> Owner""", FREE),
    "match timeout": (OLD, [], FREE, MATCH, """
        * match timed out
        Changing state: Matched -> Owner""", FREE),
    "release of a match": (OLD, [], FREE, MATCH, """
        * received RELEASE_CLAIM command
        Changing state: Matched -> Owner""", FREE),
    "job ends on a closing claim": ("23.0.1", [], OLD_RUNS, """
        Called deactivate_claim_forcibly()
        Changing state and activity: Claimed/Busy -> Preempting/Vacating""", leave()),
    "job ends while retiring": ("9.0.17", [("user-priority", False)], OLD_RUNS, WAIT, """
        Called deactivate_claim_forcibly()
        Changing state and activity: Claimed/Retiring -> Preempting/Vacating
        * starter exited
        * preempting claim exists - START is true or undefined
        * claiming protocol successful
        Changing state and activity: Preempting/Vacating -> Claimed/Idle"""),
    "release of a running job": (NEW, [("unknown", True)], RUNS,
        "* received RELEASE_CLAIM command", KILL, leave("Killing")),
    "release between the two changes of 24.9 and 24.10": ("24.9.2", [], RUNS, EXIT,
        "* received RELEASE_CLAIM command", END_IDLE),
    "release by the preempting claim": (OLD, [("user-priority", False)], OLD_RUNS, WAIT,
        "* received RELEASE_CLAIM command from preempting claim", REFUSE, UNRETIRE),
    "pending match times out": (OLD, [("user-priority", False)], OLD_RUNS, WAIT, REFUSE, UNRETIRE),
    "disowned": (OLD, [("unknown", True)], OLD_RUNS,
        "* claim no longer recognized by the schedd - removing claim", KILL, leave("Killing")),
    "lease of a running job": (OLD, [("lease-expired", True)], OLD_RUNS,
        "* claim lease expired (condor_schedd gone?)", KILL, leave("Killing")),
    "lease of an idle claim": (NEW, [], RUNS, EXIT, "+1800", """
        * claim lease expired (condor_schedd gone?), evicting claim
        Changing state and activity: Claimed/Idle -> Preempting/Killing""", leave("Killing", "")),
    "ever better ranks": (NEW, [("rank", True)], RUNS, WAIT, *[OUTRANK] * 5, EXPIRE),
    "pending claim refused": (NEW, [("user-priority", True)], RUNS, PREEMPT, f"""
        * starter exited
        * preempting claim refused - START is false
        {REFUSE}
        Changing state and activity: Preempting/Vacating -> Owner/Idle"""),
    "idle claim preempted": ("9.0.17", [], FREE, OLD_CLAIM, """
        * preempting claim based on machine rank
        * claim retirement ended/expired
        * no job, WANT_VACATE considered TRUE
        Changing state and activity: Claimed/Idle -> Preempting/Vacating
        * preempting claim exists - START is true or undefined
        * claiming protocol successful
        Changing state and activity: Preempting/Vacating -> Claimed/Idle"""),
    "desktop policy": (OLD, [("preempt-expression", True)], OLD_RUNS, """
        * SUSPEND is TRUE
        Changing activity: Busy -> Suspended
        * PREEMPT is TRUE
        Changing activity: Suspended -> Retiring
        * claim retirement ended/expired
        * WANT_VACATE_VANILLA is TRUE
        Changing state and activity: Claimed/Retiring -> Preempting/Vacating
        * WANT_HOLD is undefined --> FALSE.
        * KILL is TRUE
        Changing activity: Vacating -> Killing
        * WANT_HOLD is undefined --> FALSE.""", leave("Killing")),
    "hold": (NEW, [("preempt-expression", True)], RUNS, "* PREEMPT is TRUE.", RETIRE, """
        * WANT_VACATE is FALSE
        * claim retirement ended/expired.
        Changing state and activity: Claimed/Retiring -> Preempting/Killing
        * WANT_HOLD is TRUE""", leave("Killing")),
    "condor_suspend": (NEW, [], RUNS, """
        * received SUSPEND_CLAIM command
        Changing activity: Busy -> Suspended
        * received CONTINUE_CLAIM command
        Changing activity: Suspended -> Busy"""),
    "vacate one slot": (NEW, [("vacate-command", True)], RUNS,
        "* received VACATE_CLAIM command", RETIRE, EXPIRE, leave()),
    "vacate fast": (NEW, [("vacate-command", True)], RUNS,
        "! * received VACATE_ALL_FAST command", KILL, leave("Killing")),
    "fast shutdown": (NEW, [("shutdown", True)], RUNS, "! shutdown fast", KILL, leave("Killing")),
    "peaceful shutdown": (NEW, [("shutdown", False)], RUNS, "! shutdown graceful", RETIRE, """
        * starter exited
        Changing state and activity: Claimed/Retiring -> Preempting/Vacating""", leave(starter="")),
    "shutdown loses patience": (NEW, [("shutdown", True)], RUNS, "! shutdown graceful", RETIRE,
        "! shutdown fast", KILL.replace("Busy", "Retiring"), leave("Killing")),
    "DAEMON_SHUTDOWN": (NEW, [("daemon-shutdown", True)], RUNS, """
        ! The DaemonShutdown expression "time() > 5" evaluated to TRUE: starting graceful shutdown
        ! Got SIGTERM. Performing graceful shutdown.
        ! shutdown graceful""", RETIRE, EXPIRE, leave()),
    "fast drain": (NEW, [("drain", True)], RUNS, "! Initiating fast draining.", KILL,
        leave("Killing"), DRAINED),
    "quick drain": (NEW, [("drain", True)], RUNS, "! Initiating quick draining.", RETIRE, EXPIRE),
    "cancelled drain": (NEW, [("drain", False)], RUNS, "! Initiating graceful draining.", RETIRE,
        UNRETIRE),
    "drain cancelled while another slot retires": (NEW, [], FREE,
        "! Initiating graceful draining.", DRAINED, """
        * slot is no longer draining.
        Changing state: Drained -> Owner
        * IS_OWNER is false
        Changing state and activity: Owner/Retiring -> Unclaimed/Idle""", CLAIM),
    "the same before 24.9": ("23.0.1", [], FREE, "! Initiating graceful draining.",
        DRAINED.replace(" (from unclaimed).", ""), """
        * slot is no longer draining
        Changing state and activity: Drained/Retiring -> Owner/Idle""", FREE),
    "request to a drained slot": (NEW, [], FREE, "! Initiating graceful draining.", DRAINED, """
        * claiming protocol failed
        Changing state and activity: Drained/Retiring -> Owner/Idle""", FREE, DRAINED),
    "job started during a drain": (NEW, [("drain", True)], FREE,
        "! Initiating graceful draining.", DRAINED, """
        Changing state and activity: Drained/Retiring -> Claimed/Idle
        * claiming protocol successful""", START,
        "! Initiating final draining (all original jobs complete).", RETIRE, EXPIRE),
    "mid-run, in a drain": (None, [("unknown", True)], "+5", EXPIRE, leave(), DRAINED),
    "mid-run, in a job": (None, [("user-priority", True)], PREEMPT, hand_over("bob", "8.0")),
}  # fmt: skip

DELETE = "Changing state: Unclaimed -> Delete \n Resource no longer needed, deleting"
RELEASE = "* received RELEASE_CLAIM command"
ON_DYNAMIC_SLOTS = {
    "25, twice": (NEW, *[CLAIM.replace("Unclaimed", "Owner"), START, EXIT, RELEASE,
        END_IDLE.replace("Vacating", "Killing"), "Slot slot1_1 no longer needed, deleting"] * 2),
    "23": ("23.0.1", OLD_CLAIM.replace("Unclaimed", "Owner"), RELEASE, END_IDLE,
        DELETE.replace("Resource", "Slot slot1_1")),
    "old refusal": (OLD, "Request to claim resource refused.",
        DELETE.replace("Unclaimed", "Owner")),
    "revert": (NEW, """
        Changing state: Owner -> Claimed
        * IS_OWNER is true reverting to Owner/Idle
        Reverting state: Claimed -> Owner
        * claiming protocol failed
        Changing state: Owner -> Delete
        Slot slot1_1 no longer needed, deleting"""),
}  # fmt: skip


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(explained, name):
    version, expected, *parts = SCRIPTS[name]
    found = explained(log(version, *parts))
    assert found.unexplained == []
    assert entries(found) == expected


@pytest.mark.parametrize("name", ON_DYNAMIC_SLOTS)
def test_dynamic_slot(explained, name):
    found = explained(log(*ON_DYNAMIC_SLOTS[name], slot="slot1_1"))
    assert (found.unexplained, found.evictions) == ([], [])
    assert not explained(log(*ON_DYNAMIC_SLOTS[name])).conforms


def test_suspension_is_no_run_time(explained):
    pause = """
        * SUSPEND is TRUE.
        Changing activity: Busy -> Suspended
        +100
        * CONTINUE is TRUE.
        Changing activity: Suspended -> Busy"""
    assert explained(log(NEW, RUNS, pause, PREEMPT)).evictions[0].ran == 6


def test_the_cause_is_what_evicts_the_job_in_the_end(explained):
    (eviction,) = explained(log(NEW, RUNS, WAIT, "! shutdown graceful", EXPIRE)).evictions
    assert eviction.cause == "shutdown"
    assert "user-priority" in eviction.notes[0]


def test_backfill_is_named_and_the_rest_explained(explained):
    backfill = """
        * START_BACKFILL is TRUE
        Changing state: Unclaimed -> Backfill
        ! * BOINC client running for slot1
        Changing activity: Idle -> Busy
        * EVICT_BACKFILL is TRUE
        Changing activity: Busy -> Killing
        * starter exited
        Changing state and activity: Backfill/Killing -> Owner/Idle"""
    found = explained(log(NEW, FREE, backfill, RUNS, PREEMPT))
    assert {each.left_out for each in found.unexplained} == {"backfill"}
    assert entries(found) == [("user-priority", True)]


def test_cod_is_named(explained):
    cod = """
        * Suspending because a COD job is now running
        Changing activity: Busy -> Suspended
        State Change: No running COD job, resuming opportunistic claim
        Changing activity: Suspended -> Busy"""
    found = explained(log(NEW, RUNS, cod, PREEMPT))
    assert {each.left_out for each in found.unexplained} == {"computing on demand (COD)"}
    assert entries(found) == [("user-priority", True)]
