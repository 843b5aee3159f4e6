"""The whole protocol: every action of every daemon, with a pool's fix and any other variants."""

from collections.abc import Sequence

from protocol_model.protocol import (
    collector,
    failures,
    job_failures,
    job_queue,
    negotiator,
    pslot_preemption,
    reconnection,
    schedd,
    slot,
)
from protocol_model.protocol.fixes import FIXES
from protocol_model.protocol.instance import instance_of
from protocol_model.protocol.pool import Pool
from protocol_model.protocol.startd import (
    commands,
    draining,
    dynamic_slots,
    leases,
    lifecycle,
    match_notice,
    orders,
    requests,
    retirement,
    shutdown,
    starter,
)
from protocol_model.spec import Action, Model, Property, Variant
from protocol_model.spec.definition import Definition, define

_MODULES = (
    lifecycle, collector, negotiator, pslot_preemption, requests, dynamic_slots, schedd, job_queue,
    starter, leases, retirement, match_notice, commands, draining, shutdown, orders,
    failures, job_failures, reconnection,
)  # fmt: skip
ACTIONS = [
    each for module in _MODULES for each in vars(module).values() if isinstance(each, Action)
]


def model_of(pool: Pool, variants: Sequence[Variant] = ()) -> Model:
    return Model(ACTIONS, (FIXES[pool.fix], *variants), slot.CONTROL)


def define_pool(
    pool: Pool,
    variants: Sequence[Variant] = (),
    properties: Sequence[Property] = (),
    *,
    of_any_size: bool = False,
) -> Definition:
    return define(model_of(pool, variants), instance_of(pool, of_any_size=of_any_size), properties)
