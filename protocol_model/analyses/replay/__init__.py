"""`replay`: runs a stored trace against today's rules, with the interpreter and no search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from protocol_model.analyses import scope
from protocol_model.analyses.check import definition_of, select_properties
from protocol_model.analyses.counterexamples import RUN, Finding
from protocol_model.analyses.pools import Setup, load_variants
from protocol_model.analyses.replay.steps import follow
from protocol_model.analyses.results import Result, Trace, Verdict
from protocol_model.engines.replay import Run, failure
from protocol_model.errors import BadInput
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.pool import Fix
from protocol_model.spec.interpreter import Firing, State
from protocol_model.spec.system import System
from protocol_model.traces.file import (
    AllocationTrace,
    ProtocolTrace,
    StoredTrace,
    read_trace,
)
from protocol_model.traces.narration import narrate


@dataclass(frozen=True)
class Replay:
    stored: StoredTrace
    description: str
    scope: str
    trace: Trace
    """The steps that are possible. Its failure is empty unless they end in the violation."""
    is_cut: bool = False
    """A limit was reached before the answer was known."""
    firings: Sequence[Firing] = ()
    """The same steps as the interpreter took them, in a trace of the protocol."""

    @property
    def impossible_step(self) -> int | None:
        """Counted from 1."""
        done = len(self.trace.steps)
        return done + 1 if done < len(self.stored.steps) and not self.is_cut else None

    @property
    def problem(self) -> str | None:
        """Why the trace does not replay, if it does not."""
        if self.is_cut:
            return "a limit was reached while its ties were tried"
        if number := self.impossible_step:
            step = self.stored.steps[number - 1]
            return (
                f"step {number} is impossible: {step.action}({', '.join(step.arguments.values())})"
            )
        if self.stored.property and not self.trace.failure:
            return f"every step is possible, but the run does not violate {self.stored.property}"
        return None

    @property
    def finding(self) -> Finding:
        """For a trace that replays."""
        name = self.stored.property or RUN
        verdict = Verdict.VIOLATED if self.stored.property else Verdict.UNKNOWN
        return Finding(Result(name, self.description, verdict, self.scope, self.trace), self.stored)


def replay(
    path: Path,
    property_files: Sequence[Path] = (),
    bugs: Sequence[str] = (),
    fix: Fix | None = None,
) -> Replay:
    """`bugs` are added to the trace's own, and `fix` replaces its fix."""
    stored = read_trace(path)
    try:
        if isinstance(stored, ProtocolTrace):
            return replay_protocol(stored, property_files, bugs, fix)
        return _in_allocation(stored, bugs)
    except BadInput as error:
        raise BadInput(error.cause, error.file or path, error.line) from None


def replay_protocol(
    stored: ProtocolTrace, files: Sequence[Path], bugs: Sequence[str], fix: Fix | None = None
) -> Replay:
    given, variant_files = load_variants(bugs)
    # A name in a trace is only ever looked up: it must not make us run a file.
    known = BUGS | {each.name: each for each in given}
    if missing := [name for name in stored.bugs if name not in known]:
        raise BadInput(f"the trace needs the variant {missing[0]}; give its file with --bug")
    variants = dict.fromkeys([*(known[name] for name in stored.bugs), *given])
    pool = stored.pool.model_copy(update={"fix": Fix(fix or stored.pool.fix)})
    stored = stored.model_copy(update={"pool": pool, "bugs": tuple(v.name for v in variants)})
    setup = Setup(pool.restored(), tuple(variants), variant_files)
    if not stored.property:
        run, *_ = follow(State.first(definition_of(setup, [], files)), stored.steps, None)
        return _replayed(stored, "A simulated run.", setup, run)
    try:
        (prop,) = select_properties(setup, [stored.property], files)
    except BadInput as error:
        if error.file:
            raise
        raise BadInput(f"{error.cause}. If it is yours, give its file with --properties") from None
    definition = definition_of(setup, [prop], files)
    runs = follow(State.first(definition), stored.steps, stored.loop)
    if len(runs[0].firings) == len(stored.steps):
        system = System(definition)
        for run in (replace(each, loop=stored.loop) for each in runs):
            if fails := failure(system, prop, run):
                return _replayed(stored, prop.description, setup, run, fails)
    return _replayed(stored, prop.description, setup, runs[0])


def _replayed(stored: ProtocolTrace, told: str, setup: Setup, run: Run, fails: str = "") -> Replay:
    scoped = f"{scope.describe(setup)}."
    return Replay(stored, told, scoped, narrate(run, fails), firings=run.firings)


def _in_allocation(stored: AllocationTrace, bugs: Sequence[str]) -> Replay:
    from protocol_model.analyses.replay.cycles import replay_cycles  # It loads HTCondor's library.

    return replay_cycles(stored, bugs)
