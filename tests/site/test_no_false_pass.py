"""Inputs on which HTCondor ends a job, or starts none, each with a twin on which it does not."""

import pytest

from protocol_model.analyses.audit import audit
from protocol_model.analyses.outcomes import outcomes
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.errors import BadInput
from protocol_model.inputs.scenario import Phase, Scenario
from protocol_model.site.account import Question, gaps
from protocol_model.site.jobs import any_job

STATIC = "NUM_CPUS = 2; MEMORY = 4096; use FEATURE : StaticSlots;"
RETIRING = "PREEMPT = true; MAXJOBRETIREMENTTIME = 7200; MachineMaxVacateTime = 10;"
TRANSFORM = "JOB_TRANSFORM_NAMES = t; JOB_TRANSFORM_t"


def somewhere(line):
    return f"if $ENV(SOMEWHERE:false); {line}; endif"


def lines(text):
    return text.replace(";", "\n") + "\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(lines(text))
        return tmp_path / name

    return write


@pytest.fixture
def verdict(write):
    def verdict(config, job=None, release=None):
        options = PoolOptions(configs=[write("pool.conf", STATIC + config)], release=release)
        submit = job and write("job.sub", f"executable = x; {job}; queue")
        return audit(options, submit).guarantees(3600)

    return verdict


@pytest.fixture
def predict(write):
    def predict(config, *jobs, release=None):
        files = (write(f"{n}.sub", f"executable = x; {each}") for n, each in enumerate(jobs))
        path = write("pool.conf", STATIC + config)
        phases = tuple(map(Phase, files))
        return outcomes(Scenario("", path, configs=(path,), phases=phases), release)

    return predict


@pytest.mark.parametrize(
    ("config", "job", "release", "expected"),
    [
        (somewhere("SYSTEM_PERIODIC_HOLD = true"), None, None, "violated"),
        (somewhere("STARTER_RLIMIT_AS = 5"), None, None, "violated"),
        (somewhere("SLOT_TYPE_1_PREEMPT = true"), None, None, "violated"),
        (
            f"JOB_TRANSFORM_NAMES = t; {somewhere('JOB_TRANSFORM_t = SET A 1')}",
            None,
            None,
            "unknown",
        ),
        ("", "requirements = Memory > 4096", None, "unknown"),
        ("", "requirements = Memory > 1024", None, "holds"),
        (f"{TRANSFORM} = SET Requirements false", None, None, "unknown"),
        ("SUBMIT_REQUIREMENT_NAMES = r; SUBMIT_REQUIREMENT_r = false", None, None, "unknown"),
        (f"{TRANSFORM} = SET A=0", None, None, "unknown"),
        (RETIRING + "SUBMIT_ATTRS = NiceUser; NiceUser = true", None, None, "violated"),
        ("PREEMPT = TARGET.RequestCpus > Cpus", None, "24.0", "violated"),
        ("PREEMPT = TARGET.RequestCpus > Cpus", None, "25", "holds"),
        ("WithinResourceLimits = false", None, None, "unknown"),
        ("", "allowed_job_duration = 3153600000", "24.0", "violated"),
        ("", "allowed_job_duration = 3153600000", "25", "holds"),
        ("", "job_lease_duration = 3153600000", None, "unknown"),
        (RETIRING + "MachineMaxVacateTime = -4294960000", None, None, "violated"),
        ("STARTD_JOB_ATTRS = F; PREEMPT = MY.F =?= true", "+F = MY.Cpus > 0", None, "violated"),
        ("STARTD_JOB_ATTRS = F; PREEMPT = MY.F =?= true", "+F = false", None, "holds"),
        ("STARTD_SLOT_ATTRS = B; PREEMPT = slot1_B =?= true", "+slot1_B = false", None, "violated"),
    ],
)
def test_audit(verdict, config, job, release, expected):
    assert verdict(config, job, release) == expected


