"""Faults that HTCondor never had, each against a clause that no past bug reaches."""

import pytest

from protocol_model.protocol import accountant, machine, schedd, slot
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.startd import draining, requests, retirement, state_machine
from protocol_model.protocol.vocabulary import Activity, Cause, Retirement, Slot, State
from protocol_model.spec import Variant, each, ite
from tests.protocol.running import results


def refusal_ends_the_claim(end):
    def refuse(s, j, reason):
        requests.refuse.original(s, j, reason)
        if slot.has_starter[s]:
            end(s)

    return requests.refuse, refuse


def keep_old_charges():
    for s in each(Slot, where=lambda s: fetched.holder[s]):
        accountant.charges.user[s] = fetched.holder[s]


def keep_admitting_jobs(m):
    admits = bool(machine.drain_admits_jobs[m])
    draining.begin_final_draining.original(m)
    machine.drain_admits_jobs[m] = admits


def retire_for_ever(s):
    return ite(slot.has_starter[s], Retirement.PROTECTED, Retirement.OVER)


def kill_at_once(s, cause):
    if slot.has_claim(s):
        state_machine.change(s, State.PREEMPTING, Activity.KILLING)


@pytest.mark.parametrize(
    ("scenario", "fault", "name", "failure"),
    [
        (
            "two-schedds-one-id",
            refusal_ends_the_claim(lambda s: state_machine.kill_claim(s, Cause.RELEASE)),
            "claims-end-for-a-reason",
            "as if the schedd that still runs it were gone",
        ),
        (
            "two-schedds-one-id",
            refusal_ends_the_claim(lambda s: state_machine.change(s, State.OWNER)),
            "claims-end-for-a-reason",
            "without an eviction",
        ),
        (
            "schedd-restarts",
            (schedd.release, lambda s, j: schedd.drop_record(j)),
            "no-claim-is-left-to-nobody",
            "its schedd is done with",
        ),
        (
            "limit-without-preemption",
            (accountant.check_matches, keep_old_charges),
            "accounts-are-true",
            "the user who holds it",
        ),
        (
            "limit-without-preemption",
            (accountant.add_match, lambda s, j: None),
            "limits-hold",
            "more than a concurrency limit allows",
        ),
        (
            "job-starts-during-drain",
            (draining.begin_final_draining, keep_admitting_jobs),
            "final-draining-is-final",
            "stays in force",
        ),
        (
            "commands-during-retirement",
            (state_machine.retire_claim, kill_at_once),
            "retirement-is-honoured",
            "more retirement time left",
        ),
        (
            "startd-shuts-down",
            (retirement.has_expired, lambda s: False),
            "waiting-states-end",
            "its claim must end",
        ),
        (
            "startd-shuts-down",
            (retirement.left, retire_for_ever),
            "waiting-states-end",
            "its claim must end",
        ),
    ],
)
def test_it_is_caught(scenario, fault, name, failure):
    variant = Variant("mutant", "")
    variant.replaces(fault[0])(fault[1])
    assert failure in results(name, scenario=scenario, bugs=(variant,))[name].trace.failure
