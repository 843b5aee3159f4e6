"""`check`: a verdict on each property for one pool, with a replayed trace for each violation."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from protocol_model.analyses import scope
from protocol_model.analyses.check import extension, steady
from protocol_model.analyses.check.enumeration import Engine, Enumerated, enumerate_states
from protocol_model.analyses.check.exact_cycle import by_exact_cycle
from protocol_model.analyses.pools import PoolOptions, Setup, set_up
from protocol_model.analyses.results import Result, Trace, Verdict
from protocol_model.engines import replay
from protocol_model.engines.search import Limits, Moves
from protocol_model.errors import BadInput, CheckerFault
from protocol_model.inputs.python_files import (
    blaming,
    builtin_properties,
    builtin_questions,
    load,
    read_properties,
)
from protocol_model.options import Options
from protocol_model.protocol.model import define_pool
from protocol_model.spec import Liveness, NeverStuck, Property, Safety
from protocol_model.spec.definition import Definition
from protocol_model.spec.system import Query, System
from protocol_model.traces.narration import narrate
from protocol_model.wording import counted

if TYPE_CHECKING:
    from protocol_model.analyses.outcomes import Prediction

CROSS_CHECK_DEPTH = 12
CROSS_CHECK_SECONDS = 15
Z3_DEPTH = 16


@dataclass(frozen=True)
class CheckOptions(Options):
    properties: Sequence[str | Property] = ()
    """Names or objects. If none, the scenario's, or else all."""
    property_files: Sequence[Path] = ()
    engine: Engine = Engine.AUTO
    depth: int | None = None
    reduce: bool = True
    workers: int | None = None
    max_states: int | None = None
    timeout: float | None = None
    cross_check: bool = True
    """Whether `auto` has Z3 confirm the safety verdicts."""
    steady_too: bool = True
    """Whether a START or RANK that is a free choice is also tried with one lasting answer."""


@dataclass(frozen=True)
class Checked:
    setup: Setup
    results: tuple[Result, ...]
    states: int
    transitions: int
    engine: str
    setups: Mapping[str, Setup] = field(default_factory=dict)
    """By property, where its verdict comes from the steady form of the pool."""
    prediction: "Prediction | None" = None
    """For a scenario of submit files, whose verdicts are those of `outcomes`."""


def check(
    pool: PoolOptions | Setup | None = None,
    options: CheckOptions | None = None,
    progress: Callable[[int, int], None] = Limits.progress,
) -> Checked:
    """`progress` is told the number of states and the depth so far."""
    options = options or CheckOptions()
    deadline = None if options.timeout is None else time.monotonic() + options.timeout
    limits = Limits(options.max_states, deadline, progress)
    if isinstance(pool, PoolOptions) and (found := by_exact_cycle(pool, options)):
        sizes = found.states, found.transitions
        setup = set_up(replace(pool, bugs=()))
        return Checked(setup, found.results, *sizes, "the exact cycle", prediction=found)
    setup = pool if isinstance(pool, Setup) else set_up(pool or PoolOptions())
    props = select_properties(setup, options.properties, options.property_files)
    definition = definition_of(setup, props, options.property_files)
    setup = with_remarks(setup, definition, options.property_files)
    checked = _search(setup, definition, options, limits)
    if options.steady_too and checked.states and (settled := steady.steady_pool(setup.pool)):
        return _with_steady(checked, replace(setup, pool=settled), props, options, limits)
    return checked


def _with_steady(
    first: Checked, setup: Setup, props: Sequence[Property], options: CheckOptions, limits: Limits
) -> Checked:
    results = {result.property: result for result in first.results}
    again = [p for p in props if results[p.name].verdict is not Verdict.VIOLATED]
    if not again:
        return first
    with blaming():
        definition = define_pool(setup.pool, setup.variants, again)
    second = _search(setup, definition, replace(options, cross_check=False), limits)
    lead, setups = steady.narrowed(scope.describe(first.setup), first.setup.pool), {}
    for result in second.results:
        if steady.says_more(results[result.property], result):
            how = result.scope.removeprefix(f"{scope.describe(setup)}.")
            results[result.property] = replace(result, scope=lead + how)
            setups[result.property] = setup
    return replace(first, results=tuple(results.values()), setups=setups)


