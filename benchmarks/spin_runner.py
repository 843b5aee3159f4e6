"""Runs SPIN on a Promela model, and reads its report."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Report:
    states: int
    depth: int
    violated: bool
    whole: bool

    @classmethod
    def read(cls, output: str) -> "Report":
        # The count on the line "states, stored" is rounded once it has nine digits.
        states = re.search(r"(\S+) states, stored", output)
        depth = re.search(r"depth reached (\d+)", output)
        if not states or not depth:
            raise ValueError(f"SPIN's verifier gave no report:\n{output[-2000:]}")
        cut = re.search("Search not completed|max search depth too small|out of memory", output)
        return cls(int(float(states[1])), int(depth[1]), "assertion violated" in output, not cut)


def commands(optimisation: str, table_bits: int, depth: int) -> list[list[str]]:
    """To translate, compile and search `model.pml`."""
    return [
        ["spin", "-a", "model.pml"],
        ["gcc", optimisation, "-DSAFETY", "-w", "-o", "pan", "pan.c"],
        ["./pan", "-n", f"-w{table_bits}", f"-m{depth}"],
    ]


def judge(model: str, folder: Path) -> Report:
    """SPIN's answer for a small model, for which compiling is most of the work."""
    (folder / "model.pml").write_text(model)
    for command in commands("-O0", 20, 1_000_000):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
        if done.returncode:
            raise ValueError(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return Report.read(done.stdout)
