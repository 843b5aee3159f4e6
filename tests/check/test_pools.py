"""From a config to the pool that is checked."""

from dataclasses import replace

import pytest

from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.protocol import events, machine
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.pool import Answer, Feature, Updates
from protocol_model.protocol.vocabulary import Activity, Cause, HowFast, Retirement, Slot
from protocol_model.spec import Safety, at, in_state

STATIC = "NUM_CPUS = 1\nuse FEATURE : StaticSlots\n"
HEALTH_CHECK = "HEALTHY = False\nSTARTD_ATTRS = HEALTHY\nSTART = HEALTHY =?= True"


@pytest.fixture
def read(tmp_path):
    def setup(text, **options):
        (tmp_path / "condor_config").write_text(text)
        return set_up(PoolOptions(configs=[tmp_path / "condor_config"], **options))

    return setup


def treatment(setup, job="a.u1"):
    return setup.pool.slot_classes[0].treats[job]


@pytest.mark.parametrize("release", [Release.V7_8, Release.V8_0, Release.V9_0, Release.V25])
def test_the_default_pool_is_what_its_config_gives(release):
    built_in = set_up(PoolOptions(release=release)).pool
    configured = set_up(PoolOptions(release=release, settings=["RANK = 0"])).pool
    assert replace(built_in, slot_classes=()) == replace(configured, slot_classes=())
    ours, theirs = instance_of(built_in), instance_of(configured)
    assert all(ours.entries(table) == theirs.entries(table) for table in ours.tables)


@pytest.mark.parametrize(
    ("lines", "knob", "answer"),
    [
        ("PREEMPT = 1 > 2", "PREEMPT", Answer.NO),
        ("PREEMPT = KeyboardIdle < 60", "PREEMPT", Answer.EITHER),
        ("PREEMPT = KeyboardIdle < 60 && False", "PREEMPT", Answer.NO),
        ("STARTD.PREEMPT = True", "PREEMPT", Answer.YES),
        ("SCHEDD.PREEMPT = True", "PREEMPT", Answer.NO),
        ("PREEMPT_VANILLA = True", "PREEMPT", Answer.EITHER),
        ("SLOT_TYPE_1_PREEMPT = True", "PREEMPT", Answer.YES),
        ("SLOT1_PREEMPT = True", "PREEMPT", Answer.NO),
        ("SLOT1_PREEMPT = True\nSTARTD_ATTRS = PREEMPT", "PREEMPT", Answer.YES),
        ("Filler = False\nSTARTD_ATTRS = Filler\nPREEMPT = MY.Filler", "PREEMPT", Answer.NO),
        (
            "Filler = False\nSTARTD_ATTRS = Filler\nSTARTD_JOB_ATTRS = Filler\nPREEMPT = MY.Filler",
            "PREEMPT",
            Answer.EITHER,
        ),
        ("PREEMPT = $RANDOM_INTEGER(0, 1)", "PREEMPT", Answer.EITHER),
        ('START = Owner == "carol"', "START", Answer.EITHER),
        (HEALTH_CHECK, "START", Answer.NO),
        (f"{HEALTH_CHECK}\nSTARTD_CRON_JOBLIST = health", "START", Answer.EITHER),
        ("START = undefined", "START", Answer.NO),
        ("START = undefined", "START_IS_FALSE", Answer.NO),
        ('RANK = Owner == "carol"', "RANK", Answer.EITHER),
    ],
)
def test_policy_is_decided_or_free(read, lines, knob, answer):
    assert treatment(read(STATIC + lines)).answers[knob] is answer


SAME_GROUP = "PREEMPTION_REQUIREMENTS = SubmitterGroup =?= RemoteGroup"


@pytest.mark.parametrize(
    ("lines", "within", "across"),
    [
        ("", Answer.NO, Answer.NO),
        ("PREEMPTION_REQUIREMENTS =", Answer.YES, Answer.YES),
        ("PREEMPTION_REQUIREMENTS = 1", Answer.NO, Answer.NO),
        (SAME_GROUP, Answer.YES, Answer.YES),
        (f"GROUP_NAMES = x, y\n{SAME_GROUP}", Answer.YES, Answer.NO),
        (
            f"GROUP_NAMES = x\n{SAME_GROUP.replace('Group', 'NegotiatingGroup')}",
            Answer.YES,
            Answer.NO,
        ),
        (f"GROUP_NAMES = x\n{SAME_GROUP} && RemoteUserPrio > 5", Answer.EITHER, Answer.NO),
        (f'GROUP_NAMES = x, y, z\n{SAME_GROUP} || RemoteGroup == "z"', Answer.YES, Answer.EITHER),
    ],
)
def test_preemption_requirements(read, lines, within, across):
    answers = treatment(read(STATIC + lines)).may_preempt
    assert (answers["a.u2"], answers["b.u1"]) == (within, across)


