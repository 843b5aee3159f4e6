import pytest

from protocol_model.history.release import Release
from protocol_model.protocol import negotiator, policy, slot
from protocol_model.protocol.pool import Fix, Updates
from protocol_model.protocol.startd import policy_rows
from protocol_model.protocol.vocabulary import Activity, Approval, Cause, State
from protocol_model.spec import Variant

PREEMPT, PRIORITY, RANK = "preempt-expression", "user-priority", "rank"
RACE, SHUTDOWN = "stale-ad-race", "daemon-shutdown"
STATIC = "use FEATURE : StaticSlots;"
ALLOW = "PREEMPTION_REQUIREMENTS ="
SUSPENDS = """WANT_SUSPEND = true; SUSPEND = time() - EnteredCurrentActivity > 10;
    CONTINUE = time() - EnteredCurrentActivity > 5;"""
MASKED = "WANT_SUSPEND = true; PREEMPT = time() - JobStart > 5"


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ("", {}),
        ("PREEMPT = (time() - JobStart) / 60 > 5.5", {PREEMPT: 360}),
        ("PREEMPT = true; MAXJOBRETIREMENTTIME = 600", {PREEMPT: 0}),
        (f"{ALLOW} true; MAXJOBRETIREMENTTIME = 11 * 3600", {PRIORITY: 39000}),
        (f"{ALLOW} 1", {}),
        (f"{ALLOW}", {PRIORITY: 0}),
        ("RANK = Memory", {}),
        ("RANK = KeyboardIdle", {RANK: 0}),
        # A job's attributes are the same when it retires as when its retirement ends.
        ('PREEMPT = Owner == "a"; MAXJOBRETIREMENTTIME = Owner == "a" ? 700 : 0', {PREEMPT: 100}),
        # Suspension stops the run time, but not the wall clock.
        (f"{SUSPENDS} PREEMPT = time() - JobStart > 100", {PREEMPT: 11}),
        (f"{SUSPENDS} PREEMPT = TotalJobRunTime > 100", {PREEMPT: 101}),
        (f'{SUSPENDS} PREEMPT = TotalJobSuspendTime > 50 && Activity == "Busy"', {}),
        # Only a pending claim gets a job into Retiring.
        ('PREEMPT = Activity == "Retiring"; MAXJOBRETIREMENTTIME = 700', {}),
        (
            f'PREEMPT = Activity == "Retiring"; MAXJOBRETIREMENTTIME = 700; {ALLOW} true',
            {PREEMPT: 100, PRIORITY: 100},
        ),
        # The ad may be that of an earlier job, which CLAIM_WORKLIFE keeps short.
        (f"{ALLOW} TotalJobRunTime > 600", {PRIORITY: 0}),
        (f"{ALLOW} TotalJobRunTime > 600; CLAIM_WORKLIFE = 0", {PRIORITY: 601}),
        (f"{ALLOW} TotalJobRunTime > 3600", {PRIORITY: 3601}),
        (f"{ALLOW} time() - JobStart > 3600", {PRIORITY: 3601 - 1200 - 5}),
        ("PREEMPT_VANILLA = TotalJobRunTime > 9", {PREEMPT: 10}),
        ("PREEMPT = JobUniverse == 5; PREEMPT_VANILLA = false", {}),
        ("PREEMPT = JobUniverse == 5; PREEMPT_VANILLA = undefined", {PREEMPT: 0}),
        (
            f"{STATIC} NUM_CPUS = 2; STARTD_ATTRS = Limit; Limit = 100; SLOT2_Limit = 50;"
            "PREEMPT = TotalJobRunTime > Limit",
            {PREEMPT: 51},
        ),
        (f"{STATIC} NUM_CPUS = 2; PREEMPT = SlotID == 3", {}),
        (f'{STATIC} NUM_CPUS = 1; DAEMON_SHUTDOWN = State == "Unclaimed"', {}),
        (f'{STATIC} NUM_CPUS = 2; DAEMON_SHUTDOWN = State == "Unclaimed"', {SHUTDOWN: 0}),
        (f"{STATIC} NUM_CPUS = 2; STARTD.DAEMON_SHUTDOWN = RemoteUser is undefined", {SHUTDOWN: 0}),
        ('DAEMON_SHUTDOWN = State == "Unclaimed"', {SHUTDOWN: 0}),
        ("DAEMON_SHUTDOWN = NumDynamicSlots == 0", {}),
        ("DAEMON_SHUTDOWN = Old; MAXJOBRETIREMENTTIME = 700", {SHUTDOWN: 100}),
        ("DAEMON_SHUTDOWN = Old; MAXJOBRETIREMENTTIME = 86400", {SHUTDOWN: 1800}),
        ("DAEMON_SHUTDOWN_FAST = Old; MAXJOBRETIREMENTTIME = 86400", {SHUTDOWN: 0}),
        ("MASTER.DAEMON_SHUTDOWN = MonitorSelfAge > 100", {SHUTDOWN: 0}),
        ("MASTER.DAEMON_SHUTDOWN = STARTD_StartTime =?= 0", {}),
        ("ALLOW_PSLOT_PREEMPTION = true", {}),
        (f"ALLOW_PSLOT_PREEMPTION = true; {ALLOW} PartitionableSlot", {PRIORITY: 0}),
        (
            f"ALLOW_PSLOT_PREEMPTION = true; {ALLOW} true; MAXJOBRETIREMENTTIME = 700",
            {PRIORITY: 100},
        ),
        # The negotiator compares the parent's RANK with the rank of a child's claim.
        ("ALLOW_PSLOT_PREEMPTION = true; RANK = Memory", {RANK: 0}),
        (f"{ALLOW} true; MAXJOBRETIREMENTTIME = 100 * 365 * 24 * 3600", {PRIORITY: 0}),
        ("PREEMPT = TARGET.JobUniverse == 3", {}),
        (f"{STATIC} NUM_CPUS = 1; MEMORY = 99; PREEMPT = RequestCpus > 1", {}),
    ],
)
def test_earliest(earliest, config, expected):
    assert earliest(config) == expected


