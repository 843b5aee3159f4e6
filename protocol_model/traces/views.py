"""A state of the protocol in an admin's words: what is so, and what each daemon believes."""

from collections.abc import Iterator

from protocol_model.analyses.results import Belief
from protocol_model.protocol import (
    ads,
    child_lists,
    concurrency_limits,
    match_record,
    negotiator,
    policy,
    slot,
)
from protocol_model.protocol.vocabulary import (
    COLLECTOR,
    NEGOTIATOR,
    SCHEDD,
    STARTD,
    Approval,
    Collector,
    Job,
    Position,
    Schedd,
    Slot,
    Startd,
)
from protocol_model.spec import Records
from protocol_model.spec.interpreter import Firing, State
from protocol_model.spec.types import Declaration, Sort
from protocol_model.spec.users_code import is_users

_SPOKEN_FOR = ("slot.", "match.", "collector.", "delayed.", "negotiator.", "job.status")
_CHILD_LISTS = {
    ads.delayed: child_lists.delayed,
    ads.stored: child_lists.stored,
    ads.fetched: child_lists.fetched,
}
_DAEMONS: dict[str, tuple[Sort, *tuple[Declaration, ...]]] = {
    SCHEDD: (Schedd, policy.schedd),
    STARTD: (Startd, policy.startd),
    COLLECTOR: (Collector,),
}


def daemon_in(firing: Firing, actor: str) -> str:
    """Which daemon of this kind a step is about. Any other name stays as it is."""
    if actor not in _DAEMONS:
        return actor
    view, (sort, *tables) = View(firing.before), _DAEMONS[actor]
    members = dict(
        reversed([*zip((p.type for p in firing.action.params), firing.arguments, strict=True)])
    )
    if Job in members:
        members.setdefault(Slot, view.state.get(match_record.slot, members[Job]))
    numbers = [members.get(sort), *(view.state.get(t, members.get(t.per[0], 0)) for t in tables)]
    number = next(filter(None, numbers), len(view.instance.members[sort]) == 1)
    return view.name(sort, number) if number else actor


