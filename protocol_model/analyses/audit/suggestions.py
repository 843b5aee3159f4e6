"""The smallest changes of knobs that meet a required run time. Each is checked by auditing it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations

from protocol_model.analyses.audit.audits import Audit
from protocol_model.analyses.audit.remedies import Change, changes_for
from protocol_model.analyses.audit.results import (
    UNPROVOKED,
    AuditResult,
    Cause,
    Reason,
    Severity,
    Suggestion,
)

MOST_AUDITS = 8
"""After this many, no further suggestion is begun."""
MOST_SUGGESTIONS = 3


def suggestions(
    audit: Audit, now: AuditResult, required: int, audited: Callable[[Sequence[str]], AuditResult]
) -> Iterator[Suggestion]:
    """None if the run time is met, or is short for a limit on jobs that misbehave."""
    short = _short(now, required)
    is_invalid = any(each.severity is Severity.ERROR for each in now.findings)
    if not short or now.gaps or is_invalid or any(each.spares_well_behaved for each in short):
        return
    search = _Search(audit, now, required, audited)
    found: list[set[str]] = []
    for start in _covers(search.changes(short), set(short)):
        if len(found) == MOST_SUGGESTIONS or search.audits.cache_info().currsize >= MOST_AUDITS:
            return
        if any(earlier <= set(_settings(start)) for earlier in found):
            continue
        if (chosen := search.completed(start)) and set(_settings(chosen)) not in found:
            found.append(set(_settings(chosen)))
            yield Suggestion(_settings(chosen), " ".join(change.cost for change in chosen))


def _short(result: AuditResult, required: int) -> dict[Reason, Cause]:
    reasons = ((reason, cause) for cause in UNPROVOKED for reason in result.causes[cause].reasons)
    return {reason: cause for reason, cause in reasons if reason.earliest < required}


def _settings(chosen: Sequence[Change]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for change in chosen for each in change.settings))


class _Search:
    def __init__(
        self,
        audit: Audit,
        now: AuditResult,
        required: int,
        audited: Callable[[Sequence[str]], AuditResult],
    ) -> None:
        self._audit, self._required, self.audits = audit, required, cache(audited)
        reasons = (reason for each in now.for_any_job.values() for reason in each.reasons)
        self._kept = [each for each in reasons if each.spares_well_behaved]

    def changes(self, short: dict[Reason, Cause]) -> list[Change]:
        return changes_for(self._audit, short, self._kept, self._required)

    def completed(self, start: tuple[Change, ...]) -> tuple[Change, ...] | None:
        """These changes and any that they turn out to need, less those then needless."""
        chosen = start
        while not self._passes(chosen):
            short = _short(self.audits(_settings(chosen)), self._required)
            new = [c for c in self.changes(short) if not set(c.settings) <= set(_settings(chosen))]
            if not short or not (more := next(_covers(new, set(short)), None)):
                return None
            chosen += more
        for change in start if chosen != start else ():
            if self._passes(fewer := tuple(each for each in chosen if each != change)):
                chosen = fewer
        return chosen

    def _passes(self, chosen: Sequence[Change]) -> bool:
        then = self.audits(_settings(chosen))
        return then.exit_status(self._required) == 0 and _keeps(self._kept, then)


def _covers(changes: Sequence[Change], short: set[Reason]) -> Iterator[tuple[Change, ...]]:
    """The sets in which each reason has an answer, the smallest first."""
    for size in range(1, min(len(changes), 6) + 1):
        for chosen in combinations(changes, size):
            if short <= {reason for change in chosen for reason in change.answers}:
                yield chosen


def _keeps(kept: Sequence[Reason], then: AuditResult) -> bool:
    """Whether a job that misbehaves still meets each of its fates, and as soon."""
    reasons = [r for each in then.for_any_job.values() for r in each.reasons]
    return all(
        any(
            (r.knob, r.fate) == (old.knob, old.fate) and r.earliest <= old.earliest for r in reasons
        )
        for old in kept
    )