@pytest.mark.parametrize(
    ("limit", "retirement"),
    [
        ("0", Retirement.OVER),
        ("600", Retirement.WITHIN_VACATE_TIME),
        ("601", Retirement.PROTECTED),
        ("100 * 365 * 24 * 3600", Retirement.OVER),
        ("TARGET.Wanted", None),
    ],
)
def test_the_vacate_time_comes_out_of_the_retirement_time(read, limit, retirement):
    assert treatment(read(f"{STATIC}MAXJOBRETIREMENTTIME = {limit}")).retirement is retirement


@pytest.mark.parametrize(
    ("lines", "updates"),
    [
        ("", Updates.ORDERED),
        ("UPDATE_COLLECTOR_WITH_TCP = false", Updates.REORDERED),
        ("CONDOR_VIEW_HOST = top", Updates.REORDERED),
        ("CONDOR_VIEW_HOST = top\nUPDATE_VIEW_COLLECTOR_WITH_TCP = true", Updates.ORDERED),
    ],
)
def test_udp_on_any_hop_can_reorder(read, lines, updates):
    assert read(STATIC + lines).pool.updates is updates


def test_the_bounds_that_stand_in_for_a_large_config_are_stated(read):
    setup = read("NUM_CPUS = 64\nuse FEATURE : StaticSlots\nCOLLECTOR_HOST = a, b, c\n")
    assert "describes 64 slots; the bound used is 1" in setup.warnings[0]
    assert "lists 3 collectors; the bound used is 2" in setup.warnings[1]


def test_htcondors_default_layout_is_one_partitionable_slot(read):
    assert read("RANK = 0", slots=2).pool.slots == ("partitionable", "dynamic", "dynamic")


def test_a_defrag_daemon_drains(read):
    assert Feature.DRAIN in read("DAEMON_LIST = MASTER, defrag").pool.features


def test_a_policy_that_is_no_expression_is_refused_with_its_line(read):
    with pytest.raises(BadInput, match=r"condor_config:3: PREEMPT .*not a ClassAd expression"):
        read(STATIC + "PREEMPT = ($(UNSET) > 5)")


def test_every_recorded_config_gives_a_pool(recordings):
    for config in sorted(recordings.glob("basic/*/condor_config"))[::4]:
        assert not set_up(PoolOptions(configs=[config])).gaps


def test_a_config_with_many_links_gets_a_smaller_bound_and_says_so(read):
    setup = read("COLLECTOR_HOST = a, b")
    assert setup.pool.in_flight == 1
    assert any("--in-flight" in warning for warning in setup.warnings)
    assert read("COLLECTOR_HOST = a, b", in_flight=2).pool.in_flight == 2


def test_a_knob_that_the_environment_decides_lets_the_most_happen(read):
    knobs = ("COLLECTOR_HOST", "UPDATE_COLLECTOR_WITH_TCP", "NEGOTIATOR_CONSIDER_EARLY_PREEMPTION")
    pool = read(STATIC + "".join(f"{knob} = $ENV(SITE)\n" for knob in knobs)).pool
    assert (pool.collectors, pool.updates) == (2, Updates.REORDERED)
    assert pool.considers_early_preemption


@pytest.mark.parametrize(
    ("line", "knob"), [("IsOwner = true", "IS_OWNER"), ("DaemonShutdown = true", "DAEMON_SHUTDOWN")]
)
def test_an_attributes_name_serves_as_its_knob(read, line, knob):
    assert read(STATIC + line).pool.slot_classes[0].answers[knob] is not Answer.NO


def test_a_master_that_shuts_itself_down_takes_the_startd_with_it(read):
    assert Feature.SHUTDOWN in read(STATIC + "MASTER.DAEMON_SHUTDOWN = Idle > 5").pool.features


def test_a_preempt_that_needs_a_suspended_job_does_not_fire_on_a_busy_one(read):
    policy = treatment(read(STATIC + 'PREEMPT = Activity == "Suspended" && LoadAvg > 1'))
    assert policy.by_activity[Activity.BUSY] == {"PREEMPT": Answer.NO}
    assert Activity.SUSPENDED not in policy.by_activity


@pytest.mark.parametrize(
    ("setting", "features", "is_in_time"),
    [
        ("STARTD.DAEMON_SHUTDOWN = LoadAvg > 1", [], True),
        ("STARTD.DAEMON_SHUTDOWN = LoadAvg > 1", [Feature.SHUTDOWN], False),
        ("MASTER.DAEMON_SHUTDOWN = Idle > 5", [], False),
    ],
)
def test_the_masters_timeout_counts_only_if_it_stops_the_startd(
    read, setting, features, is_in_time
):
    text = f"MAXJOBRETIREMENTTIME = 3600\nSTARTD.SHUTDOWN_GRACEFUL_TIMEOUT = 7200\n{setting}"
    answers = treatment(read(STATIC + text, features=features)).answers
    assert (answers.get("SHUTDOWN_GRACEFUL_TIMEOUT") is Answer.NO) == is_in_time