@pytest.mark.parametrize(
    ("config", "twin", "question"),
    [
        (somewhere("STARTD_JOB_ATTRS = A"), "STARTD_JOB_ATTRS = A", Question.RUNTIME),
        ("JOB_TRANSFORM_NAMES = $ENV(NAMES)", "JOB_TRANSFORM_NAMES = a", Question.SAFETY),
        ("STARTD_JOB_ATTRS = PREEMPT", "STARTD_JOB_ATTRS = PreemptMe", Question.RUNTIME),
        ("MAX_JOBS_RUNNING = 0", "MAX_JOBS_RUNNING = 1", Question.RUNTIME),
        ("START_VANILLA_UNIVERSE = false", "START_VANILLA_UNIVERSE = A", Question.RUNTIME),
        (
            "JOB_DEFAULT_LEASE_DURATION = 4294967297",
            "JOB_DEFAULT_LEASE_DURATION = 99",
            Question.RUNTIME,
        ),
        ("MAX_CLAIM_ALIVES_MISSED = 14316558", "MAX_CLAIM_ALIVES_MISSED = 999", Question.RUNTIME),
        ("ALIVE_INTERVAL = 715827883", "ALIVE_INTERVAL = 86400", Question.RUNTIME),
        ("NO_JOB_NETWORKING = true", "NO_JOB_NETWORKING = false", Question.ALLOCATION),
        ("SECURE_JOB_ATTRS = OsUser, Rank", "SECURE_JOB_ATTRS = OsUser, x509A", Question.RUNTIME),
        ("PERIODIC_EXPR_INTERVAL = 0", "PERIODIC_EXPR_INTERVAL = 1", Question.PROGRESS),
        ("DOCKER_EXTRA_ARGUMENTS = --memory=9m", "DOCKER_EXTRA_ARGUMENTS = -t", Question.RUNTIME),
        (
            "NEGOTIATOR_NUM_THREADS = 2; CONSUMPTION_POLICY = true",
            "NEGOTIATOR_NUM_THREADS = 2",
            Question.ALLOCATION,
        ),
        ("B = $(STARTD); DAEMON_LIST = B; B_ARGS = -r 1", "PREEN_ARGS = -r", Question.RUNTIME),
        (
            "SCHEDD_USER_DEFAULT_PROPERTIES = MaxJobsRunning = 2",
            "SCHEDD_USER_DEFAULT_PROPERTIES = Colour = 2",
            Question.ALLOCATION,
        ),
    ],
)
def test_gaps(site, config, twin, question):
    assert gaps(site(lines(config)), question)
    assert not gaps(site(lines(twin)), question)


@pytest.mark.parametrize(
    ("rank", "release", "is_gap"),
    [("0.7", "9.0", True), ("0.5", "9.0", False), ("0.7", "10.0", False)],
)
def test_old_releases_round_the_current_rank(site, rank, release, is_gap):
    assert bool(gaps(site(f"RANK = {rank}", release=release), Question.RUNTIME)) is is_gap


@pytest.mark.parametrize(
    "config",
    [
        "DAEMON_LIST = MASTER; STARTD_ARGS = -local-name own",
        "DAEMON_LIST = B; B = $(STARTD); B_ARGS = \"-local-name 'own'\"",
    ],
)
def test_local_names(site, config):
    assert "OWN" in [each.startd.name for each in site(lines(config)).machines]


def test_a_startd_that_the_central_manager_lists_again_has_that_config(site):
    found = site("DAEMON_LIST = MASTER STARTD", cm=["DAEMON_LIST = MASTER STARTD\nPREEMPT = true"])
    assert "true" in [each.startd.text("PREEMPT") for each in found.machines]


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ('Name = "slot1@host"\nState = "Claimed"\nRank = 1', "ads"),
        ('config = ["pool.conf"]\n[[phase]]\nsubmit = "a.sub"', "scenario"),
        ("01/01/27 03:00:00 slot1: Changing state: Owner -> Unclaimed", "log"),
        ("Not defined: START", "error"),
        ("executable = x\nlog = x.log\nrank = Mips\ninput_file = a\nMY.Start = 1", "submit file"),
    ],
)
def test_other_files_are_no_config(site, text, what):
    with pytest.raises(BadInput, match=what):
        site(text)


@pytest.mark.parametrize(
    "text", ["Executable = x\nSTARTD.PREEMPT = false", "Priority = 1\nRANK = 1"]
)
def test_a_config_may_name_a_macro_like_a_submit_command(site, text):
    assert site(text).has_files


def test_a_summary_states_its_release(site):
    summary = "# condor_config_val $CondorVersion: 10.0.9 2023-09-28 BuildID: 1 $\nNUM_CPUS = 4\n"
    assert site(summary).release.version == (10, 0, 9)


def test_a_machine_without_slots_is_refused(write):
    config = write("pool.conf", "NUM_SLOTS = 0; SLOT_TYPE_0_PARTITIONABLE = false")
    with pytest.raises(BadInput, match="no slots"):
        audit(PoolOptions(configs=[config]))


def test_what_the_site_gives_every_job_is_a_gap_for_its_own_questions(site):
    (point,) = site("SUBMIT_ATTRS = DeferralTime\nDeferralTime = 5").access_points
    job = any_job(point.submit, point.schedd)
    assert [bool(job.gaps(q)) for q in (Question.ALLOCATION, Question.RUNTIME)] == [True, False]


def test_a_transform_may_not_see_what_the_schedd_adds_later(verdict):
    rule = "@=end; REQUIREMENTS GlobalJobId =?= undefined; SET MaxJobRetirementTime 0; @end"
    assert verdict(f"{RETIRING} {TRANSFORM} {rule}", "priority = 0") == "violated"


