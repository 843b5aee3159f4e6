import pytest

from protocol_model.errors import BadInput
from protocol_model.history.release import Release
from protocol_model.inputs.scenario import Machines, builtin_scenarios, load_scenario
from protocol_model.inputs.submit import read_submit


@pytest.fixture
def write(tmp_path):
    def write(text, name="file"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def column(path, attribute):
    return [(jobs.ad.get(attribute), jobs.count) for jobs in read_submit(path, "sam")]


@pytest.mark.parametrize(
    ("text", "attribute", "expected"),
    [
        ("accounting_group = a\nqueue 2", "AccountingGroup", [('"a.sam"', 2)]),
        ('MY.AccountingGroup = "x"\naccounting_group = a\nqueue', "AccountingGroup", [('"x"', 1)]),
        (
            "request_cpus = 2\nqueue\nqueue 2\nrequest_cpus =\nqueue",
            "RequestCpus",
            [("2", 3), (None, 1)],
        ),
        ("request_memory = 1.5 GB\nqueue", "RequestMemory", [("1536", 1)]),
        ("request_disk = 2M\nqueue", "RequestDisk", [("2048", 1)]),
        ("n = 3\nrank = 1\nrank = $(rank) + $(k:2)\nqueue $(n)", "Rank", [("1 + 2", 3)]),
        ("arguments = $(Process)\nqueue 1000000000", "Owner", [('"sam"', 10**9)]),
        ("+N = $(Process)\nqueue\nqueue 2", "N", [("0", 1), ("1", 1), ("2", 1)]),
        ("+N = $(Item)\nqueue 2 in (7, 8)", "N", [("7", 2), ("8", 2)]),
        ("queue a, request_cpus from (\nx 2\ny, 4\n)", "RequestCpus", [("2", 1), ("4", 1)]),
        ("nice_user = True\nqueue", "MaxJobRetirementTime", [("0", 1)]),
        ("\ufeff# note\r\n\r\nRequest_CPUs = \\\r\n 2\r\nQUEUE 3\r\n", "RequestCpus", [("2", 3)]),
        ("> request_cpus\xa0= 2\n> queue\n", "RequestCpus", [("2", 1)]),
    ],
)
def test_submit_files(write, text, attribute, expected):
    assert column(write(text), attribute) == expected


def test_a_submit_file_may_read_other_files(write):
    write("+N = $(n)\n", "common")
    write("1\n\n2\n", "items")
    assert column(write("include : common\nqueue n from items"), "N") == [("1", 1), ("2", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "include command : touch {}\nqueue",
        "include : touch {} |\nqueue",
        "pipe = |\ninclude : touch {} $(pipe)\nqueue",
        "queue n from touch {} |",
        "pipe = |\nqueue n from touch {} $(pipe)",
    ],
)
def test_a_submit_file_that_would_run_a_command_is_refused(write, tmp_path, text):
    with pytest.raises(BadInput, match="would run a command"):
        read_submit(write(text.format(tmp_path / "ran")))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("executable = x", "no queue line"),
        ("\nif true\nendif\nqueue", ":2: cannot honour 'if true'"),
        ("queue matching *.dat", "matching"),
        ("queue 2*3", "whole number"),
        ("queue in (\na", "closing bracket"),
        ("rank = $RANDOM_INTEGER(1,5)\nqueue", "RANDOM_INTEGER"),
        ("rank = 1 +\nqueue", ":1: Rank: not a ClassAd expression"),
        ("a = $(b)\nb = $(a)\nrank = $(a)\nqueue", "refer to each other"),
        ("a = x\n" + "a = $(a)$(a)\n" * 40, "at most 100,000 characters"),
        ("include : file", "nested"),
        ('accounting_group = "a"\nqueue', "quotes"),
    ],
)
def test_bad_submit_files(write, text, cause):
    with pytest.raises(BadInput, match=cause):
        read_submit(write(text))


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
