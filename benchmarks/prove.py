"""Times the headline proofs under several seeds, beside checking one small pool.

Run: python benchmarks/prove.py [SEEDS]. Times are CPU seconds of the whole command.
"""

import json
import resource
import subprocess
import sys
from statistics import median
from typing import Any

SECRET, GROUP = "no-preempting-secret-on-unclaimed", "preemption-stays-in-group"
HARSH = "--collectors 2 --updates reordered"
CASES = [
    (SECRET, "--fix atomic-fetch"),
    (SECRET, f"--fix atomic-fetch {HARSH}"),
    (SECRET, "--fix claim-id-join"),
    (SECRET, f"--fix claim-id-join {HARSH}"),
    (SECRET, "--fix private-first"),
    (SECRET, "--fix private-first --collectors 2"),
    (SECRET, "--fix private-first --updates reordered"),
    (SECRET, "--fix none"),
    (GROUP, "--fix atomic-fetch"),
]


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(command: str) -> tuple[float, dict[str, Any]]:
    program = [sys.executable, "-c", "from protocol_model.cli.main import main; main()"]
    start = cpu_seconds()
    done = subprocess.run([*program, *command.split(), "--format=json"], capture_output=True)
    return cpu_seconds() - start, json.loads(done.stdout)["results"][0]


def main(seeds: int) -> None:
    unit, _ = timed(f"check --property {SECRET} --fix atomic-fetch")
    print(f"`check --fix atomic-fetch` for one property takes {unit:.1f} s.\n")
    print("| Property | Options | Verdict | Lemmas | Median | Slowest | Median over `check` |")
    print("|---|---|---|---|---|---|---|")
    for name, options in CASES:
        runs = [timed(f"prove --property {name} {options} --seed {seed}") for seed in range(seeds)]
        times = [seconds for seconds, _ in runs]
        verdicts = ", ".join(sorted({result["verdict"] for _, result in runs}))
        lemmas = sorted(len(result["lemmas"]) for _, result in runs)
        print(
            f"| `{name}` | `{options}` | {verdicts} | {lemmas[0]} to {lemmas[-1]} "
            f"| {median(times):.0f} s | {max(times):.0f} s | {median(times) / unit:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
