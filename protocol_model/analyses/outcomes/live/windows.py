"""Jobs and slots that may match for a while only, as a job with a deferral time does.

The pool is tried at the snapshot's time and once later, and a window may lie in between.
"""

from collections.abc import Iterable, Iterator
from itertools import islice

from protocol_model.analyses.outcomes.clock import values_between
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.inputs.ads import Ad
from protocol_model.site.expression import reads
from protocol_model.site.snapshot.columns import Columns, Projection, items_of


def windows(ads: Iterable[Ad], tests: Iterable[str], now: int) -> Iterator[str]:
    """A sentence for each ad in which a test changes twice or more."""
    columns = Columns(ads := list(ads))
    for test in tests:
        read = reads([test], columns.expressions)
        if "time" not in read.functions and not read.may_read("currenttime"):
            continue
        project = Projection(columns.read_by([test]))
        for part, ad in {project(ad): ad for ad in reversed(ads)}.items():
            values = list(islice(values_between(now, now + SOON, test, dict(items_of(part))), 3))
            if len(values) == 3 or None in values:
                soon = f"within {SOON // 60} minutes"
                yield f"{ad.file}:{ad.line}: the clock may allow a match for a while, {soon}"
