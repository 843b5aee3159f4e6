"""What is likely to be a mistake in a config, each at its file and line."""

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.findings import (
    faults,
    firing,
    knobs,
    names,
    preemption,
    quotas,
    restarts,
    slots,
)
from protocol_model.analyses.audit.results import Finding, Severity

_CHECKS = (
    names.invalid_expressions,
    names.quoted_policies,
    names.undefined_attributes,
    knobs.misspelt,
    knobs.unlisted,
    knobs.files_without_policy,
    knobs.ignored_schedule,
    knobs.unenforced_limits,
    quotas.mistakes,
    firing.never_firing,
    firing.always_firing,
    firing.preempt_waits,
    restarts.restart_loops,
    preemption.unfair_preemption,
    preemption.idle_rank,
    preemption.claim_age,
    preemption.schedd_clock,
    faults.stale_ad_race,
    faults.of_the_protocol,
    faults.of_the_startd,
    faults.of_quotas,
    slots.layout,
    slots.swallowed_retirement,
    slots.cut_retirement,
    slots.dynamic_slot_refusals,
)


def findings(audit: Audit) -> list[Finding]:
    """The gravest first. What holds for several kinds of slot is said once."""
    found = dict.fromkeys(finding for check in _CHECKS for finding in check(audit))
    return sorted(found, key=lambda finding: list(Severity).index(finding.severity))
