"""Rewrites protocol_model/history/defaults.json from the tags of a clone of HTCondor.

Usage: python scripts/knob_defaults.py PATH/TO/htcondor/.git
"""

import json
import re
import subprocess
import sys
from pathlib import Path

TARGET = Path(__file__).parents[1] / "protocol_model/history/defaults.json"
LEFT_OUT = re.compile(r"^\$|\.ANNEX_")


def git(*arguments: str) -> str:
    command = ["git", f"--git-dir={sys.argv[1]}", *arguments]
    return subprocess.check_output(command).decode(errors="replace")


def tags() -> list[tuple[tuple[int, ...], str]]:
    found = (re.fullmatch(r"[vV](\d+)[._](\d+)[._](\d+)", tag) for tag in git("tag").split())
    versions = {tuple(map(int, tag.groups())): tag[0] for tag in found if tag}
    return sorted(each for each in versions.items() if each[0] >= (7, 6))


def defaults(table: str) -> dict[str, str]:
    """Each knob's default on Linux, without the templates and the ids of cloud images."""
    found, knob = {}, ""
    lines = (line.strip() for line in table.splitlines())
    for line in lines:
        if heading := re.fullmatch(r"\[(.*)\]", line):
            knob = heading[1].strip().upper()
        elif value := re.fullmatch(r"default\s*=\s*(.*)", line):
            found[knob] = value[1]
        elif block := re.fullmatch(r"(\w+)\s*:\s*(@\w+)", line):
            text = "\n".join(filter(None, iter(lines.__next__, block[2])))
            if block[1] == "default":
                found[knob] = text
    return {knob: text for knob, text in found.items() if text and not LEFT_OUT.search(knob)}


def main() -> None:
    history: dict[str, dict[str, str]] = {}
    before: dict[str, str] = {}
    series: tuple[int, ...] = ()
    for version, tag in tags():
        now = defaults(git("show", f"{tag}:src/condor_utils/param_info.in"))
        # A series' first tag also stands for its earlier, untagged versions.
        since = version if version[:2] == series else (*version[:2], 0)
        for knob in now.keys() | before.keys():
            if now.get(knob) != before.get(knob):
                history.setdefault(knob, {})[".".join(map(str, since))] = now.get(knob, "")
        before, series = now, version[:2]
    rows = (f"{json.dumps(knob)}: {json.dumps(history[knob])}" for knob in sorted(history))
    TARGET.write_text("{\n" + ",\n".join(rows) + "\n}\n")


if __name__ == "__main__":
    main()
