"""Steps that would store a number outside its range.

One that would pass the top is not taken, so every trace is true of unbounded numbers too. One that
would go below 0 stores 0. Either is a hit of `out_of_range`, which keeps any verdict from "holds".
"""

from collections.abc import Iterator
from dataclasses import replace

from protocol_model.spec import terms
from protocol_model.spec.paths import Effects, Path
from protocol_model.spec.properties import Watch, at
from protocol_model.spec.statements import Event


@at(Event("out_of_range"))
def out_of_range() -> bool:
    """A number would pass its top, or go below 0."""
    return True


OUT_OF_RANGE = Watch(out_of_range)


def stop_at_tops(path: Path) -> Iterator[Path]:
    """The path as far as it stays within the tops, and one without effects where it does not."""
    effects = path.effects
    above = {each: when for each, when in effects.overflows.items() if each.top is not None}
    below = {each: when for each, when in effects.overflows.items() if each.top is None}
    if below:
        effects = replace(
            effects, hits={**effects.hits, OUT_OF_RANGE: terms.disjoin(below.values())}
        )
    if not above:
        yield replace(path, effects=effects)
        return
    passes = terms.disjoin(above.values())
    if passes is not terms.TRUE:
        within = replace(effects, overflows=below)
        yield Path((*path.guard, terms.negate(passes)), path.answers, within)
    stopped = Effects({}, (), {OUT_OF_RANGE: terms.TRUE}, effects.rare, overflows=above)
    yield Path(path.guard if passes is terms.TRUE else (*path.guard, passes), path.answers, stopped)
