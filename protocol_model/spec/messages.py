"""Messages between daemons. A trace draws exactly those that rules send."""

from collections.abc import Callable, Sequence

from protocol_model.spec import terms
from protocol_model.spec.expressions import Expr, Value, as_condition, as_term
from protocol_model.spec.paths import Fate, Transit
from protocol_model.spec.records import R, Records
from protocol_model.spec.run import current
from protocol_model.spec.statements import phrase_of, require
from protocol_model.spec.types import NETWORK, Sort
from protocol_model.spec.variables import Key, Variable

Daemon = str | Expr
"""An actor such as the negotiator, or a member such as one of the schedds."""


def send(sender: Daemon, receiver: Daemon, text: str, *, when: Value = True) -> None:
    """A message that arrives in this same step, so it takes no state: the rule goes on to do what
    the receiver does. An f-string may quote values of the model. `when` spares a branch."""
    _note(Fate.DELIVERED, when, envelope=(f"{sender}", f"{receiver}", text))


class Channel(Records[R]):
    """Messages that are on their way between steps: at most one for each combination of members.

    It keeps a flag, `present`, for whether one is. Where the state tells that already, `holds`
    says how, and there is no flag.
    """

    def __init__(
        self, name: str, message: type[R], *per: Sort, holds: Callable[..., Value] | None = None
    ) -> None:
        super().__init__(name, message, *per, owner=NETWORK)
        self._holds = holds
        self.present = Variable(f"{name}.present", bool, *per, owner=NETWORK)

    def holds(self, *index: Value) -> Value:
        return self._holds(*index) if self._holds else self.present[index]

    def send(self, index: Key, message: R, sender: Daemon, receiver: Daemon, text: str) -> None:
        """Any message that was still there is lost."""
        added = "".join(f", {name} {getattr(message, name)}" for name in message.added())
        _note(Fate.SENT, True, self, [index], (f"{sender}", f"{receiver}", text + added))
        self._put(index, message, True)

    def receive(self, *index: Value) -> R:
        """Take the message out. The action is possible only if there is one."""
        require(self.holds(*index))
        message = self[index]
        _note(Fate.RECEIVED, True, self, [index])
        self._put(index, self._record(), False)
        return message

    def lose(self, *index: Value) -> None:
        """If there is a message, it never arrives."""
        _note(Fate.LOST, True, self, [index])
        self._put(index, self._record(), False)

    def copy(self, old: Key, new: Key) -> None:
        """The message, if any, goes on under another index. The caller clears the old one."""
        _note(Fate.MOVED, True, self, [old, new])
        self._put(new, self[old], self.present[old])

    def declared_variables(self) -> list[Variable]:
        return [*super().declared_variables(), *([] if self._holds else [self.present])]

    def _put(self, index: Key, message: R, present: Value) -> None:
        self[index] = message
        if not self._holds:
            self.present[index] = present


def _note(
    fate: Fate,
    when: Value,
    channel: object = None,
    places: Sequence[Key] = (),
    envelope: Sequence[str] = (),
) -> None:
    run = current()
    run.may_act(in_bulk=True)
    condition = terms.conjoin((*run.loops.values(), as_condition(when)))
    indices = tuple(tuple(map(as_term, p if isinstance(p, tuple) else (p,))) for p in places)
    phrases = tuple(map(phrase_of, envelope))
    if condition is not terms.FALSE:
        run.transits.append(
            Transit(fate, condition, tuple(run.loops), len(run.records), channel, indices, phrases)
        )
