"""Where the logs leave something open, the answer claims neither too much nor "none"."""

import errno
import gzip
import io
import json
from pathlib import Path

import pytest

from protocol_model.analyses.explain import explain
from tests.explain.scripts import (
    CLAIM,
    FREE,
    KILL,
    PREEMPT,
    RUNS,
    START,
    entries,
    hand_over,
    leave,
    log,
    stamp,
)
from tests.explain.test_job_logs import EVICTED, EXECUTES, event


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("Code 13 Subcode 2", "failure"),
        ("Code 21 Subcode 0", "preempt-expression"),
        ("", "unknown"),
    ],
)
@pytest.mark.parametrize("start", [EXECUTES, ""])
def test_a_log_that_is_cut_after_a_remote_error(explained, start, code, cause):
    error = event(21, 5, "Error from starter on slot1@node1:", "It went wrong", code)
    assert entries(explained(start + error)) == [(cause, True)]
    assert not explained(EXECUTES + error.replace("Error", "Warning")).evictions


def submit(schedd, minute=0):
    return event(0, minute, f"Job submitted from host: <192.0.2.{schedd}:9618?sock=schedd_1>")


def start(minute, machine=20):
    return event(1, minute, f"Job executing on host: <192.0.2.{machine}:9618>")


def evict(minute):
    return event(4, minute, "Job was evicted.")


def hold(minute):
    return event(12, minute, "Job was held.", "via condor_hold", "Code 1 Subcode 0")


@pytest.mark.parametrize(("submitted", "begins"), [(0, 1), (0, 20), (20, 20)])
def test_submit_events_tell_two_schedds_jobs_apart(explained, submitted, begins):
    ours = submit(1) + start(1) + evict(11)
    found = explained(ours, submit(2, submitted) + start(begins) + evict(begins + 10))
    assert [len(story.runs) for story in found.jobs] == [1, 1]
    assert (found.findings, found.warnings) == ([], [])


def test_a_real_loop_is_found_beside_a_namesake(explained):
    loop = submit(1) + start(1) + evict(5) + start(6) + evict(9)
    found = explained(loop, loop, submit(2) + start(2) + evict(7))
    assert [finding.count for finding in found.findings] == [2]


@pytest.mark.parametrize("end", [evict, hold])
def test_an_event_log_that_two_schedds_share(explained, end):
    found = explained(submit(1) + submit(2) + start(1) + start(2, 21) + end(5) + end(5))
    assert [(run.evicted, run.machine) for run in found.evictions] == [(True, None)] * 2
    assert found.findings == []
    assert "do not tell them apart: 42.0" in found.warnings[0]


@pytest.mark.parametrize(
    "logs",
    [
        (start(1) + evict(9), start(3, 21) + evict(12)),
        (start(1) + start(3, 21) + evict(9) + evict(12),),
    ],
)
def test_runs_that_overlap_are_no_loop(explained, logs):
    found = explained(*logs)
    assert found.findings == []
    assert "several schedds" in found.warnings[0]


def test_one_id_on_two_slots_at_once_is_no_loop(explained):
    slots = (log("25.7.2", RUNS, PREEMPT, leave(), slot=slot) for slot in ("slot1", "slot2"))
    found = explained("".join(sorted(set("".join(slots).splitlines(keepends=True)))))
    assert (len(found.evictions), found.findings) == (2, [])


@pytest.mark.parametrize(
    ("first", "second", "loops"),
    [
        (("192.0.2.7",), ("192.0.2.7",), 1),
        (("192.0.2.7",), ("192.0.2.8",), 0),
        (("<192.0.2.7:51060>",), ("<192.0.2.7:44826>",), 1),
        (("192.0.2.7", "a#7.0#1"), ("192.0.2.7", "b#7.0#1"), 0),
        (("192.0.2.7", "a#7.0#1"), ("2001:db8::7", "a#7.0#1"), 1),
    ],
)
def test_a_start_log_tells_namesakes_by_their_shadows(explained, first, second, loops):
    def run(shadow, global_id=""):
        named = f"""
            Got activate_claim request from shadow ({shadow})
            {"Remote global job ID is " + global_id if global_id else ""}"""
        vacate = f"\n* received VACATE_CLAIM_FAST command\n{KILL}"
        return CLAIM + named + START + vacate + leave("Killing")

    found = explained(log("25.7.2", FREE, run(*first), run(*second)))
    assert found.conforms
    assert (len(found.jobs), len(found.findings), found.warnings) == (2 - loops, loops, [])


def ad_event(minute, schedd):
    head = event(28, minute, "Job ad information event triggered.")
    return head.replace("...", f'GlobalJobId = "{schedd}#42.0#1"\n...')


def test_global_ids_tell_namesakes_in_one_event_log(explained):
    said = [
        (submit(1), "a"), (submit(2), "b"), (start(1), "a"), (start(2, 21), "b"), (evict(5), "b"),
        (evict(7), "a"), (start(8), "a"), (evict(9), "a"),
    ]  # fmt: skip
    found = explained("".join(text + ad_event(int(text[27:29]), name) for text, name in said))
    assert [[run.ran for run in story.runs] for story in found.jobs] == [[180], [360, 60]]
    assert ([finding.count for finding in found.findings], found.warnings) == ([2], [])


