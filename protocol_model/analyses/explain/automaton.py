"""Follows a slot's lines through the model's steps, filling in those that log nothing.

A node is the set of places that the slot may be at. Nodes and edges are made when a log first
needs them, so a long log costs one look-up a line.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import Generic, NamedTuple, TypeVar

from protocol_model.analyses.explain.projection import Known
from protocol_model.analyses.explain.steps import Lines, Logged, Steps
from protocol_model.history.release import Version
from protocol_model.inputs.logs.start_log import reaches_every_slot
from protocol_model.protocol.vocabulary import Layout

R = TypeVar("R")

LASTING_ORDERS = ("Initiating graceful draining", "shutdown graceful")
"""A log that starts in mid-run may start long after one of these."""

_is_order = cache(reaches_every_slot)


class Place(NamedTuple):
    to_log: Lines | None
    """What is left of the step under way."""
    after: Known
    doubtful: bool = False
    """It supposes a drain or a shutdown that the log does not show."""


class Node(dict[str, tuple["Node[R] | None", R]], Generic[R]):
    """Maps a line to the next node, or None if it does not fit, and to the reaction to it."""

    def __init__(self, automaton: "Automaton[R]", places: frozenset[Place]) -> None:
        self.automaton = automaton
        self.places = places

    @cached_property
    def versions(self) -> frozenset[Version]:
        return frozenset(place.after.version for place in self.places)

    @cached_property
    def is_at_rest(self) -> bool:
        steps = self.automaton.steps
        return any(not place.to_log and steps.of(place.after)[0] for place in self.places)

    @cached_property
    def allowed(self) -> tuple[str, ...]:
        likely = [place for place in self.places if not place.doubtful] or self.places
        return tuple(sorted({place.to_log.first.said for place in likely if place.to_log}))

    @cached_property
    def _by_next_line(self) -> dict[str, list[tuple[Logged, Place]]]:
        found = defaultdict(list)
        for lines, after, doubtful in self.places:
            if lines:
                found[lines.first.said].append((lines.first, Place(lines.rest, after, doubtful)))
        return found

    def __missing__(self, says: str) -> tuple["Node[R] | None", R]:
        automaton = self.automaton
        if not (fitting := self._by_next_line.get(says)):
            return automaton.misfit
        after = automaton.node(place for _, place in fitting)
        likely = [(line, place) for line, place in fitting if not place.doubtful] or fitting
        readings = frozenset(line for line, _ in likely)
        reaction = automaton.react(says, readings, after.versions != self.versions)
        return self.setdefault(says, (after, reaction))


class Automaton(Generic[R]):
    def __init__(self, steps: Steps, react: Callable[[str, frozenset[Logged], bool], R]) -> None:
        """`react` is given a line, each way to read it, and whether it rules out a release."""
        self.steps = steps
        self.react = react
        self.misfit = None, react("", frozenset(), False)
        self._nodes: dict[frozenset[Place], Node[R]] = {}
        self._from = cache(self._places_from)
        self._anywhere = cache(self._anywhere_from)
        self.start = cache(self._start)
        self.mid_run = cache(self._mid_run)

    def node(self, places: Iterable[Place]) -> Node[R]:
        """These places, and all that steps which log nothing lead to."""
        found = set(places)
        unexplored = [place for place in found if not place.to_log]
        while unexplored:
            for place in self._from(unexplored.pop()):
                if place not in found:
                    found.add(place)
                    if not place.to_log:
                        unexplored.append(place)
        key = frozenset(
            p for p in found if not (p.doubtful and (p.to_log, p.after, False) in found)
        )
        if key not in self._nodes:
            self._nodes[key] = Node(self, key)
        return self._nodes[key]

    def _places_from(self, place: Place) -> list[Place]:
        return [Place(*step, place.doubtful) for step in self.steps.of(place.after)[1]]

    def _start(self, versions: frozenset[Version], dynamic: bool) -> Node[R]:
        layouts = [Layout.DYNAMIC] if dynamic else [Layout.STATIC, Layout.PARTITIONABLE]
        return self.node(
            Place(None, Known.first(v, layout)) for v in versions for layout in layouts
        )

    def _mid_run(self, versions: frozenset[Version], dynamic: bool) -> Node[R]:
        """Anywhere that a running startd's slot can be, even in the middle of a step."""
        usual = self.anywhere(self.start(versions, dynamic))
        ordered = self.node(
            Place(place.to_log.rest, place.after, doubtful=True)
            for place in usual.places
            if place.to_log and place.to_log.first.said in LASTING_ORDERS
        )
        return self.node(usual.places | self.anywhere(ordered).places)

    def anywhere(self, node: Node[R]) -> Node[R]:
        """Where the slot may be if any number of its own lines are lost."""
        return self._anywhere(node.places)

    def _anywhere_from(self, places: frozenset[Place]) -> Node[R]:
        found, unexplored = set(places), list(places)
        while unexplored:
            for place in self._following(unexplored.pop()):
                if place not in found:
                    found.add(place)
                    unexplored.append(place)
        return self.node(found)

    def _following(self, place: Place) -> Iterator[Place]:
        if not place.to_log:
            yield from self._from(place)
        elif not _is_order(place.to_log.first.said):
            yield Place(place.to_log.rest, place.after, place.doubtful)

    def at_rest(self, node: Node[R]) -> Node[R]:
        """Without the places in the middle of a step."""
        return self.node(p for p in node.places if not p.to_log and self.steps.of(p.after)[0])

    def in_versions(self, node: Node[R], versions: frozenset[Version]) -> Node[R]:
        """The node for other releases. One that it lacks takes over the places of the rest."""
        if versions == node.versions:
            return node
        kept = [place for place in node.places if place.after.version in versions]
        added = [
            Place(None, place.after._replace(version=version), place.doubtful)
            for version in versions - node.versions
            for place in node.places
            if not place.to_log
        ]
        return self.node(kept + added)