def test_a_timeline_that_needs_many_suspensions_is_possible_and_says_so(audited):
    config = f"""{SUSPENDS} CONTINUE = true; WANT_SUSPEND = time() - JobStart < 1000;
        PREEMPT = TotalJobSuspendTime > 500 && Activity == "Busy" """
    eviction = audited(config).causes[PREEMPT]
    assert eviction.earliest == 11
    assert "come and go" in eviction.witness.relies_on[0]


def test_each_slot_type_has_its_own_answer(audited):
    result = audited(
        """NUM_CPUS = 2; NUM_SLOTS_TYPE_1 = 1; NUM_SLOTS_TYPE_2 = 1;
        SLOT_TYPE_2_PREEMPT = true; SLOT_TYPE_2_MAXJOBRETIREMENTTIME = 1000"""
    )
    assert [causes[PREEMPT].earliest for causes in result.by_slot.values()] == [None, 400]
    assert result.causes[PREEMPT].witness.slot == "static slot of type 2"


@pytest.mark.parametrize(
    ("submit", "expected"),
    [
        ("queue", 3000),
        ("max_job_retirement_time = 1000; queue", 400),
        ("max_job_retirement_time = 9999; queue", 3000),
        ("nice_user = true; queue", 0),
        ("job_max_vacate_time = 10; queue", 3590),
        ("job_max_vacate_time = 1000; queue", 2600),
        ("kill_sig_timeout = 20; queue", 3580),
        ("+Short = true; queue", 0),
        ("queue; max_job_retirement_time = 700; queue 500", 100),
    ],
)
def test_submit_files(earliest, submit, expected):
    config = "PREEMPT = true; MAXJOBRETIREMENTTIME = TARGET.Short =?= true ? 0 : 3600"
    assert earliest(config, submit) == {PREEMPT: expected}


def test_a_submit_file_names_its_accounting_user_but_not_its_owner(earliest):
    ranks = 'RANK = TARGET.AcctGroupUser =?= "bob"'
    assert earliest(ranks, "accounting_group_user = bob; queue") == {}
    assert earliest(ranks, "accounting_group_user = alice; queue") == {RANK: 0}
    assert earliest('PREEMPT = Owner == "anyone"', "queue") == {PREEMPT: 0}


