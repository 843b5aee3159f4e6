"""What is said of a job that is partly unknown must be true of each job that it stands for."""

import random

import pytest
import z3

from protocol_model.inputs.classad.decide import decide, truth
from protocol_model.inputs.classad.kinds import Kind
from protocol_model.inputs.classad.syntax import spell
from protocol_model.inputs.classad.translate import Ad, translate

NAMES = ("A", "B", "C")


def transform(*lines, prefix="JOB"):
    body = "\n".join(lines)
    return f"{prefix}_TRANSFORM_NAMES = T\n{prefix}_TRANSFORM_T @=end\n{body}\n@end\n"


def can_be(job, claim):
    given = {key: job.kinds(key) for key in job.open} | dict(job.ad)
    value = translate(claim, Ad("job", given, lacks=job.lacks), Ad("none", lacks=bool)).value
    solver = z3.SimpleSolver()
    solver.set(timeout=5000)
    solver.add(value.is_true)
    return solver.check() == z3.sat


def test_a_transform_for_one_owner_is_a_conditional(pool):
    made = pool(transform('REQUIREMENTS Owner == "bob"', "SET MaxJobRetirementTime 0"))
    for job in (made.any_job(), made.job(owner=None)):
        text = job.ad["maxjobretirementtime"]
        assert decide(text, {"Owner": '"bob"'}, {}) == 0
        assert truth(f"{text} =?= undefined", {"Owner": '"ann"'}, {}) is True
    assert made.job(owner="ann").lacks("maxjobretirementtime")


def test_a_condition_is_of_the_job_as_it_was(pool):
    schedd = transform("REQUIREMENTS A =?= 1", "SET B 7")
    made = pool(schedd + transform("SET A 2", prefix="JOB_EXECUTION"))
    job = made.job("+A = $RANDOM_INTEGER(1,2)").at_startd(made.machine)
    assert can_be(job, "A == 2 && B =?= 7")
    assert can_be(job, "A == 2 && B =?= undefined")
    assert not can_be(job, "A =!= 2")


def test_any_job_gets_the_limits_of_the_site_but_may_have_anything_else(pool):
    config = "SUBMIT_ATTRS = MaxJobRetirementTime Site\nMaxJobRetirementTime = 5\nSite = 1\n"
    job = pool(config + transform("DEFAULT PeriodicHold RemoteUserCpu > 9")).any_job()
    assert (job.ad["maxjobretirementtime"], job.ad["periodichold"]) == ("5", "RemoteUserCpu > 9")
    assert job.lacks("jobmaxvacatetime")
    assert can_be(job, "Site =?= 2 && RequestCpus =?= 8")


def test_a_submit_requirement_narrows_any_job(pool):
    job = pool("SUBMIT_REQUIREMENT_NAMES = S\nSUBMIT_REQUIREMENT_S = RequestCpus <= 4").any_job()
    assert can_be(job, f"{job.admitted} && RequestCpus == 4")
    assert not can_be(job, f"{job.admitted} && RequestCpus == 5")


def test_a_requirement_on_the_schedds_own_ad_refuses_no_job_for_certain(pool):
    job = pool("SUBMIT_REQUIREMENT_NAMES = S\nSUBMIT_REQUIREMENT_S = TotalIdleJobs < 9").job()
    assert can_be(job, job.admitted)
    assert can_be(job, f"!{job.admitted}")


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("", "memoryusage"),
        ("", "machineattrcpus0"),
        ("+ChirpStage = 1", "chirpstage"),
        ("image_size = 5", "imagesize"),
        ('+Where = "$$(Machine)"', "where"),
        ("want_io_proxy = true", "anything"),
        ("request_memory = 1G\nretry_request_memory = 2G", "requestmemory"),
    ],
)
def test_what_can_change_while_a_job_runs_is_open_then(pool, text, key):
    job = pool().job(text)
    assert key in job.ad or job.lacks(key)
    assert key not in job.running.ad
    assert not job.running.lacks(key)


def test_a_running_job_lacks_what_only_its_submitter_or_a_slot_has(pool):
    job = pool().job().running
    assert all(map(job.lacks, ("successcheckpointexitcode", "requestgpus", "memory", "mine")))
    assert job.kinds("jobcurrentstartdate") == Kind.INTEGER | Kind.UNDEFINED


def random_lines(draw, depth=0):
    for _ in range(draw.randint(1, 3)):
        one, other = draw.sample(NAMES, 2)
        value = draw.choice(["1", "5", f"({other} ?: 0) + 1", f"{other} =?= 1", "$(m:3)"])
        if depth < 1 and draw.random() < 0.3:
            yield draw.choice([f"if defined MY.{one}", f"if ! defined MY.{one}", "if $(m:0)"])
            yield from random_lines(draw, depth + 1)
            yield draw.choice(["else", f"elif defined MY.{other}", "elif $(m:0)"])
            yield from random_lines(draw, depth + 1)
            yield "endif"
        else:
            yield draw.choice(
                [
                    f"SET {one} {draw.randint(0, 2)}",
                    f"DEFAULT {one} {draw.randint(0, 2)}",
                    f"EVALSET {one} {value}",
                    f"EVALMACRO m {one} =?= 1",
                    f"m = {draw.randint(0, 1)}",
                    f"COPY {one} {other}",
                    f"RENAME {one} {other}",
                    f"DELETE {one}",
                    f"DELETE /^[{one}{other}]$/",
                ]
            )


@pytest.mark.parametrize("seed", range(12))
def test_any_job_covers_each_job_through_random_transforms(pool, seed):
    draw = random.Random(seed)
    config = "JOB_TRANSFORM_NAMES = Read T0 T1\nJOB_TRANSFORM_Read = EVALMACRO z A + B + C\n"
    for number in range(2):
        body = "\n".join(random_lines(draw))
        applies = draw.choice(["true", "A =?= 1", "B", "C =!= undefined"])
        config += f"JOB_TRANSFORM_T{number} @=end\nREQUIREMENTS {applies}\n{body}\n@end\n"
    made = pool(config)
    unknown = made.any_job()
    assert not unknown.doubts
    for _ in range(3):
        given = {name: draw.choice([None, "0", "1", "undefined"]) for name in NAMES}
        job = made.job("\n".join(f"+{name} = {text}" for name, text in given.items() if text))
        ends = {
            name: spell(decide(job.ad.get(name.lower(), "undefined"), {}, {})) for name in NAMES
        }
        claims = [f"{name} =?= {text}" for name, text in ends.items()]
        for key in unknown.open:  # What the job was submitted with has a placeholder, or its name.
            if (name := key.partition("__")[0].upper()) in given and "any job" in unknown.open[
                key
            ].why:
                claims.append(f"{key} =?= {given[name] or 'undefined'}")
        assert can_be(unknown, " && ".join(claims)), config
