"""No command harms a file that it reads, leaves one in the way, or writes text that acts."""

import shlex
import shutil
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import typer
from textbook import Setup, Target

import mmgesture
from mmgesture import InputError, cli
from mmgesture.files import check_writable, staged
from mmgesture.outputs import charts, pictures

PROGRAM = typer.main.get_command(cli.app)
MODELS = Path(mmgesture.__file__).parent / "recognition/models"
PAIR = "pair/radar1.bin pair/radar2.bin --rig pair/rig.toml"
# Each names an input as its output. `link` is a symbolic link to the capture.
LINES = [
    "inspect take.svg --config take.cfg --plot take.svg",
    "inspect take.bin --config config.png --plot config.png",
    "track take.bin --out take.bin",
    "track take.bin --out link",
    "track take.bin --out pair/../take.cfg",
    "track take.svg --config take.cfg --plot take.svg",
    "track split_Raw_0.bin --config take.cfg --out split_Raw_1.bin",
    f"track {PAIR} --out pair/rig.toml",
    f"track {PAIR} --out pair/radar2.cfg",
    f"calibrate {PAIR} --out pair/radar2.bin",
    f"calibrate {PAIR} --out pair/radar1.cfg",
    "calibrate corner.bin --reflector 1.5 --out corner.bin",
    "calibrate corner.bin --reflector 1.5 --out corner.cfg",
    "calibrate split_Raw_0.bin --config take.cfg --reflector 1.5 --out split_Raw_1.bin",
    "export cube.npz cube.npz",
    "export take.bin config.csv --config config.csv",
    "simulate take.bin --config take.cfg",
    "simulate pair --rig pair/rig.toml",
    "simulate move.bin --motion move.truth.csv",
    "simulate take.cfg --config take.cfg --scenes 1",
    "train set --out set/dataset.json",
    "train set --leave-out b --out set/000003.npz",
    "evaluate set --model model.png --plot model.png",
    "adapt set --model model.mmg --out model.mmg",
    "adapt set --model model.mmg --out set/000000.npz",
    "quantize model.mmg --out model.mmg",
    "reproduce ddf-ct --data clips --config report/report.json --out report",
    "replay take.bin --write-rig take.bin",
    "replay --config live-radar1.cfg --write-rig live.toml",
    f"replay {PAIR} --write-rig pair/rig.toml",
]
READ_NOTHING = {"demo", "init"}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, radar = tmp_path_factory.mktemp("files"), mmgesture.random_radar(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        scene = mmgesture.random_scene(4, gestures=["push"], distance_m=0.5)
        data = mmgesture.write_capture("take.bin", scene, radar, seed=4).read_bytes()
        Path("split_Raw_0.bin").write_bytes(data[:-1000])
        Path("split_Raw_1.bin").write_bytes(data[-1000:])
        Path("link").symlink_to("take.bin")
        rig = mmgesture.random_rig(5, baseline_m=0.5)
        mmgesture.write_captures("pair", mmgesture.random_scene(5, gestures=1, rig=rig), rig)
        Setup().write(Path(), [Setup().cube([Target(1.5)])], "corner")
        mmgesture.export("take.bin", "cube.npz", frames=slice(2))
        Path("move.truth.csv").write_text("t_s,x_m,y_m,z_m\n0,0.2,0.3,0\n0.6,-0.2,0.3,0\n")
        copies = {
            "take.bin": [
                "take.svg",
                *(f"clips/{x}/{y}/1.bin" for x in "ab" for y in ("push", "pull")),
            ],
            "take.cfg": [
                "config.png",
                "config.csv",
                "live-radar1.cfg",
                "clips/take.cfg",
                "report/report.json",
            ],
            MODELS / "hand6.mmg": ["model.mmg", "model.png"],
        }
        for source, names in copies.items():
            for name in map(Path, names):
                name.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, name)
        mmgesture.import_folders("clips", "set")
    return folder


def state_of(folder):
    found = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {path: (x.st_ino, x.st_size, x.st_mtime_ns) for path, x in found.items()}


def run(line):
    PROGRAM.main(shlex.split(line), standalone_mode=False)


@pytest.mark.parametrize("line", LINES)
def test_an_input_given_as_the_output_is_unharmed(line, files, monkeypatch):
    monkeypatch.chdir(files)
    monkeypatch.setattr(mmgesture.Replay, "serve", lambda _: None)
    before = state_of(files)
    with pytest.raises(InputError, match=r"is an input of this command|a data set is a folder"):
        run(f"{line} --overwrite")
    assert state_of(files) == before


