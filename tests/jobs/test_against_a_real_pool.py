"""Each attribute that HTCondor 25.7.2 gave a job is ours too, or is open; and we have no other."""

import json
import runpy
from pathlib import Path

import pytest

from protocol_model.errors import BadInput
from protocol_model.inputs.classad import syntax
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.parser import parse
from protocol_model.site.attributes import OF_A_JOB, SetBy

HERE = Path(__file__).parent
RECORDER = runpy.run_path(str(HERE / "record.py"))
RECORDED = json.loads((HERE / "recorded.json").read_text())
READS_ALL = "READS_ALL = " + " ".join(OF_A_JOB) + " which n times home draw default"
ALWAYS_OPEN = {key for key, each in OF_A_JOB.items() if each.set_by is SetBy.QUEUE} | {
    *("iwd", "transferinputsizemb", "transferexecutable"),
    *(size + end for size in ("imagesize", "diskusage", "executablesize") for end in ("", "_raw")),
}
KINDS = {bool: Kind.BOOLEAN, int: Kind.INTEGER, float: Kind.REAL, str: Kind.STRING}


def tree(text):
    def case_blind(node):
        if isinstance(node, syntax.Reference):
            return syntax.Reference(node.name.lower(), node.scope)
        if isinstance(node, syntax.Call):
            node = syntax.Call(node.function.lower(), node.arguments)
        return syntax.with_children(node, case_blind)

    return case_blind(parse(text))


def differences(job, real, may_be_open):
    for key in sorted(real.keys() | job.ad.keys() | job.open.keys()):
        theirs = tree(real.get(key) or "undefined")
        if "__" in key + job.ad.get(key, ""):  # It is, or rests on, a transform's unknown.
            if "__" not in key and not may_be_open(key):
                yield f"{key} is {real.get(key)}, not {job.ad[key]}"
            continue
        if key in job.ad or job.lacks(key):
            if tree(job.ad.get(key, "undefined")) != theirs:
                yield f"{key} is {real.get(key)}, not {job.ad.get(key)}"
            continue
        kind = isinstance(theirs, syntax.Literal) and KINDS.get(theirs.kind, Kind.UNDEFINED)
        if kind and kind not in job.kinds(key):
            yield f"{key} is {real.get(key)}, which is no {job.kinds(key)}"
        if real.get(key) and not may_be_open(key):
            yield f"{key} is open, though it is {real[key]}"


@pytest.mark.parametrize("name", RECORDER["CASES"])
def test_a_job_is_as_a_real_pool_made_it(pool, name):
    case, recorded = RECORDER["CASES"][name], RECORDED[name]
    made = pool(f"{RECORDER['SETTINGS']}{READS_ALL}\n{case.get('config', '')}")
    for file, text in RECORDER["FILES"].items():
        (made.folder / file).write_text(text)
    if recorded.get("queue") == []:
        with pytest.raises(BadInput, match=r"job\.sub:\d"):
            made.jobs(RECORDER["submit_text"](case), "pool")
        return
    jobs = made.jobs(RECORDER["submit_text"](case), "pool")
    jobs = [job.running if case.get("runs") else job for job in jobs for _ in range(job.count)]
    allowed = ALWAYS_OPEN | set(case.get("open", "").split())

    def may_be_open(key):
        is_daemons = key not in OF_A_JOB or OF_A_JOB[key].set_by is SetBy.RUN
        return key in allowed or (case.get("runs") and is_daemons)

    for job, real in zip(jobs, recorded.get("queue") or recorded["running"], strict=True):
        found = differences(job, RECORDED["plain"]["queue"][0] | real, may_be_open)
        assert not "; ".join(found)
    for real in recorded.get("at_startd", ()):
        found = differences(jobs[0].at_startd(made.machine), real, allowed.__contains__)
        assert not "; ".join(each for each in found if each.split()[0] in real)
