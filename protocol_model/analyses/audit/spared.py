"""Which reasons spare a narrower set of jobs, for good or for a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from protocol_model.analyses.audit.results import Causes, Eviction, Reason


def sparing_well_behaved(causes: Causes, well_behaved: Causes) -> Causes:
    return _marked(causes, well_behaved, lambda each: replace(each, spares_well_behaved=True))


def sparing_first_runs(causes: Causes, first_runs: Causes) -> Causes:
    """`first_runs` are those of well-behaved jobs, so this comes second."""
    return _marked(causes, first_runs, lambda each: replace(each, spares_first_run=True))


def _marked(causes: Causes, narrower: Causes, mark: Callable[[Reason], Reason]) -> Causes:
    """A clause that strikes the narrower jobs too, but later, becomes two reasons."""

    def apart(eviction: Eviction, of_narrower: Eviction) -> Iterator[Reason]:
        for reason in eviction.reasons:
            times = [each.earliest for each in of_narrower.reasons if each.key == reason.key]
            if reason.spares_well_behaved or (times and min(times) <= reason.earliest):
                yield reason
                continue
            yield mark(reason)
            if times:
                yield replace(reason, earliest=min(times))

    return {
        cause: replace(
            each, reasons=tuple(sorted(apart(each, narrower[cause]), key=lambda r: r.earliest))
        )
        for cause, each in causes.items()
    }
