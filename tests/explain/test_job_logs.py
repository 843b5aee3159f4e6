"""Event logs, ShadowLog, StarterLog and history, alone and together, against real pools."""

import re
from collections import Counter

import pytest

from protocol_model.analyses.explain import explain
from tests.conftest import missing
from tests.explain.scripts import FREE, PREEMPT, RUNS, entries, log

DAEMONS = ("StartLog", "NegotiatorLog", "SchedLog")
EVERYTHING = ("*Log", "StarterLog.*", "job.log", "history.*", "epochs.ads")
# What was done to each job's first run: commands.txt and first.sub.
STAGED = {
    "1.0": ("user-command", "held"),
    "1.1": ("user-command", "removed"),
    "1.2": ("vacate-command", "requeued"),
    "1.3": ("vacate-command", "requeued"),
    "1.5": ("failure", "requeued"),  # Its shadow was killed.
    "1.6": ("failure", "requeued"),  # Its starter was killed.
    "1.7": ("job-limit", "held"),
    "1.8": ("job-limit", "removed"),
    "1.9": ("job-limit", "requeued"),
    "1.10": ("job-limit", "held"),
    "1.11": ("job-limit", "held"),
    "1.12": ("job-limit", "removed"),
    "1.13": ("preempt-expression", "requeued"),
    "1.14": ("preempt-expression", "held"),
    "2.0": ("failure", "requeued"),
    "2.1": ("failure", "held"),
    "3.0": ("failure", "held"),
    "4.0": ("failure", "held"),
    "5.0": ("shutdown", "requeued"),
}
UNSEEN = {"StarterLog.*": "1.6", "StartLog": "3.0", "epochs.ads": "1.5"}
"""The end of that job's first run leaves no trace in that log."""
CODES = {
    1: {"user-command"},
    6: {"failure"},
    21: {"preempt-expression", "drain"},
    1005: {"rank", "user-priority"},
    1011: {"preempt-expression"},
    1013: {"shutdown"},
    1014: {"drain"},
    1019: {"user-priority", "stale-ad-race"},
    1022: {"vacate-command"},
    1023: {"user-command"},
}


def files(folder, *patterns):
    return [path for pattern in patterns for path in sorted(folder.glob(pattern))]


def first_runs(found):
    return {run.job: run for run in reversed(found.evictions)}


@pytest.fixture(params=["endings-static", "endings-dynamic"])
def endings(request, recorded):
    return recorded / "whole-pools" / request.param


@pytest.mark.parametrize(
    "logs", [("EventLog",), ("job.log",), EVERYTHING], ids=lambda logs: logs[0]
)
def test_every_way_to_end_a_run_has_its_cause(endings, logs):
    found = explain(files(endings, *logs))
    first = first_runs(found)
    assert {job: (first[job].cause, first[job].fate) for job in STAGED} == STAGED
    assert len(found.evictions) == len(explain([endings / "EventLog"]).evictions)
    assert {run.machine for run in found.evictions} == {"node1.pool.example"}
    assert (found.unread_lines, found.warnings, found.conforms) == (0, [], True)


@pytest.mark.parametrize(
    ("logs", "least"),
    [("ShadowLog", 14), ("SchedLog", 5), ("StarterLog.*", 4), ("StartLog", 4), ("epochs.ads", 16)],
)
def test_one_log_is_right_or_says_which_would_tell(endings, logs, least):
    found = explain(files(endings, logs))
    told = {job: run.cause for job, run in first_runs(found).items() if run.cause != "unknown"}
    told.pop(UNSEEN.get(logs), None)
    right = [job for job in told if job in STAGED]
    assert {job: told[job] for job in right} == {job: STAGED[job][0] for job in right}
    assert len(right) >= least
    assert all("would" in run.notes[-1] for run in found.evictions if run.cause == "unknown")


@pytest.mark.parametrize("name", ["history.ads", "history.json"])
def test_the_history_counts_the_runs_that_the_events_have(recorded, name):
    folder = recorded / "whole-pools/busy-day-21"
    events, history = explain([folder / "EventLog"]), explain([folder / name])
    assert Counter((e.job, e.cause) for e in history.evictions) == Counter(
        (e.job, e.cause) for e in events.evictions
    )
    lost = {story.job: story.time_lost for story in history.jobs}
    assert all(-1 <= lost[s.job] - s.time_lost <= 8 * len(s.runs) for s in events.jobs if s.runs)


