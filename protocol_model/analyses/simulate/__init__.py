"""`simulate`: one run of a pool, at random or to a situation."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from protocol_model.analyses.check import definition_of, select_properties, with_warnings
from protocol_model.analyses.pools import PoolOptions, Setup, set_up
from protocol_model.analyses.simulate.session import Session, Simulated
from protocol_model.analyses.simulate.situations import safety_named, situations_named
from protocol_model.engines.search import Limits, Moves
from protocol_model.errors import BadInput
from protocol_model.inputs.python_files import load
from protocol_model.options import Options
from protocol_model.spec import Safety
from protocol_model.spec.properties import Situation
from protocol_model.spec.system import System
from protocol_model.traces.file import MAX_STEPS

STEPS = 30
_MOST_STATES = 3_000_000
"""For a situation that random runs miss."""


@dataclass(frozen=True)
class SimulateOptions(Options):
    seed: int = 0
    steps: int | None = None
    """At most so many. Default: 30, or with `until` as many as it takes."""
    until: str | Situation | None = None
    property_files: Sequence[Path] = ()


def simulate(
    pool: PoolOptions | Setup | None = None, options: SimulateOptions | None = None
) -> Simulated:
    """A random run ends at the first violation. If `until` is not reached, the run is empty."""
    options = options or SimulateOptions()
    session = start(pool, options)
    if not session.until:
        return wander(session, options.seed, STEPS if options.steps is None else options.steps)
    for move in _way_to_goal(session, options.seed, options.steps):
        session.take(move)
    return session.result()


def start(pool: PoolOptions | Setup | None, options: SimulateOptions) -> Session:
    if options.seed < 0 or not 0 <= (options.steps or 0) <= MAX_STEPS:
        raise BadInput(f"the seed must be 0 or more, and the steps from 0 to {MAX_STEPS:,}")
    setup = pool if isinstance(pool, Setup) else set_up(pool or PoolOptions())
    files = [path for path in options.property_files if load(path).properties]
    props = [each for each in select_properties(setup, (), files) if isinstance(each, Safety)]
    until = None
    if options.until is not None:
        sought = (
            situations_named(options.until, [*setup.variant_files, *options.property_files])
            if isinstance(options.until, str)
            else [options.until]
        )
        props += [each for each in safety_named(options.until) if each not in props]
        until = Safety("until", " Or: ".join(s.description for s in sought), sought, sought[0])
    definition = definition_of(setup, [*props, *filter(None, [until])], options.property_files)
    setup = with_warnings(setup, definition, options.property_files)
    return Session(setup, System(definition), props, until)


def wander(session: Session, seed: int, steps: int) -> Simulated:
    """A new random run in the session's pool, whose model need not be built again."""
    while session.moves:
        session.undo()
    chance = random.Random(seed)
    while len(session.moves) < steps and not session.violated() and session.possible():
        session.take(session.any_move(chance))
    return session.result()


def _way_to_goal(session: Session, seed: int, steps: int | None) -> Moves:
    from protocol_model.engines import compiled  # LLVM takes a while to load.
    from protocol_model.engines.runs import walkers

    assert session.until
    system = session.system.asked_only([session.until])
    goal, most = system.queries[0].violation, MAX_STEPS if steps is None else steps
    run = walkers.search(system, [goal], seed, Limits()).get(goal)
    if not goal.impossible and (run is None or len(run) > most):
        run = compiled.search(system, Limits(_MOST_STATES)).reached.get(goal)
    return run if run and len(run) <= most else ()