_HOLD_IF = "MAXJOBRETIREMENTTIME = 3600\nuse POLICY : HOLD_IF_MEMORY_EXCEEDED\n"
_WHILE_BUSY = 'MEMORY_EXCEEDED = Activity == "Busy" && LoadAvg > 1'
_IN_DOUBT = """MEMORY_EXCEEDED = Hog
STARTD_ATTRS = Hog
Hog = Activity == "Busy" && LoadAvg > $RANDOM_INTEGER(1, 5)"""
_BY_A_COPY = "MEMORY_EXCEEDED = TARGET.ImageSize > 5\nWANT_HOLD = MY.ImageSize > 5"


@pytest.mark.parametrize(
    ("text", "features", "ends_retirement", "hold"),
    [
        (_HOLD_IF, [], True, Answer.YES),
        (_HOLD_IF, [Feature.SHUTDOWN], True, Answer.EITHER),
        (_HOLD_IF + "WANT_HOLD = LoadAvg > 1", [], True, Answer.EITHER),
        (_HOLD_IF + "PREEMPT = $(PREEMPT) || LoadAvg > 1", [], False, Answer.EITHER),
        (_HOLD_IF + _WHILE_BUSY, [], False, Answer.EITHER),
        (_HOLD_IF + "MEMORY_EXCEEDED = time() - JobStart > 600", [], True, Answer.YES),
        (_HOLD_IF + "MEMORY_EXCEEDED = time() - JobStart < 600", [], False, Answer.EITHER),
        (_HOLD_IF + "MEMORY_EXCEEDED = TARGET.IsHog =?= true", [], False, Answer.EITHER),
        (_HOLD_IF + "MEMORY_EXCEEDED = MY.FromCron > 1", [], False, Answer.EITHER),
        (_HOLD_IF + _IN_DOUBT, [], False, Answer.EITHER),
        (_HOLD_IF + _BY_A_COPY, [], True, Answer.EITHER),
    ],
)
def test_what_an_open_preempt_implies_is_no_free_choice(
    read, text, features, ends_retirement, hold
):
    answers = treatment(read(STATIC + text, features=features)).answers
    assert (answers.get("PREEMPT_IN_RETIREMENT_TIME") is Answer.NO) == ends_retirement
    assert answers["WANT_HOLD"] is hold


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("PREEMPT = LoadAvg > 1", Verdict.HOLDS),
        ("use POLICY : HOLD_IF_MEMORY_EXCEEDED", Verdict.VIOLATED),
    ],
)
def test_a_retirement_time_of_minus_one_evicts_in_a_peaceful_shutdown(read, text, verdict):
    @at(events.job_evicted)
    def evicted(s, cause, how_fast):
        """A job is evicted in a peaceful shutdown."""
        return machine.shutdown[machine.of(s)] == HowFast.PEACEFUL and cause == Cause.SHUTDOWN

    @in_state(Slot)
    def shuts_down(s):
        """A peaceful shutdown has begun."""
        return machine.shutdown[machine.of(s)] == HowFast.PEACEFUL

    setup = read(STATIC + text, features=[Feature.SHUTDOWN], jobs=1, in_flight=1)
    spared = Safety("spared", "", [evicted], shuts_down)
    (result,) = check(setup, CheckOptions(properties=[spared], engine=Engine.GRAPH)).results
    assert result.verdict is verdict


def test_each_kind_of_machine_that_the_model_can_tell_apart_is_a_startd(read, tmp_path):
    texts = {"calm": "MEMORY = 4096", "larger": "MEMORY = 8192", "strict": "PREEMPT = LoadAvg > 1"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    pool = read(STATIC, ep=[tmp_path / name for name in texts]).pool
    answers = [pool.slot_class(name).treats["a.u1"].answers["PREEMPT"] for (name,) in pool.machines]
    assert answers == [Answer.NO, Answer.EITHER]


def test_any_negotiator_can_allow_a_preemption(read):
    second = (
        "GPU = $(NEGOTIATOR)\nGPU_ARGS = -f -local-name GPU\n"
        "DAEMON_LIST = MASTER NEGOTIATOR GPU\nGPU.PREEMPTION_REQUIREMENTS = True"
    )
    assert treatment(read(STATIC + second)).may_preempt["b.u1"] is Answer.YES


def test_a_job_has_what_the_schedds_transforms_give_it(read):
    protected = f"{STATIC}MAXJOBRETIREMENTTIME = 43200\n"
    transform = "JOB_TRANSFORM_NAMES = No\nJOB_TRANSFORM_No = SET MaxJobRetirementTime 0"
    assert treatment(read(protected)).retirement is Retirement.PROTECTED
    assert treatment(read(protected + transform)).retirement is Retirement.OVER


def test_what_the_site_gives_its_jobs_can_be_a_gap(read):
    setup = read("SUBMIT_ATTRS = JobLeaseDuration\nJobLeaseDuration = 0")
    assert any("JobLeaseDuration" in gap for gap in setup.gaps)
