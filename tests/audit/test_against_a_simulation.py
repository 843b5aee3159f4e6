"""A startd that polls every second, written apart from the model, with classad2 for its policy."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from protocol_model.inputs.classad.concrete import library

HORIZON = 150
START = 1_000_000
CLOCKS = [
    "time() - JobStart",
    "time() - EnteredCurrentActivity",
    "TotalJobRunTime",
    "TotalJobSuspendTime",
]
ACTIVITIES = [f'Activity == "{name}"' for name in ("Busy", "Suspended", "Retiring")]

timers = st.builds("{} > {}".format, st.sampled_from(CLOCKS), st.integers(0, 20))
tests = st.one_of(
    timers,
    st.builds("{} && {}".format, timers, timers | st.sampled_from(ACTIVITIES)),
    st.builds("{} || {}".format, timers, timers),
)
policies = st.fixed_dictionaries(
    {
        "PREEMPT": tests,
        "WANT_SUSPEND": st.sampled_from(["true", "false", "time() - JobStart < 30"]),
        "SUSPEND": tests,
        "CONTINUE": tests,
        "MAXJOBRETIREMENTTIME": st.sampled_from(["0", "12", "40", f"{ACTIVITIES[1]} ? 9 : 30"]),
        "MachineMaxVacateTime": st.sampled_from(["0", "5"]),
    }
)


class Startd:
    def __init__(self, policy):
        self.policy = policy
        self.activity, self.entered, self.now, self.ran, self.retiring = "Busy", 0, 0, 0, False

    def value(self, knob):
        totals = {"TotalJobRunTime": self.ran, "TotalJobSuspendTime": self.now - self.ran}
        ad = library().ClassAd({name: total for name, total in totals.items() if total})
        ad["Activity"], ad["JobStart"] = self.activity, START
        ad["EnteredCurrentActivity"] = START + self.entered
        ad["Policy"] = library().ExprTree(
            self.policy[knob].replace("time()", f"{START + self.now}")
        )
        return ad.eval("Policy")

    def enter(self, activity):
        self.activity, self.entered = activity, self.now
        return activity == "Retiring" and self.evicts()

    def evicts(self):
        left = self.value("MAXJOBRETIREMENTTIME") - self.ran
        if self.retiring and left <= self.value("MachineMaxVacateTime"):
            return True
        suspended, wants = self.activity == "Suspended", self.value("WANT_SUSPEND") is True
        if not self.retiring and (suspended or not wants) and self.value("PREEMPT") is True:
            self.retiring = True
            return self.enter("Retiring")
        if not suspended and wants and self.value("SUSPEND") is True:
            return self.enter("Suspended")
        if suspended and self.value("CONTINUE") is True:
            return self.enter("Retiring" if self.retiring else "Busy")
        return False

    def run_time_at_eviction(self):
        while self.now < HORIZON and not self.evicts():
            self.now += 1
            self.ran += self.activity != "Suspended"
        return self.ran if self.now < HORIZON else None


@pytest.mark.usefixtures("without_findings")
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(policies)
def test_no_run_is_evicted_sooner_and_without_suspension_none_later(audited, policy):
    config = ";".join(f"{knob} = {text}" for knob, text in policy.items())
    eviction = audited(config).causes["preempt-expression"]
    simulated = Startd(policy).run_time_at_eviction()
    if simulated is not None:
        assert eviction.possible
        assert eviction.earliest <= simulated
    if policy["WANT_SUSPEND"] == "false":
        assert eviction.earliest == simulated
        assert not eviction.approximate
