"""Times `check-protocol explain` on long logs, beside a loop that only matches timestamps.

python benchmarks/explain.py 100 --log StartLog --evicted 1
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import tomllib
from functools import partial
from itertools import product
from pathlib import Path

SLOTS = 64
ALLOWED_RATIO = 5
SAMPLES = Path(__file__).parent / "explain_runs.toml"
DAEMON_STAMP = r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d"
ISO_STAMP = r"\d{4}-\d\d-\d\d.\d\d:\d\d:\d\d"
STYLES = {
    "EventLog": "%Y-%m-%d %H:%M:%S",
    "EventLog.xml": "%Y-%m-%dT%H:%M:%S.250",
    "EventLog.json": "%Y-%m-%dT%H:%M:%S.250",
}

BASELINE = r"""
import re, sys
stamp = re.compile(sys.argv[2])
with open(sys.argv[1]) as log:
    for line in log:
        stamp.match(line)
"""
EXPLAIN = "from protocol_model.cli.main import main; main()"

BANNER = """\
** condor_startd (CONDOR_STARTD) STARTING UP
** $CondorVersion: 25.7.2 2026-12-31 $"""
FREE = """\
{slot}: State change: IS_OWNER is false
{slot}: Changing state: Owner -> Unclaimed"""
CLAIM = """\
{slot}: Request accepted.
{slot}: Remote owner is user{user}@pool.example
{slot}: Changing state: Unclaimed -> Claimed
{slot}: State change: claiming protocol successful"""
START = """\
{slot}: Got activate_claim request from shadow (192.0.2.{user})
{slot}: Remote job ID is {job}.0
{slot}: Got universe "VANILLA" (5) from request classad
{slot}: State change: claim-activation protocol successful, Starter {pid}
{slot}: Changing activity: Idle -> Busy"""
COMPLETE = """\
{slot}[{job}.0]: Received final job ClassAd update from starter. 0 unread bytes
{slot}: Called deactivate_claim_job_done()
Starter pid {pid} exited with status 0
{slot}: State change: starter exited : src/condor_startd.V6/Resource.cpp(1048) Claimed/Busy
{slot}: Changing activity: Busy -> Idle
{slot}: State change: received RELEASE_CLAIM command
{slot}: Changing state and activity: Claimed/Idle -> Preempting/Killing
{slot}: State change: No preempting claim, returning to owner
{slot}: Changing state and activity: Preempting/Killing -> Owner/Idle"""
PREEMPT = """\
{slot}: Preempting claim has correct ClaimId.
{slot}: New claim has sufficient rank, preempting current claim.
{slot}: State change: preempting claim based on user priority
{slot}: eval_policy state should be: Preempting/Busy 2 claim retirement ended/expired
{slot}: State change: claim retirement ended/expired.
{slot}: Changing state and activity: Claimed/Busy -> Preempting/Vacating
{slot}[{job}.0]: Received final job ClassAd update from starter. 0 unread bytes
{slot}: Got DEACTIVATE_CLAIM_JOB_DONE while in Preempting state, ignoring.
Starter pid {pid} exited with status 0
{slot}: State change: starter exited : src/condor_startd.V6/Resource.cpp(1048) Preempting/Vacating
{slot}: State change: preempting claim exists - START is true or undefined
{slot}: Remote owner is user{user}@pool.example
{slot}: Changing state and activity: Preempting/Vacating -> Claimed/Idle
{slot}: State change: claiming protocol successful"""


def write_log(path: Path, size: int, evicted_share: float) -> int:
    """A busy machine at the default debug level. Returns the number of evictions."""
    chance, now, evictions = random.Random(1), 1_800_000_000, 0
    running = dict.fromkeys(range(1, SLOTS + 1), 0)
    with path.open("w") as log:

        def write(*steps: str, slot: int = 0, job: int = 0) -> int:
            stamp = time.strftime("%m/%d/%y %H:%M:%S ", time.gmtime(now))
            text = "\n".join(steps).format(
                slot=f"slot{slot}", job=job, pid=job % 99991, user=job % 50
            )
            return log.write(stamp + text.replace("\n", "\n" + stamp) + "\n")

        written = write(BANNER) + sum(write(FREE, CLAIM, START, slot=slot) for slot in running)
        job = 0
        while written < size:
            slot, job, now = chance.randint(1, SLOTS), job + 1, now + chance.randint(1, 60)
            evicted = chance.random() < evicted_share
            ending = (PREEMPT,) if evicted else (COMPLETE, FREE, CLAIM)
            written += write(*ending, slot=slot, job=running[slot]) + write(
                START, slot=slot, job=job
            )
            running[slot], evictions = job, evictions + evicted
    return evictions


def repeat_run(samples: str, path: Path, size: int, evicted_share: float) -> int:
    """One real run of each kind, over and over with other jobs, times and slots."""
    runs = tomllib.loads(SAMPLES.read_text())[samples]
    texts = runs["completed"], runs["evicted"]
    chance, now, job, written, evictions = random.Random(1), 1_800_000_000, 0, 0, 0
    with path.open("w") as log:
        while written < size:
            job, now, is_evicted = job + 1, now + 30, chance.random() < evicted_share
            fields = {"job": job, "pid": job % 99991, "slot": job % SLOTS + 1}
            for name, seconds in ("began", now), ("ended", now + 20):
                fields[name] = time.strftime(
                    STYLES.get(samples, "%m/%d/%y %H:%M:%S"), time.gmtime(seconds)
                )
                fields[f"{name}_epoch"] = seconds
            written += log.write(texts[is_evicted] % fields)
            evictions += is_evicted
    return evictions


WRITERS = {
    "StartLog": (write_log, DAEMON_STAMP),
    "SchedLog": (partial(repeat_run, "SchedLog"), DAEMON_STAMP),
    "ShadowLog": (partial(repeat_run, "ShadowLog"), DAEMON_STAMP),
    "StarterLog": (partial(repeat_run, "StarterLog"), DAEMON_STAMP),
    "EventLog": (partial(repeat_run, "EventLog"), r"\d{3} \(\S+\) " + ISO_STAMP),
    "EventLog.xml": (partial(repeat_run, "EventLog.xml"), r' *<a n="EventTime"><s>' + ISO_STAMP),
    "EventLog.json": (partial(repeat_run, "EventLog.json"), r' *"EventTime": "' + ISO_STAMP),
    "history": (partial(repeat_run, "history"), r"EnteredCurrentStatus = \d+"),
}
"""How to write each log, and what its timestamps look like."""


def measure(program: str, *arguments: object) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    command = [sys.executable, "-c", program, *map(str, arguments)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("megabytes", type=int, nargs="*", default=[1000])
    parser.add_argument("--log", choices=WRITERS, action="append", help="default: each")
    parser.add_argument("--evicted", type=float, action="append", help="default: 0.05 and 1")
    options = parser.parse_args()
    print(
        "| Log | Size | Evictions | Timestamp loop | `explain` | Start-up | Ratio | Peak memory |"
    )
    print("|---|---|---|---|---|---|---|---|")
    ratios = []
    for name, megabytes, share in product(
        options.log or WRITERS, options.megabytes, options.evicted or (0.05, 1)
    ):
        write, stamp = WRITERS[name]
        with tempfile.TemporaryDirectory() as folder:
            log = Path(folder, name)
            write(log, 10**5, share)
            start_up, _ = measure(EXPLAIN, "explain", log, "--format", "json")
            evictions = write(log, megabytes * 10**6, share)
            loop, _ = measure(BASELINE, log, stamp)
            seconds, memory = measure(EXPLAIN, "explain", log, "--format", "json")
        ratios.append(seconds / loop)
        print(
            f"| {name} | {megabytes:,} MB | {evictions:,} | {loop:.1f} s | {seconds:.1f} s "
            f"| {start_up:.1f} s | {ratios[-1]:.1f} | {memory:.0f} MB |",
            flush=True,
        )
    sys.exit(max(ratios) > ALLOWED_RATIO)


if __name__ == "__main__":
    main()