@pytest.mark.parametrize(
    ("rule", "job", "is_gap"),
    [
        ("SET RequestCpus 2", "cpus = 1", True),
        ("SET RequestCpus 2", "cpus = 2", False),
        ('SET ConcurrencyLimits "db"', "", True),
        ('SET ConcurrencyLimits "db"', 'concurrency_limits = "db"', False),
    ],
)
def test_check_does_not_pass_a_job_that_a_transform_changes(write, rule, job, is_gap):
    config = write("pool.conf", f"{STATIC} {TRANSFORM} = {rule}")
    scenario = write("pool.toml", f'[[pool.job]]; submitter = "alice"; {job}')
    setup = set_up(PoolOptions(configs=[config], scenario=scenario))
    assert ("A transform changes" in repr(setup)) is is_gap


@pytest.mark.parametrize(
    ("config", "requirements", "running"),
    [
        ("STARTD_SLOT_ATTRS = B; STARTD_ATTRS = B; B = true", "slot1_B", None),
        ("STARTD_LATCH_EXPRS = B; B = true", "BValue", None),
        ("BENCHMARKS_JOBLIST = own", "Linpack > 1", None),
        (f"STARTD_ATTRS = B; {somewhere('B = true')}", "B", None),
        ("", "TimeToLive > 3600", None),
        ("ENABLE_URL_TRANSFERS = false", "HasJobTransferPlugins", None),
        ("ENABLE_URL_TRANSFERS = false", "HasFileTransfer", 2),
        ("", "HasJobTransferPlugins", 2),
        ("", "Linpack > 1", 0),
        ("STARTD_ATTRS = Site; Site = 1", "other.Site == 1", 2),
        ("STARTD_ATTRS = Site; Site = 1", 'TARGET["Site"] == 1', None),
        ("", "HasReconnect && MaxJobRetirementTime == 0", 2),
    ],
)
def test_outcomes_know_what_a_startd_adds_to_its_ad(predict, config, requirements, running):
    found = predict(config, f"requirements = {requirements}; queue 2")
    assert (found.outcomes[0].jobs["user"]["running"] if found.complete else None) == running


SECOND_SCHEDD = "B = $(SCHEDD); B_ARGS = -local-name B; DAEMON_LIST = $(DAEMON_LIST) B"
FALLS_BACK = "STARTD_JOB_HAS_REQUEST_ATTRS = true"


@pytest.mark.parametrize(
    ("config", "job", "release", "running"),
    [
        ("", "request_cpus = undefined", None, 0),
        (FALLS_BACK, "request_cpus = undefined", None, 2),
        (somewhere(FALLS_BACK), "request_cpus = undefined", None, None),
        ("NUM_SLOTS_TYPE_1 = 1; SLOT_TYPE_1_PARTITIONABLE = 1", "request_cpus=undefined", "8.8", 2),
        ("NUM_SLOTS_TYPE_1 = 1; SLOT_TYPE_1_PARTITIONABLE = 1", "request_cpus=undefined", "9.0", 0),
        ("", "request_cpus = 2; requirements = Cpus > 0", "25", 0),
        ("", "request_cpus = 2; requirements = Cpus > 0", "24.0", 2),
        ("A_LIMIT = $ENV(N:1)", "concurrency_limits = a", None, None),
        ("A_LIMIT = $ENV(N:1)", "concurrency_limits = b", None, 2),
        (f"{SECOND_SCHEDD}; B.CLAIM_PARTITIONABLE_LEFTOVERS = false", "", None, None),
        (SECOND_SCHEDD, "", None, 2),
        ("", "+_condor_RequestCpus = 2", None, None),
        (somewhere("SLOT_TYPE_1_PARTITIONABLE = true"), "", None, None),
        (somewhere("SYSTEM_PERIODIC_RELEASE = true"), "hold = true", None, None),
        (
            f"SYSTEM_PERIODIC_RELEASE = false; {somewhere('SYSTEM_PERIODIC_RELEASE = true')}",
            "hold = true",
            None,
            None,
        ),
    ],
)
def test_which_jobs_fit_a_slot(predict, config, job, release, running):
    found = predict(config, f"{job}; queue 2", release=release)
    assert (found.outcomes[0].jobs["user"]["running"] if found.complete else None) == running


@pytest.mark.parametrize(
    ("config", "files", "named"),
    [
        ("NUM_CPUS = 10001; MEMORY = 20002000", [10_001], ["MAX_JOBS_RUNNING"]),
        ("NUM_CPUS = 10001; MEMORY = 20002000", [10_000], []),
        ("DETECTED_MEMORY = 1", [2], ["MAX_JOBS_RUNNING"]),
        ("", [20_001], ["MAX_JOBS_PER_SUBMISSION"]),
        ("", [20_000] * 5, []),
        ("", [20_000] * 6, ["MAX_JOBS_PER_OWNER"]),
        ("MAX_JOBS_PER_SUBMISSION = 30000", [20_001], []),
    ],
)
def test_a_schedds_caps_count_at_their_defaults(predict, config, files, named):
    found = predict(config, *(f"queue {count}" for count in files))
    assert [gap.split()[0] for gap in found.gaps] == named