@pytest.mark.parametrize(
    ("config", "options", "expected"),
    [
        (STATIC, {"collectors": 2}, {RACE: 0}),
        (STATIC, {"collectors": 2, "fix": Fix.CLAIM_ID_JOIN}, {}),
        (f"{STATIC} MAXJOBRETIREMENTTIME = 700", {"updates": Updates.REORDERED}, {RACE: 100}),
        (f"{STATIC} CONDOR_VIEW_HOST = parent", {}, {RACE: 0}),
        ("UPDATE_COLLECTOR_WITH_TCP = false", {}, {}),
        # A dynamic slot is never Unclaimed, but its ad may be that of the claim before.
        (f"{ALLOW} TotalJobRunTime > 3600", {"updates": Updates.REORDERED}, {PRIORITY: 0}),
        ("", {"release": Release.V8_0}, {RACE: 0, PRIORITY: 0}),
    ],
)
def test_the_race_follows_fix_collectors_and_transport(earliest, config, options, expected):
    assert earliest(config, **options) == expected


@pytest.mark.parametrize(
    "doubtful", ["regexp(Pattern, Owner)", "eval(Rule)", "$RANDOM_INTEGER(0, 1)", "$(UNSET) > 1"]
)
def test_what_is_not_followed_is_possible_and_flagged(audited, doubtful):
    eviction = audited(f"PREEMPT = {doubtful}; MAXJOBRETIREMENTTIME = 700").causes[PREEMPT]
    assert (eviction.earliest, eviction.approximate) == (100, True)


def test_a_witness_has_times_and_values(audited):
    config = "PREEMPT = KeyboardIdle > 59 && TotalJobRunTime > 5; MAXJOBRETIREMENTTIME = 700"
    witness = audited(config).causes[PREEMPT].witness
    assert [step.time for step in witness.steps] == [0, 0, 6, 100]
    assert int(witness.steps[2].values["KeyboardIdle"]) > 59
    assert (witness.unknowns, witness.relies_on) == (("KeyboardIdle",), ())


def test_a_change_to_the_startds_rules_changes_the_answer(earliest):
    variant = Variant("preempt-comes-first", "PREEMPT is read whatever WANT_SUSPEND says.")

    @variant.replaces(policy_rows.preempt_expression_fires)
    def unmasked(s):
        if not slot.preempt_was_true[s] and policy.PREEMPT(s, slot.client[s]):
            retire = (State.CLAIMED, Activity.RETIRING, Cause.PREEMPT_EXPRESSION)
            return policy_rows.Suggestion("PREEMPT is TRUE", *retire)
        return None

    assert earliest(MASKED) == {}
    assert earliest(MASKED, variants=[variant]) == {PREEMPT: 6}


def test_a_change_to_the_negotiators_rules_changes_the_answer(earliest):
    variant = Variant("no-rank-preemption", "RANK alone wins no claimed slot.")

    @variant.replaces(negotiator.approve)
    def never_by_rank(s, j):
        approval = negotiator.approve.original(s, j)
        return Approval.NONE if approval is Approval.RANK else approval

    assert earliest("RANK = JobPrio") == {RANK: 0}
    assert earliest("RANK = JobPrio", variants=[variant]) == {}


def test_a_witness_has_values_like_a_pools(audited):
    result = audited("PREEMPT = Hot && TARGET.MemoryUsage > Memory && RequestMemory > 0")
    values = result.causes[PREEMPT].witness.steps[-1].values
    assert values["Hot"] == "true"
    assert int(values["job's MemoryUsage"]) > int(values["Memory"]) >= 2048
    assert values["job's RequestMemory"] == "2048"


@pytest.mark.parametrize(("resumes", "late"), [(5, True), (500, False)])
def test_a_witness_says_if_it_needs_a_late_poll(audited, resumes, late):
    config = f"""{SUSPENDS} CONTINUE = time() - EnteredCurrentActivity > {resumes};
        PREEMPT = time() - JobStart > 100"""
    relies_on = audited(config).causes[PREEMPT].witness.relies_on
    assert any("too busy" in each for each in relies_on) == late
