"""What the negotiator's and the schedd's logs add, and what they must not be taken to show."""

import pytest

from tests.explain.scripts import (
    ADDRESS,
    FREE,
    PREEMPT,
    RUNS,
    cycle,
    entries,
    hand_over,
    log,
    matched,
    stamp,
)  # fmt: skip

CLAIMED_AT, PREEMPTED_AT = 6, 114
START_LOG = log("25.7.2", RUNS, "+100", PREEMPT)
OWN = matched(CLAIMED_AT, "7.0")
ELSEWHERE = {"slot": "slot1@node2", "address": "<192.0.2.2:9618>"}


def causes(found):
    return [cause for cause, _ in entries(found)]


@pytest.mark.parametrize("skew", [-20, 0, 20])
def test_the_race_is_found_though_clocks_differ(explained, skew):
    matches = matched(CLAIMED_AT + skew, "7.0") + matched(PREEMPTED_AT + skew, "8.0") + cycle(300)
    found = explained(START_LOG, matches)
    assert (causes(found), found.findings) == (["stale-ad-race"], [])


@pytest.mark.parametrize(
    "matches",
    [
        OWN,
        matched(CLAIMED_AT + 20, "7.0"),
        OWN + matched(PREEMPTED_AT, "8.0", **ELSEWHERE),
        OWN + matched(PREEMPTED_AT, "8.0", slot="slot2@node1"),
    ],
    ids=["its own", "its own, late", "another machine's", "another slot's"],
)
def test_no_other_match_is_taken_for_the_race(explained, matches):
    assert causes(explained(START_LOG, matches)) == ["user-priority"]


def test_a_log_without_an_address_needs_a_host_in_a_large_pool(explained):
    nameless = log(None, "+3", RUNS, "+100", PREEMPT)
    matches = matched(PREEMPTED_AT, "8.0", "alice") + matched(PREEMPTED_AT, "9.0", **ELSEWHERE)
    (eviction,) = explained(nameless, matches).evictions
    assert (eviction.cause, eviction.gainer) == ("user-priority", None)
    assert "--host" in eviction.notes[-1]
    assert explained(nameless, matches, host="node1").evictions[0].gainer.job == "8.0"
    assert causes(explained(nameless, matches, host="node2")) == ["stale-ad-race"]


def test_a_match_that_no_startd_was_asked_about(explained):
    lost = matched(50, "9.0")
    negotiator = OWN + lost + matched(PREEMPTED_AT, "8.0", "alice") + cycle(200)
    (finding,) = explained(START_LOG, negotiator, OWN + lost).findings
    assert (finding.code, finding.jobs, finding.count) == ("matched-never-requested", ("9.0",), 1)


def test_a_silent_startd_was_not_asked(explained):
    (finding,) = explained(log("25.7.2", FREE), matched(100, "9.0") + cycle(200)).findings
    assert "which ends at" in finding.message


@pytest.mark.parametrize(
    "others",
    [
        [matched(100, "9.0")],
        [matched(-100, "9.0") + cycle(200)],
        [matched(90_000, "9.0") + cycle(90_100)],
        [matched(100, "9.0", **ELSEWHERE) + cycle(200)],
        [
            matched(100, "9.0") + cycle(200),
            f"{stamp(101)} Started shadow for job 9.0 on slot1@node1 {ADDRESS} for bob\n",
        ],
    ],
    ids=["too recent", "before the log", "long after it", "another machine", "it ran"],
)
def test_a_match_outside_the_start_log_is_not_called_lost(explained, others):
    assert explained(log("25.7.2", FREE), *others).findings == []


def test_refusals_that_only_the_schedd_logs(explained):
    refusal = f"Request was NOT accepted for claim slot1@node1 {ADDRESS} for bob 9.0\n"
    schedd = "".join(f"{stamp(seconds)} {refusal}" for seconds in (20, 40, 60))
    (finding,) = explained(log("25.7.2", RUNS), schedd).findings
    assert (finding.code, finding.jobs, finding.count) == ("matched-and-refused", ("9.0",), 3)


def test_users_who_evict_each_other_show_in_a_start_log_alone(explained):
    turns = [
        ("bob@pool.example", "8.0"),
        ("alice@pool.example", "9.0"),
        ("bob@pool.example", "10.0"),
    ]
    parts = [PREEMPT + hand_over(*turn) for turn in turns]
    assert [f.code for f in explained(log("25.7.2", RUNS, *parts)).findings] == ["mutual-eviction"]
    assert explained(log("25.7.2", RUNS, *parts[:2])).findings == []


def test_a_removed_job_is_not_vacated(recordings, explained):
    start, schedd = (
        (recordings / "vacate-job-command" / name).read_text() for name in ("StartLog", "SchedLog")
    )
    assert causes(explained(start, schedd)) == ["vacate-command"]
    assert causes(explained(start, schedd.replace("status 107", "status 102"))) == ["user-command"]


def test_an_old_dynamic_slot_refuses_in_a_loop(explained):
    refusal = """
        Request to claim resource refused.
        Changing state: Owner -> Delete
        Resource no longer needed, deleting"""
    (finding,) = explained(log("8.0.5", refusal * 3, slot="slot1_1")).findings
    assert (finding.code, finding.slots, finding.count) == ("matched-and-refused", ("slot1",), 3)
