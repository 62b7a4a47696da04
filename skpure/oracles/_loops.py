"""The event loop that makes the pulls of an ``async def``, and waiting for it.

Clients and locks belong to the loop that first used them. If the caller is running a
loop, as a notebook is, that is most likely theirs. So the pulls go there, and since
``fit`` cannot be awaited, it turns that loop itself while it waits.
"""

import asyncio
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

# On Windows, Ctrl-C does not get through a wait until it has ended.
WAKE_SECONDS = 0.1
# Pulls that call another oracle wait on top of each other, and the stack has a limit.
_MOST_NESTED_WAITS = 24


class _ThisThread(threading.local):
    n_waits = 0  # that are turning its loop
    next_own_loop = 0  # a pull must not wait for the loop that it is blocking


_thread = _ThisThread()


def loop_for_pulls() -> asyncio.AbstractEventLoop:
    """The caller's loop if it can be turned from here, and else one of our own."""
    return _turnable_loop() or _own_loop(os.getpid(), _thread.next_own_loop)


def take(queue: SimpleQueue[T], loop: asyncio.AbstractEventLoop | None = None) -> T:
    """Wait for the next item, which may have to come from a task on `loop`."""
    if loop is not None and loop is _turnable_loop():
        _turn(loop, until=lambda: not queue.empty())
    while True:
        with suppress(Empty):
            return queue.get(timeout=WAKE_SECONDS)


def run_to_completion(func: Callable[..., Any], *arguments: Any) -> Any:
    """Call an ``async def``, and wait for its result."""
    loop, finished = loop_for_pulls(), SimpleQueue[Any]()
    future = asyncio.run_coroutine_threadsafe(func(*arguments), loop)
    try:
        future.add_done_callback(finished.put)
        return take(finished, loop).result()
    finally:
        future.cancel()


def _turnable_loop() -> asyncio.AbstractEventLoop | None:
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        return None
    is_asyncios = hasattr(loop, "_run_once") and hasattr(loop, "_ready")  # not uvloop
    return loop if is_asyncios and _thread.n_waits < _MOST_NESTED_WAITS else None


def _turn(loop: Any, until: Callable[[], bool]) -> None:
    """Run a loop from inside one of its own callbacks."""
    task, n_ready = asyncio.current_task(), len(loop._ready)
    if task:
        asyncio._leave_task(loop, task)
    _thread.n_waits += 1
    try:
        while not until():
            alarm = loop.call_later(WAKE_SECONDS, lambda: None)
            loop._run_once()
            alarm.cancel()
    finally:
        _thread.n_waits -= 1
        # The turn that this one interrupted has counted on as many callbacks.
        for _ in range(n_ready - len(loop._ready)):
            loop.call_soon(lambda: None)
        if task:
            asyncio._enter_task(loop, task)


@cache
def _own_loop(process: int, number: int) -> asyncio.AbstractEventLoop:
    """A loop in a thread of its own. It stays open, for the clients' connections."""
    loop = asyncio.new_event_loop()

    def serve() -> None:
        _thread.next_own_loop = number + 1
        while True:
            with suppress(KeyboardInterrupt, SystemExit):  # the pull reports them
                loop.run_forever()

    threading.Thread(target=serve, name="skpure-pulls", daemon=True).start()
    return loop
