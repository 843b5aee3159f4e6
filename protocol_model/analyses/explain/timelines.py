"""The states that each slot went through, for the page to draw."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from protocol_model.analyses.explain.accounts import Account
from protocol_model.analyses.explain.history import MOST_SPANS
from protocol_model.analyses.explain.results import Run, Span, Timeline
from protocol_model.analyses.explain.startd import Startd


def timelines_of(
    startds: Sequence[Startd], accounts: Sequence[Account], runs: Sequence[Run]
) -> Iterator[Timeline]:
    """A slot that no StartLog tells of has only its runs."""
    for startd, account in zip(startds, accounts, strict=True):
        corrected = account.lead.corrected
        ends = corrected(startd.lives[-1].exits or account.ends)
        for slot in startd.histories.values():
            spans = [span._replace(seconds=corrected(span.seconds)) for span in slot.spans]
            if spans:
                yield Timeline(startd.machine, slot.name, spans, ends, startd.name)
    drawn = {
        (startd.machine, slot.name) for startd in startds for slot in startd.histories.values()
    }
    ends = max((run.ended or run.seconds for run in runs), default=0)
    rows: dict[tuple[str | None, str | None], list[Span]] = defaultdict(list)
    for run in runs:
        if (
            not run.startd
            and (run.machine, run.slot) not in drawn
            and (run.slot or run.machine or run.why)
        ):
            began = run.seconds if run.began is None or not run.started_at else run.began
            rows[run.machine, run.slot] += (
                Span(began, run.started_at or run.time, "Claimed/Busy", run.job),
                Span(run.ended or ends, run.time, "absent/Idle", None),
            )
    for (machine, name), spans in rows.items():
        yield Timeline(machine, name, sorted(spans[-MOST_SPANS:], key=lambda s: s.seconds), ends)
