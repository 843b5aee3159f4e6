"""Asks Z3 a question in a way that a deadline or Ctrl-C ends at once."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import z3

from protocol_model.engines.search import Limits

_SECONDS_BETWEEN_LOOKS = 0.05


class Undecided(Exception):
    """The deadline struck, or Z3 gave up. Its text says which."""


class OutOfGuesses(Undecided):
    """Another call goes on from here."""

    def __init__(self, guesses: int) -> None:
        super().__init__(f"the limit of {guesses:,} guesses")


def satisfiable(solver: z3.Solver, assumptions: Sequence[z3.BoolRef], limits: Limits) -> bool:
    # Z3's own handler would swallow Ctrl-C. Python sees it only while this thread is not in Z3.
    solver.set(ctrl_c=False)
    while not limits.late:
        answer, was_interrupted = _ask(solver, assumptions, limits)
        if answer != z3.unknown:
            return bool(answer == z3.sat)
        if not was_interrupted:
            raise Undecided(f"Z3 gave up ({solver.reason_unknown()})")
    raise Undecided(limits.cause)


def _ask(
    solver: z3.Solver, assumptions: Sequence[z3.BoolRef], limits: Limits
) -> tuple[z3.CheckSatResult, bool]:
    """Only Z3's thread can read its own CPU time. Until it ends, that of the process bounds it."""
    ends = time.process_time() + limits.budget.left
    with ThreadPoolExecutor(1) as pool:
        asked = pool.submit(lambda: (solver.check(*assumptions), time.thread_time()))
        try:
            while not asked.done() and not limits.late and time.process_time() < ends:
                wait([asked], _SECONDS_BETWEEN_LOOKS)
        finally:
            is_interrupted = not asked.done()
            while not asked.done():
                solver.interrupt()
                wait([asked], _SECONDS_BETWEEN_LOOKS)
    answer, seconds = asked.result()
    limits.budget.charge(seconds)
    return answer, is_interrupted
