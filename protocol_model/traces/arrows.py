"""Finds the messages in a run of the protocol, for sequence diagrams."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from protocol_model.analyses.results import Message
from protocol_model.protocol import ads, events, match_record, slot
from protocol_model.protocol.vocabulary import (
    ADMIN,
    NEGOTIATOR,
    STARTD,
    Cause,
    Collector,
    Job,
    Schedd,
    Slot,
)
from protocol_model.spec.interpreter import Firing
from protocol_model.spec.paths import Occurrence
from protocol_model.traces.views import View


def messages(firings: Sequence[Firing]) -> list[tuple[Message, ...]]:
    """For each step, the messages that leave in it."""
    post = _Post()
    for firing in firings:
        post.sent.append([])
        _Step(post, firing).deliver()
    return [tuple(each) for each in post.sent]


class _Post:
    def __init__(self) -> None:
        self.sent: list[list[Message]] = []
        self._under_way: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)

    def pass_on(self, sender: str, receiver: str, text: str) -> None:
        self.sent[-1].append(Message(sender, receiver, text, len(self.sent) - 1))

    def send(self, route: Hashable, sender: str, receiver: str, text: str) -> None:
        self._under_way[route].append((len(self.sent) - 1, len(self.sent[-1])))
        self.sent[-1].append(Message(sender, receiver, text, None))

    def end(self, route: Hashable, place: int = 0, *, arrives: bool = True) -> None:
        if place < len(self._under_way[route]):
            step, number = self._under_way[route].pop(place)
            when = len(self.sent) - 1 if arrives else None
            self.sent[step][number] = replace(
                self.sent[step][number], arrives=when, lost=not arrives
            )

    def lose_all(self, route: Hashable) -> None:
        while self._under_way[route]:
            self.end(route, arrives=False)


class _Step:
    def __init__(self, post: _Post, firing: Firing) -> None:
        self.post, self.firing = post, firing
        self.before, self.after = View(firing.before), View(firing.after)
        self.seen: set[object] = set()

    def deliver(self) -> None:
        if self.firing.action.actor == ADMIN:
            self._command()
        for record in self.firing.path.effects.records:
            if isinstance(record, Occurrence):
                self.seen.add(record.event)
                self._at_event(record.event, [self.firing.evaluate(a) for a in record.arguments])
        # The old claim ends before the new one is granted.
        jobs = self.after.instance.numbers(Job)
        for j in sorted(jobs, key=lambda j: self.after.state.get(match_record.stage, j) != 0):
            self._for_job(j)
        for s, name in self.after.members(Slot):
            self._for_slot(s, name)

    def _command(self) -> None:
        about_job = any(member.type is Job for member in self.firing.action.params)
        receiver = schedd_in(self.firing) if about_job else STARTD
        self.post.pass_on(ADMIN, receiver, self.firing.action.name.replace("-", "_"))

    def _deed(self, text: str, cause: int | None = None) -> None:
        """What the startd does by itself is a message to itself."""
        why = f" ({self.after.instance.label(Cause, cause)})" if cause else ""
        self.post.pass_on(STARTD, STARTD, text + why)

    def _at_event(self, event: object, arguments: list[int]) -> None:
        post, after = self.post, self.after
        match arguments:
            case [s, c] if event in (events.update_sent, events.update_delayed):
                self._update(s, c, delayed=event is events.update_delayed)
            case [s, c, p, arrives] if event is events.delayed_update_ends:
                post.end(("update", s, c), p - 1, arrives=bool(arrives))
            case [c, public, _] if event is events.ads_fetched:
                post.pass_on(
                    self.after.name(Collector, c), NEGOTIATOR, self._answer(c, bool(public))
                )
            case [s, j, _] if event is events.matched:
                post.pass_on(NEGOTIATOR, after.schedd_of(j), f"match: {self.after.name(Slot, s)}")
            case [_, j] if event is events.request_arrives:
                post.end(("request", j))
            case [_, j] if event is events.request_refused:
                post.pass_on(STARTD, after.schedd_of(j), "NOT_OK")
            case [_, j] if event is events.job_starts:
                post.pass_on(
                    after.schedd_of(j), STARTD, f"ACTIVATE_CLAIM, job {self.after.name(Job, j)}"
                )
            case [s] if event is events.notice_arrives:
                post.end(("notice", s))
            case [s] if event is events.release_obeyed:
                post.end(("release", s))
            case [s, *_] if event is events.claim_preempted:
                self._deed(f"preempts the claim on {after.name(Slot, s)}")
            case [s, cause] if event is events.job_retires:
                if after(slot.state, s) == "Claimed":
                    self._deed("lets the job retire", cause)
            case [_, cause, _] if event is events.job_evicted:
                self._deed("evicts the job", cause)
            case [_, cause] if event is events.pending_claim_dropped:
                self._deed("drops the pending claim", cause)
            case [j] if event is events.job_completes:
                self._deed(f"job {after.name(Job, j)} completes")
            case _ if event is events.startd_aborts:
                self._deed("aborts")

    def _answer(self, c: int, public: bool) -> str:
        field = ads.stored.state if public else ads.stored.claim_id
        told = [
            f"{name} {self.before(field, s, c)}{'' if public else ' id'}"
            for s, name in self.before.members(Slot)
            if self.before.state.get(ads.stored.state, s, c)
        ]
        return f"{'public' if public else 'private'} ads: {', '.join(told) or 'none'}"

    def _update(self, s: int, c: int, *, delayed: bool) -> None:
        route, receiver = ("update", s, c), self.after.name(Collector, c)
        text = f"update: {self.after.name(Slot, s)} {self.after(slot.state, s)}"
        if delayed:
            self.post.send(route, STARTD, receiver, text)
            return
        if not self.after.state.get(ads.delayed.present, s, c, 1):
            self.post.lose_all(route)
        self.post.pass_on(STARTD, receiver, text)

    def _for_job(self, j: int) -> None:
        schedd = self.after.schedd_of(j)
        was, now = self.before(match_record.stage, j), self.after(match_record.stage, j)
        by_startd = self.firing.action.actor == STARTD or events.state_changes in self.seen
        if was == now:
            return
        if now == "requested":
            text = f"REQUEST_CLAIM, {self.after(match_record.claim_id, j)} id"
            self.post.send(("request", j), schedd, STARTD, text)
        elif now == "granted":
            self.post.pass_on(STARTD, schedd, "OK")
        elif was == "requested":
            self.post.lose_all(("request", j))
        elif now == "none" and by_startd and events.job_starts not in self.seen:
            self.post.pass_on(STARTD, schedd, "NOT_OK" if "waiting" in was else "RELEASE_CLAIM")

    def _for_slot(self, s: int, name: str) -> None:
        was, now = self.before.state.get, self.after.state.get
        is_new = not was(slot.state, s) and events.state_changes in self.seen
        if is_new and now(ads.stored.state, s, 1) != was(ads.stored.state, s, 1):
            for c, collector in self.after.members(Collector):
                text = f"update: {name} {self.after(ads.stored.state, s, c)}"
                self.post.pass_on(STARTD, collector, text)
        if events.matched in self.seen and now(slot.notice, s) != was(slot.notice, s):
            self.post.lose_all(("notice", s))
            self.post.send(("notice", s), NEGOTIATOR, STARTD, "MATCH_INFO")
        if not was(slot.release_in_flight, s) and "RELEASE_CLAIM" in self.after(
            slot.release_in_flight, s
        ):
            self.post.lose_all(("release", s))
            self.post.send(("release", s), schedd_in(self.firing), STARTD, "RELEASE_CLAIM")


def schedd_in(firing: Firing) -> str:
    """The schedd that a step is about."""
    view = View(firing.before)
    member, number = next(
        (member, number)
        for member, number in zip(firing.action.params, firing.arguments, strict=True)
        if member.type in (Job, Schedd)
    )
    return view.schedd_of(number) if member.type is Job else view.name(Schedd, number)
