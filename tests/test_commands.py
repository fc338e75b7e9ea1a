import json
import subprocess
import sys

import pytest
from textbook import Setup, Target

COUNTS = ("samples_per_chirp", "loops", "tx_count", "rx_count")


@pytest.fixture
def capture(tmp_path):
    setup = Setup()
    targets = [Target(2.0, counts=4000), Target(0.6, -0.9, 30)]
    return setup.write(tmp_path, [setup.cube(targets), setup.cube(targets[:1])])


def test_inspect_describes_a_configuration(capture, command):
    found = json.loads(command("inspect", "adc_data.cfg", "--json").stdout)
    assert {
        key: x for key, x in found.items() if isinstance(x, float) or key in COUNTS
    } == pytest.approx(
        {
            "samples_per_chirp": 128,
            "loops": 64,
            "tx_count": 2,
            "rx_count": 4,
            "frame_period_s": 0.05,
            "start_frequency_hz": 77e9,
            "range_resolution_m": 0.0502,
            "velocity_resolution_mps": 0.1706,
            "max_range_m": 6.424,
            "max_velocity_mps": 5.458,
        },
        rel=1e-3,
    )


def test_inspect_finds_targets_and_draws_them(capture, command, tmp_path):
    found = json.loads(command("inspect", capture, "--json", "--plot", "maps.png").stdout)
    assert found["frames"] == 2
    assert [round(peak["range_m"], 1) for peak in found["peaks"]] == [2.0, 0.6]
    assert (tmp_path / "maps.png").read_bytes().startswith(b"\x89PNG")
    assert "0.60 m   -0.90 m/s  +30.0 deg" in command("inspect", capture).stdout
    assert "Moving targets in frame 1: none" in command("inspect", capture, "--frame", 1).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("recognize missing.bin", "missing.bin: no such file"),
        ("recognize empty.bin", "empty.bin: the file is empty"),
        ("recognize adc_data.cfg", "is a configuration"),
        ("recognize adc_data.bin --config missing.cfg", "missing.cfg: no such file"),
        ("recognize adc_data.bin --config empty.bin", "is no configuration"),
        ("recognize adc_data.bin --model empty.bin", "not a model file"),
        ("recognize adc_data.bin --threshold 2", "at most 1"),
        ("inspect adc_data.bin --frame 2", "no frame 2"),
        ("inspect adc_data.bin --plot adc_data.cfg", "not a picture"),
        ("inspect adc_data.bin --plot empty.bin/a.png", "cannot be written"),
        ("train . --out model.mmg", "not a data set"),
        ("train . --out adc_data.bin", "already exists"),
        ("import . set", "must all lie in"),
        ("simulate out --gestures 99999", "0 to 2000 gestures"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(arguments, message, capture, command):
    (capture.parent / "empty.bin").touch()
    before = {path: path.read_bytes() for path in capture.parent.iterdir()}
    done = command(*arguments.split(), fails=True)
    assert message in done.stderr
    assert done.stdout == ""
    assert {path: path.read_bytes() for path in capture.parent.iterdir()} == before


def test_training_without_pytorch_names_the_install_command():
    code = "from mmgesture import train; import sys; sys.modules['torch'] = None; train(None)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[train]"' in done.stderr


def test_the_command_starts_without_the_heavy_libraries():
    code = "import sys, mmgesture.cli; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
