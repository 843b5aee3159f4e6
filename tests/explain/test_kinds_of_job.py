"""Jobs that checkpoint, repeat, fail to transfer or have no shadow, as 25.7.2 logs them."""

import json

import pytest

from tests.explain.scripts import FREE, RUNS, START, entries, log
from tests.explain.test_job_logs import EVICTED, EXECUTES, event
from tests.explain.test_partial_logs import BANNER, DRAINS, SHADOW, STARTS, lines, told

BORN = "Successfully created sched universe process", "Starting add_shadow_birthdate(1.0)"
EXITS = "scheduler universe job (1.0) pid 9 exited with status {}".format
HOLD = "Job 1.0 put on hold: via condor_hold (by user alice)"
CREATED, EXITED = "Create_Process succeeded, pid=8", "Process exited, pid=8, status=85"
SENT = "Finished transferring output files"
AD = "ClusterId = 1\nProcId = 0\nJobCurrentStartDate = 1777881660\n"


def minutes(*groups):
    return "".join(lines(*group, minute=minute) for minute, group in enumerate(groups))


def ends(found):
    return [(run.cause, run.fate, run.ran) for run in found.evictions]


def as_json(*events):
    common = {"Cluster": 42, "Proc": 0}
    ads = (
        {"EventTypeNumber": number, "EventTime": f"2026-05-04T08:{minute:02}:00", **common, **rest}
        for number, minute, rest in events
    )
    return "".join(json.dumps(ad, indent=2) + "\n" for ad in ads)


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ([[EXITS(0)]], []),
        ([[EXITS(2)]], [("unknown", None, 60)]),
        ([[EXITS(0)], BORN, [EXITS(0)]], [("unknown", "requeued", 60)]),
        ([BORN], [("unknown", "requeued", None)]),
        ([[HOLD, EXITS(3), *BORN, EXITS(0)]], [("user-command", "held", 60)]),
        (
            [[EXITS(0), "Job 1.0 put on hold: The job attribute OnExitHold"]],
            [("failure", "held", 60)],
        ),
        (
            [["Sending SIGTERM to scheduler universe job 1.0 (pid: 9)", EXITS(0)]],
            [("vacate-command", "requeued", 60)],
        ),
    ],
)
def test_each_run_in_the_scheduler_universe(explained, groups, expected):
    assert ends(explained(minutes(BORN, *groups))) == expected


def test_a_local_starter_that_is_killed(explained):
    spawned = "Spawned local starter (pid 77) for job 2.0"
    found = explained(minutes([SHADOW, spawned], ["Local starter pid 77 died with signal 9"]))
    assert (told(found), found.unread_lines) == ([("2.0", "failure")], 0)


def test_a_forced_removal_is_no_failure(explained):
    gone = "ERROR fetching job (1.0) status in check_zombie !"
    sched_log = minutes([SHADOW], ["Shadow pid 1234567 died with signal 9 (Killed)", gone])
    assert ends(explained(sched_log)) == [("user-command", "removed", 60)]
    asked = "(1.0) (5): Requesting graceful removal of job."
    assert told(explained(lines(asked))) == [("1.0", "user-command")]


def test_a_schedd_that_stops_leaves_its_jobs_cut_off(explained):
    stops = lines(SHADOW, "Sent signal 9 to shadow [pid 1234567] for job 1.0")
    stops += lines("Shadow pid 1234567 died with signal 9 (Killed)")
    reconnects = lines(SHADOW.replace("slot1@node1.pool.example ", ""), minute=1)
    assert (explained(stops).is_complete, explained(stops).evictions) == (False, [])
    assert explained(stops + reconnects).is_complete


def test_a_release_may_be_logged_after_the_next_start(explained):
    held = event(12, 11, "Job was held.", "via condor_hold (by user alice)", "Code 1 Subcode 0")
    again = event(1, 12, "Job executing on host: <192.0.2.20:9618>") + event(13, 12, "Released.")
    found = explained(EXECUTES + EVICTED + held + again)
    assert (found.is_complete, found.jobs[0].status) == (True, "running")


@pytest.mark.parametrize(("sent", "lost"), [([], 600), ([5, 9], 120), ([9, 11], 120), ([11], 600)])
def test_time_before_a_checkpoint_is_not_lost(explained, sent, lost):
    classic = EXECUTES + "".join(event(40, minute, SENT) for minute in sent) + EVICTED
    ads = as_json((1, 1, {}), *((40, minute, {"Type": 6}) for minute in sent), (4, 11, {}))
    assert [explained(text).jobs[0].time_lost for text in (classic, ads)] == [lost, lost]


def test_output_that_failed_is_no_checkpoint(explained):
    failed = event(4, 11, "Job was evicted. Code 12 Subcode 2")
    assert explained(EXECUTES + event(40, 10, SENT) + failed).jobs[0].time_lost == 600


def test_a_starter_log_and_an_ad_show_checkpoints_too(explained):
    starter_log = minutes([BANNER, STARTS, CREATED], [EXITED, CREATED], [], [DRAINS])
    epoch = "JobStatus = 2\nNumJobStarts = 1\nVacateReasonCode = 1014\n"
    epoch += "EpochWriteDate = 1777881840\nJobLastCheckpointTime = 1777881720\n"
    assert [explained(text).jobs[0].time_lost for text in (starter_log, AD + epoch)] == [120, 120]


