"""Logs that are cut, rotated or mailed in mid-run, and those of the access point's own jobs."""

import re
import textwrap

import pytest

from protocol_model.analyses.explain import explain
from tests.explain.scripts import PREEMPT, RUNS, entries, log
from tests.explain.test_job_logs import EVICTED, EXECUTES, event, files, first_runs, held

ADDRESS = "<192.0.2.20:9618?addrs=192.0.2.20-9618&alias=node1.pool.example>"
SHADOW = f"Started shadow for job 1.0 on slot1@node1.pool.example {ADDRESS} for alice, "
SHADOW += "(shadow pid = 1234567)"
BANNER = f"DaemonCore: command socket at {ADDRESS}"
STARTS = "Starting a VANILLA universe job with ID: 1.0"
DRAINS = "Got vacate code=1014 subcode=0 reason=Startd was draining"


def lines(*messages, minute=0):
    return "".join(f"05/04/26 08:{minute:02}:00 (pid:7654321) {each}\n" for each in messages)


def told(found):
    return [(run.job, run.cause) for run in found.evictions]


@pytest.fixture
def endings(recorded):
    return recorded / "whole-pools/endings-static"


@pytest.mark.parametrize("ending", [EVICTED, held(34)], ids=["evicted", "held"])
def test_an_event_after_a_cut_one_is_never_lost_in_silence(explained, ending):
    other = EVICTED.replace("042.", "043.")
    for cut in range(1, len(EXECUTES), 3):
        found = explained(other + EXECUTES[:cut] + ending)
        assert found.unread_may_hide or len(found.evictions) == 2, cut


@pytest.mark.parametrize(
    ("whole", "last"),
    [
        (EXECUTES, EVICTED),
        (lines(SHADOW), lines("Shadow pid 1234567 for job 1.0 exited with status 107")),
        (
            lines("(1.0) (5): Request to run on slot1@node1 was ACCEPTED"),
            lines("(1.0) (5): Job 1.0 is being evicted from slot1@node1"),
        ),
    ],
    ids=["events", "SchedLog", "ShadowLog"],
)
def test_a_log_that_is_cut_in_an_eviction_is_never_none(explained, whole, last):
    for cut in range(re.search(r"004 \(|for job|evicted", last).end(), len(last)):
        found = explained(whole + last[:cut])
        assert found.evictions or found.unread_may_hide, cut


def test_a_log_that_begins_within_an_eviction_is_not_none(explained):
    rest = "\t0  -  Run Bytes Sent By Job\n\tReason: Startd was draining\n...\n"
    assert [line.number for line in explained(rest + EXECUTES).unread] == [2]
    assert not explained(rest + EXECUTES).is_complete
    assert explained("\tCpus = 1\n...\n" + EXECUTES + EVICTED).is_complete


def test_a_log_that_ends_with_the_job_cut_off_is_not_none(cli, tmp_path, explained):
    cut_off = EXECUTES + event(22, 5, "Job disconnected, attempting to reconnect")
    (tmp_path / "log").write_text(cut_off)
    run = cli("explain", tmp_path / "log")
    assert (run.status, "No job was evicted" in run.out) == (3, False)
    assert "job 42.0 had lost touch" in run.out
    assert cli("explain", tmp_path / "log", "--job", "43").status == 0
    assert not explained(cut_off + event(23, 6, "Job reconnected to slot1@node1")).out_of_touch


@pytest.mark.parametrize("name", ["SchedLog", "ShadowLog", "EventLog", "StarterLog.slot1"])
def test_a_mail_may_wrap_and_quote_any_log(explained, endings, name):
    text = (endings / name).read_text()
    wrapper = textwrap.TextWrapper(72, break_long_words=False, break_on_hyphens=False)
    mailed = "".join(f"> {part}\n" for line in text.splitlines() for part in wrapper.wrap(line))
    assert told(explained(mailed)) == told(explained(text)) != []


def test_a_mail_may_quote_ads_and_wrap_a_code(explained, endings):
    text = (endings / "history.ads").read_text()
    text = text[: text.index("\n\n", 50_000)]
    assert told(explained(re.sub("(?m)^", "> ", text))) == told(explained(text)) != []
    wrapped = event(4, 11, "Job was evicted. Code\n1014 Subcode 0")
    assert entries(explained(wrapped)) == [("drain", True)]


def test_an_ad_counts_once_and_only_if_it_tells_of_starts(explained, endings):
    text = (endings / "history.ads").read_text()
    assert told(explained(f"{text}\n{text}")) == told(explained(text))
    assert explained("ClusterId = 1\nProcId = 0\nJobStatus = 4\n").unread_may_hide


def test_an_ad_adds_no_run_to_those_of_its_last_second(explained, monkeypatch):
    monkeypatch.setattr("protocol_model.analyses.explain.job_ads.local", int)
    ad = "ClusterId = 42\nProcId = 0\nJobStatus = 4\nNumJobStarts = 2\n"
    ad += "JobStartDate = 1777881660\nJobCurrentStartDate = 1777881660\n"  # 05/04 08:01:00
    events = EXECUTES + EVICTED.replace("08:11", "08:01") + EXECUTES
    assert len(explained(events, ad).evictions) == 1


def test_a_job_that_died_on_its_own_signal_has_no_entry(explained, monkeypatch):
    monkeypatch.setattr("protocol_model.analyses.explain.job_ads.local", int)
    ad = 'ClusterId = 42\nProcId = 0\nJobStatus = 4\nNumJobStarts = 1\nJobState = "Exited"\n'
    ad += 'RemoteHost = "slot1@node1"\nExitReason = "died on signal 11"\n'
    ad += "JobCurrentStartDate = 1777881660\nCompletionDate = 1777881720\n"
    assert entries(explained(ad)) == [("unknown", False)]
    assert not explained(ad, EXECUTES + event(5, 2, "Job terminated.")).evictions


