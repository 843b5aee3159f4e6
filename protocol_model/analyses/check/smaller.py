"""What to tell of a pool that is too large: how to shrink it, and what is so of a smaller one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from protocol_model.analyses.check.request import Checked
from protocol_model.analyses.pools import PoolOptions
from protocol_model.analyses.results import Verdict
from protocol_model.errors import BadInput
from protocol_model.protocol.pool import Pool, Updates
from protocol_model.protocol.vocabulary import Layout
from protocol_model.spec import Property
from protocol_model.wording import listed

MOST_STATES = 3_000_000
SHARE_OF_TIME = 1 / 10
"""Of a time limit, which is kept back for smaller pools."""
_TO_SHRINK = "To shrink the pool"

Bounds = Mapping[str, int]


def _excess(pool: Pool) -> Iterator[tuple[str, int, int]]:
    """Each option's name, value and least useful value. Those that save most come first."""
    cut = [[pool.slot_class(name).layout for name in machine] for machine in pool.machines]
    slots = max(each.count(kind) for each in cut for kind in (Layout.STATIC, Layout.DYNAMIC))
    bounds = [
        ("slots", slots, 1),
        ("startds", len(pool.machines), len(set(pool.machines))),
        ("collectors", pool.collectors, 1),
        ("in_flight", pool.in_flight, 1 if pool.updates is Updates.ORDERED else 2),
        ("jobs", len(pool.jobs), 2),
    ]
    return ((name, value, least) for name, value, least in bounds if value > least)


def _spelt(bounds: Bounds) -> list[str]:
    return [f"--{name.replace('_', '-')} {value}" for name, value in bounds.items()]


def advice(pool: Pool) -> list[str]:
    halved = {name: max(least, value // 2) for name, value, least in _excess(pool)}
    return [f"{_TO_SHRINK}, try {listed(_spelt(halved), 'or')}."] if halved else []


def with_largest_decided(
    first: Checked,
    options: PoolOptions,
    props: Sequence[Property],
    check: Callable[[PoolOptions, Sequence[Property]], Checked],
) -> Checked:
    """Adds to each "unknown" the verdict that the user would get with smaller bounds: the least,
    and then a second slot if that was decided, or a single job if not."""
    told: dict[str, str] = {}

    def decided(bounds: Bounds, asked: Sequence[Property]) -> list[Property]:
        changes: dict[str, Any] = dict(bounds)
        try:
            results = check(replace(options, **changes), asked).results if asked else ()
        except BadInput:  # A scenario or a variant may need more.
            return []
        verdicts = {r.property: r.verdict for r in results if r.verdict is not Verdict.UNKNOWN}
        lead = f" The largest pool decided has {' '.join(_spelt(bounds))}; there it"
        told.update(
            {n: f"{lead} {'is ' * (v is not Verdict.HOLDS)}{v}." for n, v in verdicts.items()}
        )
        return [prop for prop in asked if prop.name in verdicts]

    left = [p for p, each in zip(props, first.results, strict=True) if _TO_SHRINK in each.scope]
    excess = list(_excess(first.setup.pool))
    smallest = {name: least for name, _, least in excess}
    settled = decided(smallest, left)
    if "slots" in smallest and excess != [("slots", 2, 1)]:
        decided(smallest | {"slots": 2}, settled)
    if len(first.setup.pool.jobs) > 1:
        decided(smallest | {"jobs": 1}, [prop for prop in left if prop not in settled])
    noted = (replace(r, scope=r.scope + told.get(r.property, "")) for r in first.results)
    return replace(first, results=tuple(noted))
