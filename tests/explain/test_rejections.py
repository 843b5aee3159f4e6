"""A log that HTCondor would not write is rejected, and so is a real log under a broken model."""

import re
from itertools import pairwise

import pytest

from protocol_model.analyses.explain import explain
from protocol_model.protocol.startd import (
    dynamic_slots,
    leases,
    policy_rows,
    requests,
    state_machine,
)
from protocol_model.spec import Variant, require
from tests.explain.scripts import RUNS, entries, log

RICH = [
    "drain-graceful", "lease-expired", "match-notice", "pending-claim-displaced", "vacate-command",
    "retirement-less-vacate-time", "suspend-continue", "unretire-after-rm", "startd-shutdown",
]  # fmt: skip
CHANGE = re.compile(r"slot\d: (State change|Changing)")


def lines_of(recordings, name):
    lines = (recordings / name / "StartLog").read_text().splitlines(keepends=True)
    return lines, [place for place, line in enumerate(lines) if CHANGE.search(line)]


@pytest.mark.parametrize("name", RICH)
def test_removing_any_line_is_noticed(recordings, explained, name):
    lines, changes = lines_of(recordings, name)
    for place in changes[:-1]:  # Without its last, it is a log that stops sooner.
        assert not explained("".join(lines[:place] + lines[place + 1 :])).conforms, lines[place]


@pytest.mark.parametrize("name", RICH)
def test_swapping_any_two_lines_of_a_slot_is_noticed(recordings, explained, name):
    lines, changes = lines_of(recordings, name)
    for one, other in pairwise(place for place in changes if "slot1:" in lines[place]):
        swapped = list(lines)
        swapped[one], swapped[other] = lines[other], lines[one]
        assert not explained("".join(swapped)).conforms, lines[one]


@pytest.mark.parametrize("name", RICH)
def test_a_forged_line_is_named(recordings, explained, name):
    lines, changes = lines_of(recordings, name)
    for place in changes:
        head = lines[place][: CHANGE.search(lines[place]).start(1)]
        for forged in ("Changing state: Unclaimed -> Preempting", "State change: the moon is full"):
            found = explained("".join([*lines[:place], f"{head}{forged}\n", *lines[place:]]))
            assert [each.line.number for each in found.unexplained] == [place + 1]


@pytest.mark.parametrize(
    "forged",
    [
        "* claim retirement ended/expired",
        "* unretiring because no preempting claim exists",
        "* retiring due to preempting claim",
        "* CONTINUE is TRUE",
        "* KILL is TRUE",
        "Changing activity: Busy -> Retiring",
        "Changing state and activity: Claimed/Busy -> Preempting/Vacating",
    ],
)
def test_a_real_line_without_its_cause_is_rejected(explained, forged):
    (misfit,) = explained(log("25.7.2", RUNS, forged)).unexplained
    assert "State change: PREEMPT is TRUE" in misfit.allowed


def test_the_rest_is_explained_after_a_misfit(recordings, cli, tmp_path):
    lines, _ = lines_of(recordings, "preempt-expression-loop")
    gone = next(place for place, line in enumerate(lines) if "Idle -> Busy" in line)
    (tmp_path / "log").write_text("".join(lines[:gone] + lines[gone + 1 :]))
    run = cli("explain", tmp_path / "log", "--format", "json")
    (misfit,) = run.json["unexplained"]
    assert (run.status, run.json["conforms"]) == (1, False)
    assert "PREEMPT is TRUE" in misfit["text"]
    assert misfit["allowed"] == ["Changing activity: Idle -> Busy"]
    assert [each["cause"] for each in run.json["evictions"]] == ["preempt-expression"] * 4
    assert "The model allows" in cli("explain", tmp_path / "log").out


def test_a_misfit_without_a_banner_does_not_fix_the_wrong_release(recordings, explained):
    lines, _ = lines_of(recordings, "preempt-expression-loop")
    lines = lines[next(place for place, line in enumerate(lines) if "Request acc" in line) :]
    lines[2], lines[3] = lines[3], lines[2]
    found = explained("".join(lines))
    assert 1 <= found.unexplained_count <= 2
    assert entries(found)[1:] == [("preempt-expression", True)] * 3


@pytest.mark.parametrize(
    ("rule", "needs_it"),
    [
        (policy_rows.unretire, "unretire-after-rm"),
        (policy_rows.suspend, "suspend-continue"),
        (policy_rows.retirement_expires, "priority-preemption"),
        (policy_rows.preempt_expression_fires, "preempt-expression-loop"),
        (policy_rows.drain_completes, "drain-graceful"),
        (requests.may_displace, "pending-claim-displaced"),
        (state_machine.leave_preempting, "vacate-command"),
        (leases.lease_expires, "lease-expired"),
        (dynamic_slots.cut, "partitionable-mixed-cpus"),
    ],
    ids=str,
)
def test_deleting_a_rule_fails_the_logs_that_need_it(recordings, rule, needs_it):
    deleted = Variant("deleted", "")
    is_action, nothing = hasattr(rule, "actor"), False if rule is requests.may_displace else None
    deleted.replaces(rule)(lambda *_, **__: require(False) if is_action else nothing)
    assert not explain([recordings / needs_it / "StartLog"], variants=[deleted]).conforms
    assert explain([recordings / "fair-share-whole" / "StartLog"], variants=[deleted]).conforms


@pytest.mark.parametrize(
    "ending",
    ["+600 \n ! CronJob: 'MIPS' exited", "! **** condor_startd (condor_STARTD) pid 5 EXITING"],
)
def test_a_step_may_not_stay_unfinished_while_the_log_goes_on(explained, ending):
    assert explained(log("25.7.2", RUNS, "* PREEMPT is TRUE.")).conforms
    (misfit,) = explained(log("25.7.2", RUNS, "* PREEMPT is TRUE.", ending)).unexplained
    assert misfit.allowed == ("Changing activity: Busy -> Retiring",)


@pytest.mark.parametrize(
    ("said", "conforms"), [("", True), ("TRUE", True), ("FALSE", False)], ids=repr
)
def test_an_excerpt_may_lack_the_line_on_want_vacate(explained, said, conforms):
    lines = [
        "State change: claim-activation protocol successful",
        "Changing activity: Idle -> Busy",
        "State change: PREEMPT is TRUE",
        "Changing activity: Busy -> Retiring",
        "State change: claim retirement ended/expired.",
        *[f"State change: WANT_VACATE is {said}"] * bool(said),
        "Changing state and activity: Claimed/Retiring -> Preempting/Vacating",
    ]
    found = explained("".join(f"05/04/26 08:30:00 slot1: {line}\n" for line in lines))
    assert found.conforms is conforms
    assert [each.cause for each in found.evictions] == ["preempt-expression"]
