"""Make single pulls side by side: on an event loop, in threads, or through joblib."""

import asyncio
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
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
from skpure.oracles._caller import Caller, Pull, PullResult
from skpure.oracles._loops import loop_for_pulls, take

# Results that are waiting go in one piece, or a slow disk would fall behind.
Groups = Generator[list[PullResult], None, None]
Deliver = Callable[[PullResult], None]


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
        for results in groups:
            failures += [one for one in results if isinstance(one, Failure)]
            if arrivals := [one for one in results if isinstance(one, Arrival)]:
                arrival = Arrival.merged(arrivals)
                yield replace(arrival, retried=True) if may_rerun else arrival
    if failures:
        raise failures[0].error


def _in_flight(
    start: Callable[[Pull, Deliver], Any],
    pulls: Iterator[Pull],
    limit: int,
    loop: asyncio.AbstractEventLoop | None = None,
) -> Groups:
    """Keep `limit` pulls under way, counting each until its result has been taken.

    So a process that is killed loses no more pulls than that.
    """
    finished: SimpleQueue[PullResult] = SimpleQueue()
    n_started = n_taken = 0

    def take_all() -> list[PullResult]:
        return [finished.get() for _ in range(finished.qsize())]

    while True:
        try:
            for pull in islice(pulls, limit - (n_started - n_taken)):
                start(pull, finished.put)
                n_started += 1
            if n_started == n_taken:
                return
            results = [take(finished, loop), *take_all()]
        except KeyboardInterrupt:
            yield take_all()
            raise
        n_taken += len(results)
        yield results


def _on_event_loop(caller: Caller, pulls: Iterator[Pull], n_workers: int) -> Groups:
    loop = loop_for_pulls()
    running: set[Future[PullResult]] = set()

    def start(pull: Pull, deliver: Deliver) -> None:
        def finish(future: Future[PullResult]) -> None:
            running.discard(future)
            try:
                deliver(future.result())
            except BaseException as error:  # cancelled or interrupted from within
                deliver(Failure(error))

        future = asyncio.run_coroutine_threadsafe(caller.pull_async(pull), loop)
        running.add(future)
        future.add_done_callback(finish)

    try:
        yield from _in_flight(start, pulls, n_workers, loop)
    finally:
        for future in running.copy():
            future.cancel()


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
    ready: list[PullResult] = []
    try:
        with closing(parallel(map(delayed(caller.pull), pulls))) as results:
            for n_received, result in enumerate(results, 1):
                ready.append(result)
                is_last = n_received >= parallel.n_completed_tasks
                if is_last or isinstance(result, Failure):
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
