"""The search itself: level by level, each level in chunks that the workers share."""

import time
from collections import deque
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from itertools import cycle, pairwise

import numpy as np

from protocol_model.engines import resources
from protocol_model.engines.compiled import kernels
from protocol_model.engines.compiled.moves import Expansion, Program, program_of
from protocol_model.engines.compiled.store import MOST_STATES, Store, bytes_per_state
from protocol_model.engines.search import (
    ALL_VIOLATED,
    TIME_LIMIT,
    Limits,
    Moves,
    Search,
    state_limit,
)
from protocol_model.engines.state_graph import StateGraph
from protocol_model.spec.system import Goal, System
from protocol_model.spec.terms import FALSE

MEMORY_LIMIT = "the limit of memory"
_CHUNK = 16 * kernels.BATCH
_MOST_WORDS_PER_CHUNK = 1 << 25
"""If every move were enabled. It bounds a worker's memory, and the wait after Ctrl-C."""
_SPARE_BYTES = 200 << 20
_BYTES_TO_JUDGE = 80
"""What liveness will need for each state, besides the graph."""
_MOST_EDGES = 2**32 - 2
_SECONDS_BETWEEN_REPORTS = 0.05


def search(
    system: System,
    limits: Limits | None = None,
    *,
    keep_graph: bool = False,
    workers: int | None = None,
    reduce: bool = True,
) -> Search:
    """Look for each query's goals. Without `keep_graph`, stop once every query is violated."""
    program = program_of(system, reduce=reduce and not keep_graph)
    enumeration = _Enumeration(program, limits or Limits(), keep_graph)
    cut = enumeration.run(workers or resources.cores())
    return Search(
        enumeration.store.count,
        enumeration.transitions,
        enumeration.depth,
        {goal: enumeration.run_to(goal) for goal in enumeration.met},
        cut,
        program.representatives.reductions if program.representatives else (),
        graph=enumeration.graph() if keep_graph and not cut else None,
    )


class _Cut(Exception):
    """Its argument says why the search ends early."""


