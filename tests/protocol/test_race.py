import re

import pytest

from protocol_model.history.release import LANDMARKS, Release
from protocol_model.protocol.pool import Fix, Updates
from tests.protocol.running import RACE, log_of, results, with_verdict

SECRET, _, APPROVED = RACE
SETTINGS = {
    "plain": {},
    "reordered": {"updates": Updates.REORDERED},
    "two collectors": {"collectors": 2},
    "tree": {"tree": True},
    "one more in flight": {"in_flight": 3},
}


def test_the_old_order_of_queries_breaks_the_three_properties_and_no_other():
    assert with_verdict("violated", results(fix=Fix.NONE)) == set(RACE)


@pytest.mark.parametrize("fix", [Fix.PRIVATE_FIRST, Fix.ATOMIC_FETCH, Fix.CLAIM_ID_JOIN])
def test_each_fix_mends_the_default_pool(fix):
    found = results(fix=fix)
    assert with_verdict("holds", found) >= set(RACE)
    assert with_verdict("holds", found) | with_verdict("vacuous", found) == set(found)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("fix", Fix)
def test_fixes_against_collector_set_ups(fix, setting):
    in_order = setting in ("plain", "one more in flight")
    safe = fix is not Fix.NONE and (fix is not Fix.PRIVATE_FIRST or in_order)
    verdict = results(SECRET, fix=fix, **SETTINGS[setting])[SECRET].verdict
    assert verdict == ("holds" if safe else "violated")


@pytest.mark.parametrize("release", LANDMARKS)
def test_the_default_fix_is_the_one_that_the_release_shipped(release):
    verdict = results(SECRET, release=release, jobs=2)[SECRET].verdict
    assert verdict == ("holds" if release >= Release.V9_0 else "violated")


def state_changes(lines):
    found = (re.search(r"slot1: ((State change|Changing).*?)(, Starter .*)?$", x) for x in lines)
    return [each[1] for each in found if each]


def recorded(folder, until):
    lines = state_changes((folder / "StartLog").read_text().splitlines())
    return lines[: next(n for n, line in enumerate(lines) if line.endswith(until)) + 1]


@pytest.mark.parametrize(
    ("recording", "end"),
    [("stale-ad-race-eviction", "Preempting/Vacating"), ("stale-ad-race-retirement", "Retiring")],
)
def test_the_trace_has_the_lines_of_the_real_log(recordings, recording, end):
    folder = recordings / "basic" / recording
    result = results(APPROVED, configs=(folder / "condor_config",), fix=Fix.NONE)[APPROVED]
    assert state_changes(log_of(result)) == recorded(folder, end)


def test_todays_order_is_safe_where_the_control_recording_is(recordings):
    config = recordings / "basic/stale-ad-race-control/condor_config"
    assert not with_verdict("violated", results(configs=(config,)))


def test_two_collectors_bring_the_race_back_as_recorded(recordings):
    config = recordings / "basic/stale-ad-race-eviction/condor_config"
    hosts = ("COLLECTOR_HOST = cm1.example.org, cm2.example.org",)
    result = results(APPROVED, configs=(config,), settings=hosts)[APPROVED]
    real = recorded(recordings / "basic/two-collectors-race", "Preempting/Vacating")
    assert state_changes(log_of(result)) == real
    assert [line for line in log_of(result) if "Matched" in line][-1].count("preempting none")
    assert "fix private-first" in result.scope


@pytest.mark.parametrize(("relayed", "verdict"), [(True, "violated"), (False, "holds")])
def test_a_relay_that_keeps_claimed_private_ads_to_itself_stops_the_race(relayed, verdict):
    settings = (f"COLLECTOR_FORWARD_CLAIMED_PRIVATE_ADS = {relayed}",)
    assert results(SECRET, settings=settings, tree=True, jobs=2)[SECRET].verdict == verdict
