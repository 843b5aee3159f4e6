import pytest

pytestmark = pytest.mark.usefixtures("without_witnesses")

ALLOW = "PREEMPTION_REQUIREMENTS ="
FAIR = "RemoteUserPrio > SubmitterUserPrio * 1.2"
GROUPS = "GROUP_NAMES = a, b; GROUP_QUOTA_a = 1; GROUP_QUOTA_b = 1"


def serious(result):
    return [each for each in result.findings if each.severity != "info"]


@pytest.mark.parametrize(
    ("config", "code", "line", "words"),
    [
        ("RANK = 0; PREEMPT = ($(UNSET)) || false", "invalid-expression", 2, "$(UNSET)"),
        ("STARTD_ATTRS = Site; Site = my site; RANK = Site", "invalid-expression", 2, "Site"),
        ('PREEMPT = Activity == "Suspend"', "never-fires", 1, "never true"),
        ('PREEMPT = Activity == "Suspended"', "never-fires", 1, "no job reaches"),
        ("SUSPEND = KeyboardIdle < 60", "never-fires", 1, "WANT_SUSPEND"),
        ("START = Memory > 10 && Memory < 5; NUM_SLOTS_TYPE_1 = 1", "never-fires", 1, "no job"),
        (f"{ALLOW} 1", "never-fires", 1, "number"),
        ("DAEMON_SHUTDOWN = Age > 5 && Age < 3", "never-fires", 1, "no values"),
        ("WANT_HOLD = true; PREEMPT = time() > JobStart - 60", "always-fires", 2, "every job"),
        ("DAEMON_SHUTDOWN = true", "always-fires", 1, "first update"),
        ("PREEMPT = KeybaordIdle < 60", "undefined-attribute", 1, "KeyboardIdle"),
        ("RANK = TARGET.RequestMemroy", "undefined-attribute", 1, "RequestMemory"),
        ('RANK = JobPrio + (MY.Owner =?= "a")', "undefined-attribute", 1, "TARGET.Owner"),
        ("LIMIT = 5; RANK = JobPrio > LIMIT", "undefined-attribute", 2, "$(LIMIT)"),
        ('MAXJOBRETIREMENTTIME = "3600"', "quoted-policy", 1, "quotes"),
        ("MAXJOBRETIREMENTTIME = 300", "retirement-swallowed", 1, "600 s"),
        (f"{ALLOW} true", "worse-user-preempts", 1, FAIR),
        (f"{ALLOW} RemoteUserPrio < SubmitterUserPrio", "worse-user-preempts", 1, FAIR),
        (f"{GROUPS}; {ALLOW} {FAIR}", "preemption-crosses-groups", 4, "RemoteGroup"),
        (f"{ALLOW} {FAIR} && $(StateTimer) > 60", "claim-age-is-not-job-age", 1, "claim"),
        ("START = MY.Memory >= 1024", "dynamic-slot-refuses-job", 1, "Memory = "),
        ("PREEMPT = time() - JobStart > 10", "evict-restart-loop", 1, "WANT_HOLD"),
        ("NUM_SLOTS_TYPE_1 = 1; COLLECTOR_HOST = a, b", "stale-ad-race", 2, "collectors"),
        ("NUM_SLOTS_TYPE_1 = 1; use FEATURE : ChildCollector(1)", "stale-ad-race", 2, "relayed"),
        (
            "DAEMON_SHUTDOWN = Old; MAXJOBRETIREMENTTIME = 86400",
            "retirement-cut-by-shutdown",
            1,
            "SHUTDOWN_GRACEFUL_TIMEOUT",
        ),
        ("SYSTEM_PERIODIC_HOLD = NumJobStarts > $(MOST)", "invalid-expression", 1, "$(MOST)"),
        ("SYSTEM_PERIODIC_HOLD = NumJobStrats > 5", "undefined-attribute", 1, "NumJobStarts"),
        ("RANK = 0; MAXJOBRETIRMENTTIME = 9999", "misspelt-knob", 2, "MAXJOBRETIREMENTTIME"),
        ("MAIL = /bin/mail", "nothing-read", 1, "policy"),
        ("MAXJOBRETIREMENTTIME = 10000000000", "retirement-overflows", 1, "32 bits"),
        (f"{GROUPS}; GROUP_QUOTA_c = 5", "quota-for-unlisted-group", 4, "GROUP_NAMES"),
        ("GROUP_NAMES = a.x; GROUP_QUOTA_a.x = 5", "quota-for-unlisted-group", 2, "Add a to"),
        (f"{GROUPS}; GROUP_ACCEPT_SURPLUS_c = true", "quota-for-unlisted-group", 4, "list c"),
        ("GROUP_NAMES = a; GROUP_QUOTA_DYNAMIC_a = 30", "quotas-above-one", 2, "exits"),
        ("WANT_HOLD = MemoryUsage > Memory", "never-fires", 1, "PREEMPT"),
        ("RANK = 0; SYSTEM_PERIODIC_HOLD_Big = true", "knob-is-not-read", 2, "HOLD_NAMES) Big"),
        ("GROUP_NAMES = a", "group-without-quota", 1, "GROUP_QUOTA_DYNAMIC_a"),
        (
            "GROUP_NAMES = a, b; GROUP_QUOTA_DYNAMIC_a = 0.6; GROUP_QUOTA_DYNAMIC_b = 0.7",
            "quotas-above-one",
            3,
            "1.3",
        ),
        ('RANK = Department =?= "optics" * 500', "rank-prefers-nobody", 1, "bracket"),
        (
            "RANK = JobPrio; NEGOTIATOR_CONSIDER_PREEMPTION = false",
            "rank-without-preemption",
            1,
            "free",
        ),
        (
            "PREEMPT = LoadAvg > 2; WANT_SUSPEND = true; SUSPEND = KeyboardIdle < 60",
            "preempt-waits-on-suspend",
            1,
            "WANT_SUSPEND",
        ),
        (
            "MAXJOBRETIREMENTTIME = 9999; RANK = JobPrio; CLAIM_WORKLIFE = -1",
            "short-jobs-keep-rank-out",
            1,
            "CLAIM_WORKLIFE",
        ),
        (
            "DEFRAG_SCHEDULE = fast; DEFRAG_DRAINING_MACHINES_PER_HOUR = 1",
            "knob-is-not-read",
            1,
            "DEFRAG_DRAINING_SCHEDULE",
        ),
        ("NUM_CPUS = 1; NUM_SLOTS_TYPE_1 = 2", "slot-layout", 1, "any size"),
    ],
)
def test_a_mistake_is_found_at_its_line(audited, config, code, line, words):
    [finding] = serious(audited(config))
    assert (finding.code, finding.line) == (code, line)
    assert finding.file.endswith(".conf")
    assert words in f"{finding.message} {finding.fix}"
    assert (finding.severity == "error") == (code == "invalid-expression")