def test_a_story_has_each_run_once(recorded, cli):
    folder = recorded / "whole-pools/endings-static"
    logs = files(folder, *EVERYTHING)
    (story,) = cli("explain", *logs, "--job", "1.2", "--format", "json").json["jobs"]
    assert [(run["slot"], run["cause"]) for run in story["runs"]] == [
        ("slot3", "vacate-command"),
        ("slot2", "rank"),
        ("slot3", "shutdown"),
    ]
    assert (story["user"], story["status"]) == ("alice@pool.example", "removed")
    assert story["time_lost"] == sum(run["ran"] for run in story["runs"]) > 25
    assert "job 1.2 of alice@pool.example: 3 runs" in cli("explain", *logs, "--job", "1.2").out


def test_each_eviction_event_of_a_busy_day_is_one_entry(recorded):
    days, total = files(recorded, "modern/busy-day-*"), 0
    for day in days:
        lines = enumerate((day / "EventLog").read_text().splitlines(), 1)
        events = [number for number, line in lines if line.startswith("004 ")]
        alone, together = explain([day / "EventLog"]), explain(files(day, "EventLog", *DAEMONS))
        assert sum(run.evicted for run in alone.evictions) == len(events), day
        quoted = [
            (line.number, run)
            for run in together.evictions
            for line in run.lines
            if line.raw.startswith(b"004 ")
        ]
        assert sorted(number for number, _ in quoted) == events, day
        assert len({run for _, run in quoted}) == len(events), day
        assert all(run.evicted and run.startd and run.cause in CODES[run.code] for _, run in quoted)
        assert {run.user.partition("@")[0] for run in together.evictions} <= {
            "alice",
            "bob",
            "carol",
        }
        total += len(events)
    assert (len(days), total) == (12, 212)


@pytest.mark.parametrize(
    "name",
    ["crashes/EventLog", "crashes/job.log", "endings-dynamic/EventLog", "busy-day-22/EventLog"],
)
def test_the_events_are_those_that_htcondor_reads(recorded, name):
    try:
        import htcondor2
    except ImportError:
        missing("htcondor")
    path = recorded / "whole-pools" / name
    theirs = [
        (f"{event.cluster}.{event.proc}", event.get("Reason"))
        for event in htcondor2.JobEventLog(str(path)).events(0)
        if event.type == htcondor2.JobEventType.JOB_EVICTED
    ]
    ours = Counter((run.job, run.reason) for run in explain([path]).evictions)
    assert theirs
    assert all(
        ours[job, reason] >= count for (job, reason), count in Counter(theirs).items() if reason
    )
    assert sum(ours.values()) >= len(theirs)


def test_a_startd_that_is_killed_loses_its_jobs(recorded):
    folder = recorded / "whole-pools/crashes"
    assert entries(explain([folder / "EventLog"]))[:2] == [("lease-expired", True)] * 2
    for logs in ("StartLog",), EVERYTHING:
        assert entries(explain(files(folder, *logs)))[:2] == [("failure", True)] * 2
    assert len(explain(files(folder, *EVERYTHING)).evictions) == 4


@pytest.mark.parametrize("logs", [("StartLog",), ("EventLog",), ("EventLog", *DAEMONS)], ids=len)
def test_a_failing_job_that_evicts_others(recorded, logs):
    found = explain(files(recorded / "modern/failing-job-bounces", *logs))
    (finding,) = (each for each in found.findings if each.code == "failing-job-evicts")
    assert (finding.jobs[0], finding.count) == ("2.0", 16 if "StartLog" in logs else 15)


def test_the_config_tells_why_a_dynamic_slot_was_taken(recorded):
    for folder in files(recorded, "modern/pslot-preemption-*"):
        expected = re.findall(r'"cause": "(.*?)"', (folder / "evictions.json").read_text())
        found = explain(files(folder, "EventLog", *DAEMONS), configs=[folder / "condor_config"])
        assert [run.cause for run in found.evictions] == expected, folder


def event(number, minute, text, *body):
    head = f"{number:03} (042.000.000) 05/04 08:{minute:02}:00 {text}"
    return "".join(f"{line}\n" for line in (head, *(f"\t{each}" for each in body), "..."))