def _search(setup: Setup, definition: Definition, options: CheckOptions, limits: Limits) -> Checked:
    props = definition.properties
    judgement = _Judgement(setup, System(definition))
    if options.engine is Engine.Z3:
        results = judgement.by_z3(options.depth or Z3_DEPTH, limits)
        return Checked(setup, tuple(results[prop] for prop in props), 0, 0, "Z3")
    found = enumerate_states(
        judgement.system,
        options.engine,
        limits,
        wants_graph=not all(isinstance(prop, Safety) for prop in props),
        workers=options.workers,
        reduce=options.reduce,
    )
    results = judgement.safety(found) | judgement.liveness(found, limits)
    if options.engine is Engine.AUTO and options.cross_check:
        for prop, word in judgement.cross_check(found, options.depth, limits).items():
            results[prop] = replace(results[prop], scope=f"{results[prop].scope} {word}")
    if (moves := found.search.reached.get(judgement.system.overflow)) is not None:
        results = {p: judgement.past_overflow(p, results[p], moves) for p in props}
    ordered = tuple(results[prop] for prop in props)
    return Checked(setup, ordered, found.search.states, found.search.transitions, found.engine)


def select_properties(
    setup: Setup, asked: Sequence[str | Property], files: Sequence[Path]
) -> list[Property]:
    """Those of a file that is given for its variant count too."""
    own = [each for path in files for each in read_properties(path)]
    own += [each for path in setup.variant_files for each in load(path).properties]
    own += [each for each in asked if not isinstance(each, str)]
    names = [each if isinstance(each, str) else each.name for each in asked]
    known: dict[str, Property] = {}
    for each in (*builtin_properties(), *builtin_questions(), *own):
        if known.setdefault(each.name, each) is not each:
            raise BadInput(f"two properties are named {each.name}", *each.origin)
    usual = setup.properties or [each.name for each in builtin_properties()]
    names = list(dict.fromkeys(names or [*usual, *(each.name for each in own)]))
    if unknown := [name for name in names if name not in known]:
        raise BadInput(
            f"unknown property {unknown[0]}. `check-protocol list` names them all; those of quotas "
            "and fair share need a scenario with submit files"
        )
    return [known[name] for name in names]


def definition_of(setup: Setup, props: Sequence[Property], files: Sequence[Path]) -> Definition:
    with blaming([*setup.variant_files, *files]):
        definition = define_pool(setup.pool, setup.variants, props)
    extension.refuse_unused(setup.variants, definition)
    return definition


def with_remarks(setup: Setup, definition: Definition, files: Sequence[Path]) -> Setup:
    more = extension.remarks(setup.variants, definition, files)
    return replace(setup, remarks=tuple(dict.fromkeys([*setup.remarks, *more])))


def replayed(system: System, prop: Property, moves: Moves, loop: int | None = None) -> Trace:
    """An engine's counterexample, once the interpreter has confirmed it."""
    run = replay.perform(system, moves, loop)
    failure = run and replay.failure(system, prop, run)
    if not run or not failure:
        raise CheckerFault(f"the counterexample to {prop.name} does not replay")
    return narrate(run, failure)


