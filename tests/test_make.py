import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from conftest import needed

ROOT = Path(__file__).parents[1]
VERSION = (ROOT / ".python-version").read_text().strip()


@pytest.fixture
def plan(tmp_path):
    """What `make demo` would do on a computer whose python3 is of another version."""
    make, tools = needed(shutil.which("make"), "make"), tmp_path / "tools"
    tools.mkdir()
    (tools / "cat").symlink_to(shutil.which("cat"))
    (tools / "python3").symlink_to(shutil.which("false"))
    for name in ("Makefile", "pyproject.toml", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    where = {"cwd": tmp_path, "env": {"PATH": os.fspath(tools), "HOME": os.fspath(tmp_path)}}
    return lambda: subprocess.run([make, "-n", "demo"], capture_output=True, text=True, **where)


@pytest.mark.parametrize(
    "place", [f"tools/python{VERSION}", "tools/python", f".pyenv/versions/{VERSION}.2/bin/python"]
)
def test_make_finds_the_projects_python(place, plan, tmp_path):
    (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / place).symlink_to(Path(sys.executable).resolve())
    assert f'{place.removeprefix("tools/")}" -m venv' in plan().stdout


def test_make_says_in_one_line_how_to_get_it(plan):
    done = plan()
    (line,) = done.stderr.splitlines()
    assert done.returncode
    assert f"needs Python {VERSION}: get it from python.org" in line


def test_the_package_requires_that_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">={VERSION}"
