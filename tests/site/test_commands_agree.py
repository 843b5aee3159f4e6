"""`check`, `audit` and `outcomes` read one site, so they cannot contradict each other on it."""

import random

import pytest

from protocol_model.analyses import scope
from protocol_model.analyses.audit import Cause, audit
from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.outcomes import outcomes
from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.results import Verdict
from protocol_model.inputs.scenario import load_scenario
from protocol_model.protocol import events, vocabulary
from protocol_model.protocol.pool import Fix
from protocol_model.spec import Safety, at, in_state

RELEASES = ("7.8", "8.8", "9.0", "10.0", "23.0", "24.0", "25")
CAUSES = (Cause.RANK, Cause.USER_PRIORITY, Cause.PREEMPT_EXPRESSION)
BOB = 'TARGET.Owner =?= "bob"'
LINES = (
    ("", "", f"RANK = {BOB}", f"SLOT_TYPE_1_RANK = 5 * ({BOB})", f"SLOT1_RANK = {BOB}"),
    ("PREEMPTION_REQUIREMENTS = False", *(f"PREEMPTION_REQUIREMENTS = {v}" for v in (True, 1, ""))),
    ("", "", "", "NEGOTIATOR_CONSIDER_PREEMPTION = False", "STARTD_ATTRS = RANK"),
    ("", "", "", "PREEMPT_VANILLA = True", "SCHEDD.PREEMPT = True", "SLOT_TYPE_2_PREEMPT = True"),
    ("", *(f"MAXJOBRETIREMENTTIME = {v}" for v in (86400, 86400, "100 * 365 * 86400"))),
    ("", "", "JOB_TRANSFORM_NAMES = A\nJOB_TRANSFORM_A = SET MaxJobRetirementTime 0"),
    ("", "SLOT_TYPE_1_PARTITIONABLE = True"),
)


@in_state()
def always():
    """The pool runs."""
    return True


def never_evicted_for(cause):
    @at(events.job_evicted)
    def evicted(s, why, how_fast):
        """A job is evicted."""
        return why == vocabulary.Cause(cause.value)

    return Safety(f"never-{cause}", "No job is evicted so.", never=[evicted], matters_when=always)


def write_site(folder, seed):
    draw = random.Random(seed)
    lines = ["NUM_CPUS = 1", "MEMORY = 4096", "NUM_SLOTS_TYPE_1 = 1", *map(draw.choice, LINES)]
    (folder / "condor_config").write_text("\n".join(lines))
    (folder / "job.sub").write_text("executable = /bin/sleep\nrequest_memory = 1024\nqueue")
    head = f'config = "condor_config"\nrelease = "{RELEASES[seed % len(RELEASES)]}"\n'
    users = ("alice", "bob")
    phases = (f'[[phase]]\nsubmit = "job.sub"\nowner = "{user}"\n' for user in users)
    factors = "[priority_factors]\nalice = 100000\nbob = 1\n"
    (folder / "queue.toml").write_text(head + factors + "".join(phases))
    jobs = (f'[[pool.job]]\nsubmitter = "{u}"\nattributes.JobUniverse = 5\n' for u in users)
    (folder / "pool.toml").write_text(head + "".join(jobs))


def answers(folder):
    """With the race out of reach, since that is a cause of its own."""
    pool = PoolOptions(
        scenario=folder / "pool.toml", fix=Fix.ATOMIC_FETCH, updates="ordered", in_flight=1
    )
    options = CheckOptions(
        list(map(never_evicted_for, CAUSES)), engine=Engine.GRAPH, steady_too=False
    )
    return check(pool, options), audit(pool), outcomes(load_scenario(folder / "queue.toml"))


@pytest.mark.parametrize("seed", range(1, 11))
def test_on_a_random_config(tmp_path, seed):
    write_site(tmp_path, seed)
    checked, audited, predicted = answers(tmp_path)
    in_model = {c for c, r in zip(CAUSES, checked.results, strict=True) if r.trace}
    in_audit = {cause for cause in CAUSES if audited.causes[cause].possible}
    assert Verdict.UNKNOWN not in {result.verdict for result in checked.results}
    assert not audited.gaps
    assert in_model <= in_audit
    # The audit's jobs are anyone's, so it can see a rank preemption among users other than these.
    assert bool(in_model) == bool(in_audit), scope.describe(checked.setup)
    displaced = any(each.jobs["bob"]["running"] for each in predicted.outcomes)
    if predicted.complete and displaced:
        assert in_model
        assert not audited.guaranteed_runtime
    assert not (predicted.complete and Cause.PREEMPT_EXPRESSION in in_model)


@pytest.mark.parametrize(("groups", "answer"), [("a, a.x, a.y", "NO"), ("b, a.x, a.y", "YES")])
def test_a_group_whose_parent_is_not_listed_is_no_group(tmp_path, groups, answer):
    jobs = (f'[[pool.job]]\nsubmitter = "{name}"\n' for name in ("a.x.alice", "a.y.bob"))
    (tmp_path / "pool.toml").write_text("".join(jobs))
    options = PoolOptions(scenario=tmp_path / "pool.toml", settings=[f"GROUP_NAMES = {groups}"])
    (slots,) = set_up(options).pool.slot_classes
    assert slots.treats["a.x.alice"].may_preempt["a.y.bob"].name == answer


def test_against_replaces_the_config_that_changes_wherever_it_is_given(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "old.conf": "NUM_CPUS = 2",
        "new.conf": "NUM_CPUS = 4\nPREEMPT = KeyboardIdle < 60",
        "job.sub": "executable = x\nqueue 9",
        "queue.toml": '[[phase]]\nsubmit = "job.sub"',
        "pool.toml": 'config = "new.conf"',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    against = ["--against", "old.conf", "--format", "json"]
    predicted = cli("outcomes", "queue.toml", "--ep", "new.conf", *against).json["against"]
    assert predicted["users"]["user"]["change"] == [2, 2]
    assert cli("audit", "--scenario", "pool.toml", *against).json["against"]["same"] is False


@pytest.mark.parametrize(("groups", "found"), [("a", ["a", "a"]), ("A, A.p", ["A.p", "A"])])
def test_a_job_is_in_the_nearest_group_that_is_listed(tmp_path, groups, found):
    jobs = "".join(f'[[pool.job]]\nsubmitter = "{name}"\n' for name in ("a.p.u", "a.q.v"))
    (tmp_path / "pool.toml").write_text(jobs)
    options = PoolOptions(scenario=tmp_path / "pool.toml", settings=[f"GROUP_NAMES = {groups}"])
    assert [each.group for each in set_up(options).pool.job_classes] == found
