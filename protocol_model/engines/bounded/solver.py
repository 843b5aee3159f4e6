"""Asks Z3 a question in a way that a deadline or Ctrl-C ends at once."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import z3

from protocol_model.engines.search import TIME_LIMIT, Limits

_SECONDS_BETWEEN_LOOKS = 0.05


class Undecided(Exception):
    """The deadline struck, or Z3 gave up. Its text says which."""


class OutOfGuesses(Undecided):
    """Another call goes on from here."""

    def __init__(self, guesses: int) -> None:
        super().__init__(f"the limit of {guesses:,} guesses")


def satisfiable(solver: z3.Solver, assumptions: Sequence[z3.BoolRef], limits: Limits) -> bool:
    if limits.late:
        raise Undecided(TIME_LIMIT)
    # Z3's own handler would swallow Ctrl-C. Python sees it only while this thread is not in Z3.
    solver.set(ctrl_c=False)
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(solver.check, *assumptions)
        try:
            while not asked.done() and not limits.late:
                wait([asked], _SECONDS_BETWEEN_LOOKS)
        finally:
            while not asked.done():
                solver.interrupt()
                wait([asked], _SECONDS_BETWEEN_LOOKS)
    if asked.result() == z3.unknown:
        raise Undecided(TIME_LIMIT if limits.late else f"Z3 gave up ({solver.reason_unknown()})")
    return bool(asked.result() == z3.sat)
