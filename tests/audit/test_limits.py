"""What ends a run apart from the startd's preemption, and what becomes of the job."""

import pytest

from protocol_model.analyses.audit import UNPROVOKED

RUNS = "JobStatus == 2 && time() - JobCurrentStartDate"
DEFRAG = "DEFRAG_DRAINING_MACHINES_PER_HOUR = 30; MAXJOBRETIREMENTTIME = 1000;"
SLEEPS = "HIBERNATE_CHECK_INTERVAL = 300; HIBERNATE ="
SUSPENDS = "WANT_SUSPEND = true; SUSPEND = TotalJobRunTime > 60;"
STATIC = "use FEATURE : StaticSlots;"


def reasons(result):
    assert not result.gaps
    return {
        (cause, each.knob, each.earliest, each.fate)
        for cause in UNPROVOKED
        for each in result.causes[cause].reasons
    }


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (f"SYSTEM_PERIODIC_HOLD = {RUNS} > 15", ("job-limit", "SYSTEM_PERIODIC_HOLD", 16, "held")),
        (
            f"SYSTEM_PERIODIC_REMOVE_NAMES = Old; SYSTEM_PERIODIC_REMOVE_Old = {RUNS} >= 9",
            ("job-limit", "SYSTEM_PERIODIC_REMOVE_Old", 9, "removed"),
        ),
        (
            "SHADOW.SYSTEM_PERIODIC_VACATE = time() - EnteredCurrentStatus > 5",
            ("job-limit", "SYSTEM_PERIODIC_VACATE", 6, "requeued"),
        ),
        ("SYSTEM_PERIODIC_REMOVE = JobStatus == 5", None),
        (
            f"{SUSPENDS} CONTINUE = true; SYSTEM_PERIODIC_HOLD = {RUNS} > 999",
            ("job-limit", "SYSTEM_PERIODIC_HOLD", 61, "held"),
        ),
        (
            "SUBMIT_ATTRS = AllowedJobDuration; AllowedJobDuration = 50",
            ("job-limit", "AllowedJobDuration", 50, "held"),
        ),
        ("CGROUP_MEMORY_LIMIT_POLICY = hard", None),
        (
            "CGROUP_MEMORY_LIMIT_POLICY = custom; CGROUP_HARD_MEMORY_LIMIT_EXPR = Memory * 2",
            ("job-limit", "CGROUP_HARD_MEMORY_LIMIT_EXPR", 0, "held"),
        ),
        ("STARTER_RLIMIT_AS = 4000", ("job-limit", "STARTER_RLIMIT_AS", 0, "removed")),
        (DEFRAG, ("defrag", "DEFRAG_DRAINING_MACHINES_PER_HOUR", 400, "requeued")),
        (
            f"{DEFRAG} DEFRAG_DRAINING_SCHEDULE = quick",
            ("defrag", "DEFRAG_DRAINING_SCHEDULE", 0, "requeued"),
        ),
        (f"{DEFRAG} {STATIC} DEFRAG_REQUIREMENTS = true", None),
        (f"{DEFRAG} DEFRAG_MAX_CONCURRENT_DRAINING = 0", None),
        (f"{DEFRAG} NUM_CPUS = 4; DEFRAG_REQUIREMENTS = TotalCpus >= 8", None),
        (f'{SLEEPS} ClockMin < 360 ? "RAM" : "NONE"', ("hibernation", "HIBERNATE", 0, "requeued")),
        (f'{SLEEPS} State == "Unclaimed" ? "RAM" : "NONE"', None),
        ('HIBERNATE = "RAM"', None),
        (f"{SUSPENDS} CONTINUE = false", ("suspension", "SUSPEND", 61, "suspended")),
        (f"{SUSPENDS} CONTINUE = KeyboardIdle > 60", ("suspension", "SUSPEND", 61, "suspended")),
        (f"{SUSPENDS} CONTINUE = time() - EnteredCurrentActivity > 600", None),
        (f"{SUSPENDS} CONTINUE = ClockMin < 480 && ClockDay == 0", None),
        (
            "SCHEDD.DAEMON_SHUTDOWN = TotalIdleJobs == 0",
            ("daemon-shutdown", "DAEMON_SHUTDOWN", 0, "requeued"),
        ),
    ],
)
def test_a_limit_of_the_config(audited, config, expected):
    assert reasons(audited(config)) == ({expected} if expected else set())