@pytest.mark.parametrize(("second", "loops"), [("a", 1), ("b", 0)])
def test_global_ids_tell_namesakes_in_histories(explained, second, loops):
    def epoch(schedd, began):
        ad = {"ClusterId": 1, "ProcId": 0, "JobStatus": 2, "GlobalJobId": f"{schedd}#1.0#1"}
        ad |= {"JobCurrentStartDate": began, "EpochWriteDate": began + 60, "VacateReasonCode": 1013}
        return "".join(f"{name} = {json.dumps(value)}\n" for name, value in ad.items()) + "\n"

    ads = epoch("a", 1_800_000_000), epoch(second, 1_800_000_100)
    for found in explained(*ads), explained("".join(ads)):
        assert (len(found.jobs), len(found.findings)) == (2 - loops, loops)


def test_a_shadow_log_that_two_schedds_share(explained):
    said = [
        (7, "Request to run on slot1@node1 <192.0.2.20:9618> was ACCEPTED"),
        (8, "Request to run on slot2@node1 <192.0.2.20:9618> was ACCEPTED"),
        (7, "Job 1.0 is being evicted from slot1@node1"),
        (8, "Job 1.0 is being evicted from slot2@node1"),
        (7, "**** condor_shadow (condor_SHADOW) pid 7 EXITING WITH STATUS 107"),
        (8, "**** condor_shadow (condor_SHADOW) pid 8 EXITING WITH STATUS 107"),
    ]
    found = explained(
        "".join(f"{stamp(n)} (1.0) ({pid}): {text}\n" for n, (pid, text) in enumerate(said))
    )
    assert [(run.slot, run.ran) for run in found.evictions] == [("slot1", 4), ("slot2", 4)]
    assert found.findings == []


def test_a_starter_that_cannot_be_signalled_may_have_finished(explained):
    unsignalled = """
        * SUSPEND is TRUE
        Changing activity: Busy -> Suspended
        * Error sending signals to starter
        Changing state and activity: Claimed/Suspended -> Preempting/Vacating"""

    def after(line):
        return entries(explained(log("25.7.2", RUNS, unsignalled, line, leave())))

    reports = "! slot1[7.0]: Received final job ClassAd update from starter."
    assert after(reports) == [("unknown", False)]
    assert after("") == [("unknown", True)]
    assert after("! Starter pid 5 died on signal 9") == [("failure", True)]


def test_a_file_that_cannot_be_read_costs_only_itself(cli, tmp_path):
    quiet, evicted, cut = tmp_path / "quiet.log", tmp_path / "job.log", tmp_path / "cut.gz"
    quiet.write_text(EXECUTES)
    evicted.write_text(EXECUTES + EVICTED)
    cut.write_bytes(gzip.compress(EVICTED.encode())[:20])
    for bad in cut, tmp_path:
        found = explain([bad, evicted])
        assert (len(found.evictions), found.is_complete) == (1, False)
        assert found.warnings[0].startswith(f"{bad}: cannot be read")
    run = cli("explain", quiet, cut)
    assert (run.status, "No job" in run.out) == (3, False)
    assert cli("explain", evicted, tmp_path / "missing").status == 2


def test_a_cut_archive_is_read_as_far_as_it_goes(tmp_path):
    (tmp_path / "log.gz").write_bytes(gzip.compress((EXECUTES + EVICTED).encode())[:-4])
    found = explain([tmp_path / "log.gz"])
    assert (len(found.evictions), found.unread_lines, found.is_complete) == (1, 1, False)


@pytest.mark.parametrize("good_passes", [0, 1])
def test_a_disk_error_costs_only_the_rest_of_its_file(tmp_path, monkeypatch, good_passes):
    good, bad = tmp_path / "job.log", tmp_path / "StartLog"
    good.write_text(EXECUTES + EVICTED)
    bad.write_text(log("25.7.2", RUNS, *[PREEMPT + hand_over("alice@pool.example", "7.0")] * 700))
    passes, usual = [], Path.open

    class Failing(io.FileIO):
        def readinto(self, buffer):
            if self.tell() > 400_000 and len(passes) > 1 + good_passes:
                raise OSError(errno.EIO, "Input/output error")
            return super().readinto(buffer)

    def opened(path, *arguments, **options):
        if path != bad:
            return usual(path, *arguments, **options)
        passes.append(path)
        return io.BufferedReader(Failing(path))

    monkeypatch.setattr(Path, "open", opened)
    found = explain([good, bad])
    assert {run.job for run in found.evictions} == {"42.0", "7.0"}
    assert (found.conforms, found.unread_lines, found.unread_may_hide) == (True, 1, True)
    assert "StartLog cannot be read to its end: Input/output error" in found.warnings[0]
