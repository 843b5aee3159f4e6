import pytest

pytestmark = pytest.mark.usefixtures("without_witnesses")

MEMORY = "use POLICY : HOLD_IF_MEMORY_EXCEEDED"


def suggested(cli, config, *options):
    asked = ("audit", config, "--require-runtime", "11h", *options)
    found = [
        each["set"] for each in cli(*asked, "--suggest", "--format", "json").json["suggestions"]
    ]
    for settings in found:
        assert cli(*asked, *(f"--set={each}" for each in settings)).status == 0
    return found


def test_the_gentlest_change_comes_first(cli, write):
    found = suggested(cli, write("PREEMPTION_REQUIREMENTS = true"))
    assert found[:2] == [["MAXJOBRETIREMENTTIME=40200"], ["PREEMPTION_REQUIREMENTS=False"]]


@pytest.mark.parametrize(
    ("config", "size"),
    [
        ("SYSTEM_PERIODIC_HOLD = time() - EnteredCurrentStatus > 60; RANK = JobPrio", 2),
        ("WANT_SUSPEND = true; SUSPEND = KeyboardIdle < 60; CONTINUE = KeyboardIdle > 99", 1),
        ('HIBERNATE_CHECK_INTERVAL = 60; HIBERNATE = "RAM"', 1),
    ],
)
def test_each_suggestion_is_as_small_as_can_be(cli, write, config, size):
    assert {len(each) for each in suggested(cli, write(config))} == {size}


def test_a_limit_on_jobs_that_misbehave_is_kept(cli, write):
    config = write(f"PREEMPT = TotalJobRunTime > 60; {MEMORY}")
    assert suggested(cli, config) == []
    found = suggested(cli, config, "--well-behaved")
    assert found
    for [setting] in found:
        answer = cli("audit", config, "--set", setting, "--format", "json").json
        first = answer["causes"]["preempt-expression"]["reasons"][0]
        assert (first["earliest"], first["fate"]) == (0, "held")


@pytest.mark.parametrize(
    ("form", "suggestions"), [("JobStatus == 2 && ({} || {})", 1), ("{} ? true : {}", 0)]
)
def test_a_limit_on_usage_is_kept_wherever_it_stands(cli, write, form, suggestions):
    limit = form.format("MemoryUsage > RequestMemory", "time() - JobCurrentStartDate > 60")
    found = suggested(cli, write(f"SYSTEM_PERIODIC_HOLD = {limit}"), "--well-behaved")
    assert ["MemoryUsage" in setting for [setting] in found] == [True] * suggestions


def test_it_needs_a_run_time(cli, write):
    assert cli("audit", write("RANK = 0"), "--suggest").status == 2


def test_a_suggestion_brings_what_it_needs(cli, write):
    """The wall clock runs on while a job is suspended."""
    config = """WANT_SUSPEND = true; SUSPEND = Hot; CONTINUE = true;
        SYSTEM_PERIODIC_HOLD = time() - JobCurrentStartDate > 60"""
    [settings] = suggested(cli, write(config))
    assert {each.partition("=")[0] for each in settings} == {"SUSPEND", "SYSTEM_PERIODIC_HOLD"}
