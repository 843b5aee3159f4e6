"""Chooses the engine that enumerates a pool's states, and changes over when the pool is large."""

from dataclasses import dataclass, replace
from enum import StrEnum

from protocol_model.engines.search import ALL_VIOLATED, Limits, Search, state_limit
from protocol_model.engines.state_graph import StateGraph
from protocol_model.spec.system import System

SMALL_POOL = 12_000
"""Up to this many states networkx is done about as soon as the compiler would be."""
FEW_MOVES = 1_000
"""With more, writing them out as Python takes longer than compiling them."""
LIVENESS_LIMIT = 3_000_000
"""Liveness needs every edge in memory. `--max-states` replaces this limit."""


class Engine(StrEnum):
    AUTO = "auto"
    GRAPH = "graph"
    COMPILED = "compiled"
    Z3 = "z3"


@dataclass(frozen=True)
class Enumerated:
    engine: str
    search: Search
    graph: StateGraph | None
    why_no_graph: str | None


def enumerate_states(
    system: System,
    engine: Engine,
    limits: Limits,
    *,
    wants_graph: bool,
    workers: int | None,
    reduce: bool,
) -> Enumerated:
    if engine is Engine.GRAPH or (engine is Engine.AUTO and len(system.moves) <= FEW_MOVES):
        from protocol_model.engines import graph  # Each engine takes a while to load.

        # A small pool is searched to the end, so that its size does not depend on what is asked.
        trial = replace(limits, max_states=min(SMALL_POOL, limits.max_states or SMALL_POOL))
        found = graph.search(system, trial, keep_graph=True)
        outgrown = found.cut == state_limit(SMALL_POOL) and limits.max_states != SMALL_POOL
        if outgrown and engine is Engine.GRAPH:
            found = graph.search(system, limits, keep_graph=wants_graph)
        if not outgrown or engine is Engine.GRAPH:
            return Enumerated("networkx", found, found.graph, found.cut)
    return _compiled(system, limits, wants_graph, workers, reduce)


def _compiled(
    system: System, limits: Limits, wants_graph: bool, workers: int | None, reduce: bool
) -> Enumerated:
    from protocol_model.engines.compiled import search

    name, most = "the compiled search", limits.max_states or LIVENESS_LIMIT
    safety = None
    if system.queries:
        safety = search(system, limits, workers=workers, reduce=reduce)
        if not wants_graph or safety.cut not in (None, ALL_VIOLATED):
            return Enumerated(name, safety, None, safety.cut)
        if safety.states > most:
            return Enumerated(name, safety, None, f"{state_limit(most)} for liveness")
    whole = search(system, replace(limits, max_states=most), keep_graph=True, workers=workers)
    cut = f"{whole.cut} for liveness" if whole.cut == state_limit(most) else whole.cut
    if safety:  # It may have ended before a number went out of range.
        safety = replace(safety, reached={**whole.reached, **safety.reached})
    return Enumerated(name, safety or whole, whole.graph, cut)