def test_periodic_vacate_is_no_command(endings):
    first = first_runs(explain(files(endings, "StartLog", "SchedLog", "ShadowLog")))
    assert (first["1.9"].cause, first["1.2"].cause) == ("job-limit", "vacate-command")


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ((BANNER, STARTS), (DRAINS,), "drain"),
        ((BANNER, STARTS), (BANNER,), "failure"),
        ((BANNER, "Job 1.0 set to execute immediately"), ("ShutdownFast all jobs.",), "unknown"),
        ((SHADOW,), ("Shadow pid 1234567 died with signal 9 (Killed)",), "failure"),
    ],
)
def test_a_run_is_followed_into_the_next_file(tmp_path, before, after, cause):
    daemon = "STARTER" if BANNER in before else "SCHEDD"
    old, new = tmp_path / "Log.old", tmp_path / "Log"
    old.write_text(lines(f"** condor_x (CONDOR_{daemon}) STARTING UP", *before))
    name = "Starter" if BANNER in before else "Sched"
    new.write_text(lines(f"Now in new log file /var/log/condor/{name}Log", *after, minute=1))
    found = explain([new, old])
    assert (told(found), found.unread_lines) == ([("1.0", cause)], 0)


def test_local_jobs_share_a_starter_log(explained):
    starts = (f"({job})  Starting a LOCAL universe job with ID: {job}" for job in ("1.0", "2.0"))
    found = explained(
        lines(*starts, BANNER, "(1.0)  Remove all jobs", "(2.0)  Process exited, pid=9, status=0")
    )
    assert told(found) == [("1.0", "unknown")]


def test_the_sched_log_tells_of_the_access_points_own_jobs(explained):
    exits = (f"Local starter pid 9 for job {n}.0 exited with status {n}" for n in (100, 107, 113))
    found = explained(lines(SHADOW, *exits))
    assert told(found) == [("107.0", "unknown"), ("113.0", "user-command")]


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ((), "unknown"),
        (("Partitionable Resources :    Usage  Request Allocated",), "unknown"),
        (("The job attribute OnExitRemove expression 'false' evaluated to FALSE",), "failure"),
    ],
)
def test_a_local_job_that_is_vacated_has_not_failed(explained, rest, cause):
    body = "(0) Job terminated and was requeued", "(0) Abnormal termination (signal 15)"
    requeued = event(4, 11, "Job was evicted.", *body, "(0) No core file", *rest)
    assert entries(explained(EXECUTES + requeued)) == [(cause, True)]


@pytest.mark.parametrize("start", [(BANNER, STARTS), (BANNER,)])
def test_a_job_that_checkpoints_itself_has_one_run(explained, start):
    cycle = "Process exited, pid=8, status=85", "Create_Process succeeded, pid=8"
    text = lines(*start, cycle[1]) + lines(*cycle, minute=1) + lines(*cycle, DRAINS, minute=2)
    found = explained(text, EXECUTES)
    assert [(run.cause, run.ran) for run in found.evictions] == [
        ("drain", 120 if STARTS in start else None)
    ]
    assert all(len(story.runs) == 1 for story in found.jobs)


def test_a_parallel_job_is_evicted_once(explained):
    nodes = (f"(1.0) (5): Request to run on slot{n}@node1 was ACCEPTED" for n in (1, 2))
    shadow_log = lines(*nodes) + lines("(1.0) (5): Job 1.0 is being evicted", minute=1)
    sched_log = lines(SHADOW) + lines("Shadow pid 1234567 exited with status 107", minute=1)
    assert told(explained(shadow_log)) == told(explained(sched_log)) == [("1.0", "unknown")]
    events = event(1, 0, "Job executing on host: MPI_job") + event(4, 1, "Job was evicted.")
    start_log = "".join(
        line.replace("slot1", slot)
        for line in log("25.7.2", RUNS, "+60", PREEMPT).splitlines(keepends=True)
        for slot in ("slot1", "slot2")
    )
    assert explained(events).evictions[0].machine is None
    found = explained(start_log)
    assert (len(found.evictions), found.findings) == (2, [])


def test_a_removal_after_the_machine_evicted_the_job_is_not_the_cause(explained):
    start_log = log("25.7.2", RUNS, PREEMPT)
    (alone,) = explained(start_log).evictions
    events = f"001 (007.000.000) {alone.started_at} Job executing on host: <192.0.2.1:9618>\n...\n"
    events += f"004 (007.000.000) {alone.evicted_at} Job was evicted. Code 1023 Subcode 0\n...\n"
    assert [(run.cause, run.fate) for run in explained(start_log, events).evictions] == [
        (alone.cause, "removed")
    ]


def test_rotations_are_joined_among_hundreds_of_logs(tmp_path):
    for job in range(100, 350):
        (tmp_path / f"{job}.log.old").write_text(
            (EXECUTES + event(6, 5, "Image size")).replace("042.", f"{job}.")
        )
        (tmp_path / f"{job}.log").write_text(EVICTED.replace("042.", f"{job}."))
    assert [run.ran for run in explain(list(tmp_path.iterdir())).evictions] == [600] * 250


def test_a_log_that_its_user_may_not_read_is_passed_over(cli, tmp_path, monkeypatch):
    (tmp_path / "log").write_text(EVICTED)
    monkeypatch.setattr("os.access", lambda *_, **__: False)
    assert cli("explain", tmp_path / "log").status == 0
