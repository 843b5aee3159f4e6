"""Runs in the other universes, ends that a log leaves out, and dates with the day first."""

import pytest

from tests.explain.scripts import BEGINS, FREE, PREEMPT, RUNS, cycle, entries, log, matched, stamp
from tests.explain.test_job_logs import EVICTED, EXECUTES, event
from tests.explain.test_partial_logs import BANNER, DRAINS, SHADOW, STARTS, lines, told

REQUEUES = "Shadow pid 1234567 for job 1.0 exited with status 107"
CREATED = "Create_Process succeeded, pid=8"
DOCKER = CREATED, "Process exited, pid=8, status=0", "Runnning: /usr/bin/docker start -a HTCJob1_0"
KILLED = "Process exited, pid=8, signal=9"


@pytest.fixture
def in_utc(monkeypatch):
    monkeypatch.setattr("protocol_model.analyses.explain.job_ads.local", int)


@pytest.mark.parametrize(
    ("first", "last", "is_unusual"),
    [
        ("12/05/26", "13/05/26", True),
        ("31/05/26", "01/06/26", True),
        ("31/12/26", "01/01/27", True),
        ("04/05/26", "05/05/26", True),
        ("12/05", "13/05", True),
        ("26/05/04", "26/05/05", True),
        ("26/05/31", "26/06/01", True),
        ("26/12/31", "27/01/01", True),
        ("12/31", "01/01", False),
        ("02/28", "03/01", False),
        ("02/29", "03/01", False),
        ("05/04/26", "05/05/26", False),
        ("05/31/26", "06/01/26", False),
    ],
)
def test_a_run_across_midnight_in_either_order_of_dates(explained, first, last, is_unusual):
    found = explained(f"{first} 23:59:00 {SHADOW}\n{last} 00:01:00 {REQUEUES}\n")
    assert ([run.ran for run in found.evictions], bool(found.warnings)) == ([120], is_unusual)


@pytest.mark.parametrize("date", ["04/05/26", "05/04/26", "26/05/04"])
def test_another_log_shows_the_order_of_dates(explained, date):
    sched_log = lines(SHADOW, minute=1) + lines(REQUEUES, minute=11)
    events = (EXECUTES + EVICTED).replace("042.", "001.")
    assert told(explained(sched_log.replace("05/04/26", date), events)) == [("1.0", "unknown")]


@pytest.mark.parametrize(
    ("messages", "causes"),
    [
        ((*DOCKER, DRAINS), ["drain"]),
        ((*DOCKER, "Process exited, pid=9, status=0", "ShutdownFast all jobs."), []),
        ((*DOCKER, KILLED, "Docker job has gone over memory limit of 9 Mb"), ["job-limit"]),
        ((CREATED, KILLED, "Job was held due to OOM event: Job has gone over"), ["job-limit"]),
        ((CREATED, KILLED, "Pre script failed, putting job on hold."), ["failure"]),
        ((CREATED, KILLED, DRAINS), []),
    ],
)
def test_a_process_that_exits_need_not_end_the_run(explained, messages, causes):
    assert [run.cause for run in explained(lines(BANNER, STARTS, *messages)).evictions] == causes


def test_a_job_that_the_schedd_starts_anew_had_lost_its_run(explained):
    assert told(explained(lines(SHADOW) + lines(SHADOW, minute=9))) == [("1.0", "unknown")]
    reconnects = SHADOW.replace("slot1@node1.pool.example ", "")
    assert not explained(lines(SHADOW) + lines(reconnects, minute=9)).evictions
    parallel = SHADOW.replace("alice", "DedicatedScheduler@pool")
    found = "DedicatedScheduler creating Allocations for reconnected job (1.*)"
    assert not explained(lines(parallel) + lines(found, parallel, minute=9)).evictions
    for before in "", lines(found, minute=2):
        assert len(explained(lines(parallel) + before + lines(parallel, minute=9)).evictions) == 1


