"""Ctrl-C, and the SIGTERM that Slurm and Kubernetes send, end a launch the same way."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """Raise Interrupted at a signal. Every record is written atomically, so any moment will do."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    received: list[int] = []

    def interrupt(number: int, _: FrameType | None) -> None:
        received.append(number)
        raise Interrupted(number)

    before = [signal.signal(number, interrupt) for number in SIGNALS]
    try:
        yield
    except BaseException:
        if received:  # Ray replaces what a handler raises during one of its calls.
            raise Interrupted(received[0]) from None
        raise
    finally:
        for number, handler in zip(SIGNALS, before):
            signal.signal(number, handler)
