"""Whether a pool's collectors and transport allow the stale-ad race. The protocol model decides."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from protocol_model.analyses.audit.site import Site
from protocol_model.analyses.check import CheckOptions, check
from protocol_model.analyses.pools import PoolOptions, Setup
from protocol_model.analyses.pools.from_site import with_central_manager
from protocol_model.analyses.results import Result
from protocol_model.protocol.pool import (
    JobClass,
    PolicyForJob,
    Pool,
    SlotClass,
    default_pool,
)
from protocol_model.protocol.vocabulary import Layout
from protocol_model.spec import Variant

PROPERTY = "no-preempting-secret-on-unclaimed"

# Negotiating and advertising; the audit brings its own slots, jobs and policy.
_SURROUNDINGS = (
    "release", "fix", "collectors", "tree", "updates", "relays_claimed_private_ads",
    "considers_preemption", "considers_early_preemption", "informs_startd",
)  # fmt: skip


def surroundings(site: Site, options: PoolOptions) -> Pool:
    pool = with_central_manager(site.config, default_pool(site.config.release), options.tree)
    return replace(
        pool,
        fix=options.fix or pool.fix,
        collectors=options.collectors or pool.collectors,
        updates=options.updates or pool.updates,
    )


def race(pool: Pool, layout: Layout, variants: Sequence[Variant]) -> Result:
    """The race needs one slot and two jobs, and a cycle asks at most two collectors."""
    pool = replace(pool, collectors=min(pool.collectors, 2))
    return _race(tuple(getattr(pool, name) for name in _SURROUNDINGS), layout, tuple(variants))


@lru_cache(maxsize=64)
def _race(settings: tuple[object, ...], layout: Layout, variants: tuple[Variant, ...]) -> Result:
    layouts = [layout] if layout is Layout.STATIC else [Layout.PARTITIONABLE, layout]
    classes = tuple(
        SlotClass(
            each.value, each, {"user": PolicyForJob()}, cpus=int(each is Layout.PARTITIONABLE)
        )
        for each in layouts
    )
    pool = Pool(
        classes, (JobClass("user", "user"),), tuple(each.name for each in classes), ("user",) * 2
    )
    pool = replace(pool, **dict(zip(_SURROUNDINGS, settings, strict=True)))  # type: ignore[arg-type]
    return check(Setup(pool, variants), CheckOptions([PROPERTY], cross_check=False)).results[0]
