"""Judged by condor_config_val's recorded answers."""

import json

from protocol_model.inputs.config import read_config


def test_site_configs_have_the_values_that_condor_config_val_gives(shared):
    folder = shared / "site-configs"
    expected = json.loads((folder / "expected.json").read_text())
    cases = [([folder / name], values) for name, values in expected["files"].items()]
    for paths, values in [([], expected["defaults"]), *cases]:
        config = read_config(paths, release=expected["htcondor_version"])
        for subsystem in ("STARTD", "NEGOTIATOR"):
            got = {knob: config.get(knob, subsystem) for knob in values[subsystem]}
            assert got == values[subsystem], paths


def test_a_knob_s_origin_is_the_line_that_sets_it(recordings):
    paths = sorted(recordings.glob("basic/*/condor_config"))
    assert paths
    for path in paths:
        config, lines = read_config([path]), path.read_text().splitlines()
        for knob in config.names():
            assert lines[config.origin(knob).line - 1].startswith((knob, "use "))
