"""Finds the cycles on which a fair run can stay for ever."""

from dataclasses import dataclass, replace

import numpy as np

from protocol_model.engines.compiled.native import Array
from protocol_model.engines.liveness.fairness import Bits, Obligations
from protocol_model.engines.liveness.kernels import FINISHED
from protocol_model.engines.liveness.subgraph import Edges, Subgraph
from protocol_model.engines.state_graph import Flags, Marks


@dataclass(frozen=True)
class Cycles:
    obligations: Obligations
    weak: Bits
    strong: Bits
    recurring: Marks | None
    """What must arise on the cycle, if anything."""

    def fair_states(self, region: Subgraph) -> Flags:
        """A state that has a strong obligation which its component never meets is taken out, and
        the rest of that component is searched again."""
        fair = np.zeros_like(region.inside)
        while (states := np.flatnonzero(region.inside)).size:
            components = region.components()
            roots = components[states] - FINISHED
            is_unfair, is_doomed = np.zeros(len(states), np.bool_), np.zeros(len(states), np.bool_)
            for word, met_by_move in enumerate(self.obligations.met_by_move):
                unmet = self.obligations.due[word, states]
                unmet &= ~region.met_within(components, met_by_move)[roots]
                always = np.full(len(fair), self.weak[word])
                np.bitwise_and.at(always, roots, unmet)
                is_unfair |= always[roots] != 0
                is_doomed |= unmet & self.strong[word] != 0
            if self.recurring is not None:
                is_unfair |= ~self._recurs(region, components)[roots]
            is_split = np.zeros_like(fair)
            is_split[roots[is_doomed]] = True
            fair[states[~is_unfair & ~is_split[roots]]] = True
            inside = np.zeros_like(fair)
            inside[states[~is_unfair & ~is_doomed & is_split[roots]]] = True
            region = replace(region, inside=inside)
        return fair

    def _recurs(self, region: Subgraph, components: Array) -> Flags:
        """At the state that stands for each component."""
        assert self.recurring is not None
        others = replace(region, barred=region.barred | ~self.recurring.edges)
        ones = np.ones(len(region.graph.system.moves), np.uint64)
        recurs: Flags = others.met_within(components, ones) != 0
        recurs[components[self.recurring.states & region.inside] - FINISHED] = True
        return recurs

    def through(self, entry: int, fair: Subgraph) -> Edges:
        """A fair cycle: it makes one detour after another, until no obligation is left."""
        components, graph = fair.components(), fair.graph
        inside = replace(fair, inside=components == components[entry])
        home = np.arange(len(graph)) == entry
        here, walk = entry, Edges()
        while True:
            cycle = walk + inside.path(here, home)[1]
            if (wanted := self._still_wanted(entry, cycle)) is None:
                return cycle
            edges = inside.first_edges(wanted.edges)
            here, detour = inside.path(here, wanted.states | (edges > 0))
            walk += detour
            if not wanted.states[here]:
                walk.append(int(edges[here]) - 1)
                here = int(graph.target[walk[-1]])

    def _still_wanted(self, entry: int, cycle: Edges) -> Marks | None:
        graph, due = self.obligations.graph, self.obligations.due
        states, moves = [entry, *graph.target[cycle].tolist()], graph.move[cycle]
        if (recurring := self.recurring) and not recurring.states[states].any():
            steps = zip(states, moves.tolist(), strict=False)
            if not any(recurring.edges.has(state, move) for state, move in steps):
                return recurring
        owed = self.weak & np.bitwise_and.reduce(due[:, states], axis=1)
        owed |= self.strong & np.bitwise_or.reduce(due[:, states], axis=1)
        owed &= ~np.bitwise_or.reduce(self.obligations.met_by_move[:, moves], axis=1)
        if not owed.any():
            return None
        word = int(np.argmax(owed != 0))
        bit = np.uint64(int(owed[word]) & -int(owed[word]))
        excuses = (self.weak[word] & bit & ~due[word]) != 0
        return Marks(excuses, graph.edges_of(self.obligations.met_by_move[word] & bit != 0))
