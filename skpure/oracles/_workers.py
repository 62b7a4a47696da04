"""Make single pulls side by side: on an event loop, in threads, or through joblib."""

import asyncio
import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from functools import cache
from itertools import islice, takewhile
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from typing import Any

from joblib import Parallel, delayed, wrap_non_picklable_objects
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    ThreadingBackend,
    get_active_backend,
)

from skpure.oracles._arrival import Arrival, Arrivals, Failure
from skpure.oracles._caller import Caller, Outcome, Pull

# Outcomes that are waiting go in one piece, or a slow disk would fall behind.
Groups = Generator[list[Outcome], None, None]
Deliver = Callable[[Outcome], None]


def pull_singly(
    caller: Caller, pulls: Iterable[Pull], n_workers: int, *, is_async: bool = False
) -> Arrivals:
    """After a failure nothing new starts, but pulls under way are kept."""
    failures: list[Failure] = []
    waiting = takewhile(lambda _: not failures, pulls)
    backend, may_rerun = get_active_backend()[0], False
    if is_async:
        groups = _on_event_loop(caller, waiting, n_workers)
    elif n_workers == 1:
        groups = ([caller.pull(pull)] for pull in waiting)
    elif isinstance(backend, ThreadingBackend):
        groups = _in_threads(caller, waiting, n_workers)
    else:
        through = _in_a_stream if backend.supports_return_generator else _in_waves
        groups = through(caller, waiting, n_workers)
        # A cluster runs a dead worker's pulls again, and does not say which they were.
        may_rerun = not isinstance(backend, LokyBackend | MultiprocessingBackend)
    with closing(groups):
        for outcomes in groups:
            failures += [one for one in outcomes if isinstance(one, Failure)]
            if arrivals := [one for one in outcomes if isinstance(one, Arrival)]:
                arrival = Arrival.merged(arrivals)
                yield replace(arrival, retried=True) if may_rerun else arrival
    if failures:
        raise failures[0].error


def run_to_completion(func: Callable[..., Any], *arguments: Any) -> Any:
    """Call an ``async def``, and wait for its result."""
    future = asyncio.run_coroutine_threadsafe(func(*arguments), _loop(os.getpid()))
    try:
        return future.result()
    finally:
        future.cancel()


def _in_flight(
    start: Callable[[Pull, Deliver], Any], pulls: Iterator[Pull], limit: int
) -> Groups:
    """Keep `limit` pulls under way, counting each until its outcome has been taken.

    So a process that is killed loses no more pulls than that.
    """
    finished: SimpleQueue[Outcome] = SimpleQueue()
    n_started = n_taken = 0

    def take_all() -> list[Outcome]:
        return [finished.get() for _ in range(finished.qsize())]

    while True:
        try:
            for pull in islice(pulls, limit - (n_started - n_taken)):
                start(pull, finished.put)
                n_started += 1
            if n_started == n_taken:
                return
            outcomes = [finished.get(), *take_all()]
        except KeyboardInterrupt:
            yield take_all()
            raise
        n_taken += len(outcomes)
        yield outcomes


def _on_event_loop(caller: Caller, pulls: Iterator[Pull], n_workers: int) -> Groups:
    loop = _loop(os.getpid())
    running: set[Future[Outcome]] = set()

    def start(pull: Pull, deliver: Deliver) -> None:
        def finish(future: Future[Outcome]) -> None:
            running.discard(future)
            try:
                deliver(future.result())
            except BaseException as error:  # cancelled or interrupted from within
                deliver(Failure(error))

        future = asyncio.run_coroutine_threadsafe(caller.pull_async(pull), loop)
        running.add(future)
        future.add_done_callback(finish)

    try:
        yield from _in_flight(start, pulls, n_workers)
    finally:
        for future in running.copy():
            future.cancel()


@cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """This process's loop for pulls, in a thread of its own.

    The caller's thread may be running a loop already, as a notebook's does. This one
    is never closed, since clients keep their connections on it between rounds.
    """
    loop = asyncio.new_event_loop()

    def serve() -> None:
        while True:
            with suppress(KeyboardInterrupt, SystemExit):  # the pull reports them
                loop.run_forever()

    threading.Thread(target=serve, name="skpure-pulls", daemon=True).start()
    return loop


def _in_threads(caller: Caller, pulls: Iterator[Pull], n_workers: int) -> Groups:
    pool, stopped = ThreadPool(n_workers), threading.Event()

    def start(pull: Pull, deliver: Deliver) -> None:
        pool.apply_async(
            caller.pull,
            (pull, stopped),
            callback=deliver,
            error_callback=lambda error: deliver(Failure(error)),
        )

    with pool:
        try:
            yield from _in_flight(start, pulls, n_workers)
        finally:
            stopped.set()


def _in_a_stream(caller: Caller, pulls: Iterator[Pull], n_workers: int) -> Groups:
    parallel = Parallel(n_workers, batch_size=1, return_as="generator_unordered")
    ready: list[Outcome] = []
    try:
        with closing(parallel(map(delayed(caller.pull), pulls))) as outcomes:
            for n_received, outcome in enumerate(outcomes, 1):
                ready.append(outcome)
                is_last = n_received >= parallel.n_completed_tasks
                if is_last or isinstance(outcome, Failure):
                    group, ready = ready, []
                    yield group
    except (Exception, KeyboardInterrupt):  # such as a worker's death
        yield ready
        raise
    yield ready


def _in_waves(caller: Caller, pulls: Iterator[Pull], n_workers: int) -> Groups:
    """Suit a backend that returns nothing until it has finished all it was given."""
    task = delayed(wrap_non_picklable_objects(caller.pull, keep_wrapper=False))
    with Parallel(n_workers, batch_size=1) as parallel:
        while wave := list(islice(pulls, n_workers)):
            yield parallel(map(task, wave))
