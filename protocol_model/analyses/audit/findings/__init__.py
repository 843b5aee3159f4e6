"""What is likely to be a mistake in a config, each at its file and line."""

from protocol_model.analyses.audit.findings import firing, names, preemption, restarts, slots
from protocol_model.analyses.audit.results import Finding, Severity
from protocol_model.analyses.audit.study import Study

_CHECKS = (
    names.invalid_expressions,
    names.quoted_policies,
    names.undefined_attributes,
    firing.never_firing,
    firing.always_firing,
    restarts.restart_loops,
    preemption.unfair_preemption,
    preemption.claim_age,
    preemption.schedd_clock,
    preemption.stale_ad_race,
    slots.layout,
    slots.swallowed_retirement,
    slots.cut_retirement,
    slots.dynamic_slot_refusals,
)


def findings(study: Study) -> list[Finding]:
    """The gravest first. What holds for several types of slot is said once."""
    found = dict.fromkeys(finding for check in _CHECKS for finding in check(study))
    return sorted(found, key=lambda finding: list(Severity).index(finding.severity))
