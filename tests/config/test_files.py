import re

import pytest

from protocol_model.inputs.config import Origin, read_config

CLEAN = "START = Owner == 1 && \\\n  True\n\n# caf\xe9\nRANK = 2\n"
AS_SAVED = {
    "byte-order mark": ("\ufeff" + CLEAN).encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "mail": "".join(f"> > {line}\n" for line in CLEAN.splitlines()).encode(),
    "Latin-1": CLEAN.encode("latin-1"),
    "trailing spaces": CLEAN.replace("\n", " \n").rstrip().encode(),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_an_included_file_is_read_however_it_was_saved(read, write, form):
    part = write("part.conf", AS_SAVED[form])
    config = read("\ufeffinclude : part.conf\r\n")
    assert (config.get("START"), config.get("RANK")) == ("Owner == 1 && True", "2")
    assert config.origin("RANK") == Origin(str(part), 5)


def test_a_directory_is_read_in_order_without_its_backups(write, tmp_path):
    for name in ("10-a", "9-b", "B", "a", "a~", ".hidden", "x.rpmsave", "run.sh", "sub/c"):
        write(f"config d/{name}", f"ORDER = $(ORDER) {name}")
    last = write("last.conf", "ORDER = $(ORDER) last")
    config = read_config([tmp_path / "config d", last], ["ORDER=$(ORDER) set"])
    assert config.items("ORDER") == ["10-a", "9-b", "B", "a", "last", "set"]


def test_local_files_follow_their_directory_and_are_read_once(write, tmp_path):
    main = write(
        "main", "LOCAL_CONFIG_DIR = $(CONFIG_ROOT)/d, /nonexistent\nLOCAL_CONFIG_FILE = one"
    )
    write("d/first", "ORDER = $(ORDER) first")
    write("one", "ORDER = $(ORDER) one\nLOCAL_CONFIG_FILE = one, two")
    two = write("two", "ORDER = $(ORDER) two\ninclude ifexist : absent")
    for paths in ([main], [main, two]):
        config = read_config(paths)
        assert config.items("ORDER") == ["first", "one", "two"]
    assert [each.name for each in config.skipped] == ["/nonexistent", "absent"]
    assert len(config.files) == 4


def test_an_include_may_depend_on_the_subsystem_and_the_host(read, write):
    write("STARTD.node1", "A = 1")
    config = read("include ifexist : $(SUBSYSTEM).$(HOSTNAME)", "HOSTNAME=node1")
    assert (config.get("A", "STARTD"), config.get("A", "SCHEDD")) == ("1", None)


def confirmation(skipped):
    return re.search(r"--set (SKIP_CONFIG=\S+)\.", skipped.sentence)[1]


@pytest.mark.parametrize(
    "line",
    [
        "include : /nonexistent/part",
        "include ifexist : /nonexistent/part",
        "include ifexist : $(HOSTNAME).conf",
        "include ifexist : $(UNSET)",
        "LOCAL_CONFIG_FILE = /nonexistent/part",
        "SHADOW.LOCAL_CONFIG_FILE = /nonexistent/part",
        "LOCAL_CONFIG_DIR = here, /nonexistent/part",
        "LOCAL_CONFIG_FILE = $(OPSYS)",
        "use FEATURE : HPC_ANNEX",
    ],
)
def test_what_was_not_read_is_listed_until_the_user_confirms_it(read, write, line):
    write("here/a", "B = 1")
    write("LINUX", "B = 1")
    config = read(f"A = 1\n{line}")
    (skipped,) = config.skipped
    assert skipped.origin.line == 2
    confirmed = read(f"A = 1\n{line}", confirmation(skipped))
    assert not confirmed.skipped and confirmed.waived
    assert (confirmed.get("B"), confirmed.names()) == (config.get("B"), config.names())


@pytest.mark.parametrize("knob", ["LOCAL_CONFIG_FILE", "LOCAL_CONFIG_DIR"])
def test_an_empty_setting_waives_the_local_files(read, knob):
    assert not read(f"{knob} = /nonexistent/local", f"{knob}=").skipped


def test_a_name_that_rests_on_the_host_is_decided_by_giving_the_host(read, write):
    write("node7.conf", "A = 1")
    assert "--set HOSTNAME=" in read("include : $(HOSTNAME).conf").skipped[0].sentence
    config = read("include : $(HOSTNAME).conf", "HOSTNAME=node7")
    assert (config.get("A"), config.skipped) == ("1", [])


def test_a_local_file_that_only_some_machines_name(read):
    assert read("if $ENV(BIG:false)\nLOCAL_CONFIG_FILE = big\nendif").skipped[0].origin.line == 2


def test_skipping_leaves_an_ordinary_line_alone(read):
    assert read("PREEMPT = x", "SKIP_CONFIG=main.conf:1").get("PREEMPT") == "x"


DUMP = "CONDOR_VERSION = 10.0.9\nDETECTED_CPUS = 12\nLOCAL_CONFIG_FILE = /nonexistent/local\n"


@pytest.mark.parametrize(
    "heading",
    [
        "# Configuration from machine: a.example.org",
        "[root@a ~]# condor_config_val -dump",
        "PPID = 1\nSUBSYSTEM = TOOL",
    ],
)
def test_a_dump_is_complete_in_itself_and_states_its_release(read, heading):
    config = read(f"\n{heading}\n{DUMP}")
    assert (config.get("NUM_CPUS"), config.depends_on("NUM_CPUS")) == ("12", ())
    assert (str(config.release), config.states_release, config.skipped) == ("10.0.9", True, [])
    assert config.get("SUBSYSTEM", "STARTD") == "STARTD"
    assert str(read(f"{heading}\n{DUMP}", release="23.0.4").release) == "23.0.4"


def test_a_dump_in_a_directory_states_its_release_too(write):
    path = write("d/dump", f"# Configuration from machine: a\n{DUMP}")
    assert str(read_config([path.parent]).release) == "10.0.9"


def test_part_of_a_dump_is_no_whole_config(read):
    heading = "# Configuration from machine: a\n"
    matching = read(f"{heading}\n# Parameters with names that match START:\nSTART = True")
    cut = read(heading + DUMP + "".join(f"M{n} = 1\n" for n in range(300)))
    assert "pattern" in matching.skipped[0].sentence and "cut short" in cut.skipped[0].sentence


@pytest.mark.parametrize(
    "comment",
    [
        "# Configuration from puppet; see condor_config_val -dump",
        "# Configuration from machine: node7\n# Contributing configuration file(s):",
    ],
)
def test_a_comment_makes_no_dump(read, write, comment):
    write("local", "A = 1")
    assert read(f"{comment}\nLOCAL_CONFIG_FILE = local").get("A") == "1"
