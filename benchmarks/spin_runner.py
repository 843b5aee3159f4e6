"""Runs SPIN on a Promela model, and measures commands."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from threading import Timer


@dataclass(frozen=True)
class Measured:
    status: int
    """Negative if the time ran out."""
    output: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(command: Sequence[str], seconds: float, folder: Path | None = None) -> Measured:
    with TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.DEVNULL)
        timer = Timer(seconds, process.kill)
        timer.daemon = True
        timer.start()
        _, status, usage = os.wait4(process.pid, 0)
        elapsed = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        timer.cancel()
        output.seek(0)
        cpu = usage.ru_utime + usage.ru_stime
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measured(process.returncode, output.read(), elapsed, cpu, peak)


@dataclass(frozen=True)
class Report:
    states: int
    """SPIN rounds it to eight digits."""
    depth: int
    violated: bool
    whole: bool
    build_seconds: float
    search: Measured
    cpu_seconds: float
    """To translate, compile and search."""

    @property
    def seconds(self) -> float:
        return self.build_seconds + self.search.seconds


def run_spin(
    model: str,
    folder: Path,
    *,
    optimisation: str = "-O2",
    table_bits: int = 20,
    depth: int = 1_000_000,
    seconds: float = 600,
) -> Report:
    """Translate, compile and search, or raise TimeoutError."""
    (folder / "model.pml").write_text(model)
    steps: list[Measured] = []
    for command in (
        ["spin", "-a", "model.pml"],
        ["gcc", optimisation, "-DSAFETY", "-w", "-o", "pan", "pan.c"],
        ["./pan", "-n", f"-w{table_bits}", f"-m{depth}"],
    ):
        steps.append(measure(command, seconds - sum(step.seconds for step in steps), folder))
        if sum(step.seconds for step in steps) >= seconds:
            raise TimeoutError
        if steps[-1].status:
            raise ChildProcessError(f"{' '.join(command)} failed\n{steps[-1].output[-2000:]}")
    *build, search = steps
    (states,) = re.findall(r"(\S+) states, stored", search.output)
    (reached,) = re.findall(r"depth reached (\d+)", search.output)
    cut = re.search("Search not completed|max search depth too small|out of memory", search.output)
    violated = "assertion violated" in search.output
    build_seconds = sum(step.seconds for step in build)
    cpu = sum(step.cpu_seconds for step in steps)
    return Report(int(float(states)), int(reached), violated, not cut, build_seconds, search, cpu)