@pytest.mark.parametrize(
    ("submit", "expected"),
    [
        ("allowed_job_duration = 15", ("AllowedJobDuration", 15, "held")),
        ("allowed_execute_duration = 15", ("AllowedExecuteDuration", 16, "held")),
        ("+AllowedJobDuration = 7.5", ("AllowedJobDuration", 7, "held")),
        (f"periodic_remove = {RUNS} > 20", ("PeriodicRemove", 21, "removed")),
        (f"periodic_vacate = {RUNS} > 20", ("PeriodicVacate", 21, "requeued")),
    ],
)
def test_a_limit_of_the_job(audited, submit, expected):
    assert reasons(audited("", f"{submit}; queue")) == {("job-limit", *expected)}


@pytest.mark.parametrize(("is_warning", "seconds"), [(False, 601), (True, 0)])
def test_a_job_has_met_the_submit_requirements(earliest, is_warning, seconds):
    config = f"""SYSTEM_PERIODIC_REMOVE = {RUNS} > MaxRuntime; SUBMIT_REQUIREMENT_NAMES = Long;
        SUBMIT_REQUIREMENT_Long = MaxRuntime >= 600;
        SUBMIT_REQUIREMENT_Long_IS_WARNING = {is_warning}"""
    assert earliest(config) == {"job-limit": seconds}


@pytest.mark.parametrize(("daemon", "seconds"), [("STARTD", 3000), ("MASTER", 1800)])
def test_the_masters_timeout_cuts_only_a_shutdown_that_it_began(audited, daemon, seconds):
    """As on real daemons."""
    config = "MAXJOBRETIREMENTTIME = 9999; STARTD.SHUTDOWN_GRACEFUL_TIMEOUT = 3000"
    causes = audited(f"{config}; {daemon}.DAEMON_SHUTDOWN = Old").causes
    assert (causes["daemon-shutdown"].earliest, causes["shutdown"].graceful) == (seconds, 1800)


def test_a_job_that_a_drain_admits_has_no_retirement(audited):
    result = audited(f"{DEFRAG} DEFRAG_DRAINING_START_EXPR = TARGET.Filler")
    assert [each.earliest for each in result.causes["defrag"].reasons] == [0, 400]


def test_a_drain_without_a_start_of_its_own_takes_the_startds(earliest):
    config = f"{DEFRAG} DEFAULT_DRAINING_START_EXPR = true;"
    assert earliest(config) == {"defrag": 400}
    assert earliest(f"{config} DEFRAG_DRAINING_START_EXPR =") == {"defrag": 0}


@pytest.mark.parametrize(("picks", "found"), [("true", {"defrag": 400}), ("PartitionableSlot", {})])
def test_an_old_defrag_can_drain_static_slots(earliest, picks, found):
    assert earliest(f"{DEFRAG} DEFRAG_REQUIREMENTS = {picks}", release="8.8") == found


def test_an_old_release_holds_a_job_whose_policy_is_undefined(audited):
    submit = "periodic_remove = JobStatus == 2 && Unset > 1; queue"
    assert reasons(audited("", submit)) == set()
    assert reasons(audited("", submit, release="8.8")) == {
        ("job-limit", "PeriodicRemove", 0, "held")
    }


@pytest.mark.parametrize(
    ("config", "well_behaved"),
    [
        ("STARTD_ENFORCE_DISK_LIMITS = true", 0),  # A thick volume is full at 98%.
        ("STARTD_ENFORCE_DISK_LIMITS = true; LVM_USE_THIN_PROVISIONING = true", None),
        ("SYSTEM_PERIODIC_HOLD = MemoryUsage > MachineAttrMemory0", None),
        ("SYSTEM_PERIODIC_HOLD = MemoryUsage > MemoryProvisioned", None),
        ("SYSTEM_PERIODIC_HOLD = ResidentSetSize_RAW > 1024 * RequestMemory", None),
    ],
)
def test_a_limit_on_usage(audited, config, well_behaved):
    result = audited(config)
    assert (result.any_job_runtime, result.well_behaved_runtime) == (0, well_behaved)
    assert ([each.fate for each in result.causes["job-limit"].reasons], result.findings) == (
        ["held"],
        (),
    )


