"""Pairs each violation with the trace that is stored for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from protocol_model.allocation.pool import Pool as Queue
from protocol_model.analyses.pools import Setup
from protocol_model.analyses.results import Result
from protocol_model.inputs.trace_file import AllocationTrace, ProtocolTrace, StoredTrace, steps_of
from protocol_model.inputs.trace_queue import StoredQueue
from protocol_model.protocol.release import Release


@dataclass(frozen=True)
class Finding:
    result: Result
    stored: StoredTrace | None = None
    """There is one if the result has a trace."""


def in_pool(setup: Setup, results: Iterable[Result]) -> list[Finding]:
    return [
        Finding(
            result,
            result.trace
            and ProtocolTrace(
                property=result.property,
                bugs=tuple(variant.name for variant in setup.variants),
                pool=setup.pool,
                steps=steps_of(result.trace),
                loop=result.trace.loop,
            ),
        )
        for result in results
    ]


def in_queue(
    queue: Queue, release: Release, bugs: Sequence[str], results: Iterable[Result]
) -> list[Finding]:
    return [
        Finding(
            result,
            result.trace
            and AllocationTrace(
                property=result.property,
                bugs=tuple(bugs),
                pool=StoredQueue.of(queue, release),
                steps=steps_of(result.trace),
                loop=result.trace.loop,
            ),
        )
        for result in results
    ]
