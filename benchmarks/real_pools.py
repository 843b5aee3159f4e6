"""Plays seeded random scenarios and random runs on real daemons, and counts where they differ.

    python benchmarks/real_pools.py --scenarios 200 --runs 150 [--condor DIR] [--out DIR]

A scenario has random slots, ranks, groups, quotas, limits, priorities and jobs. A run is one that
`simulate` makes in a small built-in pool of the installed release. With --out, each one that
differs is kept.
"""

import argparse
import random
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from itertools import chain, zip_longest
from pathlib import Path

from protocol_model.analyses.pools import PoolOptions, set_up
from protocol_model.analyses.reproduce import reproduce
from protocol_model.analyses.reproduce.daemons.installation import Installation
from protocol_model.analyses.simulate import SimulateOptions, start, wander
from protocol_model.analyses.simulate.session import Session
from protocol_model.history.release import Release
from protocol_model.protocol.pool import Feature
from protocol_model.report.files import write_out
from protocol_model.report.reproduce import folder_of
from protocol_model.traces.file import as_text

STEPS = 30
PARTITIONABLE = "SLOT_TYPE_1_PARTITIONABLE=True"
Pool = partial(PoolOptions, in_flight=1)
POOLS = {
    "one slot": Pool(),
    "two slots": Pool(slots=2),
    "a cap on shadows": Pool(slots=2, features=[Feature.MAX_JOBS_RUNNING]),
    "a limit": Pool(slots=2, features=[Feature.CONCURRENCY_LIMIT]),
    "drain": Pool(features=[Feature.DRAIN]),
    "two collectors": Pool(collectors=2, in_flight=2),
    "partitionable": Pool(slots=2, settings=[PARTITIONABLE, "CLAIM_PARTITIONABLE_LEFTOVERS=False"]),
    "leftovers": Pool(scenario="partitionable-leftovers"),
    "leftovers and a limit": Pool(scenario="leftovers-under-a-limit"),
    "making room": Pool(scenario="room-on-a-partitionable-slot"),
    "ranks": Pool(scenario="rank-match-meets-next-job"),
    "retirement": Pool(scenario="three-ranks-one-retiring-slot"),
    "rm and hold": Pool(features=[Feature.CONDOR_RM, Feature.CONDOR_HOLD]),
    "vacate": Pool(features=[Feature.CONDOR_VACATE, Feature.CONDOR_VACATE_JOB, Feature.VACATE_ALL]),
    "drain and retirement": Pool(features=[Feature.DRAIN], settings=["MAXJOBRETIREMENTTIME=3600"]),
}
"""The runs take these in turn."""
VERDICTS = {True: "agree", False: "differ", None: "no verdict"}
PREEMPTION = ("False", "False", "RemoteUserPrio > SubmitterUserPrio * 1.2")
TREES = ((), ("a", "b"), ("a", "b", "c"), ("a", "a.x", "a.y", "b"))
NOW_AND_THEN = (
    ("RANK", "TARGET.Tier", 0.3),
    ("START", "SlotID == 1 || TARGET.Tier > 0", 0.15),
    ("GROUP_AUTOREGROUP", True, 0.15),
    ("ALLOW_PSLOT_PREEMPTION", True, 0.15),
    ("CLAIM_PARTITIONABLE_LEFTOVERS", False, 0.15),
)


def write_scenario(folder: Path, seed: int) -> Path:
    chance = random.Random(seed)
    cpus, is_static, groups = chance.randint(3, 8), chance.random() < 0.5, chance.choice(TREES)
    slots = f"use FEATURE : {'StaticSlots' if is_static else 'PartitionableSlot'}\n"
    knobs = (f"{knob} = {value}\n" for knob, value in random_knobs(chance, cpus, groups).items())
    (folder / "condor_config").write_text(slots + "".join(knobs))
    prefixes = [f"{name}." for name in groups] or [""]
    users = [f"{chance.choice(prefixes)}u{n}" for n in range(chance.randint(2, 4))]
    lines = ['config = "condor_config"', "[priority_factors]"]
    lines += [f'"{user}" = {chance.randrange(100, 10_000)}' for user in users]
    if chance.random() < 0.2:
        bound = chance.choice(("ceilings", "floors"))
        lines += [f"[{bound}]", f'"{chance.choice(users)}" = {chance.randint(1, 3)}']
    cut = chance.randint(1, len(users))
    for number, submitters in enumerate(filter(None, (users[:cut], users[cut:]))):
        jobs = (
            f'+AccountingGroup = "{user}"\n+Tier = {chance.randint(0, 2)}\n'
            f"concurrency_limits = {chance.choice(('', '', 'licence'))}\n"
            f"request_cpus = {1 if is_static else chance.randint(1, 3)}\n"
            f"request_memory = {512 if is_static else chance.choice((512, 512, 2048))}\n"
            f"queue {chance.randint(1, 5)}\n"
            for user in submitters
        )
        (folder / f"{number}.sub").write_text("executable = /bin/sleep\n" + "".join(jobs))
        lines += ["[[phase]]", f'submit = "{number}.sub"']
    (path := folder / "scenario.toml").write_text("\n".join(lines) + "\n")
    return path