def held(code):
    return event(12, 11, "Job was held.", "For a reason", f"Code {code} Subcode 0")


REMOVAL = "Job was aborted.", "via condor_rm (by user alice)"
SUSPENSION = event(10, 2, "Job was suspended.") + event(11, 4, "Job was unsuspended.")
EXECUTES = event(1, 1, "Job executing on host: <192.0.2.20:9618>")
NO_OUTPUT = event(21, 11, "Error from starter on slot1@192.0.2.20:", "Failed", "Code 13 Subcode 2")
OUT_OF_MEMORY = event(7, 11, "Shadow exception!", "Error: Job has gone over cgroup memory limit")
EVICTED = event(4, 11, "Job was evicted.", "(0) Job was not checkpointed.")


@pytest.mark.parametrize(
    ("ending", "cause", "fate", "lost"),
    [
        (EVICTED, "unknown", "requeued", 600),
        (EVICTED.replace("(0) Job was not", "(1) Job was"), "unknown", "requeued", 0),
        (EVICTED + event(9, 11, *REMOVAL), "user-command", "removed", 600),
        (EVICTED + event(9, 30, *REMOVAL), "unknown", "requeued", 600),
        (event(7, 11, "Shadow exception!", "Error") + held(13), "failure", "held", 600),
        (held(34), "job-limit", "held", 600),
        (NO_OUTPUT + EVICTED + held(12), "failure", "held", 600),
        (OUT_OF_MEMORY + held(34), "job-limit", "held", 600),
        (OUT_OF_MEMORY + event(9, 11, *REMOVAL), "job-limit", "requeued", 600),
        (event(7, 11, "Shadow exception!", "Error") + held(3), "failure", "requeued", 600),
        (SUSPENSION + EVICTED, "unknown", "requeued", 480),
        (event(4, 11, "Job was evicted. Code 1016 Subcode 0"), "hibernation", "requeued", 600),
    ],
)  # fmt: skip
def test_events_of_older_releases(explained, ending, cause, fate, lost):
    found = explained(EXECUTES + ending)
    assert [(e.cause, e.fate, e.machine) for e in found.evictions] == [(cause, fate, "192.0.2.20")]
    assert found.jobs[0].time_lost == lost


@pytest.mark.parametrize(
    "line",
    [
        "743770368  -  Run Bytes Sent By Job",
        "1743770368  -  Run Bytes Received By Job",
        "01/01/27 00:00:01 ERROR: a line of the starter's",
    ],
)
def test_a_line_of_an_event_that_begins_like_a_timestamp(explained, line):
    evicted = event(4, 11, "Job was evicted. Code 1005 Subcode 0", line, "Reason: it went")
    found = explained(EXECUTES + evicted + event(1, 12, "Job executing on host: <192.0.2.20:9618>"))
    assert [e.reason for e in found.evictions] == ["it went"]
    assert len(found.unread) == ("ERROR" in line)


def test_a_job_that_is_evicted_once_and_then_removed_is_in_no_loop(explained):
    again = event(1, 20, "Job executing on host: <192.0.2.20:9618>") + event(9, 30, *REMOVAL)
    found = explained(EXECUTES + EVICTED + again)
    assert (len(found.evictions), list(found.findings)) == (2, [])


def test_an_event_without_a_job_id_is_an_entry(explained):
    assert len(explained(re.sub(r"\([\d.]{5,}\)", "(-01.-01.-01)", EVICTED)).evictions) == 1


def test_a_job_that_is_held_as_it_waits_has_a_story_and_no_entry(explained):
    found = explained(event(12, 1, "Job was held.", "Too old", "Code 26 Subcode 0"))
    assert (found.evictions, found.jobs[0].status, found.jobs[0].reason) == ([], "held", "Too old")


def test_hibernation_in_a_start_log(explained):
    sleeps = """
        ! ResMgr: This machine is about to enter hibernation
        Changing state and activity: Claimed/Busy -> Preempting/Killing"""
    found = explained(log("25.7.2", RUNS, sleeps))
    assert (found.conforms, entries(found)) == (True, [("hibernation", True)])


def test_a_stated_version_gives_its_own_rules(explained):
    assert explained(log("24.0.14", FREE)).releases == ("24.0.14",)
    assert "newer than" in explained(log("26.0.1", RUNS, PREEMPT)).warnings[0]
