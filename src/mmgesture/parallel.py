"""Running independent jobs on every core, or on a Dask cluster. Results come in order."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, cast

from mmgesture.errors import InputError, require

_WORTH_WORKERS_S = 4.0  # of work left; a worker takes over a second to start
_TRIAL_S = 1.0
_CONNECT_S, _WORKERS_S = 10, 120
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Within this, jobs go to the Dask scheduler at `address`. None keeps them on this machine."""
    if not address:
        yield
        return
    require("cluster", "a Dask cluster", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{address}: no Dask scheduler answers there. Give the address that it printed, "
            "such as tcp://127.0.0.1:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKERS_S)
        except TimeoutError:
            raise InputError(f"{address}: has no workers. Start some with dask worker.") from None
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def ahead[Result](
    executor: Executor, jobs: Iterable[Callable[[], Result]], count: int
) -> Generator[Result]:
    """With `count` jobs under way, so that memory stays flat however many there are."""
    futures = map(executor.submit, jobs)
    pending = deque(itertools.islice(futures, count))
    try:
        while pending:
            result = pending.popleft().result()
            pending.extend(itertools.islice(futures, 1))
            yield result
    finally:
        for future in pending:
            future.cancel()


def run_long[Result](jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """For jobs that each outlast a worker's start. A cluster repeats those of a lost worker."""
    from joblib import Parallel, cpu_count, delayed

    if client := _client.get():
        count = 4 * sum(client.nthreads().values()) + 4
        return ahead(client.get_executor(pure=False), jobs, count)
    workers = max(min(cpu_count(), len(jobs)), 1)
    run = Parallel(workers, return_as="generator", max_nbytes=None)
    return cast(Iterator[Result], run(delayed(job)() for job in jobs))


def run_many[Result](jobs: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """For jobs of any length. The first run here, which also compiles each kernel just once."""
    done, began_s = 0, time.perf_counter()
    while done < len(jobs) and not _client.get():
        spent_s = time.perf_counter() - began_s
        if done and spent_s > _TRIAL_S and spent_s / done * (len(jobs) - done) > _WORTH_WORKERS_S:
            break
        yield jobs[done]()
        done += 1
    if done < len(jobs):
        yield from run_long(jobs[done:])