def test_every_command_that_overwrites_is_covered():
    able = {x for x, y in PROGRAM.commands.items() if "overwrite" in (z.name for z in y.params)}
    assert able - READ_NOTHING == {line.split()[0] for line in LINES}


@pytest.mark.parametrize(
    "line", ["import clips clips", "import clips take.bin", "record set --gestures a --person b"]
)
def test_commands_that_write_a_data_set_replace_nothing(line, files, monkeypatch):
    monkeypatch.chdir(files)
    mmgesture.init_rig("rig.toml", ["awr1642"], command_ports="a", data_ports="b", overwrite=True)
    before = state_of(files)
    with pytest.raises(InputError, match="Choose another name"):
        run(line)
    assert state_of(files) == before


def test_python_calls_have_the_same_guard(files, monkeypatch):
    monkeypatch.chdir(files)
    pair = ["pair/radar1.bin", "pair/radar2.bin"]
    for call, *arguments, out in [
        (mmgesture.export, "cube.npz", "cube.npz"),
        (mmgesture.calibrate_channels, "corner.bin", 1.5, "corner.cfg"),
        (mmgesture.calibrate, pair, "pair/rig.toml", pair[0]),
    ]:
        with pytest.raises(InputError, match="is an input"):
            call(*arguments, out=out, overwrite=True)


def test_overwrite_is_not_advised_for_an_input(files, monkeypatch):
    monkeypatch.chdir(files)
    with pytest.raises(InputError, match="is an input") as caught:
        run("simulate live-radar1.bin --config live-radar1.cfg")
    assert "--overwrite" not in str(caught.value)


def test_an_earlier_result_is_replaced_and_keeps_its_mode(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Setup().write(Path(), [Setup().cube([Target(1.5)])], "corner")
    (out := Path("channels.txt")).write_text("earlier")
    out.chmod(0o600)
    run("calibrate corner.bin --reflector 1.5 --out channels.txt --overwrite")
    assert "compRangeBias" in out.read_text()
    assert stat.S_IMODE(out.stat().st_mode) == 0o600


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGKILL])
def test_a_command_that_is_cut_off_is_not_in_the_next_ones_way(number, tmp_path):
    line = [sys.executable, "-m", "mmgesture", "simulate", "out", "--gestures", "300"]
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        while not list(tmp_path.glob("out/.partial-*/scene.bin")):
            assert process.poll() is None
            time.sleep(0.02)
        with pytest.raises(InputError, match="not empty"):
            check_writable(tmp_path / "out")
        assert list(tmp_path.glob("out/.partial-*/scene.bin"))
        process.send_signal(number)
    assert bool(list(tmp_path.glob("out/*"))) == (number == signal.SIGKILL)
    clips = [np.ones((4, 1, 4, 4))]
    mmgesture.import_arrays(clips, ["push"], tmp_path / "out", frame_period_s=0.05)
    assert not list(tmp_path.rglob(".partial*"))


def test_what_a_killed_command_left_beside_its_output_is_removed(tmp_path):
    (tmp_path / ".partial-ab_12xyz/set").mkdir(parents=True)
    (tmp_path / ".partial-results").mkdir()
    with staged(tmp_path / "new") as scratch:
        scratch.touch()
    assert sorted(x.name for x in tmp_path.iterdir()) == [".partial-results", "new"]


@pytest.mark.parametrize("name", ["=1+1", "@SUM(1)", "-2+3"])
def test_no_formula_is_written_into_a_table(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.csv").write_text("t_s,x_m,y_m,z_m\n0,0.2,0.3,0\n0.6,-0.2,0.3,0\n")
    with pytest.raises(InputError, match="cannot be a name"):
        run(f"simulate take.bin --motion m.csv --gestures={name}")
    assert [x.name for x in tmp_path.iterdir()] == ["m.csv"]


def test_a_picture_is_valid_svg_whatever_its_labels(tmp_path):
    with pictures.new_figure(tmp_path / "a.svg", (4, 4), False) as figure:
        charts.plot_confusion(figure.subplots(), np.eye(2, dtype=int), ["a\x01b", "c--\x1b<d"])
        figure.suptitle("\x0b\uffff\udce9")
    assert ElementTree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")
