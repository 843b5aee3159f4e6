"""The requests for claims that a startd has logged."""

from array import array
from collections import defaultdict
from dataclasses import dataclass

from protocol_model.inputs.logs.lines import Line

ANY_SLOT = ""
"""For a request whose claim id the startd does not know."""
REFUSALS_IN_A_LOOP = 3
LONGEST_ROUND = 900
"""Seconds. Refusals that are further apart are not rounds of one loop."""


@dataclass
class Refusals:
    """Requests that a slot refused, with no job started on it in between."""

    slot: str
    first: Line
    last: Line
    begins: float
    ends: float
    count: int = 1


class Requests:
    """A dynamic slot's are filed under its parent."""

    def __init__(self) -> None:
        self.times: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.refusing: dict[str, Refusals] = {}
        self.loops: list[Refusals] = []

    def refuse(self, slot: str, line: Line, now: float) -> None:
        run = self.refusing.get(slot)
        if not run or now - run.ends > LONGEST_ROUND:
            self.refusing[slot] = Refusals(slot, line, line, now, now)
            return
        run.last, run.ends, run.count = line, now, run.count + 1
        if run.count == REFUSALS_IN_A_LOOP:
            self.loops.append(run)
