import pytest

pytestmark = pytest.mark.usefixtures("without_findings")

RETIRES = "MAXJOBRETIREMENTTIME = 40; MachineMaxVacateTime = 15;"
ALLOW = "PREEMPTION_REQUIREMENTS ="
DESKTOP = "use POLICY : Desktop;"


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("PREEMPT = KeyboardIdle < 60", "PREEMPT = !(KeyboardIdle >= 60)"),
        ('PREEMPT = Owner == "a"', 'PREEMPT = Owner == "A"'),
        ('PREEMPT = regexp("a", Owner)', 'PREEMPT = regexp("a", TARGET.Owner)'),
        ('RANK = (Owner == "a") * 10', 'RANK = (Owner == "a") * 20'),
        (f"{RETIRES} PREEMPT = TotalJobRunTime > 5", f"{RETIRES} PREEMPT = TotalJobRunTime > 10"),
        (f"{RETIRES} PREEMPT = true", f"{RETIRES} PREEMPT = TotalJobRunTime >= 25"),
        (f"{ALLOW} true; CLAIM_WORKLIFE = 0", f"{ALLOW} true"),
        (DESKTOP, f"{DESKTOP} KILL = true"),
    ],
)
def test_same(audited, new, old):
    assert audited(new, against=old).differences == ()


@pytest.mark.parametrize(
    ("new", "old", "words"),
    [
        ("PREEMPT = TotalJobRunTime > 5", "", "from 6 s under the new config, impossible under"),
        ("PREEMPT = KeyboardIdle < 60", "PREEMPT = KeyboardIdle < 30", "only the new"),
        ('PREEMPT = Owner =?= "a"', 'PREEMPT = Owner == "a"', "only the old"),
        (f"{ALLOW} RemoteUserPrio > 2 * SubmitterUserPrio", f"{ALLOW} true", "only the old"),
        (DESKTOP, f"{DESKTOP} MaxSuspendTime = 60", "only the old"),
        # A key pressed at 3 seconds costs the job its slot at 25 under the new config alone.
        (
            f"{RETIRES} PREEMPT = KeyboardIdle < 1",
            f"{RETIRES} PREEMPT = KeyboardIdle < 1 && TotalJobRunTime > 10",
            "only the new config allows this eviction, at 25 s",
        ),
    ],
)
def test_different(audited, new, old, words):
    result = audited(new, against=old)
    [difference] = result.differences
    assert words in difference.message
    assert difference.witness.steps[-1].text.endswith("evicted.")
    assert result.exit_status() == 1


def test_the_witness_tells_the_configs_apart(audited):
    result = audited("PREEMPT = KeyboardIdle < 60", against="PREEMPT = KeyboardIdle < 30")
    assert 30 <= int(result.differences[0].witness.steps[-1].values["KeyboardIdle"]) < 60


def test_a_change_that_only_loops_could_show_is_never_called_the_same(audited):
    assert audited(DESKTOP, against=f"{DESKTOP} ContinueIdleTime = 5").exit_status() == 3


@pytest.mark.parametrize(
    ("new", "old", "words"),
    [
        (
            "MAXJOBRETIREMENTTIME = 9000",
            "MAXJOBRETIREMENTTIME = 8000",
            "graceful form, from 8,400 s",
        ),
        ("PREEMPT = Hot; WANT_HOLD = true", "PREEMPT = Hot", "held from 0 s under the new"),
    ],
)
def test_the_graceful_figures_and_the_fate_are_compared(audited, new, old, words):
    assert words in audited(new, against=old).differences[0].message