class _Enumeration:
    """Workers expand chunks side by side, but store them in turn.

    So states are numbered alike, and every result is the same, for any number of workers.
    """

    def __init__(self, program: Program, limits: Limits, keep_graph: bool) -> None:
        self.program = program
        self.system = system = program.system
        self.limits = limits
        self.keep_graph = keep_graph
        self.transitions = 0
        self.depth = 0
        self.met: dict[Goal, tuple[int, int, bool]] = {}
        """For each goal: the length of the run, its last state, and whether a move follows."""
        self._edges = bytearray(), bytearray(), bytearray(8)
        """Targets, moves, and how many each state has. These grow without being copied."""
        self._abandoned = False
        self._next_report = 0.0
        room = min(resources.free_memory(), resources.free_addresses() / 2) - _SPARE_BYTES
        fitting = max(1, min(int(room) // bytes_per_state(system), MOST_STATES - 1))
        self._most = min(limits.max_states or fitting, fitting)
        self.store = Store(system, self._most + 1)

    def run(self, workers: int) -> str | None:
        spaces = [Expansion(self.program) for _ in range(workers)]
        level = range(1)
        while True:
            if cut := self._visit_level(level, spaces):
                self._wind_up(level, spaces[0])
                return cut
            level = range(level.stop, self.store.count)
            if not level:
                return None
            if self._all_violated() and not self.keep_graph:
                return ALL_VIOLATED
            self.depth += 1

    def _wind_up(self, level: range, found: Expansion) -> None:
        """Of the level that was cut short, some states have not been looked at."""
        if any(g.in_state is not FALSE and run[0] > self.depth for g, run in self.met.items()):
            for chunk in self._chunks(level):  # One of them may end a shorter run.
                found.expand(self.store.states, chunk)
                self._note_goals(found)
        self.depth = max(0, self.depth - 1)

    def _chunks(self, level: range) -> list[range]:
        size = _MOST_WORDS_PER_CHUNK // (1 + len(self.system.moves) * self.system.words)
        size = min(_CHUNK, 64 * max(1, size // 64))
        return [level[start : start + size] for start in range(0, len(level), size)]

    def _all_violated(self) -> bool:
        violated = [query.violation in self.met for query in self.system.queries]
        return bool(violated) and all(violated)

    def _visit_level(self, level: range, spaces: list[Expansion]) -> str | None:
        with ThreadPoolExecutor(len(spaces)) as pool:
            try:
                self._share_out(self._chunks(level), spaces, pool)
            except _Cut as cut:
                return str(cut)
            except MemoryError:
                return MEMORY_LIMIT
        return None

    def _share_out(self, chunks: list[range], spaces: list[Expansion], pool: Executor) -> None:
        busy: deque[Future[None]] = deque()
        try:
            for chunk, space in zip(chunks, cycle(spaces)):
                if len(busy) == len(spaces):
                    busy.popleft().result()
                self._report()
                if len(spaces) == 1 or len(chunks) == 1:
                    self._visit(chunk, space, None)
                else:
                    busy.append(pool.submit(self._visit, chunk, space, busy[-1] if busy else None))
            for task in busy:
                task.result()
        except BaseException:
            self._abandoned = True
            raise

    def _report(self) -> None:
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
            self.limits.progress(self.store.count, self.depth)
            self._need(_SPARE_BYTES // 2 + self.keep_graph * self.store.count * _BYTES_TO_JUDGE)

    def _need(self, memory: int) -> None:
        if self._abandoned or self.limits.late:
            raise _Cut(TIME_LIMIT)
        if memory and memory > resources.free_memory():
            raise _Cut(MEMORY_LIMIT)

    def _visit(self, chunk: range, found: Expansion, before: Future[None] | None) -> None:
        found.expand(self.store.states, chunk)
        found.reduce()
        found.hash()
        doubtful = self.store.sift(found)
        if before:
            before.result()
        self._need(0)
        self._note_goals(found)
        self.store.add(found, doubtful, self._need)
        self.transitions += found.count
        if self.store.count > self._most:
            raise _Cut(state_limit(self._most))
        if self.keep_graph and self.transitions > _MOST_EDGES:
            raise _Cut(MEMORY_LIMIT)
        if self.keep_graph:
            self._note_edges(chunk, found)

    def _note_edges(self, chunk: range, found: Expansion) -> None:
        sources = (found.sources - chunk.start).astype(np.uint16)
        order = np.argsort(sources, kind="stable")
        targets, moves, counts = self._edges
        targets += found.targets[order].tobytes()
        moves += found.moves[order].tobytes()
        counts += np.bincount(sources, minlength=len(chunk)).astype(np.int64).tobytes()

    def _note_goals(self, found: Expansion) -> None:
        for goal, firsts in zip(self.program.goals, found.met.tolist(), strict=True):
            for by_move, state in enumerate(firsts):
                if state != kernels.NOWHERE:
                    run = (self.depth + by_move, state, bool(by_move))
                    self.met[goal] = min(self.met.get(goal, run), run)

    def run_to(self, goal: Goal) -> Moves:
        _, last, by_move = self.met[goal]
        states, found = self.store.states, Expansion(self.program)
        run: Moves = ()
        for source, target in pairwise(self.store.ancestry(last)):
            found.expand(states, range(source, source + 1))
            real = found.successors[: found.count].copy()
            found.reduce()
            step = (found.successors[: found.count] == states[target]).all(axis=1).argmax()
            run += (int(found.moves[step]),)
            if self.program.representatives:
                run = self.program.representatives.follow(run, real[step])
        return (*run, self.program.move_that_meets(goal, states[last])) if by_move else run

    def graph(self) -> StateGraph:
        targets, moves, counts = self._edges
        first = np.frombuffer(counts, np.int64).cumsum()
        target, move = (np.frombuffer(each, np.uint32) for each in (targets, moves))
        return StateGraph(self.system, self.store.states[: self.store.count], first, target, move)
