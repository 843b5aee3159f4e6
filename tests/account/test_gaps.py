"""Which configs leave a question open, and which do not."""

from pathlib import Path

import pytest

from protocol_model.site.account import Question, gaps, installed
from protocol_model.site.options import SiteOptions
from protocol_model.site.reader import read_site

SAFETY, PROGRESS, RUNTIME, ALLOCATION, CAUSE = Question
STATIC = "use FEATURE : StaticSlots"


@pytest.fixture
def site_of(tmp_path):
    def read(text, **roles):
        for name, content in {"pool": text, **roles}.items():
            (tmp_path / f"{name}.conf").write_text(content + "\n")
        paths = {role: [tmp_path / f"{role}.conf"] for role in roles}
        return read_site(SiteOptions(configs=[tmp_path / "pool.conf"], **paths))

    return read


def names(site, *questions):
    return {gap.name for question in questions or Question for gap in gaps(site, question)}


def test_a_gap_has_its_file_and_line(site_of, tmp_path):
    (gap,) = gaps(site_of("NUM_CPUS = 2\nVALID_COD_USERS = alice"), RUNTIME)
    assert str(gap).startswith(f"{tmp_path / 'pool.conf'}:2: VALID_COD_USERS is not modelled. ")


@pytest.mark.parametrize(
    ("question", "name", "matters", "does_not"),
    [
        (SAFETY, "ENABLE_BACKFILL", "ENABLE_BACKFILL = True", "ENABLE_BACKFILL = (FALSE)"),
        (SAFETY, "ENABLE_BACKFILL", "ENABLE_BACKFILL = $ENV(X)", "ENABLE_BACKFILL ="),
        (
            SAFETY,
            "ENABLE_BACKFILL",
            "if $ENV(SPARE:false)\nENABLE_BACKFILL = true\nendif",
            "if false\nENABLE_BACKFILL = true\nendif",
        ),
        (SAFETY, "ENABLE_BACKFILL", "STARTD.ENABLE_BACKFILL = 1", "SCHEDD.ENABLE_BACKFILL = 1"),
        (RUNTIME, "DB_HOOK_FETCH_WORK", "DB_HOOK_FETCH_WORK = /a", "DB_HOOK_JOB_EXIT = /a"),
        (RUNTIME, "STARTD_ARGS", "STARTD_ARGS = -f -runfor 60", "STARTD_ARGS = -f -p 9700"),
        (
            RUNTIME,
            "STARTD_ENVIRONMENT",
            'STARTD_ENVIRONMENT = "_condor_PREEMPT=true"',
            'STARTD_ENVIRONMENT = "TZ=UTC _CONDOR_STARTD_LOG=log"',
        ),
        (
            RUNTIME,
            "MAX_CLAIM_ALIVES_MISSED",
            "MAX_CLAIM_ALIVES_MISSED = 1 - 1",
            "MAX_CLAIM_ALIVES_MISSED = 2 * 6",
        ),
        (
            RUNTIME,
            "ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS",
            "ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS = true",
            f"ENABLE_CLAIMABLE_PARTITIONABLE_SLOTS = true\n{STATIC}",
        ),
        (
            SAFETY,
            "DAEMON_SHUTDOWN",
            "SCHEDD.DAEMON_SHUTDOWN = time() > 2e9",
            "DAEMON_SHUTDOWN = time() > 2e9",
        ),
        (
            RUNTIME,
            "WATCHDOG in DAEMON_LIST",
            "DAEMON_LIST = MASTER STARTD WATCHDOG\nWATCHDOG = /opt/watchdog",
            "DAEMON_LIST = MASTER STARTD WATCHDOG\nWATCHDOG = $(LIBEXEC)/condor_gangliad",
        ),
        (
            PROGRESS,
            "SLOT1_OFFLINE",
            "SLOT1_Offline = true\nSTARTD_ATTRS = Offline",
            "SLOT1_Offline = true",
        ),
        (
            PROGRESS,
            "SLOT_TYPE_1_STARTD_HEALTH_EXPRS",
            "SLOT_TYPE_1_STARTD_HEALTH_EXPRS = Disk > 0",
            "SLOT_TYPE_1_STARTD_ATTRS = HasDisk",
        ),
        (
            PROGRESS,
            "CLASSAD_LIFETIME",
            "CLASSAD_LIFETIME = 60",
            "CLASSAD_LIFETIME = 60\nUPDATE_INTERVAL = 10",
        ),
        (
            ALLOCATION,
            "NEGOTIATOR_MATCH_EXPRS",
            "NEGOTIATOR_MATCH_EXPRS = Site\nSTART = NegotiatorMatchExprSite =!= 1",
            "NEGOTIATOR_MATCH_EXPRS = Site",
        ),
        (
            ALLOCATION,
            "ACCOUNTING_DOMAIN",
            "UID_DOMAIN = a.example\nACCOUNTING_DOMAIN = b.example",
            "UID_DOMAIN = a.example\nACCOUNTING_DOMAIN = a.example",
        ),
    ],
)
def test_a_knob_is_a_gap_only_where_it_can_matter(site_of, question, name, matters, does_not):
    assert {each.upper() for each in names(site_of(matters), question)} == {name.upper()}
    assert names(site_of(does_not), question) == set()