@dataclass(frozen=True)
class _Judgement:
    setup: Setup
    system: System

    def _result(
        self, prop: Property, verdict: Verdict, how: str, trace: Trace | None = None
    ) -> Result:
        doubts = self.setup.unmodelled + (
            () if isinstance(prop, Safety) else self.setup.withholding
        )
        if verdict in (Verdict.HOLDS, Verdict.VACUOUS) and doubts:
            verdict = Verdict.UNKNOWN
            how = f"No violation found, but that is no pass. {' '.join(doubts)}"
        scoped = f"{scope.describe(self.setup)}. {how}"
        return Result(prop.name, prop.description, verdict, scoped, trace)

    def _violated(self, prop: Property, moves: Moves, loop: int | None = None) -> Result:
        trace = replayed(self.system, prop, moves, loop)
        length = counted(len(moves), "step")
        how = (
            f"Shortest trace: {length}." if loop is None else f"A fair run of {length} that loops."
        )
        return self._result(prop, Verdict.VIOLATED, how, trace)

    def _unviolated(self, prop: Property, matters: bool, how: str) -> Result:
        if matters:
            return self._result(prop, Verdict.HOLDS, how)
        premise = prop.matters_when if isinstance(prop, Safety) else prop.whenever
        return self._result(prop, Verdict.VACUOUS, f"This never occurs: {premise.description}")

    def past_overflow(self, prop: Property, result: Result, moves: Moves) -> Result:
        """No verdict but "violated" stands once these moves lead a number out of its range."""
        if result.verdict is Verdict.VIOLATED:
            return result
        run = replay.perform(self.system, moves)
        if not run or not run.firings[-1].overflows:
            raise CheckerFault("the run that leads a number out of its range does not replay")
        how = (
            f"No violation found, but in step {len(moves)} of some run "
            f"{run.firings[-1].overflows[0]}, so the search does not cover what follows. "
            "--property numbers-stay-in-range shows that run."
        )
        return self._result(prop, Verdict.UNKNOWN, how)

    def safety(self, found: Enumerated) -> dict[Property, Result]:
        return {query.property: self._safety(query, found) for query in self.system.queries}

    def _safety(self, query: Query, found: Enumerated) -> Result:
        search, prop = found.search, query.property
        if query.violation in search.reached:
            return self._violated(prop, search.reached[query.violation])
        if search.cut:
            how = f"No violation within {counted(search.depth, 'step')}; cut by {search.cut}."
            return self._result(prop, Verdict.UNKNOWN, how)
        return self._unviolated(prop, query.premise in search.reached, "Every run, of any length.")

    def liveness(self, found: Enumerated, limits: Limits) -> dict[Property, Result]:
        props = self._progress_props()
        if not props or found.graph is None:
            how = f"Undecided: the search was cut by {found.why_no_graph}."
            return {prop: self._result(prop, Verdict.UNKNOWN, how) for prop in props}
        from protocol_model.engines.liveness import Judge  # scipy takes a while to load.

        judge, results = Judge(found.graph, limits), dict[Property, Result]()
        for prop in props:
            finding = judge.decide(prop)
            lasso = finding.counterexample
            if lasso and self._is_held_up_by_a_top(found, lasso.moves, lasso.loop):
                results[prop] = self._result(prop, Verdict.UNKNOWN, "A top holds a run up.")
            elif lasso:
                results[prop] = self._violated(prop, lasso.moves, lasso.loop)
            elif not finding.whole:
                results[prop] = self._result(prop, Verdict.UNKNOWN, "Cut by the time limit.")
            else:
                fair = f"Every fair run, {scope.FAIRNESS}."
                how = fair if isinstance(prop, Liveness) else "From every state."
                results[prop] = self._unviolated(prop, finding.matters, how)
        return results

    def _is_held_up_by_a_top(self, found: Enumerated, moves: Moves, loop: int | None) -> bool:
        """Whether a run may lack progress only because a step past a top is not taken."""
        if self.system.overflow not in found.search.reached:
            return False
        if loop is None:
            return any(
                o.top is not None for m in self.system.moves for o in m.path.effects.overflows
            )
        run = replay.perform(self.system, moves)
        steps = (
            step for state in (run.states[loop:] if run else ()) for step in state.all_firings()
        )
        return any(each.top is not None for step in steps for each in step.overflows)

    def _progress_props(self) -> list[Liveness | NeverStuck]:
        return [c for c in self.system.definition.properties if not isinstance(c, Safety)]

    def by_z3(self, depth: int, limits: Limits) -> dict[Property, Result]:
        from protocol_model.engines import bounded  # Z3 takes a while to load.

        queries = self.system.queries
        found = bounded.search(self.system, {q.violation: depth for q in queries}, limits)
        results: dict[Property, Result] = {
            prop: self._result(prop, Verdict.UNKNOWN, "Z3 does not check liveness.")
            for prop in self._progress_props()
        }
        for query in queries:
            if query.violation in found.reached:
                result = self._violated(query.property, found.reached[query.violation])
            else:
                how = f"{_searched(found.searched[query.violation])} That proves nothing deeper."
                result = self._result(query.property, Verdict.UNKNOWN, how)
            results[query.property] = result
        return results

    def cross_check(
        self, found: Enumerated, depth: int | None, limits: Limits
    ) -> Mapping[Property, str]:
        """What Z3 says of each safety verdict. It must not contradict the enumeration."""
        reached = found.search.reached
        depths = {
            q.violation: len(reached[q.violation])
            if q.violation in reached
            else depth or CROSS_CHECK_DEPTH
            for q in self.system.queries
            if q.violation in reached or not found.search.cut
        }
        if not depths:
            return {}
        from protocol_model.engines import bounded

        budget = None if depth else time.monotonic() + CROSS_CHECK_SECONDS
        deadline = min(filter(None, (budget, limits.deadline)), default=None)
        second = bounded.search(self.system, depths, replace(limits, deadline=deadline))
        words: dict[Property, str] = {}
        for query in (each for each in self.system.queries if each.violation in depths):
            goal, searched = query.violation, second.searched[query.violation]
            ours, theirs = reached.get(goal), second.reached.get(goal)
            if theirs is not None and ours is not None and len(ours) == len(theirs):
                replayed(self.system, query.property, theirs)
                words[query.property] = "Z3 finds the same least depth."
            elif theirs is not None or (ours is not None and searched >= len(ours)):
                raise CheckerFault(f"{found.engine} and Z3 disagree on {query.property.name}")
            elif searched < depths[goal]:
                words[query.property] = f"Unconfirmed: Z3 ran out of time. {_searched(searched)}"
            else:
                words[query.property] = _searched(searched)
        return words


def _searched(depth: int) -> str:
    return f"Z3 finds no violation to depth {depth}." if depth >= 0 else "Z3 did not get to start."
