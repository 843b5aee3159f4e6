"""The time of `outcomes --snapshot`, as a ratio to the time in which classad2 parses the files.

    python benchmarks/snapshot.py [--scale 0.1] [--set KNOB=VALUE]...

At scale 1 the pool has 50,000 slots, 200,000 jobs and 200 submitters in ten groups. Its ads are
copies of a real pool's. No two machines have the same speed or free disk, no two running jobs the
same usage, and a submitter's jobs come in clusters of 100, of three sizes. A tenth of the machines
have free cores.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

HERE = Path(__file__).resolve().parents[1]
RECORDED = HERE / "tests/recordings/modern/pslot-preemption-1/snapshot"
SLOTS, JOBS, SUBMITTERS, GROUPS, CORES, CLUSTER = 50_000, 200_000, 200, 10, 32, 100
MAIN = "from protocol_model.cli.main import main; main()"
PARSE = """import sys, classad2
for name in sys.argv[1:]:
    for ad in open(name).read().split("\\n\\n"): classad2.parseOne(ad, classad2.ParserType.Old)"""
"""One ad at a time is classad2's fastest way: on a whole file, parseAds takes far longer."""

Ad = dict[str, object]


def recorded(file: str, line: str) -> Ad:
    """The first ad that has this line."""
    ads = gzip.decompress((RECORDED / f"{file}.ads.gz").read_bytes()).decode().split("\n\n")
    lines = next(ad for ad in ads if line in ad).splitlines()
    return {name: text for name, _, text in (each.partition(" = ") for each in lines)}


def submitter(number: int) -> str:
    return f"g{number % GROUPS}.u{number}"


def jobs_of(count: int, submitters: int, draw: Random) -> list[Ad]:
    """What sets each apart from the recorded job."""
    sizes = [draw.choice([1024, 2048, 4096]) for _ in range(count // CLUSTER + 1)]
    return [
        {
            "ClusterId": (cluster := n // CLUSTER) + 1,
            "ProcId": n % CLUSTER,
            "GlobalJobId": f'"ap{cluster % submitters % 8}#{cluster + 1}.{n % CLUSTER}#1"',
            "AccountingGroup": f'"{submitter(cluster % submitters)}"',
            "RequestMemory": sizes[cluster],
            "Args": f'"{n}"',
        }
        for n in range(count)
    ]


def slots_for(count: int, jobs: list[Ad], draw: Random) -> Iterator[Ad]:
    """It starts the first jobs on them."""
    whole, cut = (recorded("slots", f'SlotType = "{t}') for t in ("Partitionable", "Dynamic"))
    waiting, number = iter(jobs), 0
    while count > 0:
        host, disk, number = f"node{number}.pool.example", draw.randrange(10**8, 10**9), number + 1
        own: Ad = {"Machine": f'"{host}"', "KFlops": draw.randrange(10**6, 2 * 10**6)}
        used, memory = CORES if number % 10 else draw.randrange(CORES), 4096 * CORES
        for n, job in zip(range(1, used + 1), waiting, strict=False):
            name, size = f'"slot1_{n}@{host}"', int(str(job["RequestMemory"]))
            usage = {"ResidentSetSize": draw.randrange(10**6), "DiskUsage": draw.randrange(10**6)}
            job |= usage | {"JobStatus": 2, "RemoteHost": name}
            memory -= size
            yield cut | own | usage | {
                "Name": name, "Memory": size, "TotalSlotMemory": size,
                "JobId": f'"{job["ClusterId"]}.{job["ProcId"]}"', "GlobalJobId": job["GlobalJobId"],
                "AccountingGroup": f'{str(job["AccountingGroup"])[:-1]}@pool.example"',
                "TotalJobRunTime": draw.randrange(10**5), "LoadAvg": round(draw.random(), 6),
            }  # fmt: skip
        yield whole | own | {
            "Name": f'"slot1@{host}"', "Cpus": CORES - used, "Memory": memory, "Disk": disk,
            "TotalSlotCpus": CORES, "TotalSlotMemory": 4096 * CORES, "TotalSlotDisk": 2 * disk,
        }  # fmt: skip
        count -= used + 1


def write_pool(folder: Path, scale: float) -> None:
    draw, submitters = Random(0), max(1, round(SUBMITTERS * scale))
    jobs = jobs_of(round(JOBS * scale), submitters, draw)
    job, user = recorded("jobs", "\nJobStatus = 1"), recorded("userprio", "Ceiling")
    priorities = (
        user | {"Name": f'"{submitter(n)}@pool.example"', "Priority": draw.uniform(500, 10**5)}
        for n in range(submitters)
    )
    slots = slots_for(round(SLOTS * scale), jobs, draw)
    for name, ads in (("slots", slots), ("jobs", (job | j for j in jobs)), ("users", priorities)):
        with (folder / f"{name}.ads").open("w") as file:
            for ad in ads:
                file.write("".join(f"{key} = {text}\n" for key, text in ad.items()) + "\n")
    groups = [f"g{n}" for n in range(GROUPS)]
    quotas = [f"GROUP_QUOTA_DYNAMIC_{g} = {(n + 1) / 56:.3f}\n" for n, g in enumerate(groups)]
    names = f"GROUP_NAMES = {' '.join(groups)}\nGROUP_ACCEPT_SURPLUS = True\n"
    (folder / "condor_config").write_text(names + "".join(quotas))


def measure(*arguments: object) -> tuple[float, float, bytes]:
    """Python's CPU seconds and peak MB with these arguments, and its output."""
    command = [sys.executable, "-c", *map(str, arguments)]
    with subprocess.Popen(command, cwd=HERE, stdout=subprocess.PIPE) as run:
        output = run.stdout.read() if run.stdout else b""
        usage = os.wait4(run.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--set", action="append", default=[])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_pool(folder := Path(name), given.scale)
        options = ["--snapshot", folder, "--config", folder / "condor_config", "--format", "json"]
        options += [f"--set={each}" for each in given.set]
        ours, memory, output = measure(MAIN, "outcomes", *options)
        theirs, _, _ = measure(PARSE, *folder.glob("*.ads"))
    answer = json.loads(output)
    print(answer["scope"].split("; ")[1], "; exact ranges: ", answer["ranges"]["exact"], sep="")
    print(
        f"outcomes {ours:.1f} s and {memory:,.0f} MB, classad2 {theirs:.1f} s: {ours / theirs:.2f}"
    )


if __name__ == "__main__":
    main()
