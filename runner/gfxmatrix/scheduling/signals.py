"""What Ctrl-C, a cancelled CI job (SIGTERM) and a closed terminal (SIGHUP) do to a run."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from gfxmatrix.supervision.control import RunControl


def abort_on_signals() -> AbstractContextManager[None]:
    """While there is nothing to report yet."""

    def abort(_: signal.Signals) -> None:
        raise KeyboardInterrupt

    return _handled(abort)


def stop_on_signals(control: RunControl, *, debugging: bool) -> AbstractContextManager[None]:
    def stop(received: signal.Signals) -> None:
        if not (debugging and received == signal.SIGINT):  # that one is the debugger's
            control.interrupt(f"the run was interrupted by {received.name}")

    return _handled(stop)


@contextmanager
def _handled(handle: Callable[[signal.Signals], None]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers.clear()
    before = {each: signal.signal(each, lambda number, _: handle(signal.Signals(number))) for each in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
