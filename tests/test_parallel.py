import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pytest

import mmgesture
from mmgesture import parallel

# Every address is named, or Dask would listen on all of them.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def contents(folder):
    return {file.name: hash(file.read_bytes()) for file in folder.iterdir()}


def assert_same(*folders):
    """Kernels that each process compiled for itself may round a cell in a million the other way."""
    one, other = map(mmgesture.Dataset.open, folders)
    assert one.recordings == other.recordings
    for recording in one.recordings:
        for ours, theirs in zip(one.features(recording), other.features(recording), strict=True):
            apart = np.abs(ours.astype(int) - theirs)
            assert apart.max() <= 1
            assert apart.sum() <= 2 + 1e-4 * apart.size


@pytest.fixture
def cluster(tmp_path):
    """Its address and its two workers, which have a working folder of their own."""
    (home := tmp_path / "cluster").mkdir()

    def start(part, *arguments):
        line = [sys.executable, "-m", f"distributed.cli.dask_{part}", *LOOPBACK, *arguments]
        return subprocess.Popen([*line, "--scheduler-file", "s.json"], cwd=home)

    started = [start("scheduler", "--port", "0")]
    try:
        while not ((home / "s.json").exists() and (home / "s.json").stat().st_size):
            assert started[0].poll() is None
            time.sleep(0.1)
        started += [start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
        yield json.loads((home / "s.json").read_text())["address"], started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_data_set_of_a_serial_run(
    cluster, command, tmp_path, monkeypatch
):
    address, workers = cluster
    options = {"scenes": 14, "seed": 3, "gestures": ["push"]}
    monkeypatch.setattr(parallel, "_WORTH_WORKERS_S", float("inf"))
    mmgesture.simulate_dataset(tmp_path / "serial", **options)

    def kill_one(done, total):
        if done == 3:
            workers[0].kill()

    with mmgesture.cluster(address):
        pids = {worker.pid for worker in workers}
        while set(parallel.run_many([os.getpid] * 20)) != pids:
            time.sleep(0.2)
        mmgesture.simulate_dataset(tmp_path / "shared", progress=kill_one, **options)
    assert workers[0].poll() is not None
    assert_same(tmp_path / "shared", tmp_path / "serial")

    # Relative paths, which mean nothing in the worker's folder.
    for gesture in ("push", "pull"):
        scene = mmgesture.random_scene(1, gestures=[gesture], distance_m=0.5)
        mmgesture.write_capture(tmp_path / "raw" / gesture, scene, mmgesture.random_radar(1))
    config = ("--config", "raw/push/scene.cfg")
    command("import", "raw", "there", *config, "--scheduler", address)
    command("import", "raw", "here", *config)
    assert_same(tmp_path / "there", tmp_path / "here")


def test_workers_of_this_machine_give_the_data_set_of_a_serial_run(tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_TRIAL_S", 0)
    for name, worth_s in (("serial", float("inf")), ("shared", 0)):
        monkeypatch.setattr(parallel, "_WORTH_WORKERS_S", worth_s)
        mmgesture.simulate_dataset(tmp_path / name, scenes=4, gestures=["pull"])
    assert_same(tmp_path / "shared", tmp_path / "serial")
    assert list(parallel.run_many([partial(abs, -n) for n in range(50)])) == list(range(50))


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr(parallel, "_CONNECT_S", 0.5)
    with (
        pytest.raises(mmgesture.InputError, match=r"127\.0\.0\.1:1: no Dask scheduler"),
        mmgesture.cluster("tcp://127.0.0.1:1"),
    ):
        pass


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_the_earlier_result_and_nothing_else(stop, command, tmp_path):
    command("simulate", "scene.bin", "--gestures", 1)
    before = contents(tmp_path)
    line = [sys.executable, "-m", "mmgesture", "simulate", "scene.bin", "--gestures", "60"]
    # Children of a background job inherit a deaf ear for Ctrl-C.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(
        [*line, "--overwrite"], cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=listen
    )
    while not any(file.stat().st_size for file in tmp_path.glob(".partial-*/*.bin")):
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(stop)
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode
    assert contents(tmp_path) == before
