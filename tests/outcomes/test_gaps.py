"""What could change the outcome and is not modelled gives "unknown" or a refusal that names it."""

import re

import pytest

from protocol_model.errors import BadInput

from .pools import PRIORITY_TEST, groups, static

CRON = {"STARTD_CRON_JOBLIST": "probe", "STARTD_CRON_probe_PREFIX": "Probe"}
PHASES = {"alice": 2}, {"bob": 1}


@pytest.mark.parametrize(
    ("knobs", "named"),
    [
        ({"USE_GLOBAL_JOB_PRIOS": True}, "USE_GLOBAL_JOB_PRIOS"),
        ({"NEGOTIATOR_SUBMITTER_CONSTRAINT": "HeldJobs < 9"}, "NEGOTIATOR_SUBMITTER_CONSTRAINT"),
        (CRON | {"START": "ProbeOk =!= false"}, "STARTD_CRON_JOBLIST"),
        (CRON | {"START": "ProbeOk", "STARTD_ATTRS": "ProbeOk", "ProbeOk": True}, "ProbeOk"),
        ({"START": "Has_avx2"}, "Has_avx2"),
        ({"PRIORITY_HALFLIFE": 10}, "PRIORITY_HALFLIFE"),
        ({"MAX_JOBS_RUNNING": 1}, "MAX_JOBS_RUNNING"),
        ({"START": "KeyboardIdle > 900"}, "KeyboardIdle"),
        ({"START": "Memory > 100"}, "MEMORY"),
        ({"START": "SubmitterUserPrio < 9"}, "SubmitterUserPrio"),
        ({"RANK": 'User == "bob@example.org"'}, "UID_DOMAIN"),
        ({"PREEMPT": True}, "PREEMPT"),
        ({"PREEMPT": "time() - JobStart > 600"}, "JobStart"),
        ({"PREEMPT": "MemoryUsage > Memory / 2"}, "MemoryUsage"),
        ({"PREEMPT": "MemoryUsage > 50"}, "MemoryUsage"),
        ({"PREEMPT": "NumJobStarts > 1"}, "NumJobStarts"),
        ({"PREEMPT": "KeyboardIdle < 60"}, "KeyboardIdle"),
        (
            {"PREEMPT": "Old", "STARTD_ATTRS": "Old", "Old": "TotalJobRunTime > 9"},
            "TotalJobRunTime",
        ),
        ({"PREEMPTION_REQUIREMENTS": "random(2) == 0"}, "random"),
        ({"PREEMPTION_REQUIREMENTS": "time() - EnteredCurrentState > 60"}, "EnteredCurrentState"),
        ({"PREEMPTION_REQUIREMENTS": True, "MAXJOBRETIREMENTTIME": 60}, "MAXJOBRETIREMENTTIME"),
    ],
)
def test_unknown(predict, knobs, named):
    prediction = predict(static(2) | knobs, *PHASES)
    assert named in " ".join(prediction.gaps)
    assert {result.verdict for result in prediction.results} == {"unknown"}
    assert prediction.settles is None


@pytest.mark.parametrize(
    "knobs",
    [
        CRON | {"START": "Unrelated =!= false"},
        {"STARTD_CRON_JOBLIST": "probe", "START": "Cpus > 0 && TARGET.Wanted =!= false"},
        {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST, "PREEMPTION_RANK": "0 - TotalJobRunTime"},
        {"MAX_JOBS_RUNNING": 500},
        {"PREEMPT": "time() - JobStart > 86400 || TotalJobRunTime > 86400"},
        dict.fromkeys(("PREEMPT", "WANT_HOLD"), "MemoryUsage > Memory || DiskUsage > Disk"),
        {"MAXJOBRETIREMENTTIME": 60},
        {"START": "true || KeyboardIdle > 900"},
        {"START": "HasScratch", "STARTD_ATTRS": "HasScratch", "HasScratch": True},
    ],
)
def test_what_cannot_change_the_outcome_raises_no_doubt(predict, knobs):
    assert predict(static(2) | knobs, *PHASES).complete


@pytest.mark.parametrize(
    ("line", "is_known"),
    [
        ("request_memory = 1GB", True),
        ("request_memory = 1025", False),
        ("request_memory = 100 * 20", False),
        ("requirements = HasFileTransfer", True),
    ],
)
def test_only_a_small_job_surely_fits_a_machine_of_unknown_size(predict, line, is_known):
    prediction = predict(static(2), f"{line}\nqueue 3\n")
    assert prediction.complete is is_known
    assert prediction.outcomes[0].jobs["user"] == {"running": 2, "idle": 1}


@pytest.mark.parametrize(("second", "is_known"), [("ann", True), ("cid", False)])
def test_an_unknown_rank_is_a_gap_only_if_the_order_changes_the_outcome(predict, second, is_known):
    knobs = static(2) | {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST, "PREEMPTION_RANK": "JobStart"}
    smaller = f'+AccountingGroup = "{second}"\nrequest_memory = 1\nqueue'
    prediction = predict(knobs, {"ann": 1}, smaller, {"ben": 1}, factors={"ben": 10})
    assert prediction.complete is is_known


@pytest.mark.parametrize(("factor", "is_known"), [(1000, True), (10, False)])
def test_what_an_eviction_changes_is_a_gap_only_if_a_job_is_evicted(predict, factor, is_known):
    knobs = static(1) | {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST}
    phases = {"ann": (1, "requirements = NumJobStarts == 0")}, {"ben": 1}
    assert predict(knobs, *phases, factors={"ben": factor}).complete is is_known


