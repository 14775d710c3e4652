"""Keeps Ctrl-C, or any other signal whose handler raises, from leaving a model half moved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_SIGNALS = signal.valid_signals()


@contextmanager
def signals_held() -> Iterator[Callable[[], None]]:
    """Python's signal handlers run only at the end, or in a call of the function that it gives."""
    is_main = threading.current_thread() is threading.main_thread()  # No other runs handlers.
    handlers: dict[int, Callable[[int, FrameType | None], object]]
    handlers = {n: h for n in _SIGNALS if is_main and callable(h := signal.getsignal(n))}
    arrived: list[tuple[int, FrameType | None]] = []

    def hold(number: int, frame: FrameType | None) -> None:
        arrived.append((number, frame))

    def deliver() -> None:
        with ExitStack() as calls:  # It makes them all, even if one raises.
            while arrived:
                number, frame = arrived.pop()
                calls.callback(handlers[number], number, frame)

    def release(number: int) -> None:
        if signal.getsignal(number) is hold:  # A handler may have put another in its place.
            signal.signal(number, handlers[number])

    with ExitStack() as undo:
        undo.callback(deliver)
        for number in handlers:
            undo.callback(release, number)
            signal.signal(number, hold)
        yield deliver
