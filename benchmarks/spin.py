"""Times check-protocol and SPIN side by side, by the wall clock.

Run `python -m benchmarks.spin` on an idle machine. It takes about a quarter of an hour.
"""

import json
import shutil
import subprocess
import sys
import sysconfig
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from benchmarks.spin_runner import Measured, Report, measure, run_spin

CHECKER = str(Path(sysconfig.get_path("scripts"), "check-protocol"))
PLAIN = ("--no-reduction", "--workers", "1")
TEN_MINUTES, MINUTE = 600, 60
MINUTE_POOLS = (*(f"--slots 2 --jobs {jobs}" for jobs in (3, 7, 8, 9)), "--slots 3 --jobs 3")


@dataclass(frozen=True)
class Check:
    measured: Measured
    states: int
    verdicts: Counter[str]

    @property
    def seconds(self) -> float:
        return self.measured.seconds


def check(arguments: Sequence[str], seconds: float = TEN_MINUTES) -> Check:
    measured = measure([CHECKER, "check", "--format", "json", *arguments], seconds)
    if measured.seconds >= seconds:
        raise TimeoutError
    answer = json.loads(measured.output)
    return Check(measured, answer["states"], Counter(r["verdict"] for r in answer["results"]))


class Contest:
    """One pool and all of its safety properties. Writing the Promela is not charged to SPIN."""

    def __init__(self, pool: str) -> None:
        print(f"Measuring {pool}", file=sys.stderr)
        self.pool = pool
        export = [CHECKER, "export", "promela", "--format", "json", *pool.split()]
        self._exported = json.loads(subprocess.check_output(export))
        self.plain = self.ours(*PLAIN)
        if self.plain.measured.status:
            sys.exit(f"{pool} is no fair contest: {dict(self.plain.verdicts)}")

    def ours(self, *options: str) -> Check:
        chosen = [f"--property={name}" for name in self._exported["properties"]]
        return check([*self.pool.split(), *chosen, "--engine", "compiled", *options])

    def seconds_per_state(self) -> float:
        """CPU time, without that to start, which would flatter the larger pool."""
        again = [self.ours(*PLAIN) for _ in range(2 if self.plain.seconds < 15 else 0)]
        starts = [self.ours(*PLAIN, "--max-states", "1") for _ in range(3)]
        whole, start = (
            min(run.measured.cpu_seconds for run in runs) for runs in ([self.plain, *again], starts)
        )
        return (whole - start) / self.plain.states

    def spin(self, depth: int) -> Report:
        states = self.plain.states
        with TemporaryDirectory() as folder:
            model, bits = self._exported["model"], states.bit_length()
            report = run_spin(model, Path(folder), table_bits=bits, depth=depth)
        if report.violated or not report.whole or report.states != float(f"{states:.8g}"):
            sys.exit(f"SPIN does not agree on {self.pool}:\n{report.search.output}")
        return report

    def row(self, how: str, ours: Check, spin: Report | None) -> str:
        theirs, ratio = f"over {TEN_MINUTES} s", f"over {TEN_MINUTES / ours.seconds:.0f}"
        if spin:
            theirs = f"{spin.seconds:.1f} s ({spin.build_seconds:.1f} s)"
            ratio = f"{spin.seconds / ours.seconds:.1f}"
        sizes = f"{self.plain.states:,}", f"{ours.states:,}"
        return row(f"`{self.pool}`", how, *sizes, theirs, f"{ours.seconds:.1f} s", ratio)


def row(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def heading(*cells: str) -> str:
    return f"{row(*cells)}\n{'|---' * len(cells)}|"


def megabytes(measured: Measured) -> str:
    return f"{measured.peak_bytes / 1e6:,.0f} MB"


def against_spin(tenth: Contest, medium: Contest, largest: Contest | None) -> Iterator[str]:
    yield heading(
        "Pool", "Our settings", "States", "We store", "SPIN (to compile)", "Ours", "Times faster"
    )
    # SPIN takes memory for its whole depth at once, so a first run finds out how deep it must go.
    spin = medium.spin(medium.spin(medium.plain.states // 2).depth + 1000)
    yield medium.row("one worker, no reduction", medium.plain, spin)
    yield medium.row("defaults", medium.ours(), spin)
    if largest:
        try:
            long = largest.spin(largest.plain.states // 2)
        except TimeoutError:
            long = None
        yield largest.row("one worker, no reduction", largest.plain, long)
        yield largest.row("defaults", largest.ours(), long)
    yield ""
    yield heading("Pool", "States", "Our time per state", "Our peak memory", "SPIN's peak memory")
    for contest in filter(None, (tenth, medium, largest)):
        theirs = megabytes(spin.search) if contest is medium else ""
        pace, ours = (
            f"{contest.seconds_per_state() * 1e9:.0f} ns",
            megabytes(contest.plain.measured),
        )
        yield row(f"`{contest.pool}`", f"{contest.plain.states:,}", pace, ours, theirs)


def within_a_minute(pools: Sequence[str]) -> Iterator[str]:
    yield heading("Pool, with every default", "We store", "Time", "Verdicts")
    for pool in pools:
        try:
            done = check(pool.split(), MINUTE)
        except TimeoutError:
            yield row(f"`{pool}`", "", f"over {MINUTE} s", "")
        else:
            verdicts = ", ".join(f"{count} {verdict}" for verdict, count in done.verdicts.items())
            yield row(f"`{pool}`", f"{done.states:,}", f"{done.seconds:.0f} s", verdicts)


def main(
    medium: Annotated[str, Option(help="A pool of ten million states or more.")] = (
        "--slots 2 --jobs 4"
    ),
    tenth: Annotated[str, Option(help="A pool of a tenth as many.")] = (
        "--slots 2 --jobs 3 --fix atomic-fetch"
    ),
    largest: Annotated[str, Option(help="The largest that SPIN does in ten minutes, or ''.")] = (
        "--slots 3 --jobs 2"
    ),
    minute: Annotated[
        list[str] | None, Option(help="A pool for the defaults to check in a minute. Repeatable.")
    ] = None,
) -> None:
    """Each pool is given as the options of check-protocol, in quotes."""
    if missing := [program for program in ("spin", "gcc") if not shutil.which(program)]:
        sys.exit(f"Install {' and '.join(missing)} first.")
    contests = Contest(tenth), Contest(medium), Contest(largest) if largest else None
    for line in chain(against_spin(*contests), [""], within_a_minute(minute or MINUTE_POOLS)):
        print(line, flush=True)


if __name__ == "__main__":
    typer.run(main)
