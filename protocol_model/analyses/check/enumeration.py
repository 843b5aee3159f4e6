"""Chooses the engine that enumerates a pool's states, and changes over when the pool is large."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum

from protocol_model.engines.search import ALL_VIOLATED, Limits, Search, state_limit
from protocol_model.engines.state_graph import StateGraph
from protocol_model.spec.system import System

SMALL_POOL = 12_000
"""Up to this many states networkx is done about as soon as the compiler would be."""
FEW_MOVES = 1_000
"""With more, writing them out as Python takes longer than compiling them."""
LIVENESS_LIMIT = 15_000_000
"""Liveness needs every transition in memory. `--max-states` replaces this limit."""
_STATES_TIMES_MOVES, _ALWAYS_AFFORDABLE = 5 * 10**9, 3_000_000
_BYTES_BESIDE_OTHERS = 2_500_000_000


class Engine(StrEnum):
    AUTO = "auto"
    GRAPH = "graph"
    COMPILED = "compiled"
    Z3 = "z3"
    RANDOM = "random"
    INDUCTION = "induction"


@dataclass(frozen=True)
class Enumerated:
    engine: str
    search: Search
    graph: StateGraph | None
    why_no_graph: str | None


def affordable_states(system: System) -> int:
    """The more moves there are, the more time and transitions a state brings."""
    by_cost = _STATES_TIMES_MOVES // (1 + len(system.moves))
    return min(LIVENESS_LIMIT, max(_ALWAYS_AFFORDABLE, by_cost - by_cost % 1_000_000))


def states_in_memory(system: System) -> int:
    """For an enumeration that is only one method among several."""
    from protocol_model.engines.compiled.store import bytes_per_state

    return _BYTES_BESIDE_OTHERS // bytes_per_state(system) // 1_000_000 * 1_000_000


def enumerate_states(
    system: System,
    engine: Engine,
    limits: Limits,
    *,
    wants_graph: bool,
    workers: int | None,
    reduce: bool,
    when_safety_is_in: Callable[[], None],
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
    return _compiled(system, limits, wants_graph, workers, reduce, when_safety_is_in)


def _compiled(
    system: System,
    limits: Limits,
    wants_graph: bool,
    workers: int | None,
    reduce: bool,
    when_safety_is_in: Callable[[], None],
) -> Enumerated:
    from protocol_model.engines.compiled import search

    name, most = "the compiled search", limits.max_states or affordable_states(system)
    safety = None
    if system.queries:
        safety = search(system, limits, workers=workers, reduce=reduce)
        if safety.cut in (None, ALL_VIOLATED):
            when_safety_is_in()
        if not wants_graph or safety.cut not in (None, ALL_VIOLATED):
            return Enumerated(name, safety, None, safety.cut)
        if safety.states > most:
            return Enumerated(name, safety, None, f"{state_limit(most)} for liveness")
    whole = search(system, replace(limits, max_states=most), keep_graph=True, workers=workers)
    cut = f"{whole.cut} for liveness" if whole.cut == state_limit(most) else whole.cut
    if safety:  # It may have ended before a number went out of range.
        safety = replace(safety, reached={**whole.reached, **safety.reached})
    return Enumerated(name, safety or whole, whole.graph, cut)
