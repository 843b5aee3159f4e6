import os
import re
import subprocess
import sys

import pytest

from protocol_model.errors import BadInput
from protocol_model.inputs.config import read_config

COMMANDS = [
    "include command : {touch}",
    "INCLUDE IFEXIST COMMAND : {touch}",
    "include : {touch} |",
    "BAR = |\ninclude ifexist : {touch} $(BAR)",
    "incl\\\nude command : {touch}",
    "include command into {mark} : {touch}",
    "LOCAL_CONFIG_FILE = {touch} |",
    "BAR = |\nREQUIRE_LOCAL_CONFIG_FILE = false\nLOCAL_CONFIG_FILE = {touch} $(BAR)",
    "STARTD.LOCAL_CONFIG_FILE = {touch} |",
    "if $(IsNegotiator)\n include command : {touch}\nendif",
    "include output : {touch}",
]


@pytest.mark.parametrize("text", COMMANDS)
def test_a_command_is_refused_or_skipped_and_never_run(read, refusal, tmp_path, text):
    mark = tmp_path / "mark"
    text = text.format(touch=f"/usr/bin/touch {mark}", mark=mark) + "\nLAST = 1"
    error = refusal(text)
    assert "would run a command" in error.cause and "-dump" in error.cause
    config = read(text, re.search(r"--set (\S+);", error.cause)[1])
    assert (config.get("LAST"), config.skipped, len(config.waived)) == ("1", [], 1)
    assert [path.name for path in tmp_path.iterdir()] == ["main.conf"]


@pytest.mark.parametrize("before", ["", "if false\nA @=end\nendif\n"])
def test_no_file_is_written(refusal, write, tmp_path, before):
    refusal(f"{before}include into {tmp_path}/copy : {write('part', 'A = 1')}")
    assert not (tmp_path / "copy").exists()


def test_a_command_that_htcondor_would_skip_is_no_obstacle(read):
    assert read("if false\n include command : /bin/false\nendif\nA = 1").get("A") == "1"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("A = 1\nhunter2", 2, "expected `KNOB = value`"),
        ("A = 1 &&\n  (hunter2 == \\\n 1)", 2, "KNOB = value|name may have only"),
        ("A = 1\n> B = hunter2", 2, "quoted as in a mail"),
        ("pass-word = hunter2", 1, "name may have only"),
        ("\nuse POLICY : Nonesuch(hunter2)", 2, "`use POLICY : Nonesuch` is not a template"),
        ("P = hunter2\nif $(P) > x\nendif", 2, "cannot decide this condition"),
        ("if true\nA = hunter2", 2, "no `endif`"),
        ("P = hunter2 x\nif $INT(P)\nendif", 2, "bad argument"),
        ("endif", 1, "has no `if`"),
        ("P = hunter2\nerror : $(P)", 2, "stops itself"),
        ("\nA @=end\nhunter2", 2, "no closing"),
        ("A = 1\nA += hunter2", 2, "25.11.0 or later, give --release"),
        ("use POLICY : Want_Hold_If(hunter2)", 1, "needs 3 or more arguments"),
        ("", None, "is empty"),
        ("# Configuration from machine: a\n\n", None, "is empty"),
        ('MyType = "Machine"\nStart = true', None, "these are ads"),
        ('[\n{\n  "MyType": "Machine"\n}\n]', None, "these are ads"),
        ("ClusterId = 1\nProcId = 0", None, "these are ads"),
        ("CONDOR_VERSION = 7.4.2\nPPID = 1\nSUBSYSTEM = TOOL", 1, "too old"),
        ("include : main.conf", 1, "includes itself"),
        ("include command : /bin/echo hunter2", 1, "would run a command"),
        ("A = xx\n" + "A = $(A)$(A)\n" * 60, 21, "expands past"),
        (b"A\0B", None, "binary"),
        ("A = 1".encode("utf-16"), None, "UTF-16"),
        ("#" * (3 << 20), None, "at most 2 MB"),
        ("A = 1\n" * 31_000, None, "at most 30,000 statements"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_config_is_placed_but_not_quoted(read, text, line, cause):
    with pytest.raises(BadInput, match=cause) as caught:
        read(text)
    assert str(caught.value.file).endswith("main.conf")
    assert caught.value.line == line
    assert "hunter2" not in str(caught.value)


def test_an_error_in_an_included_file_names_that_file(refusal, write):
    part = write("part", "A = 1\n\nnonsense")
    error = refusal("include : part")
    assert (error.file, error.line) == (str(part), 3)


@pytest.mark.parametrize("setting", ["hunter2", "=1", "A B=1", "A=1\ninclude : x", "use : x=1"])
def test_a_malformed_setting(setting):
    with pytest.raises(BadInput, match=r"^--set: expected KNOB=VALUE on one line, such as RANK=0$"):
        read_config([], [setting])


def test_what_is_no_config_file(refusal, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    (tmp_path / "empty").mkdir()
    (tmp_path / "loop").symlink_to("loop")
    causes = {"fifo": "not a regular", "empty": "no config", "absent": "No such", "loop": "links"}
    for name, cause in causes.items():
        with pytest.raises(BadInput, match=f"{name}: .*{cause}"):
            read_config([tmp_path / name])
    assert "not a regular file" in refusal("include : fifo").cause


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A = $(B)\nB = $(A)", "cycle"),
        ("A = $(A1)\n" + "".join(f"A{n} = $(A{n + 1})\n" for n in range(200)), "100 deep"),
        ("A = $(A1)\n" + "".join(f"A{n} = x$(A{n + 1})$(A{n + 1})\n" for n in range(60)), "past"),
        ("A = " + "$(B)" * 6000, "5,000 macros"),
        ("A = 1\\\n" + "$INT(" * 100_000, "5,000 macros"),
    ],
    ids=lambda value: value[:20],
)
def test_an_expansion_that_would_not_end(read, text, cause):
    with pytest.raises(BadInput, match=f"main.conf:1: .*{cause}"):
        read(text).get("A")


def test_a_config_can_be_redirected_to_standard_input(write):
    code = "from protocol_model.inputs.config import *; print(read_config(['/dev/stdin']).get('A'))"
    with write("main.conf", "A = 1").open() as file:
        assert subprocess.check_output([sys.executable, "-c", code], stdin=file) == b"1\n"
