"""condor_defrag, for the simulation: which machines it drains, and when it stops. (defrag.cpp)"""

from collections import Counter
from dataclasses import replace

from protocol_model.allocation.expressions import Question
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.pool import Pool, Slot, SlotType
from protocol_model.analyses.outcomes.knobs import Values
from protocol_model.site.description import Site

RATE = "DEFRAG_DRAINING_MACHINES_PER_HOUR"
TESTS = {
    "DEFRAG_REQUIREMENTS": "true",
    "DEFRAG_WHOLE_MACHINE_EXPR": "Cpus == TotalSlotCpus",
    "DEFRAG_CANCEL_REQUIREMENTS": "false",
}


def with_draining_kinds(pool: Pool) -> Pool:
    """Each kind gets a twin that takes no job, which a slot is of while it drains."""
    twins = (replace(kind, ad={**kind.ad, "requirements": "false"}) for kind in pool.kinds)
    return replace(pool, kinds=(*pool.kinds, *twins))


class Defrag:
    def __init__(self, site: Site, policy: Policy, gaps: list[str]) -> None:
        knobs = Values(site.defrags[0], gaps)
        self.policy, self.kinds = policy, len(policy.pool.kinds) // 2
        self.per_hour = knobs.number(RATE, 0) or 0.0
        self.most_whole, self.most_draining = (
            float("inf") if (most := knobs.number(knob, -1)) is None or most < 0 else most
            for knob in ("DEFRAG_MAX_WHOLE_MACHINES", "DEFRAG_MAX_CONCURRENT_DRAINING")
        )
        self.tests = {
            knob: Question(knobs.expression(knob) or if_empty, knob)
            for knob, if_empty in TESTS.items()
        }
        self.due = 0.0
        self.drains = 0

    def is_draining(self, slot: Slot) -> bool:
        return slot.kind >= self.kinds

    def _holds(self, knob: str, slot: Slot) -> bool:
        return self.policy.holds(self.tests[knob], slot, {})

    def act(self, slots: Counter[Slot], seconds: float) -> None:
        """It drains the machines that have the least running, as its default DEFRAG_RANK would."""
        if not self.per_hour:
            return
        for slot in list(filter(self.is_draining, +slots)):
            if not slot.children or self._holds("DEFRAG_CANCEL_REQUIREMENTS", slot):
                slots[slot._replace(kind=slot.kind - self.kinds)] += slots.pop(slot)
        self.due += self.per_hour * seconds / 3600
        while self.due >= 1:
            self.due -= 1
            machines = [slot for slot in +slots if slot.type is SlotType.PARTITIONABLE]
            whole = [slot for slot in machines if self._holds("DEFRAG_WHOLE_MACHINE_EXPR", slot)]
            draining = list(filter(self.is_draining, machines))
            others = [s for s in machines if s not in whole and s not in draining and s.children]
            if (
                sum(map(slots.__getitem__, whole)) < self.most_whole
                and sum(map(slots.__getitem__, draining)) < self.most_draining
                and (wanted := [s for s in others if self._holds("DEFRAG_REQUIREMENTS", s)])
            ):
                slot = min(wanted, key=lambda s: sum(each.cpus * n for each, n in s.children))
                slots[slot] -= 1
                slots[slot._replace(kind=slot.kind + self.kinds)] += 1
                self.drains += 1