@pytest.mark.parametrize(
    "messages",
    [
        ["Skipping execution of Job 1.0 because of job environment setup failure."],
        [STARTS, EXITED, "JICShadow::notifyJobTermination(): Sending mock terminate event."],
        [STARTS, EXITED, "JICShadow::upload() putting job on hold, checkpoint failure was: none"],
    ],
)
def test_a_starter_log_has_failed_transfers(explained, messages):
    banner = "** condor_starter (CONDOR_STARTER) STARTING UP"
    assert told(explained(lines(banner, BANNER, *messages))) == [("1.0", "failure")]


@pytest.mark.parametrize(("code", "cause", "lost"), [(0, "job-limit", 0), (1, "failure", 1200)])
def test_a_job_that_succeeds_and_runs_again_has_not_failed(explained, code, cause, lost):
    reason = "The job attribute OnExitRemove expression 'false' evaluated to FALSE"
    body = "(0) Job terminated and was requeued", f"(1) Normal termination (return value {code})"
    ad = {"TerminatedAndRequeued": True, "TerminatedNormally": True, "ReturnValue": code}
    classic = ads = ""
    for minute in 1, 21:
        classic += event(1, minute, "Job executing")
        classic += event(4, minute + 10, "Job was evicted.", *body, reason)
        ads += as_json((1, minute, {}), (4, minute + 10, {**ad, "Reason": reason}))
    for found in explained(classic), explained(ads):
        assert entries(found) == [(cause, True)] * 2
        assert (found.jobs[0].time_lost, len(found.findings)) == (lost, code)


@pytest.mark.parametrize(("code", "jobs"), [(0, []), (1, [("42.0", "43.0", "44.0")])])
def test_a_dag_node_that_is_retried(explained, code, jobs):
    classic = ads = ""
    for minute, cluster in enumerate((42, 43, 44)):
        text = event(0, minute, "Job submitted from host: <192.0.2.9:9618>", "DAG Node: A")
        text += event(5, minute, "Job terminated.", f"(1) Normal termination (return value {code})")
        classic += text.replace("(042.", f"(0{cluster}.")
        ads += as_json(
            (0, minute, {"Cluster": cluster, "SubmitHost": "<a:1>", "LogNotes": "DAG Node: A"}),
            (5, minute, {"Cluster": cluster, "TerminatedNormally": True, "ReturnValue": code}),
        )
    for logs in [classic], [ads], [classic, ads]:
        assert [finding.jobs for finding in explained(*logs).findings] == jobs


def test_a_jobs_own_log_does_not_go_on_from_the_global_one(explained):
    begins = event(0, 1, "Job submitted from host: <192.0.2.9:9618>") + EXECUTES
    assert len(explained(event(8, 0, "Header") + begins, begins + EVICTED).evictions) == 1


def test_a_failing_job_does_not_evict_those_on_no_known_slot(explained):
    text = ""
    for minute in range(3):
        other = (EXECUTES + EVICTED).replace("(042.", f"(00{minute + 1}.").replace(":01:", ":11:")
        text += (other + EXECUTES.replace(":01:", ":11:")).replace(":11:", f":1{minute}:")
        text += event(7, 10 + minute, "Shadow exception!", "It died")
    assert [finding.code for finding in explained(text).findings] == ["evict-and-restart"]


def test_a_start_log_shows_that_a_job_is_parallel(explained):
    runs = RUNS.replace("* claim-act", 'Got universe "PARALLEL" (11)\n* claim-act')
    stops = "+60", "Called deactivate_claim_forcibly()"
    slots = "".join(log("25.7.2", runs, *stops, slot=slot) for slot in ("slot1", "slot2"))
    found = explained("".join(sorted(set(slots.splitlines(keepends=True)))))
    assert (found.warnings, found.findings) == ([], [])
    assert ["when the job completes" in run.notes[0] for run in found.evictions] == [True, True]


def test_a_slot_that_condor_now_made_is_named_as_left_out(explained):
    made = (
        "! command_coalesce_slots(): creating coalesced slot...",
        "Changing state: Owner -> Claimed",
    )
    text = log("25.7.2", FREE) + log(None, "+9", *made, START, slot="slot1_1")
    assert {misfit.left_out for misfit in explained(text).unexplained} == {"condor_now"}


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        ("JobStatus = 1\nNumJobStarts = 1\nEpochWriteDate = 1777881720\nExitCode = 0", []),
        (
            "JobStatus = 2\nNumJobStarts = 1\nLastVacateTime = 1777881720\nVacateReasonCode = 1022",
            [("vacate-command", "requeued", 60)],
        ),
        (
            "JobStatus = 4\nNumJobStarts = 2\nJobUniverse = 7\nNumVacatesByReason = [ UserRequest "
            "= 1 ]\nNumVacatesByReasonPreExecution = [ UserRequest = 1 ]",
            [("user-command", "held", None)],
        ),
    ],
)
def test_ads_of_parallel_and_scheduler_universe_jobs(explained, rest, expected):
    assert ends(explained(f"{AD}{rest}\n")) == expected
