"""Audits a config: can a job be evicted, by what, and how soon? docs/audit.md has the method."""

from protocol_model.analyses.audit.analysis import audit
from protocol_model.analyses.audit.duration import parse_duration, spell_duration
from protocol_model.analyses.audit.results import (
    UNPROVOKED,
    AuditResult,
    Cause,
    Difference,
    Eviction,
    Finding,
    Reason,
    Severity,
    Suggestion,
    Witness,
)
from protocol_model.site.limits import Fate

__all__ = [
    "UNPROVOKED", "AuditResult", "Cause", "Difference", "Eviction", "Fate", "Finding", "Reason",
    "Severity", "Suggestion", "Witness", "audit", "parse_duration", "spell_duration",
]  # fmt: skip
