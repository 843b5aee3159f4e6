"""From a trace of the protocol to a run that can be played and judged."""

import json
import re
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from protocol_model.analyses.explain import explain
from protocol_model.analyses.replay import Replay
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool
from protocol_model.analyses.reproduce.results import CannotStage, Judgement
from protocol_model.analyses.reproduce.staging import Report, Staging
from protocol_model.analyses.reproduce.steps import policy
from protocol_model.analyses.reproduce.steps.inexact import turns_on_cleaning
from protocol_model.analyses.reproduce.steps.plan import plan_of
from protocol_model.analyses.reproduce.steps.play import play
from protocol_model.analyses.reproduce.steps.reading import obeying
from protocol_model.analyses.reproduce.steps.signs import of_startd
from protocol_model.analyses.reproduce.steps.verdict import ON_FRESH_AD, ends_on_fresh_ad, judge
from protocol_model.analyses.results import Trace
from protocol_model.history.release import Release
from protocol_model.protocol.bugs import BUGS
from protocol_model.protocol.startd.starter import STARTER_LINGERS
from protocol_model.spec.bug import with_bugs_of
from protocol_model.traces.file import ProtocolTrace, StoredStep
from protocol_model.traces.real_ids import first_unreal
from protocol_model.wording import counted

PROGRESS = "logs/ProgressLog"


Replayer = Callable[[ProtocolTrace], Replay]


def stage_steps(stored: ProtocolTrace, replayed: Replay, replay: Replayer) -> Staging:
    if unreal := first_unreal(replayed.firings):
        number, why = unreal
        raise CannotStage(f"in step {number} {why}. The model tells no dead id from another")
    trace, notes = replayed.trace, []
    if renamed := in_slot_order(stored, trace, replay):
        stored, trace = renamed
        notes.append("The slots have swapped names, as a real startd goes through them in order.")
    if (played := with_fresh_ad(stored, trace, replay)) is not trace:
        notes.append(f"The steps after step {len(trace.steps)} repeat the request, on a fresh ad.")
    plan = plan_of(stored.pool.restored(), played)
    if knobs := ", ".join(_stood_in_for(stored)):
        notes.append(f"The real pool has the trace's answers in place of the config's {knobs}.")

    def perform(
        pool: PrivatePool, changed: Collection[str], report: Report
    ) -> tuple[Judgement, Mapping[str, str]]:
        progress = play(plan, pool, report)
        logs = pool.logs() | {PROGRESS: json.dumps(asdict(progress)) + "\n"}
        judgement = judge(plan, stored.property, logs, progress, changed)
        return judgement if stored.bugs else through_explain(judgement, logs), logs

    return Staging(plan.layout, tuple(plan.in_words()), perform, tuple(notes))


def _stood_in_for(stored: ProtocolTrace) -> list[str]:
    daemons = stored.site.daemons if stored.site else ()
    return sorted({knob for each in daemons for knob in each.knobs if knob in policy.ANSWERED})


def in_slot_order(
    stored: ProtocolTrace, trace: Trace, replay: Replayer
) -> tuple[ProtocolTrace, Trace] | None:
    """The same run with its slots renamed, if they obey a startd's first order out of turn."""
    slots = next(filter(None, (obeying(trace.steps, at) for at in range(len(trace.steps)))), [])
    if slots == sorted(slots):
        return None
    names = dict(zip(slots, sorted(slots), strict=True))
    texts = (
        re.sub(r"slot\d+\b(@\w+)?", lambda old: names.get(old[0], old[0]), step.model_dump_json())
        for step in stored.steps
    )
    other = stored.model_copy(update={"steps": tuple(map(StoredStep.model_validate_json, texts))})
    return None if (replayed := replay(other)).problem else (other, replayed.trace)


def with_fresh_ad(stored: ProtocolTrace, trace: Trace, replay: Replayer) -> Trace:
    """No log has an ad. But a match on a fresh one shows what it offers, and with which id."""
    if stored.property != "ads-are-honest" or ends_on_fresh_ad(trace):
        return trace
    request = stored.steps[-1].arguments
    given = {"update-arrives-promptly": {"s": request["s"]}, "first-query": {}, "second-query": {}}
    more = (StoredStep(action=each, arguments=given.get(each, request)) for each in ON_FRESH_AD)
    longer = replay(stored.model_copy(update={"steps": (*stored.steps, *more)}))
    return trace if longer.problem else longer.trace


def bugs_shipped_in(release: Release) -> tuple[str, ...]:
    return tuple(bug.name for bug in with_bugs_of(release, BUGS.values()))


def goes_alike(stored: ProtocolTrace, trace: Trace, replay: Replayer, release: Release) -> bool:
    """Whether the model has that release take the same steps, with the same signs and choices."""

    def seen(each: Trace) -> list[object]:
        signs = (sign for s in each.steps for line in s.log for sign in of_startd("", line))
        choices = (
            [made for made in step.choices if made[0] != STARTER_LINGERS or turns_on_cleaning(step)]
            for step in each.steps
        )
        return [*signs, *choices]

    pool = stored.pool.model_copy(update={"release": release})
    other = replay(stored.model_copy(update={"pool": pool, "bugs": bugs_shipped_in(release)}))
    return not other.problem and seen(other.trace) == seen(trace)


def through_explain(judgement: Judgement, logs: Mapping[str, str]) -> Judgement:
    """A second reader of the same logs, which holds every line of a StartLog to the model."""
    if not judgement.reproduced:
        return judgement
    with tempfile.TemporaryDirectory() as folder:
        read = ("StartLog", "NegotiatorLog", "SchedLog")
        paths = {
            Path(folder, Path(name).name): t for name, t in logs.items() if name.endswith(read)
        }
        for path, text in paths.items():
            path.write_text(text)
        found = explain(list(paths))
    if misfit := next((each for each in found.unexplained if not each.left_out), None):
        reason = f"The daemons took every step, but `explain` rejects their log: {misfit.problem}"
        return Judgement(None, reason)
    evicted = [each for each in found.evictions if each.evicted]
    causes = sorted({each.cause or "unknown" for each in evicted})
    told = [f"{counted(len(evicted), 'eviction')} ({', '.join(causes)})"] * bool(causes)
    told += [each.message for each in found.findings]
    return replace(
        judgement, evidence=(*judgement.evidence, *(f"explain: {each}" for each in told))
    )
