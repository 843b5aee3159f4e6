"""Writes recorded.json: the ads that a real pool makes of cases.toml.

Run it as `python record.py FILE` in an empty folder, beside a personal pool with one free slot
that nothing else uses. FILE is a config file that the pool reads last; it is overwritten.
"""

import json
import re
import subprocess
import sys
import time
import tomllib
from pathlib import Path

HERE = Path(__file__).parent
CASES = tomllib.loads((HERE / "cases.toml").read_text())
FILES = {"a.dat": "a", "b.dat": "b", "items.txt": "one\ntwo\n"}
SETTINGS = "UID_DOMAIN = example.org\nFILESYSTEM_DOMAIN = example.org\nSCHEDD_INTERVAL = 5\n"


def submit_text(case):
    has_queue = re.search(r"(?m)^queue", case["submit"])
    return f"executable = /bin/sleep\n{case['submit']}\n{'' if has_queue else 'queue'}\n"


def ads(text):
    lines = (re.findall(r"(?m)^(\w+) = (.*)$", block) for block in text.split("\n\n"))
    return [{name.lower(): value for name, value in each} for each in lines if each]


def record(case, run, config, folder):
    start = "true" if case.get("runs") else "false"
    config.write_text(f"{SETTINGS}START = {start}\n{case.get('config', '')}\n")
    run("condor_reconfig")
    if case.get("runs"):
        run("condor_restart", "-fast", "-daemon", "startd")
    time.sleep(1)
    for name, text in (FILES | {"job.sub": submit_text(case)}).items():
        (folder / name).write_text(text)
    if "submitted" not in run("condor_submit", "job.sub"):
        return {"queue": []}
    time.sleep(0.3)
    result = {"queue": ads(run("condor_q", "-long"))}
    if case.get("runs"):
        while "Busy" not in run("condor_status", "-af", "Activity"):
            time.sleep(1)
        time.sleep(12)  # for the starter's first update
        slots = ads(run("condor_status", "-long", "-constraint", 'Activity == "Busy"'))
        copied = re.search(r"STARTD_JOB_ATTRS = (.*)", case["config"])[1].lower().split()
        result = {"running": ads(run("condor_q", "-long"))}
        result["at_startd"] = [{key: slots[0].get(key, "undefined") for key in copied}]
    run("condor_rm", "-all")
    while run("condor_q", "-af", "ProcId").strip():
        time.sleep(0.3)
    return result


def without_the_machine(text, folder):
    return re.sub(r"\b1[789]\d{8}\b", "1700000000", text.replace(str(folder), "/submit"))


def main(run, config, folder):
    recorded = {name: record(case, run, config, folder) for name, case in CASES.items()}
    plain = recorded["plain"]["queue"][0]
    local = re.compile(
        r"globaljobid|.*(addr|claimid|host|pool|name|dir|digestfile|principal)$|home"
    )
    for name, views in recorded.items():
        for view, found in views.items():
            for ad in found:
                for key, value in ad.items():
                    is_local = local.fullmatch(key) and re.search(r"[/@#<]", value)
                    ad[key] = '"local"' if is_local else without_the_machine(value, folder)
            if name != "plain" and view != "at_startd":  # Only what differs from the plain job.
                views[view] = [
                    {key: ad.get(key) for key in plain | ad if ad.get(key) != plain.get(key)}
                    for ad in found
                ]
    (HERE / "recorded.json").write_text(json.dumps(recorded, indent=0, sort_keys=True) + "\n")


if __name__ == "__main__":
    main(
        lambda *words: subprocess.run(words, capture_output=True, text=True, check=False).stdout,
        Path(sys.argv[1]),
        Path.cwd(),
    )
