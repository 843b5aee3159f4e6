"""Fixed by 3b0848258e. Since 817a305441 (HTCONDOR-2304) the schedd drops such a match."""

from protocol_model.allocation import rules
from protocol_model.history.release import Release
from protocol_model.spec.bug import Bug

bug = Bug(
    "null-claim-match",
    "A job with WantClaiming = False is matched without a claim id, and the schedd never offers it"
    " again.",
    scenario="group-loses-its-matches",
    fixed_in="10.8.0",
)


@bug.replaces(rules.sends_null_claim)
def as_the_job_asks(release: Release, job_wants_claiming: bool) -> bool:
    return not job_wants_claiming
