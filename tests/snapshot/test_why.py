"""`why`, against real runs and on variations of them."""

import json
import re

import pytest

JOB = r"^ClusterId = 2$"


def first(run):
    return run.json["starts"], next((each["code"] for each in run.json["reasons"]), None)


def test_each_recorded_reason_is_found_and_a_cure_too(recordings, pool):
    files = sorted(recordings.glob("modern/idle-*/why.json"))
    assert len(files) == 7
    for file in files:
        copy, recorded = pool(file.parent.name), json.loads(file.read_text())
        run = copy.why()
        assert (run.status, *first(run)) == (0, recorded["starts"], recorded["reason"])
        assert bool(run.json["suggestions"]) is not recorded["starts"]
        for cure in (each for each in run.json["suggestions"] if not each["commands"]):
            assert copy.why(*(f"--set={each}" for each in cure["set"])).json["starts"]


def test_a_clause_needs_no_config_but_a_quota_does(pool, cli):
    def alone(name):
        return cli("why", "2.0", "--snapshot", pool(name).ads, "--format", "json")

    run = alone("idle-requirements")
    assert (run.status, run.json["reasons"][0]["clauses"]) == (0, ["TARGET.HasScratchSSD =?= true"])
    run = alone("idle-group-quota")
    assert (run.status, *first(run), run.json["likely"]) == (3, None, "group-quota", False)


@pytest.mark.parametrize(
    ("change", "code", "command"),
    [
        ({"RequestMemory": 99_999}, "too-large", "condor_qedit 2.0 RequestMemory 16384"),
        ({"JobStatus": 5, "HoldReason": '"by user"'}, "held", "condor_release 2.0"),
        ({"JobStatus": 4}, "not-idle", None),
    ],
)
def test_reasons_in_the_job_itself(pool, change, code, command):
    copy = pool("idle-start-refuses")
    copy.drop("submitters", "bob")
    copy.edit("jobs", JOB, change | {"AccountingGroup": '"carol"'})
    copy.edit("slots", "PartitionableSlot = true", {"Cpus": 8, "Memory": 16384})
    run = copy.why()
    assert first(run) == (False, code)
    assert next((each["commands"][0] for each in run.json["suggestions"]), None) == command


def test_a_ceiling(pool):
    copy = pool("idle-will-start")
    (copy.ads / "bob").write_text(
        'Name1 = "bob@pool.example"\nPriority1 = 500.0\nCeiling1 = 0\nNumSubmittors = 1\n'
    )
    run = copy.why()
    assert first(run) == (False, "ceiling")
    assert run.json["suggestions"][0]["commands"] == [
        "condor_userprio -setceiling bob@pool.example 1"
    ]


def test_equal_jobs_start_in_their_order(pool):
    copy = pool("idle-concurrency-limit")
    copy.edit("jobs", JOB, lambda ad: ad + "\n\n" + ad.replace("ProcId = 0", "ProcId = 1"))
    assert first(copy.why("--set=MATLAB_LIMIT=3")) == (True, None)
    run = copy.why("--set=MATLAB_LIMIT=3", job="2.1")
    assert first(run) == (False, "concurrency-limit")
    assert {"set": [], "commands": ["condor_prio -p 1 2.1"]} in run.json["suggestions"]


def test_a_tie_is_an_answer_for_each_of_those_who_tie(pool):
    copy = pool("idle-concurrency-limit")
    rival = {"ClusterId = 2": "ClusterId = 3", '"bob"': '"carol"'}

    def twice(ad):
        other = ad
        for old, new in rival.items():
            other = other.replace(old, new)
        return f"{ad}\n\n{other}"

    copy.edit("jobs", JOB, twice)
    for job in ("2.0", "3.0"):
        run = copy.why("--set=MATLAB_LIMIT=3", job=job)
        assert (run.status, run.json["starts"]) == (0, None)


def test_free_cores_on_machines_too_small_for_the_job_are_fragments_too(pool):
    copy = pool("idle-fragmented")
    copy.edit("slots", '^Name = "slot2@', {"TotalSlotCpus": 2})
    copy.drop("slots", '^Name = "slot2_')
    copy.drop("jobs", '^RemoteHost = "slot2_')
    assert first(copy.why()) == (False, "fragmented")


def test_a_running_job_and_one_that_is_not_there(pool):
    copy = pool("idle-pool-full")
    assert first(copy.why(job="1.0")) == (True, "not-idle")
    assert (copy.why(job="7.0").status, copy.why(job="seven").status) == (2, 2)


def test_a_job_number_of_two_schedds_needs_the_schedds_name(pool):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, lambda ad: ad + "\n\n" + ad.replace('JobId = "pool@', 'JobId = "two@'))
    assert "two@node1.pool.example#2.0" in copy.why().err
    assert copy.why(job="two@node1.pool.example#2.0").json["starts"]


def test_a_users_text_stays_text(pool, cli):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, {"Requirements": 'TARGET.Arch == "[red]\x1b[2J"'})
    out = cli("why", "2.0", *copy.options).out
    assert "[red]\\x1b[2J" in out and "\x1b" not in out


@pytest.mark.parametrize(
    ("name", "status", "starts"),
    [
        ("idle-group-quota", 0, False),
        ("idle-concurrency-limit", 0, False),
        ("idle-fragmented", 0, False),
        ("idle-will-start", 3, None),
    ],
)
def test_a_search_that_is_cut_answers_only_what_no_tie_can_change(pool, name, status, starts):
    run = pool(name).why("--timeout", "0")
    assert (run.status, run.json["starts"]) == (status, starts)


