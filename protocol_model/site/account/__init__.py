"""The account: what each name that HTCondor knows can change, and what of that is modelled."""

from protocol_model.site.account.gaps import Gap, gaps
from protocol_model.site.account.table import Question, Row, Table, is_known, known_knobs, table

__all__ = ["Gap", "Question", "Row", "Table", "gaps", "is_known", "known_knobs", "table"]
