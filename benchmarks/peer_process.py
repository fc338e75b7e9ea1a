"""Runs mmwcore, which needs Python 3.12, in a process of its own that times its own calls.

This file and peers.py run under both versions of Python.
"""

import multiprocessing
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from subprocess import Popen

import numpy as np

PYTHON = Path(__file__).parents[1] / ".venv-mmwcore/bin/python"
CALLS_PER_TURN = 10


def turn_ms(call: Callable[[], object]) -> list[float]:
    times_ms = []
    for _ in range(CALLS_PER_TURN):
        start_s = time.perf_counter()
        call()
        times_ms.append((time.perf_counter() - start_s) * 1e3)
    return times_ms


class PeerProcess:
    """It ends when this object is dropped."""

    def __init__(self, build: Callable, shape: tuple[int, ...], words: np.ndarray) -> None:
        self._pipe, far = multiprocessing.Pipe()
        with far:
            Popen([PYTHON, __file__, str(far.fileno())], pass_fds=[far.fileno()])
        self._pipe.send((build, shape, words))

    def __call__(self) -> object:
        self._pipe.send("result")
        return self._pipe.recv()

    def turn_ms(self) -> list[float]:
        self._pipe.send("turn")
        return self._pipe.recv()


def peer_calls(peers: dict[str, Callable], shape: tuple[int, ...], words: np.ndarray) -> dict:
    return {
        name: PeerProcess(build, shape, words)
        if name == "mmwcore"
        else partial(build(*shape), words)
        for name, build in peers.items()
    }


if __name__ == "__main__":
    from contextlib import suppress
    from multiprocessing.connection import Connection

    with Connection(int(sys.argv[1])) as pipe, suppress(EOFError):
        build, shape, words = pipe.recv()
        call = partial(build(*shape), words)
        while True:
            pipe.send(turn_ms(call) if pipe.recv() == "turn" else call())
