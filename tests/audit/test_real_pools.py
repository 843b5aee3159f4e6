import json
import re
from datetime import datetime

import pytest

from protocol_model.analyses.audit import audit
from protocol_model.analyses.pools import PoolOptions
from protocol_model.protocol.pool import Fix

RAN_WITH = {
    "stale-ad-race-eviction": {"fix": Fix.NONE},
    "stale-ad-race-retirement": {"fix": Fix.NONE},
    "two-collectors-race": {"collectors": 2},
}
LINE = re.compile(r"(\S+ \d\d:\d\d:\d\d)\S* .*?(slot[\d_]+): Changing .*?(\S+) -> (\S+)")


def run_times_at_evictions(log):
    """By slot and the time of each Retiring or Preempting, how long the job ran in the end."""
    started, marks, found = {}, {}, {}
    for time, slot, before, after in LINE.findall(log):
        now = datetime.strptime(time, "%m/%d/%y %H:%M:%S")
        if (before, after) == ("Idle", "Busy"):
            started[slot], marks[slot] = now, []
        elif slot in started and (after == "Retiring" or after.startswith("Preempting")):
            marks[slot].append(time)
            found |= {(slot, mark): (now - started[slot]).seconds for mark in marks[slot]}
    return found


@pytest.mark.usefixtures("without_findings", "without_witnesses")
def test_no_recorded_eviction_is_impossible_or_too_early(recordings):
    checked, audits = 0, {}
    for path in sorted(recordings.glob("basic/*/evictions.json")):
        folder, evictions = path.parent, json.loads(path.read_text())
        if not evictions:
            continue
        options = PoolOptions(configs=[folder / "condor_config"], **RAN_WITH.get(folder.name, {}))
        key = (options.configs[0].read_text(), options.fix, options.collectors)
        causes = audits[key] = audits.get(key) or audit(options).causes
        run_times = run_times_at_evictions((folder / "StartLog").read_text())
        for each in evictions:
            assert causes[each["cause"]].possible, folder.name
            if each["evicted"]:
                ran = run_times[each["slot"], each["time"][:17]]
                assert causes[each["cause"]].earliest <= ran, folder.name
                checked += 1
    assert checked > 100


@pytest.fixture
def recorded(cli, recordings):
    def recorded(name, *options):
        config = recordings / "basic" / name / "condor_config"
        return cli("audit", config, "--format", "json", *options).json

    return recorded


def test_retirement_ends_a_vacate_time_early(recorded):
    assert recorded("retirement-less-vacate-time")["causes"]["preempt-expression"]["earliest"] == 25


def test_want_suspend_masks_preempt(recorded):
    answer = recorded("want-suspend-masks-preempt")
    [finding] = answer["findings"]
    assert answer["guaranteed_runtime"] is None
    assert (finding["code"], finding["knob"]) == ("never-fires", "PREEMPT")
    assert "WANT_SUSPEND" in finding["message"]
    assert "condor_suspend" in finding["message"]


def test_a_reused_claim_is_unprotected(recorded):
    cause = recorded("reused-claim-unprotected")["causes"]["user-priority"]
    assert cause["earliest"] == 0
    assert cause["witness"]["steps"][0]["time"] == -61
    assert "other jobs" in cause["witness"]["steps"][0]["text"]


def test_rank_preemption_needs_only_the_negotiator_to_consider_it(recorded):
    assert recorded("rank-preemption")["causes"]["rank"]["possible"]
    assert not recorded("rank-preemption")["causes"]["user-priority"]["possible"]
    assert recorded("rank-preemption-not-considered")["guaranteed_runtime"] is None


def test_the_race_needs_a_second_collector(recorded):
    assert recorded("two-collectors-race")["guaranteed_runtime"] is None
    answer = recorded("two-collectors-race", "--set", "COLLECTOR_HOST = one, two")
    assert answer["causes"]["stale-ad-race"]["earliest"] == answer["guaranteed_runtime"] == 0


@pytest.mark.usefixtures("without_witnesses")
def test_site_configs(cli, shared):
    folder = shared / "site-configs"
    for name, expected in json.loads((folder / "expected.json").read_text())["files"].items():
        run = cli("audit", folder / name, "--format", "json")
        for daemon in ("STARTD", "NEGOTIATOR"):
            assert expected[daemon].items() <= run.json["knobs"][daemon].items(), name
        invalid = {each["knob"] for each in run.json["findings"] if each["severity"] == "error"}
        assert invalid - {"WANT_HOLD"} == set(expected.get("not_valid_classad", ())), name
        assert run.status == bool(invalid), name
