"""How the time of `check-protocol outcomes` grows with the pool, and compares with a checkout's.

    python benchmarks/outcomes.py [QUOTA_CONFIG] [--against CHECKOUT]

Every group without subgroups gets one user, and together they submit two jobs for each slot.
Without a config, the tree has six groups with five subgroups each. The built-in scenarios
show the cost of starting up.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from protocol_model.inputs.config import read_config

SIZES = (50_000, 500_000)
CAPS = ("RUNNING", "PER_OWNER", "PER_SUBMISSION")
SMALL = ("newcomers-in-full-groups", "siblings-under-a-full-parent")
RUNS = 3
HERE = Path(__file__).resolve().parents[1]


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
    caps = "".join(f"MAX_JOBS_{each} = {2 * slots}\n" for each in CAPS)
    (folder / "slots.conf").write_text(f"NUM_CPUS = {slots}\nuse FEATURE : StaticSlots\n{caps}")
    scenario = folder / "scenario.toml"
    configs = json.dumps([str(config), "slots.conf"])
    scenario.write_text(f'config = {configs}\n[[phase]]\nsubmit = "jobs.sub"\n')
    return scenario


def measure(scenario: Path | str, checkout: Path) -> float:
    """The command's CPU seconds, start-up included."""
    command = [Path(sys.executable).with_name("check-protocol"), "outcomes", scenario]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    run = subprocess.run([*command, "--format", "json"], capture_output=True, env=environment)
    if run.returncode > 1:
        sys.exit(f"no definite answer from {checkout}: exit status {run.returncode}")
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def report(name: str, scenario: Path | str, checkouts: list[Path]) -> None:
    """The checkouts take turns, so that both meet the same load."""
    runs = [[measure(scenario, checkout) for checkout in checkouts] for _ in range(RUNS)]
    ours, *theirs = map(min, zip(*runs, strict=True))
    ratios = (f"  {ours / each:.2f} times the other's {each:.2f} s" for each in theirs)
    print(f"{name:>30}  {ours:5.2f} s", *ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", nargs="?", type=Path)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    arguments = parser.parse_args()
    checkouts = [HERE, *filter(None, [arguments.against])]
    for name in SMALL:
        report(name, name, checkouts)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "tree.conf").write_text(example_tree())
        config = (arguments.config or folder / "tree.conf").resolve()
        for slots in SIZES:
            report(f"{slots:,} slots", write_scenario(folder, config, slots), checkouts)


if __name__ == "__main__":
    main()
