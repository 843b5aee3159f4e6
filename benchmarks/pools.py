"""Times `check` on pools of a realistic size, in yardsticks: SPIN's time for a medium pool.

Run `python -m benchmarks.pools FOLDER`, where the folder has scenarios and a site by role. Every
ratio is between times of this run, which are CPU times of all cores unless it says otherwise.
"""

import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from benchmarks.spin import CHECKER, PLAIN, Check, Contest, check, heading, megabytes, row
from benchmarks.spin_runner import measure
from protocol_model.inputs.python_files import builtin_properties
from protocol_model.protocol.bugs import BUGS
from protocol_model.spec import Safety

SAFETY = [f"--property={each.name}" for each in builtin_properties() if isinstance(each, Safety)]
RAISED = ("--slots", "8", "--jobs", "12")


class Part(StrEnum):
    YARDSTICK = "yardstick"
    LIVENESS = "liveness"
    POOLS = "pools"
    BUGS = "bugs"


def cpu(done: Check) -> float:
    return done.measured.cpu_seconds


def verdicts(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))


def line(title: str, done: Check, unit: float | None) -> str:
    ratio = f"{cpu(done) / unit:.2f}" if unit else ""
    times = f"{cpu(done):.1f} s ({done.seconds:.1f} s by the clock)"
    return row(title, verdicts(done.verdicts), times, ratio, megabytes(done.measured))


def with_liveness(medium: Contest) -> Iterator[str]:
    yield heading("Medium pool", "Verdicts", "Time", "Times the first", "Memory")
    unit = cpu(medium.plain)
    yield line(f"safety, unreduced: {medium.plain.states:,} states", medium.plain, unit)
    yield line("safety, reduced", medium.ours("--workers", "1"), unit)
    everything = check([*medium.pool.split(), "--engine", "compiled", "--workers", "1"])
    yield line("safety and liveness", everything, unit)


def realistic_pools(folder: Path, unit: float | None, timeout: int) -> Iterator[str]:
    yield heading("Pool", "Safety verdicts", "Time", "Yardsticks", "Memory")
    pools = {path.stem: ["--scenario", str(path)] for path in sorted(folder.glob("*.toml"))}
    for site in (path.parent for path in sorted(folder.glob("*/common"))):
        roles = {"config": "common", "cm": "cm", "ap": "ap", "ep": "wn"}
        pools[site.name] = [f"--{option}={site / role}" for option, role in roles.items()]
        pools[site.name].append(f"--ep={site / 'wn'},{site / 'gpu'}")
    for name, options in pools.items():
        yield line(
            f"`{name}`", check([*options, *SAFETY, f"--timeout={timeout}"], 2 * timeout), unit
        )


def violated(options: Sequence[str]) -> list[str]:
    results = json.loads(check([*options, *SAFETY, "--engine", "compiled"]).measured.output)
    return [each["property"] for each in results["results"] if each["verdict"] == "violated"]


def bugs(unit: float | None) -> Iterator[str]:
    yield heading("Bug, with 8 slots and 12 jobs", "Verdict", "Time", "Yardsticks", "Memory")
    for name, bug in BUGS.items():
        pool = ["--scenario", bug.scenario]
        if broken := violated([*pool, "--bug", name]):
            usual = violated(pool)
            for prop in [each for each in broken if each not in usual][:1]:
                done = check([*pool, "--bug", name, *RAISED, "--property", prop])
                yield line(f"`{name}`", done, unit)


def against(checkout: Path) -> str:
    """The best of three runs each."""
    command = [sys.executable, CHECKER, "--fix", "none"]
    theirs = ["env", f"PYTHONPATH={checkout}", *command]
    runs = [[measure(each, 600) for _ in range(3)] for each in (command, theirs)]
    if any(run.status != 1 or not run.output for each in runs for run in each):
        sys.exit(f"One of the two found no race. Are the dependencies of {checkout} installed?")
    ours, other = (min(run.cpu_seconds for run in each) for each in runs)
    return (
        f"`--fix none` takes {ours:.1f} s, {ours / other:.2f} times as long as in {checkout.name}."
    )


def main(
    folder: Path,
    medium: Annotated[str, Option(help="About 12 million states.")] = "--slots 2 --jobs 4",
    only: Annotated[list[Part] | None, Option(help="Repeatable.")] = None,
    timeout: Annotated[int, Option(help="Seconds for each realistic pool.")] = 180,
    checkout: Annotated[Path | None, Option(help="Another release, to compare with.")] = None,
) -> None:
    parts, unit, tables = only or list(Part), None, []
    if checkout:
        print(against(checkout.absolute()), flush=True)
    if {Part.YARDSTICK, Part.LIVENESS} & set(parts):
        contest = Contest(medium)
        tables += [with_liveness(contest)] * (Part.LIVENESS in parts)
    if Part.YARDSTICK in parts:
        spin = contest.spin(contest.plain.states // 2)
        unit, ours = spin.cpu_seconds, cpu(contest.plain)
        print(
            f"The yardstick is {unit:.1f} s, of which SPIN searches for "
            f"{spin.search.cpu_seconds:.1f} s. On the same {contest.plain.states:,} states, "
            f"`{' '.join(PLAIN)}` takes {ours:.1f} s: {unit / ours:.1f} times faster. With the "
            "reductions and all cores, it is "
            f"{spin.seconds / contest.ours().seconds:.1f} times faster by the clock.",
            flush=True,
        )
    tables += [realistic_pools(folder, unit, timeout)] * (Part.POOLS in parts)
    tables += [bugs(unit)] * (Part.BUGS in parts)
    for table in tables:
        print()
        for text in table:
            print(text, flush=True)


if __name__ == "__main__":
    typer.run(main)