@pytest.mark.parametrize(
    "config",
    [
        "MAX_JOB_RETIREMENT_TIME = 9999; MAXJOBRETIREMENTTIME = $(MAX_JOB_RETIREMENT_TIME)",
        "use POLICY : Desktop",
        "use POLICY : Always_Run_Jobs",
        "use POLICY : Hold_If_Memory_Exceeded",
        "use POLICY : Hold_If_Runtime_Exceeds",
        "use FEATURE : GPUs; START = TARGET.RequestGPUs > 0 && RequestMemory <= Memory",
        "START = false; PREEMPT = false && Anything; SUSPEND = false; KILL = true",
        'START = TARGET.Department == "physics" && NODE_IS_HEALTHY && HasCVMFS',
        "PREEMPT = KeyboardIdle < 60; START = KeyboardIdle > 900",
        "PREEMPT = TotalJobRunTime > 10; START = NumJobStarts == 0",
        "PREEMPT = NiceUser && LoadAvg > 2",
        "NUM_CPUS = 2; NUM_SLOTS_TYPE_1 = 1; NUM_SLOTS_TYPE_2 = 1; PREEMPT = SlotID == 2 && Hot",
        f"{GROUPS}; {ALLOW} SubmitterGroup =?= RemoteGroup && {FAIR}; MAXJOBRETIREMENTTIME = 9999",
        f"{ALLOW} RemoteUserPrio > SubmittorPrio * 1.2",
    ],
)
def test_an_ordinary_config_raises_no_alarm(audited, config):
    assert serious(audited(config)) == []


def test_a_submitted_job_that_fits_its_dynamic_slot_raises_no_alarm(audited):
    config = "START = MY.Memory >= 1024"
    assert not serious(audited(config, "request_memory = 1000; queue"))
    assert "Memory = 512" in serious(audited(config, "request_memory = 500; queue"))[0].message


@pytest.mark.parametrize(
    ("config", "faults"),
    [
        ("RANK = JobPrio", {"rank-match-meets-next-job", "match-goes-to-another-job"}),
        ('RANK = Owner == "a"', set()),
        (
            f"NEGOTIATOR_INFORM_STARTD = true; {ALLOW} {FAIR}",
            {"late-match-notice", "partitionable-slot-stays-matched"},
        ),
        (
            f"""CONDOR_VIEW_HOST = top; UPDATE_VIEW_COLLECTOR_WITH_TCP = true; {ALLOW} {FAIR};
            COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS = false""",
            {"relay-hides-preempting-ids"},
        ),
        (
            "DEFRAG_DRAINING_MACHINES_PER_HOUR = 1; IS_OWNER = LoadAvg > 9",
            {"cancelled-drain-aborts-startd"},
        ),
        (
            """GROUP_NAMES = a, a.b; GROUP_QUOTA_a = 9; GROUP_QUOTA_DYNAMIC_a.b = 0.5;
            GROUP_ACCEPT_SURPLUS = true""",
            {"quota-overshoot", "nested-quota-not-reached"},
        ),
    ],
)
def test_the_faults_that_a_config_is_open_to(audited, config, faults):
    assert {each.code for each in audited(config).findings} == faults