def random_knobs(chance: random.Random, cpus: int, groups: Sequence[str]) -> dict[str, object]:
    knobs: dict[str, object] = {
        "NUM_CPUS": cpus,
        "MEMORY": cpus * 1024,
        "PREEMPTION_REQUIREMENTS": chance.choice(PREEMPTION),
        "GROUP_NAMES": ", ".join(groups),
        "GROUP_ACCEPT_SURPLUS": chance.random() < 0.5,
        "LICENCE_LIMIT": chance.randint(1, 6),
    }
    if chance.random() < 0.3:
        knobs |= {f"GROUP_QUOTA_{name}": chance.randint(1, cpus - 1) for name in groups}
    else:
        knobs |= {f"GROUP_QUOTA_DYNAMIC_{name}": chance.randint(2, 6) / 10 for name in groups}
    return knobs | {knob: value for knob, value, odds in NOW_AND_THEN if chance.random() < odds}


@cache
def session(name: str, release: Release) -> Session:
    settings = [*POOLS[name].settings, "CLAIM_WORKLIFE=-1"]
    setup = set_up(replace(POOLS[name], settings=settings, release=release))
    # Retirement brings timeouts, and a random one can seldom be staged.
    pool = replace(setup.pool, features=setup.pool.features - {Feature.REQUEST_TIMEOUT})
    return start(replace(setup, pool=pool), SimulateOptions())


def pool_of(seed: int) -> str:
    return list(POOLS)[seed % len(POOLS)]


def write_run(folder: Path, seed: int, release: Release = Release.V25) -> Path:
    stored = wander(session(pool_of(seed), release), seed, STEPS).finding.stored
    assert stored
    (path := folder / "run.trace.json").write_text(as_text(stored))
    return path


def play(options: argparse.Namespace, end: float, case: tuple[str, int]) -> tuple[str, str]:
    kind, seed = case
    if time.time() > end:
        return kind, "not played"
    with tempfile.TemporaryDirectory() as folder:
        release = Release.parse(Installation.find(options.condor).version())
        write = write_scenario if kind == "scenario" else partial(write_run, release=release)
        source = write(Path(folder), seed)
        result = reproduce(source, options.condor, tries=1)
        if options.out and not result.reproduced:
            kept = options.out / f"{kind}-{seed}"
            write_out(kept, folder_of(result, kept))
            shutil.copytree(folder, kept / "input", dirs_exist_ok=True)
    title = f"{kind} {seed}" + f" ({pool_of(seed)})" * (kind == "run")
    print(f"{title}: {VERDICTS[result.reproduced]}. {result.judgement.reason}", flush=True)
    return kind, VERDICTS[result.reproduced]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scenarios", type=int, default=10)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--pools", type=int, default=4, help="how many run side by side")
    parser.add_argument("--minutes", type=float, default=1e6, help="begin no pool after this long")
    parser.add_argument("--condor", type=Path)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    kinds = {"scenario": options.scenarios, "run": options.runs}
    each_kind = ([(kind, options.seed + n) for n in range(count)] for kind, count in kinds.items())
    cases = filter(None, chain.from_iterable(zip_longest(*each_kind)))
    with ProcessPoolExecutor(options.pools) as workers:
        end = time.time() + 60 * options.minutes
        counts = Counter(workers.map(partial(play, options, end), cases))
    for (kind, verdict), count in sorted(counts.items()):
        print(f"{kind}s, {verdict}: {count}")
    return any(verdict == VERDICTS[False] for _, verdict in counts)


if __name__ == "__main__":
    raise SystemExit(main())
