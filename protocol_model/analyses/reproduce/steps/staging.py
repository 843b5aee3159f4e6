"""From a trace of the protocol to a run that can be played and judged."""

import json
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from protocol_model.analyses.explain import explain
from protocol_model.analyses.reproduce.daemons.pool import PrivatePool
from protocol_model.analyses.reproduce.results import Judgement
from protocol_model.analyses.reproduce.staging import Report, Staging
from protocol_model.analyses.reproduce.steps.plan import plan_of
from protocol_model.analyses.reproduce.steps.play import play
from protocol_model.analyses.reproduce.steps.verdict import judge
from protocol_model.analyses.results import Trace
from protocol_model.traces.file import ProtocolTrace
from protocol_model.wording import counted

PROGRESS = "logs/ProgressLog"


def stage_steps(stored: ProtocolTrace, trace: Trace) -> Staging:
    plan = plan_of(stored.pool.restored(), trace)

    def perform(
        pool: PrivatePool, changed: Collection[str], report: Report
    ) -> tuple[Judgement, Mapping[str, str]]:
        progress = play(plan, pool, report)
        logs = pool.logs() | {PROGRESS: json.dumps(asdict(progress)) + "\n"}
        judgement = judge(plan, stored.property, logs, progress, changed)
        return judgement if stored.bugs else through_explain(judgement, logs), logs

    return Staging(plan.layout, tuple(plan.in_words()), perform)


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
    causes = sorted({each.cause or "unknown" for each in found.evictions})
    told = [f"{counted(len(found.evictions), 'eviction')} ({', '.join(causes)})"] * bool(causes)
    told += [each.message for each in found.findings]
    return replace(
        judgement, evidence=(*judgement.evidence, *(f"explain: {each}" for each in told))
    )
