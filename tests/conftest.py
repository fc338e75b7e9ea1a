import os
import runpy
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

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """Real recordings, which are not part of the repository."""
    if not SHARED.is_dir():
        missing = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        missing("needs the real recordings in ../shared/data")
    return SHARED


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
