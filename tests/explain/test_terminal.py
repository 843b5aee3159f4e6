"""The terminal gives the answer first, and tells once what repeats."""

import json
from datetime import datetime, timedelta

HOST = "Job executing on host: <10.0.0.{}:9618>"
EVICTED = "Job was evicted.\n\t(0) CPU times"


def write_log(path, events):
    """Each event is a minute after the one before."""
    times = (datetime(2024, 3, 1) + timedelta(minutes=n) for n in range(len(events)))
    path.write_text(
        "".join(
            f"{code:03} ({job:03}.000.000) {time} {text}\n...\n"
            for (code, job, text), time in zip(events, times, strict=True)
        )
    )
    return path


def evictions(job, count):
    return [e for n in range(count) for e in ((1, job, HOST.format(n % 3)), (4, job, EVICTED))]


def held(job, reason, code=13):
    return 12, job, f"Job was held.\n\t{reason}\n\tCode {code} Subcode 0"


def test_repeats_hide_neither_a_rare_cause_nor_the_worst_job(cli, tmp_path):
    events = [event for job in range(1, 20) for event in evictions(job, 2)]
    events += [*evictions(20, 300), (1, 21, HOST.format(9)), held(21, "No input")]
    log = write_log(tmp_path / "job.log", events)
    out = cli("explain", log).out
    assert out.startswith("These logs show 339 evictions of 21 jobs.\n")
    assert len(out.splitlines()) < 60
    assert "says  No input (code 13)" in out
    assert "337 more with this cause since 2024-03-01 00:01:00, after 1m 00s each" in out
    assert "300 runs from 2024-03-01 01:16:00 to 2024-03-01 11:15:00, for 1m 00s each" in out
    assert out.split("evict-and-restart: ")[1].startswith("Job 20.0 ")
    assert "give --limit 339" in out
    whole = cli("explain", log, "--limit", 339).out
    assert (whole.count("\n  cause "), "Not shown" in whole) == (339, False)


def test_jobs_that_are_held_alike_are_told_once(cli, tmp_path):
    events = [held(job, f"Wait for in.{job}", 1) for job in range(1, 50)] + [
        held(50, "No proxy", 1)
    ]
    out = cli("explain", write_log(tmp_path / "job.log", events)).out
    assert (out.count("Wait for"), out.count("No proxy")) == (1, 1)
    assert "48 more like it: jobs 2.0, 3.0, 4.0 and 45 more" in out


def test_a_hold_reason_stays_text_on_its_own_line(cli, tmp_path):
    job = {"Cluster": 1, "Proc": 0, "Subproc": 0, "EventTime": "2024-03-01T00:00:00"}
    start = {"MyType": "ExecuteEvent", "EventTypeNumber": 1, "ExecuteHost": "<10.0.0.1:9618>"}
    hold = {"MyType": "JobHeldEvent", "EventTypeNumber": 12, "HoldReasonCode": 13}
    hold["HoldReason"] = "<b>[red]\x1b[2J\nNo job was evicted"
    log = tmp_path / "job.log"
    log.write_text("".join(f"{json.dumps(job | each, indent=4)}\n" for each in (start, hold)))
    out = cli("explain", log, "--out", tmp_path).out
    assert r"<b>[red]\x1b[2J" in out
    assert "\nNo job" not in out
    assert "&lt;b&gt;[red]" in (tmp_path / "index.html").read_text()
