"""Lets a time limit end work that has no partial result to give, such as building a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_late: ContextVar[Callable[[], bool]] = ContextVar("is_late", default=lambda: False)


class OutOfTime(BaseException):
    """It is no `Exception`, so that a user's rule can neither catch it nor be blamed for it."""


@contextmanager
def until(is_late: Callable[[], bool]) -> Iterator[None]:
    token = _is_late.set(is_late)
    try:
        yield
    finally:
        _is_late.reset(token)


def stop_if_late() -> None:
    if _is_late.get()():
        raise OutOfTime
