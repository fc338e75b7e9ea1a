import gc
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

GUARD = Path(__file__).parent / "guard"
SHARED = Path(__file__).parents[2] / "shared" / "data"

# Native code is beyond the guard, and a test may load ONNX Runtime before mmgesture.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
runpy.run_path(str(GUARD / "sitecustomize.py"))
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(GUARD), os.environ.get("PYTHONPATH")]))

gc.set_threshold(50_000)  # as the command does; PyTorch has many objects to sweep

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


def needed(found, what):
    if not found:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")
    return found


@pytest.fixture(scope="session")
def shared():
    """Real recordings, which are not part of the repository."""
    return needed(SHARED.is_dir() and SHARED, "the real recordings in ../shared/data")


@pytest.fixture(scope="session")
def chromium():
    return needed(shutil.which("chromium") or shutil.which("chromium-browser"), "Chromium")


@pytest.fixture(scope="session")
def mosquitto():
    places = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return needed(shutil.which("mosquitto", path=places), "the broker mosquitto")


@pytest.fixture
def background(tmp_path):
    """Start mmgesture, and wait until it says something on standard error."""
    started = []

    def start(*arguments, until, **options):
        line = [sys.executable, "-m", "mmgesture", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(
            process := subprocess.Popen(line, cwd=tmp_path, text=True, **pipes, **options)
        )
        process.said = ""
        while until not in process.said:
            more = process.stderr.readline()
            assert more, process.said
            process.said += more
        return process

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def command(tmp_path):
    """Run mmgesture as a user would, in the test's folder."""

    def run(*arguments, fails=False):
        line = [sys.executable, "-m", "mmgesture", *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True)
        assert "Traceback" not in done.stderr
        assert (done.returncode != 0) == fails, done.stderr
        return done

    return run


@pytest.fixture
def put_away():
    """Turns a take into what training cuts its pieces from."""
    from mmgesture.learning.spool import spool

    with spool() as function:
        yield function
