import struct

import numpy as np
import pytest
from textbook import Setup

import mmgesture
from mmgesture import InputError

SMALL = Setup(samples=16, loops=4)


def cubes(setup, count=3):
    return [setup.cube([], noise=900, seed=seed) for seed in range(count)]


@pytest.mark.parametrize("q_first", [False, True])
@pytest.mark.parametrize(("board", "lanes"), [("awr1843", 2), ("awr1443", 4)])
def test_every_layout_gives_the_planted_samples(board, lanes, q_first, tmp_path):
    setup = Setup(board, (0, 2, 1), samples=16, loops=4, lanes=lanes, q_first=q_first)
    planted = cubes(setup)
    capture = mmgesture.open(setup.write(tmp_path, planted), board=board)
    np.testing.assert_array_equal([frame.samples for frame in capture], planted)
    assert [frame.time_s for frame in capture] == [0, 0.05, 0.1]
    made = mmgesture.AdcFrame.from_samples(capture.radar, 0, planted[2])
    assert made.words.tobytes() == capture[-1].words.tobytes() == setup.pack(planted[2])


def test_options_override_the_layout(tmp_path):
    actual = Setup(samples=16, loops=4, lanes=4, q_first=True)
    path = actual.write(tmp_path, cubes(actual))
    path.with_suffix(".cfg").write_text(SMALL.cfg())
    capture = mmgesture.open(path, board="awr1642", lanes=4, iq_order="qi")
    np.testing.assert_array_equal(capture[0].samples, cubes(actual)[0])


def test_a_cut_off_frame_is_reported_and_the_rest_used(tmp_path, caplog):
    path = SMALL.write(tmp_path, cubes(SMALL))
    path.write_bytes(path.read_bytes()[:-101])
    np.testing.assert_array_equal([f.samples for f in mmgesture.open(path)], cubes(SMALL)[:2])
    assert "last frame is cut off (1947 of 2048 bytes)" in caplog.text


def test_a_split_series_is_joined_in_numeric_order(tmp_path):
    whole = SMALL.write(tmp_path, cubes(SMALL))
    data = whole.read_bytes()
    for number, start in enumerate(range(0, len(data), 501)):
        (tmp_path / f"adc_data_Raw_{number}.bin").write_bytes(data[start : start + 501])
    capture = mmgesture.open(tmp_path / "adc_data_Raw_0.bin")
    np.testing.assert_array_equal([frame.samples for frame in capture], cubes(SMALL))
    with pytest.raises(InputError, match="later part"):
        mmgesture.open(tmp_path / "adc_data_Raw_1.bin")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (bytes(100), "less than one frame"),
        (
            struct.pack("<7h", 1, 0, 1456, 0, 0, 0, 0) + bytes(9000),
            "1,456 bytes, less than one frame",
        ),
        (bytes(7) + bytes([2, 1, 4, 3, 6, 5, 8, 7]) + bytes(9000), "UART"),
        (b"\x93NUMPY" + bytes(9000), "NumPy"),
    ],
    ids=range(5),
)
def test_files_that_are_no_capture_are_named(data, cause, tmp_path):
    path = SMALL.write(tmp_path, [])
    path.write_bytes(data)
    with pytest.raises(InputError, match=rf"adc_data\.bin: .*{cause}"):
        mmgesture.open(path)


def test_the_configuration_is_found_or_asked_for(tmp_path):
    path = SMALL.write(tmp_path, cubes(SMALL))
    (tmp_path / "other.CFG").write_text(Setup(samples=16, loops=12).cfg())
    assert len(mmgesture.open(path)) == 3
    path.with_suffix(".cfg").rename(tmp_path / "profile.cfg")
    with pytest.raises(InputError, match="several configurations"):
        mmgesture.open(path)
    (tmp_path / "profile.cfg").unlink()
    assert len(mmgesture.open(path)) == 1
    (tmp_path / "other.CFG").unlink()
    with pytest.raises(InputError, match=r"no \.cfg lies beside it"):
        mmgesture.open(path)


def test_frames_of_the_wrong_size_never_reach_compiled_code():
    radar = mmgesture.ddf_ct_radar()
    with pytest.raises(InputError, match="262144 contiguous int16"):
        mmgesture.AdcFrame(radar, 0, np.zeros(10, np.int16))
    other = mmgesture.random_radar(0)
    frame = mmgesture.AdcFrame(other, 0, np.zeros(other.words_per_frame, np.int16))
    with pytest.raises(InputError, match="another radar"):
        mmgesture.MapExtractor(radar)(frame)
