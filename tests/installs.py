"""Install a wheel and a git URL outside the checkout, and recognise a real swipe with each.

`make check-installs` runs this on the last commit. It downloads every dependency, so it is not
among the tests.
"""

import json
import os
import subprocess
import sys
import tarfile
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLIP = "markovic/swipe_left/sample_1.csv"


def run(*line, folder):
    environment = {key: x for key, x in os.environ.items() if key != "PYTHONPATH"}
    return subprocess.check_output(line, cwd=folder, env=environment, text=True)


def main(data, folder):
    with tarfile.open(data / "markovic.tar.xz") as archive:
        archive.extractall(folder, [x for x in archive if x.name in (CLIP, "markovic/profile.cfg")])
    url = f"git+{ROOT.as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", url, folder=folder)
    for name, source in {"wheel": next(folder.glob("*.whl")), "git URL": url}.items():
        venv.create(folder / "env", clear=True, with_pip=True)
        scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
        run(scripts / "pip", "install", "--quiet", source, folder=folder)
        # That data set's left is the mirror of ours.
        line = "recognize", CLIP, "--columns", "x=-x", "--json"
        events = map(json.loads, run(scripts / "mmgesture", *line, folder=folder).splitlines())
        print(name, found := [event["gesture"] for event in events])
        assert found == ["swipe_left"]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(scratch))
