"""Fixed in 10.8.0 by 3b0848258e. Since 817a305441 (HTCONDOR-2304) the schedd drops such a match."""

from dataclasses import replace

from protocol_model.allocation.rules import Rules

DESCRIPTION = (
    "A job with WantClaiming = False is matched without a claim id, and the schedd never offers it"
    " again."
)
SCENARIO = "group-loses-its-matches"


def apply(rules: Rules) -> Rules:
    return replace(rules, sends_null_claim=lambda job_wants_claiming: not job_wants_claiming)
