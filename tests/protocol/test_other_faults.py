"""Faults that HTCondor never had, each against a clause that no past bug reaches."""

import pytest

from protocol_model.protocol import accountant, schedd, slot
from protocol_model.protocol.ads import fetched
from protocol_model.protocol.startd import requests, state_machine
from protocol_model.protocol.vocabulary import Cause, Slot, State
from protocol_model.spec import Variant, each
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
    ],
)
def test_it_is_caught(scenario, fault, name, failure):
    variant = Variant("mutant", "")
    variant.replaces(fault[0])(fault[1])
    assert failure in results(name, scenario=scenario, bugs=(variant,))[name].trace.failure
