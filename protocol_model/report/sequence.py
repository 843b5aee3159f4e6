"""What a sequence diagram of a trace shows, in Mermaid and on the page alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from protocol_model.analyses.results import Belief, Message, Step, Trace
from protocol_model.protocol.vocabulary import COLLECTOR, NEGOTIATOR, SCHEDD, STARTD

# From left to right: the truth about a slot, its copy, and what the negotiator makes of that.
_ORDER = (SCHEDD, STARTD, COLLECTOR, NEGOTIATOR)

Views = Mapping[tuple[str, str], Belief]
"""By daemon and subject."""


@dataclass(frozen=True)
class Arrow:
    message: Message
    leaves: int
    warning: str = ""
    """What is amiss with it, in two or three words."""

    @property
    def is_local(self) -> bool:
        """Something that a daemon does by itself."""
        return self.message.sender == self.message.receiver

    @property
    def is_prompt(self) -> bool:
        return self.message.arrives == self.leaves


@dataclass(frozen=True)
class Row:
    step: Step
    arriving: Sequence[Arrow]
    """Those that left in an earlier step."""
    leaving: Sequence[Arrow]
    views: Views
    news: Sequence[Belief]
    """The views that are worth a note, because they are new or have just gone wrong."""

    @property
    def title(self) -> str:
        return re.sub("[_-]", " ", self.step.action).replace("condor ", "condor_")

    @property
    def misleads(self) -> bool:
        return any(map(misleads, self.views.values()))


def role(daemon: str) -> str:
    return daemon.rstrip("0123456789")


def gist(belief: Belief) -> str:
    return belief.believed.partition(": it ")[0]


def misleads(belief: Belief) -> bool:
    """A collector lags all the time. It matters once a daemon that decides things is wrong."""
    return belief.stale and role(belief.daemon) != COLLECTOR


def lanes(trace: Trace) -> list[str]:
    names = {step.actor for step in trace.steps}
    names |= {n for step in trace.steps for m in step.messages for n in (m.sender, m.receiver)}
    places = {name: place for place, name in enumerate(_ORDER)}
    return sorted(names, key=lambda name: (places.get(role(name), -1), len(name), name))


def rows(trace: Trace) -> list[Row]:
    views = [_views(step) for step in trace.steps]
    arrows = _arrows(trace, views)
    arriving: dict[int | None, list[Arrow]] = {}
    for arrow in (arrow for each in arrows for arrow in each if not arrow.is_prompt):
        arriving.setdefault(arrow.message.arrives, []).append(arrow)
    return [
        Row(step, arriving.get(n, []), arrows[n], views[n], list(_news(before, views[n])))
        for n, (step, before) in enumerate(zip(trace.steps, [{}, *views], strict=False))
    ]


def clues(rows: Sequence[Row]) -> list[Arrow]:
    """The last few messages with which something is amiss."""
    return [arrow for row in rows for arrow in row.leaving if arrow.warning][-4:]


def _views(step: Step) -> Views:
    """Of a daemon's beliefs about one subject, the first that is wrong, or else the first."""
    views: dict[tuple[str, str], Belief] = {}
    for belief in step.beliefs:
        key = belief.daemon, belief.subject
        if key not in views or belief.stale > views[key].stale:
            views[key] = belief
    return views


def _news(before: Views, after: Views) -> Iterator[Belief]:
    for key, now in after.items():
        was = before.get(key)
        is_new = _headline(now) not in ("", was and _headline(was))
        is_reminder = was and now.believed != gist(now) and was.believed.startswith(gist(now))
        if (is_new and not is_reminder) or (misleads(now) and not (was and was.stale)):
            yield now


def _headline(belief: Belief) -> str:
    """A claim id is no news where it is merely kept, or is all that there is so far."""
    if belief.believed.startswith("only "):
        return ""
    return (
        gist(belief).partition(", with ")[0] if role(belief.daemon) == COLLECTOR else gist(belief)
    )


def _arrows(trace: Trace, views: Sequence[Views]) -> list[list[Arrow]]:
    def warning(n: int, message: Message) -> str:
        known = _held_by(message.sender, views[n - 1]) if n else []
        if message.lost:
            return "lost"
        if _is_overtaken(trace, n, message):
            return "overtaken"
        if any(belief.stale and _reports(message, belief) for belief in known):
            return "out of date"
        if any(misleads(belief) and belief.subject in message.text.split() for belief in known):
            return "on a wrong belief"
        return "too early" if _is_too_early(trace, views, n, message) else ""

    return [
        [Arrow(message, n, warning(n, message)) for message in step.messages]
        for n, step in enumerate(trace.steps)
    ]


def _held_by(daemon: str, views: Views) -> list[Belief]:
    return [belief for belief in views.values() if belief.daemon == daemon]


def _reports(message: Message, belief: Belief) -> bool:
    """Whether the message gives a slot the state that the belief gives it."""
    return f" {belief.subject} {state_in(belief.believed)}" in message.text


def state_in(text: str) -> str:
    return re.split(r"\W", text)[0]


def _is_overtaken(trace: Trace, n: int, message: Message) -> bool:
    """By a later one on the same link, or by one that left with it for the same daemon."""
    if message.arrives is None:
        return False
    later = (other for step in trace.steps[n + 1 : message.arrives] for other in step.messages)
    rivals = [*trace.steps[n].messages, *(each for each in later if each.sender == message.sender)]
    return any(
        other.receiver == message.receiver != other.sender
        and other.arrives is not None
        and n < other.arrives < message.arrives
        for other in rivals
    )


def _is_too_early(trace: Trace, views: Sequence[Views], n: int, message: Message) -> bool:
    """An answer that is true when given, and false before the negotiator has used it."""
    for told in _held_by(NEGOTIATOR, views[n]) if message.receiver == NEGOTIATOR else ():
        if told.stale or not _reports(message, told):
            continue
        for step, later in zip(trace.steps[n + 1 :], views[n + 1 :], strict=True):
            now = later.get((NEGOTIATOR, told.subject))
            answers = [each for each in step.messages if each.receiver == NEGOTIATOR]
            if not now or any(_reports(answer, now) for answer in answers):
                break
            if now.stale:
                return True
    return False


def counts(trace: Trace) -> dict[str, list[int]]:
    """For a trace of cycles, which has no messages: each number after each step."""
    if not trace.states or any(step.messages or step.beliefs for step in trace.steps):
        return {}
    names = [name for name, value in trace.states[0].items() if type(value) is int]
    series = {name: [int(state[name]) for state in trace.states[1:]] for name in names}
    return {name: numbers for name, numbers in series.items() if any(numbers)}


def title(name: str, trace: Trace) -> str:
    return f"{name} is violated" if trace.failure else "A simulated run"


def failure(trace: Trace) -> str:
    """As a sentence."""
    if not trace.failure:
        return "None in the last step."
    return f"{trace.failure[:1].upper()}{trace.failure[1:].removesuffix('.')}."


def ending(trace: Trace) -> str:
    """What follows the last step, if the run is an endless one."""
    if trace.loop is None:
        return ""
    if trace.loop == len(trace.steps):
        return "Nothing more need happen."
    if trace.loop + 1 == len(trace.steps):
        return f"Step {trace.loop + 1} repeats for ever."
    return f"Steps {trace.loop + 1} to {len(trace.steps)} repeat for ever."
