"""Small pools written in a line or two, and random ones."""

import random

from protocol_model.allocation.candidates import Candidates
from protocol_model.allocation.policy import Policy
from protocol_model.allocation.ties import Limits, Ties
from protocol_model.analyses.outcomes import Request
from protocol_model.analyses.outcomes.graph import Graph
from protocol_model.inputs.scenario import Machines
from protocol_model.site.options import SiteOptions

PRIORITY_TEST = "RemoteUserPrio > SubmitterUserPrio * 1.2"
SAME_GROUP = "SubmitterGroup =?= RemoteGroup"
QUOTA_TEST = (
    "SubmitterGroupResourcesInUse < SubmitterGroupQuota"
    " && RemoteGroupResourcesInUse > RemoteGroupQuota"
)


def candidates_of(scenario, release=None):
    request = Request(scenario, SiteOptions(release=release))
    return Candidates(Policy(request.pool, request.rules))


def graph_of(scenario, release=None):
    return Graph(candidates_of(scenario, release), Ties(Limits()))


def running(prediction):
    assert prediction.complete, (prediction.cut, prediction.gaps)
    return [[user.running for user in outcome.users] for outcome in prediction.outcomes]


def verdicts(prediction):
    return {result.property: result.verdict for result in prediction.results}


def static(slots):
    return {"NUM_CPUS": slots, "NUM_SLOTS": slots, "SLOT_TYPE_0_PARTITIONABLE": False}


def partitionable(cpus, memory=8192):
    return {"NUM_CPUS": cpus, "MEMORY": memory, "SLOT_TYPE_0_PARTITIONABLE": True}


def groups(**quotas):
    """A whole number is a static quota, a float a dynamic one; `a_x` stands for a.x."""
    quotas = {name.replace("_", "."): quota for name, quota in quotas.items()}
    return {"GROUP_NAMES": ", ".join(quotas)} | {
        f"GROUP_QUOTA_{'DYNAMIC_' if isinstance(quota, float) else ''}{name}": quota
        for name, quota in quotas.items()
    }


def submit_text(jobs):
    """From a user's name to a count, or to a count and lines of a submit file."""
    text = "executable = /bin/sleep\n"
    for user, wanted in jobs.items():
        count, *lines = wanted if isinstance(wanted, tuple) else (wanted,)
        text += "\n".join([f'+AccountingGroup = "{user}"', *lines, f"queue {count}\n"])
    return text


def random_pool(seed):
    """Knobs, phases and factors, with many ties."""
    draw = random.Random(seed)

    def now_and_then(chance, **knobs):
        return knobs if draw.random() < chance else {}

    size = draw.randint(2, 9)
    mixed = {"NUM_CPUS": size + 4, "SLOT_TYPE_1": "cpus=1", "NUM_SLOTS_TYPE_1": size}
    mixed |= {"SLOT_TYPE_2": "cpus=2", "NUM_SLOTS_TYPE_2": 2}
    machine = draw.choice([static(size)] * 4 + [partitionable(size), mixed])
    names = draw.choice([[], ["x", "y"], ["x", "y", "z"], ["x", "x_p", "x_q", "y"]])
    quotas = draw.choice([[0, 1, 2, 3, 4], [0.25, 0.3, 0.5, 0.75]])
    users = [
        f"{draw.choice(names).replace('_', '.')}.u{n}" if names and draw.random() < 0.9 else f"u{n}"
        for n in range(draw.randint(2, 5))
    ]
    policies = ["False", "False", "True", PRIORITY_TEST, f"{PRIORITY_TEST} && {SAME_GROUP}"]
    knobs = {
        **machine,
        **groups(**{name: draw.choice(quotas) for name in names}),
        "PREEMPTION_REQUIREMENTS": draw.choice([*policies, QUOTA_TEST]),
        **now_and_then(0.5, GROUP_ACCEPT_SURPLUS=True),
        **now_and_then(0.2, GROUP_ACCEPT_SURPLUS_x=False),
        **now_and_then(0.1, GROUP_AUTOREGROUP=True),
        **now_and_then(0.3, NEGOTIATOR_ALLOW_QUOTA_OVERSUBSCRIPTION=False),
        **now_and_then(0.1, NEGOTIATOR_CONSIDER_PREEMPTION=False),
        **now_and_then(0.1, NEGOTIATOR_USE_SLOT_WEIGHTS=False),
        **now_and_then(0.1, GROUP_QUOTA_ROUND_ROBIN_RATE=1),
        **now_and_then(0.1, NEGOTIATOR_MATCHLIST_CACHING=False),
        **now_and_then(0.1, NEGOTIATOR_PRE_JOB_RANK=0, NEGOTIATOR_POST_JOB_RANK=0),
        **now_and_then(0.1, MAXJOBRETIREMENTTIME=86400, NEGOTIATOR_CONSIDER_EARLY_PREEMPTION=True),
        **now_and_then(0.15, RANK=f'TARGET.AccountingGroup =?= "{draw.choice(users)}"'),
        **now_and_then(0.1, START=f'Cpus == 1 || TARGET.AccountingGroup =!= "{users[0]}"'),
    }
    cpus = [1] if "NUM_SLOTS" in machine else [1, 1, 2]
    jobs = [(user, (draw.randint(1, 6), f"request_cpus = {draw.choice(cpus)}")) for user in users]
    first = draw.randint(1, len(users))
    phases = [dict(phase) for phase in (jobs[:first], jobs[first:]) if phase]
    factors = {user: draw.choice([100, 1000, 1000, 1000, 3700]) for user in users}
    return knobs, phases, factors


def random_modern_pool(seed):
    """As `random_pool` with partitionable slots, and then the rest of the scenario."""
    draw = random.Random(seed)
    knobs, phases, factors = random_pool(seed)
    knobs = {knob: text for knob, text in knobs.items() if "SLOT" not in knob or "WEIGHT" in knob}
    knobs |= partitionable(draw.randint(2, 4)) | {"DB_LIMIT": 3, "MACHINE_RESOURCE_GPUs": 2}
    for knob in ("NEGOTIATOR_DEPTH_FIRST", "ALLOW_PSLOT_PREEMPTION", "CONSUMPTION_POLICY"):
        knobs[knob] = draw.random() < 0.3
    for phase in phases:
        for user in phase:
            limit, gpus = draw.choice(["db", "db:2", "x", "x"]), draw.choice([0, 0, 1])
            phase[user] += (f"concurrency_limits = {limit}", f"request_gpus = {gpus}")
    ceilings, floors = ({draw.choice(list(factors)): draw.randint(1, 3)} for _ in range(2))
    more = {"machines": (Machines(draw.randint(1, 3)),), "ceilings": ceilings, "floors": floors}
    return knobs, phases, factors, more