def test_scheduler_universe_jobs_in_a_sched_log(explained):
    dies = "scheduler universe job (42.0) pid 9 died with signal 15 (Terminated)"
    exits = "scheduler universe job (42.0) pid 9 exited with status 0"
    hold = "Job 42.0 put on hold: via condor_hold (by user alice)"
    for pasted in dies, dies.replace(" died", "\ndied"):
        assert entries(explained(lines(pasted))) == [("unknown", False)]
    assert not explained(lines(SHADOW, exits)).evictions
    for end in dies, exits:
        assert entries(explained(lines(SHADOW, hold, end))) == [("user-command", True)]
    completes = EXECUTES + event(5, 2, "Job terminated.")
    assert not explained(lines(SHADOW, dies, minute=2), completes).evictions


def test_the_nodes_of_a_parallel_job_are_one_run(explained, in_utc):
    stopped = log("25.7.2", RUNS, "+60", "Called deactivate_claim_forcibly()")
    preempted = log("25.7.2", RUNS.replace("7.0", "7.1"), "+57", PREEMPT, slot="slot2")
    events = "".join(
        f"{kind:03} (007.000.000) {stamp(seconds)} {text}\n...\n"
        for kind, seconds, text in (
            (14, 12, "Node 0 executing on host: <192.0.2.1:9618>"),
            (1, 12, "Job executing on host: MPI_job"),
            (4, 74, "Job was evicted. Code 1019 Subcode 0"),
        )
    )
    history = "".join(
        f'ClusterId = 7\nProcId = 0\nJobStatus = 3\nNumJobStarts = 1\nRemoteHost = "slot1@node1"\n'
        f"JobCurrentStartDate = {BEGINS + 11}\nCompletionDate = {BEGINS + ended}\n\n"
        for ended in (74, 75)
    )
    (run,) = explained(stopped, preempted, events, history).evictions
    assert (run.job, run.slot, run.cause, run.fate) == ("7.0", "slot2", "user-priority", "requeued")


@pytest.mark.parametrize(
    ("reason", "cause"),
    [
        ("Wall time is over the limit of this queue", "job-limit"),
        ("Not needed any more (by user alice)", "user-command"),
        ("removed because <OtherJobRemoveRequirements = DAGManJobId =?= 4> fired", "user-command"),
    ],
)
def test_a_removal_in_the_sites_own_words(explained, reason, cause):
    assert told(explained(EXECUTES + event(9, 5, "Job was aborted.", reason))) == [("42.0", cause)]
    assert told(explained(lines(f"(1.0) (5): Job 1.0 is being removed: {reason}"))) == [
        ("1.0", cause)
    ]


def test_a_grid_job_has_no_slot(explained):
    (run,) = explained(event(1, 1, "Job executing on host: batch slurm") + EVICTED).evictions
    assert (run.machine, run.slot) == ("batch slurm", None)


@pytest.mark.parametrize(
    ("rest", "fate"),
    [
        ("JobStatus = 5\nEpochWriteDate = 1777881720\nVacateReasonCode = 1", "held"),
        ("JobStatus = 2\nEpochWriteDate = 1777881720\nVacateReasonCode = 12", None),
        ("JobStatus = 2\nEpochWriteDate = 1777881720\nVacateReasonCode = 1009", None),
        ("JobStatus = 1\nLastVacateTime = 1777881720\nVacateReasonCode = 12", "requeued"),
    ],
)
def test_an_ad_gives_its_runs_own_end_and_no_hold_that_it_lacks(explained, in_utc, rest, fate):
    ad = "ClusterId = 42\nProcId = 0\nNumJobStarts = 1\nJobCurrentStartDate = 1777881660\n"
    (run,) = explained(f"{ad}LastRemoteWallClockTime = 10\n{rest}\n").evictions
    assert (run.ran, run.fate) == (60, fate)


@pytest.mark.parametrize(("own", "dropped"), [(20, 21), (6, 19), (19, 20), (18, 17)])
def test_the_dropped_match_is_not_that_of_the_job_that_ran(explained, own, dropped):
    matches = sorted([matched(own, "7.0"), matched(dropped, "9.0")])
    start_log = log("25.7.2", FREE, "+14", RUNS.removeprefix(FREE))  # The request is at 20.
    (finding,) = explained(start_log, "".join(matches) + cycle(200)).findings
    assert (finding.code, finding.jobs) == ("matched-never-requested", ("9.0",))
