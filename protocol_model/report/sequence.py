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
        is_reminder = was and now.believed != gist(now) and was.believed.startswith(gist(now))
        is_new = not was or (gist(was) != gist(now) and not is_reminder)
        if is_new or (was and misleads(now) and not was.stale):
            yield now


def _arrows(trace: Trace, views: Sequence[Views]) -> list[list[Arrow]]:
    def warning(n: int, message: Message) -> str:
        if message.lost:
            return "lost"
        if _is_overtaken(trace, n, message):
            return "overtaken"
        if n and any(b.stale for b in _about(views[n - 1], message.sender, message)):
            return "out of date" if role(message.sender) == COLLECTOR else "on a wrong belief"
        return "too early" if _is_too_early(trace, views, n, message) else ""

    return [
        [Arrow(message, n, warning(n, message)) for message in step.messages]
        for n, step in enumerate(trace.steps)
    ]


def _about(views: Views, daemon: str, message: Message) -> list[Belief]:
    """The daemon's beliefs about the slots that a message names."""
    words = re.findall(r"\w+", message.text)
    return [b for (who, subject), b in views.items() if who == daemon and subject in words]


def _is_overtaken(trace: Trace, n: int, message: Message) -> bool:
    """Another that left later has reached the same daemon first."""
    if message.arrives is None:
        return False
    return any(
        (other.sender, other.receiver) == (message.sender, message.receiver)
        and other.arrives is not None
        and other.arrives < message.arrives
        for step in trace.steps[n + 1 : message.arrives]
        for other in step.messages
    )


def _is_too_early(trace: Trace, views: Sequence[Views], n: int, message: Message) -> bool:
    """An answer that is true when given, and false before the negotiator has used it."""
    if message.receiver != NEGOTIATOR:
        return False
    for told in _about(views[n], NEGOTIATOR, message):
        state = re.split(r"\W", told.believed)[0]
        if told.stale or not state.istitle() or state not in message.text:
            continue
        for step, later in zip(trace.steps[n + 1 :], views[n + 1 :], strict=True):
            now = later.get((NEGOTIATOR, told.subject))
            if not now or any(m.receiver == NEGOTIATOR and state in m.text for m in step.messages):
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


def ending(trace: Trace) -> str:
    """What follows the last step, if the run is an endless one."""
    if trace.loop is None:
        return ""
    if trace.loop == len(trace.steps):
        return "Nothing more need happen."
    if trace.loop + 1 == len(trace.steps):
        return f"Step {trace.loop + 1} repeats for ever."
    return f"Steps {trace.loop + 1} to {len(trace.steps)} repeat for ever."
