"""Whether a job of a live pool will start, what keeps it idle, and what would let it start."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from protocol_model.allocation.ties import Limits
from protocol_model.analyses.outcomes.search import Budget
from protocol_model.analyses.why.answer import Answer, Case, Cure, Reason
from protocol_model.analyses.why.cures import cures
from protocol_model.site.options import SiteOptions
from protocol_model.site.snapshot import read_snapshot

__all__ = ["Answer", "Cure", "Limits", "Reason", "why"]


def why(
    job: str,
    snapshots: Sequence[Path],
    options: SiteOptions = SiteOptions(),  # noqa: B008
    limits: Limits = Limits(),  # noqa: B008
) -> Answer:
    """`job` is 2.0, or SCHEDD#2.0 where several schedds have one of that number."""
    budget = Budget(limits)
    case = Case(job, read_snapshot(snapshots, limits.progress), options)
    answer = case.answer(budget.part(0.7))
    if answer.starts or answer.unknowns:
        return answer
    return replace(answer, cures=tuple(cures(case, answer, budget)))