def test_what_only_withholds_a_match_leaves_safety_decided(site_of):
    site = site_of("NEGOTIATOR_JOB_CONSTRAINT = JobPrio > 0")
    assert names(site, PROGRESS) == {"NEGOTIATOR_JOB_CONSTRAINT"}
    assert names(site, SAFETY, RUNTIME) == set()


def test_a_knob_counts_only_for_the_role_that_reads_it(site_of):
    assert names(site_of("NUM_CPUS = 1", cm="ENABLE_BACKFILL = true")) == set()
    assert names(site_of("NUM_CPUS = 1", ep="ENABLE_BACKFILL = true")) == {"ENABLE_BACKFILL"}


def test_the_master_of_an_access_point_can_end_its_jobs(site_of):
    site = site_of("NUM_CPUS = 1", ap="MASTER.DAEMON_SHUTDOWN = time() > 2e9")
    assert names(site, RUNTIME) == {"DAEMON_SHUTDOWN"}


def test_a_limit_on_held_jobs_bears_on_nothing(site_of):
    assert names(site_of("SYSTEM_PERIODIC_REMOVE = JobStatus == 5 && NumHolds > 3")) == set()


def test_a_folder_that_is_not_here_leaves_every_question_open(site_of):
    site = site_of("LOCAL_CONFIG_DIR = /etc/condor-elsewhere/config.d")
    for question in Question:
        (gap,) = gaps(site, question)
        assert "condor-elsewhere" in gap.sentence
        assert gap.origin.line == 1


def test_a_knob_of_a_newer_package_does_not_pass_as_a_macro(site_of, monkeypatch):
    monkeypatch.setattr(installed, "NEWEST_CLASSED", (0,))
    monkeypatch.setattr(installed, "installed_knobs", lambda: {"EVICT_ALL", "RUN_LIMIT", "LOG"})
    installed.knobs_of_a_newer_package.cache_clear()
    try:
        site = site_of("EVICT_ALL = true\nRUN_LIMIT = 5\nLOG = log\nMINE = 1")
        assert names(site, RUNTIME) == {"EVICT_ALL", "RUN_LIMIT"}
    finally:
        installed.knobs_of_a_newer_package.cache_clear()


def test_stock_templates_leave_no_gap(site_of):
    templates = """
        use ROLE : Personal, CentralManager, Submit, Execute
        use SECURITY : Recommended, Strong, HOST_BASED, USER_BASED
        use FEATURE : GPUs, PartitionableSlot, OAUTH, GANGLIA, REMOTE_RUNTIME_CONFIG
        use FEATURE : PelicanRetryPolicy, JobsHaveInstanceIDs
        use POLICY : ALWAYS_RUN_JOBS, HOLD_IF_MEMORY_EXCEEDED"""
    assert names(site_of(templates)) == set()


def test_the_knobs_that_real_pools_were_run_with_leave_no_gap():
    """With each file added, a 25.7.2 pool repeated two recordings."""
    files = sorted(Path(__file__).with_name("sample").iterdir())
    assert len(files) == 4
    assert names(read_site(SiteOptions(configs=files))) == set()


def test_public_configs_leave_the_audit_no_knob_open(shared):
    for file in sorted((shared / "site-configs").glob("*.conf")):
        site = read_site(SiteOptions(configs=[file]))
        assert len(names(site, RUNTIME)) <= len(site.unread), file.name
