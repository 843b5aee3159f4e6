"""Snapshots of a real 25.7.2 pool, against what that pool did next."""

import json

from protocol_model.analyses.outcomes import outcomes
from protocol_model.site.snapshot import read_snapshot


def test_each_outcome_follows_from_the_snapshot_and_its_config(recordings):
    folders = [each.parent for each in sorted(recordings.glob("modern/*/snapshot"))]
    only = 0
    for folder in folders:
        found = outcomes(read_snapshot([folder / "snapshot"]), configs=[folder / "condor_config"])
        recorded = json.loads((folder / "outcome.json").read_text())["jobs"]
        assert (found.gaps, found.warnings, found.complete) == ((), (), True), folder.name
        assert recorded in [each.jobs for each in found.outcomes], folder.name
        only += len(found.outcomes) == 1
    assert 3 * only >= 2 * len(folders) > 0
