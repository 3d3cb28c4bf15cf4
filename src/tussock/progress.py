"""Progress of long steps, reported to whoever listens. Without a listener it costs nothing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float], AbstractContextManager[Advance]]


def _ignore(description: str, total: float) -> AbstractContextManager[Advance]:
    return nullcontext(lambda amount: None)


_listener: ContextVar[Listener] = ContextVar("listener", default=_ignore)


def track(description: str, total: float) -> AbstractContextManager[Advance]:
    """Announce a step of `total` units, and give the function that counts finished ones."""
    return _listener.get()(description, total)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
