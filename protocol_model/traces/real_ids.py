"""Which copies of claim ids are equal in one run, which the model forgets once an id is dead.

So the model allows a few matches that no real pool makes. That costs a search nothing, as a dead id
wins no claim, but a run that is shown or played must do without them.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from protocol_model.protocol import ads, events, match_record, policy
from protocol_model.protocol.schedd import HOLDS_DEAD_ID
from protocol_model.protocol.vocabulary import Job
from protocol_model.spec import Event, Records
from protocol_model.spec.interpreter import Firing, State
from protocol_model.spec.paths import Occurrence, Path

Name = tuple[int, int, int]
"""Of an id: a step, and the slot and the role that it had before that step."""
Place = tuple[Records[ads.Ad], tuple[int, ...]]
Names = tuple[Name | None, Name | None]
"""Of an ad's id, and of its second one."""
_NO_IDS: Names = (None, None)


@dataclass(frozen=True)
class RealIds:
    steps: int = 0
    in_ads: Mapping[Place, Names] = field(default_factory=dict)
    """Each id has the last name that it had while it lived."""
    in_records: Mapping[int, frozenset[Hashable]] = field(default_factory=dict)
    """For each job, every name that the id of its match record has had."""

    def objection(self, firing: Firing) -> str | None:
        """Why real daemons could not take this step next."""
        state = firing.before
        for s, j, _ in _occurrences(firing, events.matched):
            if state.get(ads.fetched.claim_id, s):
                continue
            if not (given := self.in_ads.get((ads.fetched, (s,)), _NO_IDS)[0]):
                return "the negotiator would make no match, as it has no private ad of the slot"
            is_held = any(
                given in names and state.get(policy.schedd, k) == state.get(policy.schedd, j)
                for k, names in self.in_records.items()
            )
            drops = any(
                yes and asked.question == HOLDS_DEAD_ID for asked, yes in firing.path.answers
            )
            if is_held and not drops:
                return "the schedd would drop the match, as it has a record with that claim id"
            if drops and not is_held:
                return "the schedd would keep the match, as it has no record with that claim id"
        return None

    def after(self, firing: Firing) -> "RealIds":
        in_ads = {place: self._names(firing.before, place) for place in _places(firing.before)}
        in_records = self._records_after(firing, in_ads)
        for s, c, p, arrives in _occurrences(firing, events.delayed_update_ends):
            if arrives and (ids := in_ads.get((ads.delayed, (s, c, p)))):
                in_ads[ads.stored, (s, c)] = ids
            while (ads.delayed, (s, c, p)) in in_ads:
                in_ads[ads.delayed, (s, c, p)] = in_ads.get((ads.delayed, (s, c, p + 1)), _NO_IDS)
                p += 1
        for c, _, is_private in _occurrences(firing, events.ads_fetched):
            for records, (s, *_) in list(in_ads):
                if is_private and records is ads.fetched:
                    has_ad = firing.before.get(ads.stored.state, s, c)
                    in_ads[records, (s,)] = in_ads[ads.stored, (s, c)] if has_ad else _NO_IDS
        for s, _ in _occurrences(firing, events.match_sent):
            in_ads[ads.fetched, (s,)] = (in_ads[ads.fetched, (s,)][1], None)
        return RealIds(self.steps + 1, in_ads, in_records)

    def _names(self, state: State, place: Place) -> Names:
        (records, index), old = place, self.in_ads.get(place, _NO_IDS)
        if records is not ads.fetched and not state.get(records.state, *index):
            return _NO_IDS
        first, second = (state.get(each, *index) for each in (records.claim_id, records.second_id))
        return (
            (self.steps, index[0], first) if first else old[0],
            (self.steps, index[0], second) if second else old[1],
        )

    def _records_after(
        self, firing: Firing, in_ads: Mapping[Place, Names]
    ) -> dict[int, frozenset[Hashable]]:
        get, jobs = firing.before.get, firing.before.definition.instance.numbers(Job)
        held = {
            j: names | {(self.steps, get(match_record.slot, j), get(match_record.claim_id, j))}
            for j, names in self.in_records.items()
        }
        having = [j for j in jobs if firing.after.get(match_record.stage, j)]
        # A new record comes of a match, or is handed over by a job that loses it.
        new = frozenset[Hashable]().union(
            *(names for j, names in held.items() if j not in having),
            (in_ads[ads.fetched, (s,)][0] for s, *_ in _occurrences(firing, events.matched)),
        )
        return {j: held.get(j, new) for j in having}


def first_unreal(firings: Sequence[Firing]) -> tuple[int, str] | None:
    """The first step that real daemons could not take, counted from 1, and why."""
    ids = RealIds()
    for number, firing in enumerate(firings, 1):
        if objection := ids.objection(firing):
            return number, objection
        ids = ids.after(firing)
    return None


def makes_match(path: Path) -> bool:
    return any(
        isinstance(r, Occurrence) and r.event is events.matched for r in path.effects.records
    )


def _places(state: State) -> Iterator[Place]:
    for records in (ads.delayed, ads.stored, ads.fetched):
        yield from ((records, i) for i in state.definition.instance.indices(records.claim_id.per))


def _occurrences(firing: Firing, event: Event) -> Iterator[tuple[int, ...]]:
    for record in firing.path.effects.records:
        if isinstance(record, Occurrence) and record.event is event:
            yield tuple(map(firing.evaluate, record.arguments))