class View:
    def __init__(self, state: State) -> None:
        self.state = state
        self.instance = state.definition.instance

    def __call__(self, variable: Declaration, *index: int) -> str:
        return str(self.instance.label(variable.type, self.state.get(variable, *index)))

    def members(self, sort: Sort) -> Iterator[tuple[int, str]]:
        return enumerate(self.instance.members[sort], 1)

    def name(self, sort: Sort, number: int) -> str:
        return self.instance.members[sort][number - 1]

    def schedd_of(self, j: int) -> str:
        return self(policy.schedd, j)

    def facts(self) -> dict[str, str]:
        facts = {}
        for s, name in self.members(Slot):
            facts[name] = self._slot(s)
            for c, collector in self.members(Collector):
                delayed = [
                    self._ad(ads.delayed, s, c, p)
                    for p, _ in self.members(Position)
                    if self.state.get(ads.delayed.present, s, c, p)
                ]
                facts[f"{name} on its way to {collector}"] = "; ".join(delayed) or "nothing"
                facts[f"{name} at {collector}"] = self._ad(ads.stored, s, c)
            facts[f"{name} at the negotiator"] = self._ad(ads.fetched, s)
        facts |= {f"job {name}": self._job(j) for j, name in self.members(Job)}
        for variable, index in self.state.values:
            if is_users(variable.origin.file) or not variable.name.startswith(_SPOKEN_FOR):
                facts[self.instance.cell_name(variable, index)] = self(variable, *index)
        return facts

    def _ranked(self, rank: Declaration, *index: int) -> str:
        return f" at rank {self(rank, *index)}" if rank in self.state.definition.variables else ""

    def _slot(self, s: int) -> str:
        get = self.state.get
        if not get(slot.state, s):
            return "absent"
        text = f"{self(slot.state, s)}/{self(slot.activity, s)}"
        if get(slot.client, s):
            text += f" for {self(slot.client, s)}{self._ranked(slot.current_rank, s)}"
        if get(concurrency_limits.of_claim, s):
            text += f", holding {self(concurrency_limits.of_claim, s)}"
        if get(slot.retirement, s):
            text += f", retirement {self(slot.retirement, s)}"
        if get(slot.pending, s):
            text += f", {self(slot.pending, s)} pending{self._ranked(slot.pending_rank, s)}"
        if self(policy.layout, get(policy.slot_type, s)) != "static":
            text += f", Cpus {self(slot.cpus, s)}"
        return text

    def _ad(self, place: Records[ads.Ad], *index: int) -> str:
        get = self.state.get
        claim_id = f"the {self(place.claim_id, *index)} id".replace("the dead", "a dead")
        if not get(place.state, *index):
            return f"only {claim_id}" if get(place.claim_id, *index) else "nothing"
        text = self(place.state, *index)
        if get(place.user, *index):
            text += f" by {self(place.user, *index)}{self._ranked(place.rank, *index)}"
        if get(place.limits, *index):
            text += f", holding {self(place.limits, *index)}"
        if get(place.cpus, *index):
            text += f", Cpus {self(place.cpus, *index)}"
        text += self._children(place, *index)
        if not get(place.available, *index):
            text += ", unavailable"
        awaited = place is ads.fetched and self.state.get(negotiator.phase)
        return text if awaited and not get(place.claim_id, *index) else f"{text}, with {claim_id}"

    def _children(self, place: Records[ads.Ad], s: int, *link: int) -> str:
        lists, get = _CHILD_LISTS[place], self.state.get
        return "".join(
            f", listing {name}{self._ranked(lists.rank, d, *link)}"
            for d, name in self.members(Slot)
            if get(policy.parent, d) == s and get(lists.preemptible, d, *link)
        )

    def _job(self, j: int) -> str:
        status, where = self(match_record.job_status, j), self(match_record.slot, j)
        match self(match_record.stage, j):
            case "none":
                return "idle" if status == "queued" else status
            case "requested":
                text = f"requesting {where} with the {self(match_record.claim_id, j)} id"
            case "waiting for the slot":
                text = f"waiting for {where}"
            case stage:
                text = f"{stage} on {where}" if stage == "running" else f"claim on {where} {stage}"
        return text if status == "queued" else f"{status}, {text}"

    def beliefs(self) -> Iterator[Belief]:
        """The startd is never wrong about its own slots."""
        get = self.state.get
        for s, name in self.members(Slot):
            if get(slot.state, s):
                yield Belief(
                    self(policy.startd, s), name, self._slot(s), self._slot(s), stale=False
                )
            for c, collector in self.members(Collector):
                yield from self._belief(collector, name, ads.stored, s, c)
            yield from self._belief(NEGOTIATOR, name, ads.fetched, s)
            yield from self._approvals(s, name)
        for j, job in self.members(Job):
            if self(match_record.stage, j) not in ("none", "requested"):
                actual = self._slot(get(match_record.slot, j))
                stale = not get(match_record.claim_id, j)
                yield Belief(self.schedd_of(j), f"job {job}", self._job(j), actual, stale)

    def _approvals(self, s: int, name: str) -> Iterator[Belief]:
        """What the negotiator took the slot for, in each match that is still under way."""
        get = self.state.get
        for j, job in self.members(Job):
            if get(match_record.slot, j) == s and get(match_record.approval, j):
                approval = self(match_record.approval, j)
                free = approval == Approval.FREE_SLOT.value
                stale = get(slot.client, s) if free else not get(match_record.same_claim, j)
                state = "Unclaimed" if free else "Claimed"
                believed = f"{state}: it matched job {job} as {approval}"
                yield Belief(NEGOTIATOR, name, believed, self._slot(s), bool(stale))

    def _belief(
        self, daemon: str, name: str, place: Records[ads.Ad], s: int, *c: int
    ) -> Iterator[Belief]:
        get = self.state.get
        if get(place.state, s, *c):
            job = get(slot.pending, s) or get(slot.client, s)
            rank = get(slot.pending_rank if get(slot.pending, s) else slot.current_rank, s)
            told = (get(place.user, s, *c), get(place.rank, s, *c), get(place.cpus, s, *c))
            stale = get(place.state, s, *c) != get(slot.state, s) or (
                bool(get(place.available, s, *c))
                and told != (get(policy.submitter, job), rank, get(slot.cpus, s))
            )
            yield Belief(daemon, name, self._ad(place, s, *c), self._slot(s), stale)
        elif get(place.claim_id, s, *c):
            yield Belief(daemon, name, self._ad(place, s, *c), self._slot(s), stale=False)
