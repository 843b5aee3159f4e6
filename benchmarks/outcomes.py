"""How the time of `check-protocol outcomes` grows with the pool.

    python benchmarks/outcomes.py [QUOTA_CONFIG]

Every group without subgroups gets one user, and together they submit two jobs for each slot.
Without a config, the tree has six groups with five subgroups each.
"""

import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from protocol_model.inputs.config import read_config

SIZES = (50_000, 500_000)
RUNS = 3


def example_tree() -> str:
    quotas = {f"g{n}": n / 21 for n in range(1, 7)}
    quotas |= {f"{parent}.s{n}": n / 15 for parent in quotas for n in range(1, 6)}
    lines = [f"GROUP_QUOTA_DYNAMIC_{name} = {quota:.4f}" for name, quota in quotas.items()]
    return "\n".join([f"GROUP_NAMES = {', '.join(quotas)}", *lines, ""])


def write_scenario(folder: Path, config: Path, slots: int) -> Path:
    names = read_config([config]).items("GROUP_NAMES")
    leaves = [name for name in names if not any(each.startswith(f"{name}.") for each in names)]
    jobs = 2 * slots // len(leaves)
    (folder / "jobs.sub").write_text(
        "".join(f"accounting_group = {leaf}\nqueue {jobs}\n" for leaf in leaves)
    )
    (folder / "slots.conf").write_text(f"NUM_CPUS = {slots}\nuse FEATURE : StaticSlots\n")
    scenario = folder / "scenario.toml"
    configs = json.dumps([str(config), "slots.conf"])
    scenario.write_text(f'config = {configs}\n[[phase]]\nsubmit = "jobs.sub"\n')
    return scenario


def measure(scenario: Path) -> tuple[float, int]:
    """The command's CPU seconds, start-up included, and its number of outcomes."""
    command = [Path(sys.executable).with_name("check-protocol"), "outcomes", scenario]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = subprocess.run([*command, "--format", "json"], stdout=subprocess.PIPE, check=False)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    if run.returncode > 1:
        sys.exit(f"no definite answer: exit status {run.returncode}")
    return seconds, len(json.loads(run.stdout)["outcomes"])


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tree.conf").write_text(example_tree())
        config = Path(sys.argv[1]).resolve() if sys.argv[1:] else folder / "tree.conf"
        times = []
        for slots in SIZES:
            scenario = write_scenario(folder, config, slots)
            seconds, outcomes = min(measure(scenario) for _ in range(RUNS))
            times.append(seconds)
            print(f"{slots:9,} slots  {seconds:5.2f} s  {outcomes} outcome(s)")
    print(f"{SIZES[1] // SIZES[0]} times the pool takes {times[1] / times[0]:.2f} times as long")


if __name__ == "__main__":
    main()
