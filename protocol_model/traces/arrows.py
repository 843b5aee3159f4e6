"""The arrows of a sequence diagram: each message that a rule sends, up to where it ends."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from protocol_model.analyses.results import Message
from protocol_model.protocol import events, slot
from protocol_model.protocol.vocabulary import STARTD
from protocol_model.spec.interpreter import Firing, Passage
from protocol_model.spec.paths import Fate, Occurrence
from protocol_model.traces.views import View, daemon_in

_DEEDS = {
    events.claim_preempted: "preempts the claim on {0}",
    events.job_retires: "lets the job retire ({1})",
    events.job_evicted: "evicts the job ({1})",
    events.pending_claim_dropped: "drops the pending claim ({1})",
    events.job_completes: "job {0} completes",
    events.startd_aborts: "aborts",
}
"""What a startd does by itself is drawn as a message to itself."""


def messages(firings: Sequence[Firing]) -> list[tuple[Message, ...]]:
    """For each step, the messages that leave in it."""
    post = _Post()
    for firing in firings:
        post.sent.append([])
        records, transits = firing.path.effects.records, firing.path.effects.transits
        for position in range(len(records) + 1):
            for transit in (each for each in transits if each.position == position):
                post.follow(firing, transit.fate, firing.passages(transit))
            if position < len(records) and isinstance(record := records[position], Occurrence):
                post.sent[-1] += _deeds(firing, record, len(post.sent) - 1)
    return [tuple(each) for each in post.sent]


def _deeds(firing: Firing, record: Occurrence, step: int) -> Iterator[Message]:
    if record.event is events.job_retires:
        s = firing.evaluate(record.arguments[0])
        if View(firing.after)(slot.state, s) != "Claimed":
            return  # It had no time to retire.
    for event, text in _DEEDS.items():
        if record.event is event:
            startd = daemon_in(firing, STARTD)
            deed = text.format(*map(firing.label, record.arguments)).removesuffix(" (none)")
            yield Message(startd, startd, deed, step)


class _Post:
    def __init__(self) -> None:
        self.sent: list[list[Message]] = []
        self._under_way: dict[Hashable, tuple[int, int]] = {}
        """By place in a channel: the message's step, and its number there."""

    def follow(self, firing: Firing, fate: Fate, passages: Sequence[Passage]) -> None:
        if fate is Fate.MOVED:
            moves = (passage.places for passage in passages)
            self._under_way |= {
                new: self._under_way.pop(old) for old, new in moves if old in self._under_way
            }
            return
        earlier = len(self.sent[-1])
        for places, envelope in passages:
            if places:
                self._end(places[0], arrives=fate is Fate.RECEIVED)
            if envelope:
                sender, receiver, text = envelope
                daemons = daemon_in(firing, sender), daemon_in(firing, receiver)
                if places:
                    self._under_way[places[0]] = len(self.sent) - 1, len(self.sent[-1])
                    self.sent[-1].append(Message(*daemons, text, None))
                else:
                    self._deliver(Message(*daemons, text, len(self.sent) - 1), earlier)

    def _deliver(self, message: Message, earlier: int) -> None:
        """Of one bulk update's messages, "ads: a" and "ads: b" make one arrow, "ads: a, b"."""
        title, _, item = message.text.partition(": ")
        for number, other in enumerate(self.sent[-1][earlier:], earlier):
            if (
                item
                and replace(other, text=message.text) == message
                and other.text.startswith(title)
            ):
                self.sent[-1][number] = replace(other, text=f"{other.text}, {item}")
                return
        self.sent[-1].append(message)

    def _end(self, place: Hashable, *, arrives: bool) -> None:
        if place in self._under_way:
            step, number = self._under_way.pop(place)
            when = len(self.sent) - 1 if arrives else None
            self.sent[step][number] = replace(
                self.sent[step][number], arrives=when, lost=not arrives
            )
