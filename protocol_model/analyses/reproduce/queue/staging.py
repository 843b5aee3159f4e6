"""From a scenario, or a trace of `outcomes`, to a run that can be played and judged."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial

from protocol_model.allocation.pool import Pool
from protocol_model.analyses.outcomes import Request, review
from protocol_model.analyses.outcomes.pool import LEAST_PRIORITY
from protocol_model.analyses.outcomes.traces import SUBMIT
from protocol_model.analyses.reproduce import admission
from protocol_model.analyses.reproduce.daemons.layout import Layout
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool
from protocol_model.analyses.reproduce.queue import layout, verdict
from protocol_model.analyses.reproduce.queue.play import QUIET_CYCLES, Cycle, Priorities, play
from protocol_model.analyses.reproduce.results import CannotStage, Judgement
from protocol_model.analyses.reproduce.staging import Needs, Report, Staging
from protocol_model.analyses.results import Trace
from protocol_model.inputs.scenario import Scenario
from protocol_model.traces.file import AllocationTrace
from protocol_model.wording import counted

CYCLES = "logs/CycleLog"

Judge = Callable[[Sequence[Cycle], Collection[str]], Judgement]


def stage_scenario(scenario: Scenario) -> tuple[Needs, Callable[[], Staging]]:
    request = Request(scenario)
    return Needs(request.site.release), partial(_stage_scenario, scenario, request, request.pool)


def _stage_scenario(scenario: Scenario, request: Request, pool: Pool) -> Staging:
    real = layout.of_site(request.site, pool)
    prediction = review(request).prediction
    if why := next(iter(prediction.gaps), prediction.cut):
        raise CannotStage(f"the model has no outcome to compare with: {why}")
    given = {
        "-setfactor": scenario.priority_factors,
        "-setprio": scenario.real_priorities,
        "-setceiling": scenario.ceilings,
        "-setfloor": scenario.floors,
    }
    priorities = {
        k: {u.partition("@")[0]: n for u, n in users.items()} for k, users in given.items()
    }
    lengths = [None] * len(pool.phases)
    return _staging(
        pool,
        real,
        priorities,
        lengths,
        lambda cycles, _: verdict.against_prediction(prediction, cycles),
    )


def stage_cycles(stored: AllocationTrace, trace: Trace) -> Staging:
    pool = stored.pool.restored()
    lengths: list[int] = []
    for step in trace.steps:
        if step.action == SUBMIT:
            lengths.append(0)
        elif lengths:
            lengths[-1] += 1
    if not lengths:
        raise CannotStage("it submits no job")
    if trace.loop is not None:
        lengths[-1] += QUIET_CYCLES * (len(trace.steps) - trace.loop) + 1
    users = pool.submitters
    priorities: Priorities = {
        "-setfactor": {
            each.name: max(1, float(f"{each.priority / LEAST_PRIORITY:.8g}")) for each in users
        },
        "-setceiling": {each.name: each.ceiling for each in users if each.ceiling is not None},
        "-setfloor": {each.name: each.floor for each in users if each.floor},
    }
    judge = partial(verdict.against_trace, stored, trace)
    return _staging(pool, layout.of_pool(pool), priorities, lengths, judge)


def _staging(
    model: Pool, real: Layout, priorities: Priorities, lengths: Sequence[int | None], judge: Judge
) -> Staging:
    admission.checked_users(user for users in priorities.values() for user in users)

    def perform(
        pool: PrivatePool, changed: Collection[str], report: Report
    ) -> tuple[Judgement, Mapping[str, str]]:
        cycles = play(model, priorities, lengths, pool, report)
        seen = "".join(f"{json.dumps(asdict(each))}\n" for each in cycles)
        return judge(cycles, changed), pool.logs() | {CYCLES: seen}

    return Staging(real, tuple(_in_words(model, priorities, lengths)), perform)


def _in_words(model: Pool, priorities: Priorities, lengths: Sequence[int | None]) -> Iterator[str]:
    for option, users in priorities.items():
        yield from (f"Run condor_userprio {option} {user} {n:.10g}." for user, n in users.items())
    for phase, length in enumerate(lengths, 1):
        files = ", ".join(layout.submissions(model, phase)) or "nothing"
        how_long = (
            "until the queue settles" if length is None else f"for {counted(length, 'cycle')}"
        )
        yield f"Submit {files}, and let the negotiator run {how_long}, each time on fresh ads."
