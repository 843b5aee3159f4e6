"""Past bugs that the model was not built for, each written as a maintainer would write it."""

from pathlib import Path

import pytest

from tests.protocol.running import results

PARTITIONABLE = "SLOT_TYPE_1_PARTITIONABLE = True"
RANKED = "RANK = TARGET.Urgency"
ALICE, BOB = 'submitter = "alice"', 'submitter = "bob"'
LOW, HIGH = "attributes.Urgency = 0", "attributes.Urgency = 1"

# The property that catches it, the settings, the rest of the pool, and its jobs.
CAUGHT = {
    "claim_serves_another_user": ("claims-run-the-right-jobs", [], "schedds = 1", [ALICE, BOB]),
    "reuse_outgrows_dynamic_slot": (
        "claims-run-the-right-jobs",
        [PARTITIONABLE, "CLAIM_PARTITIONABLE_LEFTOVERS = False"],
        "slots = 2",
        [f'{ALICE}\nname = "small"', f'{ALICE}\nname = "large"\ncpus = 2'],
    ),
    "signal_failure_skips_preempting": (
        "claims-end-for-a-reason",
        [],
        'features = ["signal-failure", "condor_suspend"]',
        [ALICE],
    ),
    "reconnection_always_fails": (
        "claims-end-for-a-reason",
        [],
        'features = ["schedd-restart"]',
        [ALICE],
    ),
    "dynamic_slot_keeps_resources": ("resources-are-conserved", [PARTITIONABLE], "", [ALICE]),
    "promoted_claim_fails": (
        "claims-end-for-a-reason",
        [RANKED],
        "",
        [f"{ALICE}\n{LOW}", f"{BOB}\n{HIGH}"],
    ),
    "room_is_made_with_preemption_off": (
        "preemption-is-justified",
        [
            PARTITIONABLE,
            RANKED,
            "ALLOW_PSLOT_PREEMPTION = True",
            "NEGOTIATOR_CONSIDER_PREEMPTION = False",
        ],
        "",
        [f"{ALICE}\n{LOW}", f"{BOB}\n{HIGH}"],
    ),
    "reuse_ignores_limits": (
        "limits-hold",
        ["LICENSE_LIMIT = 0"],
        "",
        [f'{ALICE}\nname = "plain"', f'{ALICE}\nname = "paid"\nconcurrency_limits = "license"'],
    ),
}


def scenario(folder, settings, pool, jobs):
    text = f"version = 1\nset = {settings}\n[pool]\nin_flight = 1\n{pool}\n"
    (folder / "pool.toml").write_text(text + "".join(f"[[pool.job]]\n{job}\n" for job in jobs))
    return str(folder / "pool.toml")


@pytest.mark.parametrize("bug", CAUGHT)
def test_a_general_property_catches_it(bug, tmp_path):
    name, *pool = CAUGHT[bug]
    path, file = scenario(tmp_path, *pool), Path(__file__).parent / "variants" / f"{bug}.py"
    assert results(name, scenario=path)[name].verdict in ("holds", "vacuous")
    assert results(name, scenario=path, bugs=(str(file),))[name].verdict == "violated"
