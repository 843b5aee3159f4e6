"""Deep states of a finite instance, from guided runs of it with particular tables."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from protocol_model.engines.compiled.native import Array
from protocol_model.engines.proof.bit_parallel import BitParallel, pack
from protocol_model.engines.proof.finite_instance import FiniteInstance
from protocol_model.engines.runs.walkers import Walkers
from protocol_model.spec.system import WORD_BITS, System, cell_at
from protocol_model.spec.terms import Read
from protocol_model.spec.types import Declaration

_ROUNDS = 2
_STEPS_PER_SAMPLE = 8


def guided_samples(model: FiniteInstance, tables: Mapping[Read, int], seed: int) -> BitParallel:
    def entry(table: Declaration, *index: int) -> int:
        return tables[cell_at(table, index)]

    drawn = {cell.variable: partial(entry, cell.variable) for cell in tables}
    instance = replace(model.instance, tables={**model.instance.tables, **drawn})
    system = System(replace(model.definition, instance=instance, properties=()))
    states = np.concatenate(list(_visited(Walkers(system, seed))))
    inputs: dict[str, int] = {}
    for read, options in model.state.items():
        if read in tables:
            values = np.full(len(states), tables[read])
        else:
            cell = system.cells[read]
            word, shift = divmod(cell.offset, WORD_BITS)
            values = states[:, word] >> shift & cell.mask
        inputs |= {wire: pack(values == value) for value, wire in options.items()}
    return BitParallel(model, len(states), inputs)


def _visited(walkers: Walkers) -> Iterator[Array]:
    for _ in range(_ROUNDS):
        for step, _ in enumerate(walkers.walk(), 1):
            if step % _STEPS_PER_SAMPLE == 0:
                yield walkers.states.copy()
