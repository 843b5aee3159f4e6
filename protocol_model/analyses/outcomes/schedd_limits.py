"""A schedd's caps on its jobs. None is modelled, so one that is reached is a gap, also at its
default."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from protocol_model.allocation.pool import Pool, State
from protocol_model.analyses.outcomes.jobs import Queued, access_point
from protocol_model.inputs.config.stand_ins import CORES, MEMORY
from protocol_model.inputs.scenario import Phase
from protocol_model.site.daemon import Daemon
from protocol_model.site.description import Site

_COUNTED_BY: dict[str, Callable[[int, Phase], object]] = {
    "MAX_JOBS_SUBMITTED": lambda number, phase: None,
    "MAX_JOBS_PER_OWNER": lambda number, phase: phase.owner,
    "MAX_JOBS_PER_SUBMISSION": lambda number, phase: number,
}


def refusals(site: Site, phases: Sequence[Phase], queue: Sequence[Queued]) -> Iterator[str]:
    """(qmgmt.cpp: NewProc)"""
    for knob, counted_by in _COUNTED_BY.items():
        counts = Counter[tuple[str, object]]()
        for each in queue:
            counts[each.schedd, counted_by(each.phase, phases[each.phase - 1])] += each.count
        for (name, _), jobs in counts.items():
            schedd = access_point(site, name).schedd
            if (most := _cap(schedd, knob)) is not None and jobs > most:
                cause = f"makes the schedd refuse jobs past {most:,}: raise it with --set {knob}=N"
                yield str(schedd.error(knob, cause))


def most_running(site: Site, schedd: str) -> int | None:
    return _cap(access_point(site, schedd).schedd, "MAX_JOBS_RUNNING")


def too_many_running(pool: Pool, states: Iterable[State]) -> Iterator[str]:
    for state in states:
        running = Counter[str]()
        for slot, count in (each for each in state.slots if not each[0].is_free):
            running[pool.batches[slot.holder].schedd] += count
        for schedd, jobs in running.items():
            if (most := pool.max_jobs_running.get(schedd)) is not None and jobs > most:
                yield (
                    f"MAX_JOBS_RUNNING stops a schedd at {most:,} jobs, which is not modelled: "
                    "raise it with --set MAX_JOBS_RUNNING=N"
                )
                return


def _cap(schedd: Daemon, knob: str) -> int | None:
    """One that is scaled to the host, as the default is, is taken at its stand-in. Any other that
    the config does not decide may be 0."""
    if schedd.is_set(knob) and not {CORES, MEMORY}.issuperset(schedd.depends_on(knob)):
        return 0
    return schedd.config.integer(knob, None, schedd.name)