def test_a_job_may_be_named_by_its_global_id(pool):
    copy = pool("idle-will-start")
    copy.drop("submitters", "bob")
    copy.edit("jobs", JOB, {"GlobalJobId": '"ap@host#2.0#1798778893"'})
    for name in ("ap@host#2.0#1798778893", "ap@host#2.0", "ap@host#2"):
        assert copy.why(job=name).json["starts"]


@pytest.mark.parametrize(
    ("change", "options", "is_known"),
    [
        ({"PeriodicRelease": "time() - QDate > 60"}, [], False),
        ({"PeriodicRelease": "time() - QDate > 86400"}, [], True),
        ({"PeriodicRelease": "true", "HoldReasonCode": 1}, [], True),
        ({"HoldReasonCode": 16}, [], False),
        ({}, ["--set=SYSTEM_PERIODIC_RELEASE=JobRunCount =!= 10"], False),
    ],
)
def test_a_hold_that_may_lift_itself_is_unknown(pool, change, options, is_known):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, {"JobStatus": 5} | change)
    assert first(copy.why(*options)) == (False if is_known else None, "held")
    assert copy.outcomes(*options).json["complete"] is is_known


@pytest.mark.parametrize(
    ("clause", "starts"),
    [
        ("time() > QDate + 60", None),
        ("time() > QDate + 86400", False),
        ("time() < QDate + 60", True),
        ("time() > QDate + 600 && time() < QDate + 900", None),
        ("time() > QDate + 6000 && time() < QDate + 9000", False),
    ],
)
def test_a_job_that_waits_for_the_clock_is_unknown_if_its_time_is_near(pool, clause, starts):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, {"Requirements": clause})
    assert copy.why().json["starts"] is starts
    assert copy.outcomes().json["complete"] is (starts is not None)


@pytest.mark.parametrize(("opens", "starts"), [(600, None), (6000, False)])
@pytest.mark.parametrize(
    ("requirements", "start", "settings"),
    [
        ("true", "time() > TARGET.Opens && time() < TARGET.Opens + 60", []),
        ("time() > Opens", "time() < TARGET.Opens + 60", []),
        ("TARGET.IsOpen", "true", []),
        ("true", "ifThenElse(TARGET.RequestCpus > 0, IsOpen, false)", []),
        ("time() > Opens", "true", ["--set=START=time() < TARGET.Opens + 60"]),
        ("time() > Opens", "true", ["--set=NEGOTIATOR_JOB_CONSTRAINT=time() < Opens + 60"]),
    ],
)
def test_a_window_that_takes_both_ads_to_see(pool, requirements, start, settings, opens, starts):
    copy = pool("idle-will-start")
    at = int(re.search(r"(?m)^QDate = (\d+)", (copy.ads / "jobs.ads").read_text())[1]) + opens
    copy.edit("jobs", JOB, {"Requirements": requirements, "Opens": at})
    copy.edit("slots", "^Start = ", {"Start": start, "IsOpen": f"(time() - {at}) / 30 == 1"})
    assert copy.why(*settings).json["starts"] is starts
    assert copy.outcomes(*settings).json["complete"] is (starts is not None)


def test_too_many_pairs_that_read_the_clock_are_unknown(pool, monkeypatch):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, {"Requirements": "time() > QDate + 86400"})
    monkeypatch.setattr("protocol_model.analyses.outcomes.live.windows.MOST_PAIRS", -2)
    run = copy.why()
    assert run.json["starts"] is None
    assert "too many unlike jobs and slots" in run.json["doubts"][0]


def test_a_job_that_fits_no_slot_here_may_flock(pool):
    assert pool("idle-requirements").why("--set=FLOCK_TO=cm.example").json["starts"] is None


def test_no_reason_shows_a_jobs_arguments(pool):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, {"Args": '"hush"', "Requirements": 'Args == "other"'})
    assert "hush" not in copy.why().out
    failed = "\"Failed to execute 'a' with arguments hush: (errno=2: 'No such file')\""
    copy.edit("jobs", JOB, {"JobStatus": 5, "HoldReason": failed})
    assert copy.why().json["reasons"][0]["text"].endswith("'a': (errno=2: 'No such file').")


def test_a_claim_from_a_schedd_without_job_ads_shows_that_its_queue_is_missing(pool):
    copy = pool("idle-will-start")
    (copy.ads / "submitters.ads").unlink()
    copy.drop("jobs", "^ClusterId = 1$")
    copy.edit("slots", "^GlobalJobId", {"GlobalJobId": '"other#1.0#1"'})
    assert "lack the idle jobs of alice" in copy.why().json["doubts"][0]


def test_a_schedd_that_may_run_no_job_starts_none(pool):
    copy = pool("idle-will-start")
    schedd = 'MyType = "Scheduler"\nName = "pool@node1.pool.example"\nMaxJobsRunning = 0\n\n'
    (copy.ads / "schedd.ads").write_text(schedd)
    assert "MAX_JOBS_RUNNING" in copy.why().json["doubts"][0]


def test_no_cure_drops_what_the_job_cannot_run_without(pool):
    copy = pool("idle-will-start")
    copy.edit("jobs", JOB, {"WantDocker": "true", "Requirements": "TARGET.HasDocker"})
    run = copy.why()
    assert (*first(run), run.json["suggestions"]) == (False, "job-requirements", [])
