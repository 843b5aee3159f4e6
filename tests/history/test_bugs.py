import pytest

from protocol_model.analyses.replay import replay
from protocol_model.history.release import Release
from protocol_model.protocol.bugs import BUGS
from protocol_model.spec import Model, Variant, rule
from protocol_model.spec.bug import Bug, with_bugs_of
from protocol_model.spec.types import ModelError


def bugs_of(name):
    return {bug.name for bug in with_bugs_of(Release.parse(name), BUGS.values())}


@pytest.mark.parametrize(
    ("bug", "having", "lacking"),
    [
        ("request-outlives-job", ["7.6", "7.6.10", "7.7.0"], ["7.7.1", "25"]),
        ("schedd-ignores-lease", ["7.6.4", "7.7.2"], ["7.6", "7.7.4"]),
        ("stuck-killing-after-lease", ["8.3.2"], ["8.0", "8.3.3"]),
        ("null-claim-match", ["9.0", "23.0.6", "23.5"], ["23.0.8", "23.0", "23.6", "24.0"]),
    ],
)
def test_the_releases_that_have_a_bug(bug, having, lacking):
    assert [name for name in [*having, *lacking] if bug in bugs_of(name)] == having


def test_today_s_release_has_none():
    assert not bugs_of("25")


def test_a_bug_that_the_release_has_and_that_is_asked_for_is_applied_once():
    bug = BUGS["request-outlives-job"]
    assert with_bugs_of(Release.V7_6, BUGS.values(), [bug]).count(bug) == 1


def test_variants_build_on_the_bugs_that_replace_the_same_rule():
    @rule
    def letters():
        return "rule"

    def appending(variant):
        variant.replaces(letters)(lambda: f"{letters.original()} {variant.name}")
        return variant

    a, b = (appending(Bug(name, "", scenario="", fixed_in="9.0.0")) for name in "ab")
    mine, yours = (appending(Variant(name, "")) for name in ("mine", "yours"))
    assert Model((), [mine, a, b]).replacements()[letters]() == "rule a b mine"
    assert letters.original() == "rule"
    with pytest.raises(ModelError, match="mine and yours both replace"):
        Model((), [a, mine, yours]).replacements()


def test_a_release_brings_its_bugs_and_its_traces_replay(cli, tmp_path):
    asked = ["--scenario", "preemptor-is-removed", "--property", "preemption-has-a-beneficiary"]
    search = ["--engine", "graph", "--jobs", "2"]
    run = cli("check", *asked, "--release", "7.6", *search, "--out", tmp_path)
    assert run.status == 1 and "request-outlives-job" in run.out
    (trace,) = tmp_path.glob("*.trace.json")
    assert replay(trace).problem is None
