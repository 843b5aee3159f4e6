"""Turns what the methods found into a verdict on each property."""

from dataclasses import dataclass

from protocol_model.analyses import scope
from protocol_model.analyses.check import smaller
from protocol_model.analyses.check.enumeration import Engine
from protocol_model.analyses.check.evidence import Evidence, Witness
from protocol_model.analyses.pools import Setup
from protocol_model.analyses.results import Method, Result, Trace, Verdict
from protocol_model.engines import replay
from protocol_model.engines.search import TIME_LIMIT, Moves
from protocol_model.errors import CheckerFault
from protocol_model.spec import Liveness, NeverStuck, Property, Safety
from protocol_model.spec.system import Goal, Query, System
from protocol_model.traces.narration import narrate
from protocol_model.wording import counted

METHOD_OF = {
    Engine.Z3: Method.BOUNDED,
    Engine.RANDOM: Method.RANDOM,
    Engine.INDUCTION: Method.INDUCTION,
}
"""The engines that do not enumerate."""
_NO_LIVENESS = {Engine.Z3: "Z3", Engine.RANDOM: "A random run", Engine.INDUCTION: "Induction"}
_FOUND_BY = {
    Method.RANDOM: "by a random run",
    Method.ENUMERATION: "in a smaller pool",
    Method.INDUCTION: "on the way to a proof",
}


def replayed(system: System, prop: Property, moves: Moves, loop: int | None = None) -> Trace:
    """An engine's counterexample, once the interpreter has confirmed it."""
    run = replay.perform(system, moves, loop)
    failure = run and replay.failure(system, prop, run)
    if not run or not failure:
        raise CheckerFault(f"the counterexample to {prop.name} does not replay")
    return narrate(run, failure)


@dataclass(frozen=True)
class Judgement:
    setup: Setup
    system: System
    found: Evidence
    engine: Engine

    def results(self) -> dict[Property, Result]:
        if not self.found.met.keys().isdisjoint(self.found.never):
            raise CheckerFault("one method has found a run that another has ruled out")
        queries: dict[Property, Query] = {each.property: each for each in self.system.queries}
        return {
            p: self._safety(queries[p]) if isinstance(p, Safety) else self._progress(p)
            for p in self.system.definition.properties
        }

    def _result(
        self, prop: Property, verdict: Verdict, how: str, method: Method, trace: Trace | None = None
    ) -> Result:
        gaps = self.setup.gaps + (() if isinstance(prop, Safety) else self.setup.progress_gaps)
        if verdict in (Verdict.HOLDS, Verdict.VACUOUS) and gaps:
            verdict, how = Verdict.UNKNOWN, "No violation found, but that is no pass."
        if verdict is Verdict.UNKNOWN:
            how = " ".join([how, *gaps])
        scoped = f"{scope.describe(self.setup)}. {how}"
        return Result(prop.name, prop.description, verdict, scoped, trace, method=method)

    def _met(self, goal: Goal) -> Witness | None:
        return (
            self.found.met.get(self.system.goals.index(goal)) if goal in self.system.goals else None
        )

    def _never(self, goal: Goal) -> Method | None:
        return self.found.never.get(self.system.goals.index(goal))

    def _tried(self, goal: Goal) -> list[str]:
        tried = self.found.tried.get(self.system.goals.index(goal), {})
        return [tried[each] for each in Method if each in tried] or [f"Cut by {TIME_LIMIT}."]

    def _safety(self, query: Query) -> Result:
        prop, overflow = query.property, self.system.overflow
        if witness := self._met(query.violation):
            trace = replayed(self.system, prop, witness.moves)
            return self._result(prop, Verdict.VIOLATED, _length(witness), witness.method, trace)
        if past_overflow := self._past_overflow(prop):
            return past_overflow
        if not (method := self._never(query.violation)):
            return self._unknown(prop, *self._tried(query.violation))
        if not (overflow.impossible or self._never(overflow)):
            lead = "Never violated, unless a number can leave its range. As to that:"
            return self._unknown(prop, lead, *self._tried(overflow))
        if self._met(query.premise):
            how = (
                "Proved by induction."
                if method is Method.INDUCTION
                else "Every run, of any length."
            )
            return self._result(prop, Verdict.HOLDS, how, method)
        if method := self._never(query.premise):
            return self._vacuous(prop, method)
        premise = prop.matters_when.description
        return self._unknown(prop, f"Never violated, but it is open whether this occurs: {premise}")

    def _vacuous(self, prop: Property, method: Method) -> Result:
        premise = prop.matters_when if isinstance(prop, Safety) else prop.whenever
        how = f"This never occurs: {premise.description}"
        return self._result(prop, Verdict.VACUOUS, how, method)

    def _unknown(self, prop: Property, *sentences: str) -> Result:
        """For a pool that was too large."""
        advice = [] if self.engine in METHOD_OF else smaller.advice(self.setup.pool)
        how = " ".join([*sentences, *advice])
        method = METHOD_OF.get(self.engine, Method.ENUMERATION)
        return self._result(prop, Verdict.UNKNOWN, how, method)

    def _past_overflow(self, prop: Property) -> Result | None:
        """No verdict but "violated" stands once some run leads a number out of its range."""
        if not (witness := self._met(self.system.overflow)):
            return None
        run = replay.perform(self.system, witness.moves)
        if not run or not run.firings[-1].overflows:
            raise CheckerFault("the run that leads a number out of its range does not replay")
        how = (
            f"No violation found, but in step {len(witness.moves)} of some run "
            f"{run.firings[-1].overflows[0]}, so the search does not cover what follows. "
            "--property numbers-stay-in-range shows that run."
        )
        return self._result(prop, Verdict.UNKNOWN, how, witness.method)

    def _progress(self, prop: Liveness | NeverStuck) -> Result:
        finding, method = self.found.progress.get(prop.name), Method.ENUMERATION
        lasso = finding and finding.counterexample
        if lasso and not self._is_held_up_by_a_top(lasso.moves, lasso.loop):
            trace = replayed(self.system, prop, lasso.moves, lasso.loop)
            length = counted(len(lasso.moves), "step")
            loops = f"A fair run of {length} that loops."
            how = f"Shortest trace: {length}." if lasso.loop is None else loops
            return self._result(prop, Verdict.VIOLATED, how, method, trace)
        if self.engine in _NO_LIVENESS:
            return self._unknown(prop, f"{_NO_LIVENESS[self.engine]} does not check liveness.")
        if past_overflow := self._past_overflow(prop):
            return past_overflow
        if not finding or not finding.whole:
            cut = self.found.size.why_no_graph if self.found.size and not finding else TIME_LIMIT
            return self._unknown(prop, f"Undecided: the search was cut by {cut}.")
        if not finding.matters:
            return self._vacuous(prop, method)
        fair = f"Every fair run, {scope.FAIRNESS}."
        how = fair if isinstance(prop, Liveness) else "From every state."
        return self._result(prop, Verdict.HOLDS, how, method)

    def _is_held_up_by_a_top(self, moves: Moves, loop: int | None) -> bool:
        """Whether a run may lack progress only because a step past a top is not taken."""
        if not self._met(self.system.overflow):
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


def _length(witness: Witness) -> str:
    steps = counted(len(witness.moves), "step")
    if witness.is_shortest:
        return f"Shortest trace: {steps}."
    return (
        f"A trace of {steps}, found {_FOUND_BY[witness.method]}. No step of it can go, but it is "
        "not known to be a shortest one."
    )
