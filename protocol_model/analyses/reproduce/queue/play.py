"""Submits each phase, and lets the negotiator run one cycle at a time, always on fresh ads."""

import re
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from protocol_model.allocation.pool import NOBODY, Pool
from protocol_model.analyses.reproduce.daemons.layout import DOMAIN, NEGOTIATOR
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool
from protocol_model.analyses.reproduce.daemons.relay import PRIVATE_QUERY
from protocol_model.analyses.reproduce.queue.layout import BATCH, COLLECTOR, schedd_of, submissions
from protocol_model.analyses.reproduce.staging import Report
from protocol_model.analyses.reproduce.steps import messages
from protocol_model.analyses.reproduce.steps.stage import Stage

QUIET_CYCLES = 3
"""A queue has settled after this many cycles in a row in which no job got a claim."""
MOST_CYCLES = 12
_IDLE, _RUNNING = 1, 2
_ANSWERS = re.compile(
    r"Request accepted|claiming protocol failed|Preempting claim has correct|for 442 "
)
_IN_ADS = "MyType Name Machine State JobId DynamicSlot MyCurrentTime IdleJobs RunningJobs"
_LOST_AFTER = 15
"""Seconds after which a match that has not reached its startd is taken to have been dropped."""

Priorities = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Cycle:
    """The pool after one cycle's matches have taken effect."""

    phase: int
    slots: Sequence[tuple[str, bool, Sequence[int], int]]
    """Each with its startd, whether it is dynamic, its size, and the batch that runs there."""
    served: Sequence[int]
    """The batches that got a claim."""


def play(
    model: Pool,
    priorities: Priorities,
    lengths: Sequence[int | None],
    pool: PrivatePool,
    report: Report,
) -> list[Cycle]:
    """`lengths` has the number of cycles in each phase; None to go on until the queue settles."""
    stage = Stage(pool, pool.until)
    pool.start(COLLECTOR)
    pool.start(NEGOTIATOR, "schedd", "startd")
    pool.set_priorities(priorities)
    stage.hold_negotiator(PRIVATE_QUERY)
    watcher, cycles = _Watcher(model, pool), list[Cycle]()
    for phase, length in enumerate(lengths, 1):
        for file, number in submissions(model, phase).items():
            pool.run(schedd_of(model, model.batches[number]), "condor_submit", file)
        watcher.at_rest(phase)
        first = len(cycles)
        while len(cycles) - first < (MOST_CYCLES if length is None else length):
            report(f"phase {phase}, cycle {len(cycles) - first + 1}")
            before = watcher.unanswered()
            messages.Query((frozenset({COLLECTOR}),) * 2, begins_cycle=True).play(stage)
            cycles.append(watcher.after_cycle(phase, before))
            if length is None and has_settled(cycles[first:]):
                break
    return cycles


def has_settled(cycles: Sequence[Cycle]) -> bool:
    return len(cycles) >= QUIET_CYCLES and not any(each.served for each in cycles[-QUIET_CYCLES:])


class _Watcher:
    def __init__(self, model: Pool, pool: PrivatePool) -> None:
        self.model, self.pool = model, pool
        self.claims: dict[str, tuple[str, int]] = {}
        self.last = Cycle(0, (), ())
        self.matches = 0

    def unanswered(self) -> int:
        logs = map(self.pool.log, self.pool.layout.named("startd"))
        return self._count_matches() - sum(len(_ANSWERS.findall(log)) for log in logs)

    def after_cycle(self, phase: int, unanswered: int) -> Cycle:
        if (matches := self._count_matches()) == self.matches:
            return Cycle(phase, self.last.slots, ())
        self.matches, end = matches, time.monotonic() + _LOST_AFTER
        self.pool.until(
            lambda: self.unanswered() <= unanswered or time.monotonic() > end, "requests"
        )
        return self.at_rest(phase)

    def at_rest(self, phase: int) -> Cycle:
        """Wait until the schedds, the startds and the collector agree, twice in a row."""
        looks: list[object] = []

        def agree() -> bool:
            looks.append(self._look())
            return len(looks) > 1 and looks[-1] is not None and looks[-1] == looks[-2]

        self.pool.until(agree, "the matches to take effect", every=0.3, patience=180)
        slots, claims = self._seen
        served = sorted(
            {
                batch
                for name, (job, batch) in claims.items()
                if self.claims.get(name) != (job, batch)
            }
        )
        self.claims, self.last = claims, Cycle(phase, slots, served)
        return self.last

    def _count_matches(self) -> int:
        return self.pool.log(NEGOTIATOR).count("Successfully matched with")

    def _look(self) -> object:
        pool, sizes, now = self.pool, self.model.resources, int(time.time())
        jobs = {
            f"{ad['clusterid']}.{ad['procid']}": (name, ad[BATCH.lower()], ad["jobstatus"])
            for name in pool.layout.named("schedd")
            for ad in pool.ads(name, "condor_q", f"ClusterId,ProcId,JobStatus,{BATCH}", "-allusers")
        }
        wanted = ",".join([*_IN_ADS.split(), *sizes])
        time.sleep(max(0.0, now + 1 - time.time()))  # No ad can be fresh before the next second.
        ads = pool.ads(COLLECTOR, "condor_status", wanted, "-any")
        slots = [ad for ad in ads if ad["mytype"] in ("Machine", "Slot")]
        claimed = {
            ad["name"]: ad.get("jobid") for ad in slots if ad["state"] not in ("Unclaimed", "Owner")
        }
        told = Counter[tuple[str, str, int]]()
        for ad in (each for each in ads if each["mytype"] == "Submitter"):
            who = ad["machine"].partition(".")[0], ad["name"].removesuffix(f"@{DOMAIN}")
            told[*who, _IDLE], told[*who, _RUNNING] = ad["idlejobs"], ad["runningjobs"]
        queued = Counter(
            (s, self.model.batches[b].submitter.name, status) for s, b, status in jobs.values()
        )
        whole = sum(count for _, count in self.model.slots)
        if (
            told != queued
            or sum(not ad.get("dynamicslot") for ad in slots) < whole
            or any(
                ad["mycurrenttime"] < now - 1 or ad["state"] in ("Preempting", "Matched")
                for ad in slots
            )
            or Counter(claimed.values())
            != Counter(job for job, each in jobs.items() if each[2] == _RUNNING)
        ):
            return None
        claims = {name: (str(job), jobs[str(job)][1]) for name, job in claimed.items()}
        described = [
            (
                ad["machine"].partition(".")[0],
                bool(ad.get("dynamicslot")),
                [int(ad.get(name, 0)) for name in sizes],
                claims.get(ad["name"], ("", NOBODY))[1],
            )
            for ad in slots
        ]
        self._seen = sorted(described), claims
        return self._seen
