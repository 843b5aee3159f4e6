"""The graph of a pool's states, from one negotiation cycle to the next."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import networkx

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.claims import claim
from protocol_model.allocation.cycle import negotiate
from protocol_model.allocation.pool import State
from protocol_model.allocation.progress import Match
from protocol_model.allocation.ties import LimitReached, Ties
from protocol_model.allocation.view import View


@dataclass(frozen=True)
class Edge:
    """A cycle and the claims that follow from it or, if the phase changes, a submission."""

    source: State
    target: State
    matches: tuple[tuple[Match, int], ...] = ()
    served: frozenset[int] = frozenset()
    """The batches that got a claim."""
    story: tuple[str, ...] = field(default=(), compare=False)

    @property
    def is_submission(self) -> bool:
        return self.source.phase != self.target.phase


def submission(state: State) -> Edge:
    return Edge(state, state._replace(phase=state.phase + 1))


def cycles(candidates: Candidates, ties: Ties, state: State) -> list[Edge]:
    view = View(candidates, state)
    edges = (
        Edge(state, claimed.state, ended.matches, claimed.served, ended.story + claimed.story)
        for ended in negotiate(view, ties)
        for claimed in ties.each(partial(claim, view, ended))
    )
    return list(dict.fromkeys(edges))


def on_loops(edges: Iterable[Edge]) -> list[Edge]:
    """Those of the edges that lie on a loop of them."""
    edges = list(edges)
    graph = networkx.DiGraph([(edge.source, edge.target) for edge in edges])
    component = {
        state: number
        for number, states in enumerate(networkx.strongly_connected_components(graph))
        for state in states
    }
    return [edge for edge in edges if component[edge.source] == component[edge.target]]


class Graph:
    """Each submit file is submitted once the pool has settled, or can no longer do so."""

    def __init__(self, candidates: Candidates, ties: Ties) -> None:
        self.candidates, self.policy, self.ties = candidates, candidates.policy, ties
        self.start = candidates.pool.first
        self.edges: dict[State, list[Edge]] = {self.start: []}
        self.settled = [self.start]
        """The states of the last phase in which the pool can stay with no further claim."""
        self.looping: list[Edge] = []
        has_jobs = any(batch.submitted[0] for batch in candidates.pool.batches)
        ready = self._settle([self.start]) if has_jobs else [self.start]
        for _ in candidates.pool.phases:
            for state in ready:
                self.edges[state].append(submission(state))
            ready = self._settle([submission(state).target for state in ready])
        self.last = ready
        """The states in which it can end up, settled or not."""

    def _settle(self, states: list[State]) -> list[State]:
        edges = self._explore(states)
        looping = on_loops(edges)
        quiet = on_loops(edge for edge in looping if not edge.served)
        self.looping += looping
        self.settled = list(dict.fromkeys(edge.source for edge in quiet))
        return list(dict.fromkeys([*self.settled, *_trapped(edges)]))

    def view(self, state: State) -> View:
        return View(self.candidates, state)

    @property
    def preempts_for_ever(self) -> bool:
        return any(edge.served for edge in self.looping)

    def _explore(self, states: list[State]) -> list[Edge]:
        seen = set(states)
        for state in states:
            for slot, _ in state.slots:
                if not slot.is_free:
                    self.policy.watch(slot)
            self.edges[state] = cycles(self.candidates, self.ties, state)
            self.ties.states += 1
            fresh = list(dict.fromkeys(e.target for e in self.edges[state] if e.target not in seen))
            states += fresh
            seen.update(fresh)
            if len(seen) > (most := self.ties.limits.max_states):
                raise LimitReached(f"the states are too many to list (over {most:,})")
        return [edge for state in states for edge in self.edges[state]]

    def all_edges(self) -> Iterator[Edge]:
        return (edge for edges in self.edges.values() for edge in edges)

    def path(
        self, start: State, end: State, allowed: Callable[[Edge], bool] = lambda edge: True
    ) -> list[Edge]:
        """A shortest one."""
        arrival: dict[State, Edge | None] = {start: None}
        pending = deque([start])
        while end not in arrival:
            for edge in filter(allowed, self.edges[pending.popleft()]):
                if edge.target not in arrival:
                    arrival[edge.target] = edge
                    pending.append(edge.target)
        path = []
        while edge_in := arrival[end]:
            path.append(edge_in)
            end = edge_in.source
        return path[::-1]


def _trapped(edges: list[Edge]) -> list[State]:
    """The states on loops that nothing leaves."""
    graph = networkx.DiGraph([(edge.source, edge.target) for edge in edges])
    trapped = {state for states in networkx.attracting_components(graph) for state in states}
    return [state for state in graph if state in trapped]