def test_a_limit_that_htcondor_may_not_enforce_counts_and_says_so(audited):
    result = audited(f"SYSTEM_PERIODIC_VACATE = {RUNS} > 5")
    assert result.guaranteed_runtime == 6
    assert result.causes["job-limit"].approximate
    assert [each.code for each in result.findings] == ["limit-is-not-enforced"]


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        (f"JobStatus == 2 && (ImageSize > 9 || {RUNS} > 50)", [(0, ""), (51, "")]),
        (f"(ImageSize > 9 || {RUNS} > 50) is true", [(0, ""), (51, "")]),
        (f"MemoryUsage > RequestMemory ? true : {RUNS} > 50", [(0, "usage"), (51, "")]),
        ("RemoteWallClockTime > 50", [(0, "rerun"), (51, "")]),
        ("time() - JobStartDate > 50", [(0, "rerun"), (51, "")]),
        ("time() - JobCurrentStartExecutingDate > 50", [(0, "rerun"), (51, "")]),
        ("NumJobStarts > 3", [(0, "rerun")]),
    ],
)
def test_the_reasons_within_one_limit(audited, limit, expected):
    found = audited(f"SYSTEM_PERIODIC_HOLD = {limit}").causes["job-limit"].reasons
    needs = [
        (r.earliest, "usage" * r.spares_well_behaved + "rerun" * r.spares_first_run) for r in found
    ]
    assert needs == expected


def test_the_answer_has_the_first_runs_figure(cli, write):
    config = write("SYSTEM_PERIODIC_REMOVE = RemoteWallClockTime > 50")
    assert "in its first run can be removed after 51 s" in cli("audit", config).out
    first_run = ("--assume", "TARGET.NumShadowStarts == 1")
    assert cli("audit", config, *first_run, "--require-runtime", "51").status == 0


def test_an_early_reason_hides_no_later_one(audited):
    result = audited(
        f"""PREEMPT = TotalJobRunTime > 60; use POLICY : HOLD_IF_MEMORY_EXCEEDED;
        SYSTEM_PERIODIC_HOLD = {RUNS} > 500 || NumJobStarts > 9"""
    )
    found = {
        cause: [(r.earliest, r.fate, r.spares_well_behaved) for r in result.causes[cause].reasons]
        for cause in ("preempt-expression", "job-limit")
    }
    assert found == {
        "preempt-expression": [(0, "held", True), (61, "requeued", False)],
        "job-limit": [(0, "held", False), (501, "held", False)],
    }


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", (0, 0, 0)),
        ("MAXJOBRETIREMENTTIME = 86400", (85800, 85800, 1800)),
        ("MAXJOBRETIREMENTTIME = 900; DEFAULT_DRAINING_START_EXPR = true", (300, 0, 300)),
    ],
)
def test_graceful_commands(audited, config, expected):
    causes = [audited(config).causes[each] for each in ("vacate-command", "drain", "shutdown")]
    assert tuple(each.graceful for each in causes) == expected
    assert {each.earliest for each in causes} == {0}


@pytest.mark.usefixtures("without_witnesses")
@pytest.mark.parametrize(
    ("template", "any_job", "well_behaved", "fate"),
    [
        ("Always_Run_Jobs", None, None, None),
        ("Desktop", 0, 0, "requeued"),
        ("Desktop_Idle", 0, 0, "requeued"),
        ("Desktop_Hours(8, 17)", 0, 0, "requeued"),
        ("UWCS_Desktop", 0, 0, "requeued"),
        ("Limit_Job_Runtimes(7200)", 7201, 7201, "requeued"),
        ("Preempt_If_Runtime_Exceeds(7200)", 7201, 7201, "requeued"),
        ("Hold_If_Runtime_Exceeds(7200)", 7201, 7201, "held"),
        ("Startd_Publish_CpusUsage", None, None, None),
        ("Preempt_If_Cpus_Exceeded", 0, None, "requeued"),
        ("Hold_If_Cpus_Exceeded", 0, None, "held"),
        ("Preempt_If_Disk_Exceeded", 0, None, "requeued"),
        ("Hold_If_Disk_Exceeded", 0, None, "held"),
        ("Preempt_If_Memory_Exceeded", 0, None, "requeued"),
        ("Hold_If_Memory_Exceeded", 0, None, "held"),
        ("Preempt_If(Old)", 100, 100, "requeued"),
        ("Want_Hold_If(Old, 7, too old)", 100, 100, "held"),
        ("OnlyRegisteredCheckpointDestinations", None, None, None),
    ],
)
def test_each_policy_template(audited, template, any_job, well_behaved, fate):
    result = audited(f"Old = (TotalJobRunTime >= 100); use POLICY : {template}")
    assert (result.any_job_runtime, result.well_behaved_runtime) == (any_job, well_behaved)
    assert {each.fate for each in result.causes["preempt-expression"].reasons} == {fate} - {None}
    assert result.exit_status() == 0
