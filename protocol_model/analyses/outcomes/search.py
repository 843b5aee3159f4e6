"""Exploring a pool as far as the limits allow: every run, one run of each likeness, or a few."""

import math
from collections import Counter
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from random import Random

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.pool import Submitter
from protocol_model.allocation.symmetry import Symmetry
from protocol_model.allocation.ties import LimitReached, Limits, Ties
from protocol_model.analyses.outcomes.graph import Graph
from protocol_model.site.groups import Group

MAX_LISTED = 300
"""Outcomes that differ only in who is who are listed if there are at most about so many."""
SAMPLES = 10


class Budget:
    """One --timeout for all the searches of a command."""

    def __init__(self, limits: Limits) -> None:
        self.limits, self._deadline = limits, limits.clock() + limits.timeout

    def part(self, fraction: float) -> Limits:
        """With so much of the time that is left."""
        return replace(self.limits, timeout=(self._deadline - self.limits.clock()) * fraction)


@dataclass(frozen=True)
class Search:
    graph: Graph | None
    """After a cut, that of one run, if there was time for it."""
    cut: str | None = None
    peers: dict[Submitter | Group, Hashable] = field(default_factory=dict)
    """If there are any, the graph has one of all the runs that differ only in which of these is
    which."""
    samples: tuple[Graph, ...] = ()
    """After a cut, more runs, whose ties were drawn."""


def search(candidates: Candidates, budget: Budget) -> Search:
    try:
        graph, symmetry = _up_to_likeness(candidates, budget)
    except LimitReached as cut:
        runs: list[Graph] = []
        with suppress(LimitReached):
            runs.append(Graph(candidates, Ties(budget.part(0.8), first_only=True)))
            few = Budget(replace(budget.limits, timeout=budget.part(0.1).timeout))
            for seed in range(SAMPLES - 1):
                runs.append(Graph(candidates, Ties(few.part(1), draw=Random(seed))))
        return Search(runs[0] if runs else None, str(cut), samples=tuple(runs[1:]))
    if not symmetry.skips:
        return Search(graph)
    peers = symmetry.peers()
    if graph.preempts_for_ever or 1 < _arrangements(graph, peers) <= MAX_LISTED:
        with suppress(LimitReached):
            return Search(Graph(candidates, Ties(budget.part(0.5))))
    return Search(graph, peers=peers)


def _up_to_likeness(candidates: Candidates, budget: Budget) -> tuple[Graph, Symmetry]:
    """Users with unequal numbers of jobs are alike, unless it turns out that some run out."""
    plenty = math.inf if candidates.knobs.depth_first else 0
    while True:
        symmetry = Symmetry(candidates, plenty)
        graph = Graph(candidates, Ties(budget.part(0.5), symmetry=symmetry))
        most = _most_in_use(graph, set(symmetry.uneven())) if symmetry.skips else 0
        if most <= plenty:
            return graph, symmetry
        plenty = most


def _most_in_use(graph: Graph, batches: set[int]) -> int:
    """The most jobs of one of these batches that ever run or have a match."""
    most = 0
    for state, edges in graph.edges.items() if batches else ():
        view = graph.view(state)
        for edge in edges:
            used = view.running + view.pending + view.lost
            for match, number in edge.matches:
                used[match.batch] += number
            most = max(most, *(used[batch] for batch in batches))
    return most


def is_whole(found: Search) -> bool:
    """Whether its graph has every outcome."""
    return bool(found.graph and not found.cut and _arrangements(found.graph, found.peers) <= 1)


def _arrangements(graph: Graph, peers: dict[Submitter | Group, Hashable]) -> int:
    """In how many ways the peers can share out the last states; 1 if they all get the same."""
    total = 0
    for view in map(graph.view, graph.last if peers else ()):
        classes: dict[Hashable, Counter[int]] = {}
        for each in view.pool.submitters:
            running = sum(view.running[batch] for batch in each.batches)
            classes.setdefault(peers.get(each, each), Counter())[running] += 1
        ways = math.prod(
            math.factorial(counts.total()) // math.prod(map(math.factorial, counts.values()))
            for counts in classes.values()
        )
        total += ways if ways > 1 else 0
    return total or 1
