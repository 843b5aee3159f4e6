import pytest

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.scenario import Machines, builtin_scenarios, load_scenario


@pytest.fixture
def write(tmp_path):
    def write(text, name="file"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def test_a_scenario_file(write, tmp_path):
    scenario = load_scenario(
        write(
            '\ufeffrelease = 7.8\r\nconfig = "c"\r\n[priority_factors]\r\na.u1 = 10\r\n'
            '[[machine]]\r\ncount = 3\r\n[[phase]]\r\nsubmit = "s"\r\nowner = "sam"\r\n'
        )
    )
    assert (scenario.release, scenario.configs) == (Release.V7_8, (tmp_path / "c",))
    assert (scenario.priority_factors, scenario.machines) == ({"a.u1": 10}, (Machines(3),))
    assert [(each.submit, each.owner) for each in scenario.phases] == [(tmp_path / "s", "sam")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nconfg = 1", ":2: confg: unknown key"),
        ('[[phase]]\nsubmit = "s"\nwait = 3', ":3: wait: unknown key"),
        ("[[phase]]", "needs submit"),
        ("version = 2", "reads version 1"),
        ('release = "7.4"', "from 7.6 on"),
        ("[priority_factors]\nbob = 0", ":2: bob: expected a number of at least 1"),
        ("set = [1]", "list of strings"),
        ("\nconfig = c", ":2: not TOML"),
    ],
)
def test_bad_scenario_files(write, text, cause):
    with pytest.raises(BadInput, match=cause):
        load_scenario(write(text))


def test_every_built_in_scenario_is_described():
    assert all(scenario.description for scenario in builtin_scenarios().values())
