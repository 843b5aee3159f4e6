"""What a snapshot's ads have that can change an answer and is not modelled, once for each name."""

from collections.abc import Iterator

from protocol_model.inputs.ads import value_of
from protocol_model.inputs.config import Origin
from protocol_model.site.account import Gap, Question, Row, table
from protocol_model.site.snapshot.columns import Columns


def gaps_in_slots(slots: Columns, question: Question) -> Iterator[Gap]:
    return _gaps(slots, "slot_attributes", question)


def gaps_in_jobs(jobs: Columns, question: Question) -> Iterator[Gap]:
    return _gaps(jobs, "job_attributes", question)


def _gaps(ads: Columns, rows: str, question: Question) -> Iterator[Gap]:
    for key in sorted(ads.names):
        for row in (each for each in table(rows).rows_for(key) if question in each.left_out_of):
            if ad := next((a for t, a in ads.distinct(key).items() if _has_effect(t, row)), None):
                name = next((each for each in row.names if each.lower() == key), key)
                yield Gap.of(name, Origin(ad.file, ad.line), row)


def _has_effect(text: str, row: Row) -> bool:
    if row.at_least is not None and isinstance(value := value_of(text), int | float):
        return not row.is_large_enough(value)
    return text != "undefined" and not row.is_idle(text)
