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
    assert config.skipped == ["/nonexistent", "absent"]
    assert len(config.files) == 4


def test_an_include_may_depend_on_the_subsystem_and_the_host(read, write):
    write("STARTD.node1", "A = 1")
    config = read("include ifexist : $(SUBSYSTEM).$(HOSTNAME)", "HOSTNAME=node1")
    assert (config.get("A", "STARTD"), config.get("A", "SCHEDD")) == ("1", None)


def test_a_missing_local_file_can_be_waived(read, refusal):
    text = "A = 1\nLOCAL_CONFIG_FILE = /nonexistent/local"
    assert "main.conf:2: LOCAL_CONFIG_FILE names /nonexistent/local" in str(refusal(text))
    assert read(text, "LOCAL_CONFIG_FILE=").get("A") == "1"
    assert read(text + "\nREQUIRE_LOCAL_CONFIG_FILE = false").skipped == ["/nonexistent/local"]


@pytest.mark.parametrize(
    "heading",
    ["# Configuration from machine: a.example.org", "[root@a ~]# condor_config_val -dump"],
)
def test_a_dump_is_complete_in_itself(read, heading):
    config = read(f"\n{heading}\nLOCAL_CONFIG_FILE = /nonexistent/local\nDETECTED_CPUS = 12\n")
    assert (config.get("NUM_CPUS"), config.depends_on("NUM_CPUS")) == ("12", ())
    assert config.origin("DETECTED_CPUS").line == 4


def test_a_comment_about_dumps_makes_no_dump(read, write):
    write("local", "A = 1")
    text = "# Configuration from puppet; see condor_config_val -dump\nLOCAL_CONFIG_FILE = local"
    assert read(text).get("A") == "1"
