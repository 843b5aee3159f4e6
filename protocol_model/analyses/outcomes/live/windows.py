"""Jobs and slots that may match for a while only, as a job with a deferral time does.

The pool is tried at the snapshot's time and once later, and a window may lie in between.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import islice, product

from protocol_model.analyses.outcomes.clock import values_between
from protocol_model.analyses.outcomes.unknowns import SOON
from protocol_model.inputs.ads import Ad
from protocol_model.inputs.classad.parser import parse
from protocol_model.inputs.classad.syntax import conjuncts, unparse
from protocol_model.site.expression import AdSource, reads
from protocol_model.site.snapshot.columns import Projection, items_of

MOST_PAIRS = 20_000
"""Of unlike jobs and slots that are tried, beyond one for each of them."""
_TEST = "_timed_"
_SOON = f"within {SOON // 60} minutes"

Changes = Mapping[str, str | None]
_Side = dict[frozenset[tuple[str, str]], Ad]
"""What the tests read of an ad, its own test included, with an ad that has it."""


class Windows:
    """Only the conditions that read the clock count: others may change as jobs start and stop."""

    def __init__(self, now: int, *sources: AdSource) -> None:
        self._now, self._sources = now, sources
        self._timed, self.reads_clock = cache(self._timed_conditions), cache(self._reads_clock)

    def between(
        self,
        jobs: Sequence[tuple[Ad, Changes]],
        slots: Sequence[tuple[Ad, Changes]],
        of_jobs: str,
        of_slots: str,
    ) -> Iterator[str]:
        """A sentence for each pair whose policies, with these further tests, change twice."""
        tests = self._tests(jobs, "requirements", of_jobs), self._tests(slots, "start", of_slots)
        read = reads({*tests[0], *tests[1]}, *self._sources)
        named = [*read.attributes]
        if read.may_be_any:
            named += {name for ad, changes in (*jobs, *slots) for name in (*ad, *changes)}
        in_jobs = _unlike(jobs, tests[0], named)
        in_slots = _unlike(slots, tests[1], named)
        if len(in_jobs) * len(in_slots) > MOST_PAIRS + len(in_jobs) + len(in_slots):
            yield f"too many unlike jobs and slots read the clock to tell what may match {_SOON}"
            return
        both, span = f"MY.{_TEST} && TARGET.{_TEST}", (self._now, self._now + SOON)
        for (my, job), (target, slot) in product(in_jobs.items(), in_slots.items()):
            values = list(islice(values_between(*span, both, dict(my), dict(target)), 3))
            if len(values) == 3 or None in values:
                where = f"{job.file}:{job.line} and {slot.file}:{slot.line}"
                yield f"{where}: the clock may allow a match for a while, {_SOON}"

    def _reads_clock(self, text: str) -> bool:
        return reads([text], *self._sources).clock

    def _tests(self, ads: Iterable[tuple[Ad, Changes]], policy: str, further: str) -> list[str]:
        own = (changes.get(policy, ad.get(policy)) or "true" for ad, changes in ads)
        return [self._timed(text, further) for text in own]

    def _timed_conditions(self, *texts: str) -> str:
        conditions = (unparse(each) for text in texts for each in conjuncts(parse(text)))
        return " && ".join(f"({each})" for each in conditions if self.reads_clock(each)) or "true"


def _unlike(ads: Iterable[tuple[Ad, Changes]], tests: Iterable[str], names: list[str]) -> _Side:
    project = Projection(names)
    found: _Side = {}
    for (ad, changes), test in zip(ads, tests, strict=True):
        texts = dict(items_of(project(ad))) | {_TEST: test}
        texts |= {name: changes[name] or "undefined" for name in names if name in changes}
        found.setdefault(frozenset(texts.items()), ad)
    return found
