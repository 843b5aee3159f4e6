"""Audits a config: can a job's run be ended, by what, and how soon?

`moves` and `steps` take the model's actions from each state that a running job can reach, and
`claim` answers their questions with the real expressions, as Z3 terms. `timelines` gathers the
steps, `graph` makes one formula of every run, and `reasons` has Z3 minimise the run time.
"""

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
