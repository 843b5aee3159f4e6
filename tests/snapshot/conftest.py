import re
import shutil

import pytest


class Copy:
    """A recording's snapshot and config, to edit."""

    def __init__(self, folder, cli):
        self.folder, self.cli = folder, cli
        self.ads = folder / "snapshot"
        self.options = ["--snapshot", self.ads, "--config", folder / "condor_config"]

    def edit(self, file, having, change):
        """`change` gives the new text of each ad that matches; it may be attributes to set."""

        def changed(ad):
            if callable(change):
                return change(ad)
            kept = [line for line in ad.splitlines() if line.partition(" =")[0] not in change]
            return "\n".join([*kept, *(f"{name} = {text}" for name, text in change.items())])

        path = self.ads / f"{file}.ads"
        ads = path.read_text().strip().split("\n\n")
        assert any(re.search(having, ad, re.M) for ad in ads)
        path.write_text(
            "".join((changed(ad) if re.search(having, ad, re.M) else ad) + "\n\n" for ad in ads)
        )

    def drop(self, file, having):
        self.edit(file, having, lambda ad: "")

    def outcomes(self, *more):
        return self.cli("outcomes", *self.options, "--format", "json", *more)

    def why(self, *more, job="2.0"):
        return self.cli("why", job, *self.options, "--format", "json", *more)


@pytest.fixture
def pool(recordings, tmp_path, cli):
    return lambda name: Copy(shutil.copytree(recordings / "modern" / name, tmp_path / name), cli)
