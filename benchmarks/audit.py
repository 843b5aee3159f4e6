"""The time of `check-protocol audit`, as a ratio to that of another checkout.

    python benchmarks/audit.py OLD_CHECKOUT CONFIG...

OLD_CHECKOUT is a folder with another version of this project, such as release 0.1.0, whose
dependencies are installed. The two are run in turn on each config.
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

RUNS = 3
THIS_CHECKOUT = Path(__file__).resolve().parents[1]
MAIN = "from protocol_model.cli.main import main; main()"


def measure(checkout: Path, config: Path) -> float:
    """The command's CPU seconds, start-up included."""
    command = [sys.executable, "-c", MAIN, "audit", config, "--format", "json"]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, check=False)
    if not run.stdout:
        sys.exit(f"{checkout} gave no answer for {config}: {run.stderr.decode()}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    if not sys.argv[2:]:
        sys.exit(__doc__)
    old_checkout, *configs = (Path(name).resolve() for name in sys.argv[1:])
    ratios = []
    for config in configs:
        runs = [
            (measure(old_checkout, config), measure(THIS_CHECKOUT, config)) for _ in range(RUNS)
        ]
        old, new = map(min, zip(*runs, strict=True))
        ratios.append(new / old)
        print(f"{config.name:40} {old:5.2f} s  {new:5.2f} s  {new / old:4.2f}")
    print(f"This checkout takes from {min(ratios):.2f} to {max(ratios):.2f} times as long")


if __name__ == "__main__":
    main()