def test_a_required_kind_of_gpu_is_a_gap_with_a_table_that_is_of_use(predict):
    jobs = "request_gpus = 1\ngpus_minimum_capability = 7.5\nqueue 3"
    prediction = predict({"NUM_CPUS": 4, "MACHINE_RESOURCE_GPUs": 2}, jobs)
    assert ["a kind of GPUs" in gap for gap in prediction.gaps] == [True]
    assert prediction.outcomes[0].jobs["user"]["running"] == 2


def test_the_scope_says_what_is_taken_as_given(predict):
    prediction = predict(static(2) | CRON, "container_image = docker://alpine\nqueue 3")
    assert (prediction.complete, prediction.outcomes[0].jobs["user"]["running"]) == (True, 2)
    assert "cron jobs are taken to set none of HTCondor's own" in prediction.scope
    assert "can run containers" in prediction.scope
    assert "more than it requested" not in prediction.scope


def test_a_short_retirement_gives_the_outcomes_before_and_after_it(predict):
    knobs = static(2) | {"PREEMPTION_REQUIREMENTS": PRIORITY_TEST, "MAXJOBRETIREMENTTIME": 60}
    prediction = predict(knobs, *PHASES, factors={"bob": 10})
    assert [outcome.jobs["bob"]["running"] for outcome in prediction.outcomes] == [0, 1]


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("universe = parallel\nmachine_count = 2", "Universe"),
        ("periodic_hold = time() - EnteredCurrentStatus > 600", "PeriodicHold"),
        ("periodic_hold = time() - EnteredCurrentStatus > 86400", None),
        ("periodic_remove = NumJobStarts > 0", "PeriodicRemove"),
        ("periodic_remove = JobStatus == 5", None),
        ("periodic_remove = RemoteWallClockTime > 4", "PeriodicRemove"),
        ("periodic_remove = time() - ShadowBday > 4", "PeriodicRemove"),
        ("periodic_remove = MachineAttrCpus0 > 0", "PeriodicRemove"),
        ("allowed_job_duration = 10", "AllowedJobDuration"),
        ("allowed_execute_duration = 86400", None),
        ("periodic_remove = RemoteHost =!= undefined", "PeriodicRemove"),
        ("periodic_hold = MemoryUsage > 100\nrequest_memory = 200", "PeriodicHold"),
        ("periodic_hold = MemoryUsage > RequestMemory || NumHolds > 3", None),
        ("hold = true\nperiodic_release = true", "PeriodicRelease"),
        ("hold = true", None),
    ],
)
def test_a_line_of_a_submit_file_is_a_gap_only_if_it_can_matter(predict, line, named):
    gaps = " ".join(predict(static(2), f"{line}\nqueue\n").gaps)
    assert re.search(rf"0\.sub:\d: .*{named}", gaps) if named else not gaps


@pytest.mark.parametrize(
    ("test", "matters", "matters_with_evictions"),
    [
        ("JobStatus == 2 && time() - EnteredCurrentStatus > 4 * 3600", False, False),
        ("DiskUsage_RAW > 10 * RequestDisk || RemoteUserCpu > 86400 * RequestCpus", False, False),
        ("time() - JobCurrentStartDate > 86400 || RemoteWallClockTime > 86400", False, False),
        ("JobStatus == 1 && NumJobStarts > 0", False, True),
        ("RemoteWallClockTime > 60 && RemoteUserCpu < 1", True, True),
        ("RemoteWallClockTime > 60 && RemoteWallClockTime < 120", True, True),
        ("RemoteWallClockTime > 600 && CpusUsage < 0.1", True, True),
        ('AccountingGroup == "alice"', True, True),
        ("(", True, True),
    ],
)
def test_the_schedds_limits_are_gaps_if_they_act_soon(
    predict, test, matters, matters_with_evictions
):
    knobs = static(2) | {"SYSTEM_PERIODIC_REMOVE": test}
    assert bool(predict(knobs, *PHASES).gaps) is matters
    knobs["PREEMPTION_REQUIREMENTS"] = PRIORITY_TEST
    assert bool(predict(knobs, *PHASES, factors={"bob": 10}).gaps) is matters_with_evictions


def test_the_schedds_release_policy_is_a_gap_only_with_held_jobs(predict):
    config = static(2) | {"SYSTEM_PERIODIC_RELEASE": "NumHolds < 3"}
    assert "SYSTEM_PERIODIC_RELEASE" in predict(config, "hold = true\nqueue\n").gaps[0]
    assert not predict(config, "queue\n").gaps


def test_a_submitter_with_an_at_sign_is_a_gap(predict):
    """A real pool of 25.7.2 left its jobs idle beside free slots."""
    assert "has an @" in predict(static(2), {"a.u@other.org": 1}).gaps[0]


def test_an_accounting_group_that_is_no_string_is_refused(predict):
    with pytest.raises(BadInput, match=r"0\.sub:1: AccountingGroup"):
        predict(static(2), "+AccountingGroup = a.bob\nqueue\n")


@pytest.mark.parametrize(
    ("knobs", "named"),
    [
        ({}, "NUM_CPUS"),
        (static(2) | groups(a=1.5), "GROUP_QUOTA_DYNAMIC_a must be at most 1"),
        (static(2) | {"START": "1 +"}, "START cannot be used"),
    ],
)
def test_a_config_that_gives_no_pool_is_refused(predict, knobs, named):
    with pytest.raises(BadInput, match=named):
        predict(knobs, *PHASES)


def test_likely_mistakes_are_noted(predict):
    prediction = predict(static(2) | groups(a_x=1), *PHASES, factors={"alcie": 10})
    assert ["a.x" in prediction.warnings[0], "alcie" in prediction.warnings[1]] == [True, True]
