import json
from dataclasses import replace

import numpy as np
import pytest
import scipy.io
from textbook import Setup, Target

import mmgesture
from mmgesture import InputError

SETUP = Setup("awr1843", (0, 2, 1), samples=64, loops=32, ksps=1500, idle_us=100)
ROOM = [Target(0.08, counts=600), Target(1.2, 0, 35), Target(0.6, 0.5, -10, counts=300)]
CUBES = np.array([SETUP.cube(ROOM, seed=seed) for seed in range(3)])


def troubles(folder, cubes=CUBES, *, claimed=SETUP, change=lambda data: data):
    path = SETUP.write(folder, cubes)
    path.write_bytes(change(path.read_bytes()))
    path.with_suffix(".cfg").write_text(claimed.cfg())
    return {x.kind: x.message for x in mmgesture.inspect(path, board="awr1843").troubles}


def test_a_sound_capture_has_no_trouble_and_says_how_it_was_read(tmp_path, command):
    assert troubles(tmp_path, [SETUP.cube([Target(0.6, 1.1, 30), Target(1, -0.7)])]) == {}
    assert troubles(tmp_path) == {}
    found = json.loads(command("inspect", "adc_data.bin", "--json").stdout)
    assert (found["kind"], found["suits_gestures"]) == ("raw", True)
    assert "firing TX0 then TX2" in " ".join(found["reasons"])
    (tmp_path / "coarse.cfg").write_text(replace(SETUP, loops=8, period_ms=200).cfg())
    text = command("inspect", "coarse.cfg").stdout
    assert "use more loops" in text
    assert "shorten the frame period" in text


def test_swapped_i_and_q(tmp_path, caplog):
    assert troubles(tmp_path, claimed=replace(SETUP, q_first=True)) == {}
    assert "--iq-order iq" in caplog.text
    np.testing.assert_array_equal(mmgesture.open(tmp_path / "adc_data.bin")[1].samples, CUBES[1])
    (trouble,) = mmgesture.inspect(tmp_path / "adc_data.bin", iq_order="qi").troubles
    assert (trouble.kind, trouble.is_fatal) == ("iq_order", True)
    assert "--iq-order iq" in trouble.message


def test_a_size_that_fits_another_configuration(tmp_path):
    (tmp_path / "yesterday.cfg").write_text(SETUP.cfg())
    found = troubles(tmp_path, claimed=replace(SETUP, tx_order=(0, 2)))
    assert "fit yesterday.cfg, or 3 TX" in found["size"]


def test_a_wrong_shape_is_noticed_even_when_the_size_fits(tmp_path):
    found = troubles(tmp_path, claimed=replace(SETUP, tx_order=(0, 2), loops=48))
    assert "repeat every 1,536" in found["frame_shape"]


def test_zero_filled_packets(tmp_path):
    (tmp_path / "adc_data_Raw_LogFile.csv").write_text("Number of zero filled bytes - 1456\n")
    found = troubles(tmp_path, change=lambda data: data[:145600] + bytes(1456) + data[147056:])
    assert list(found) == ["lost_packets"]
    assert "1 of the 3 frames" in found["lost_packets"]
    assert "1,456 zero-filled" in found["lost_packets"]


def test_clipping(tmp_path):
    real, imag = np.clip([25 * CUBES.real, 25 * CUBES.imag], -32768, 32767)
    assert list(troubles(tmp_path, real + 1j * imag)) == ["clipping"]


@pytest.mark.parametrize(("dead", "name"), [(np.s_[..., 2, :], "RX2"), (np.s_[:, :, 1], "TX2")])
def test_a_dead_channel(dead, name, tmp_path):
    cubes = CUBES.copy()
    cubes[dead] = 0
    found = troubles(tmp_path, cubes)
    assert list(found) == ["dead_channel"]
    assert found["dead_channel"].startswith(name)


def test_a_lua_script_is_named_with_the_way_round(tmp_path):
    (tmp_path / "adc.bin").write_bytes(bytes(4096))
    (tmp_path / "capture.lua").write_text("ar1.FrameConfig(0, 0, 8, 128, 40, 0, 1)\n")
    with pytest.raises(InputError, match=r"Lua script.*LogFile\.txt"):
        mmgesture.open(tmp_path / "adc.bin")


@pytest.mark.parametrize("board", ["awr1843", "iwr6843aop"])
def test_a_reflector_gives_the_flaws_that_were_planted(board, tmp_path, command):
    setup, rng = replace(SETUP, board=board), np.random.default_rng(1)
    gain_db, phase_deg = rng.normal(0, 1.5, (3, 4)), rng.uniform(-120, 120, (3, 4))
    flaws = (10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg)))[..., None]
    setup.write(
        tmp_path, [np.round(setup.cube([Target(1.56), Target(2.4, 0, 30)]) * flaws)], "corner"
    )
    given = ("--board", board, "--reflector", 1.5, "--out", "board.cal", "--json")
    found = json.loads(command("calibrate", "corner.bin", *given).stdout)
    assert found["range_bias_m"] == pytest.approx(0.06, abs=0.003)
    assert np.ptp(found["gain_db"] - gain_db) < 0.1
    error_deg = (found["phase_deg"] - phase_deg + phase_deg[0, 0] + 180) % 360 - 180
    assert np.abs(error_deg).max() < 0.5

    # In another TX order, since the line is indexed by the antennas.
    setup, flaws = replace(setup, tx_order=(0, 1, 2)), flaws[[0, 2, 1]]
    path = setup.write(tmp_path, [np.round(setup.cube([Target(0.96, 0.6, 25, -10)]) * flaws)])

    def seen(**options):
        peak = mmgesture.inspect(path, board=board, **options).frame.peaks[0]
        return 100 * peak.range_m, peak.azimuth_deg, peak.elevation_deg

    assert seen() != pytest.approx((90, 25, -10), abs=5)
    assert seen(calibration=tmp_path / "board.cal") == pytest.approx((90, 25, -10), abs=1)
    path.with_suffix(".cfg").write_text(setup.cfg() + found["line"])
    assert seen() == pytest.approx((90, 25, -10), abs=1)
    capture = mmgesture.open(path, board=board)
    extractor = mmgesture.MapExtractor(capture.radar)
    row, column = np.unravel_index(extractor(capture[0]).range_angle.argmax(), (32, 32))
    assert extractor.range_m[row] == pytest.approx(0.9)
    assert extractor.azimuth_deg[column] == pytest.approx(25, abs=2.1)


def test_a_missing_or_moving_reflector_is_refused(tmp_path):
    path = SETUP.write(tmp_path, [SETUP.cube([Target(1.0, 0.15)])])
    for distance_m, cause in (
        (2.2, "no strong echo"),
        (1.0, "not stand still"),
        (100, "in metres"),
    ):
        with pytest.raises(InputError, match=cause):
            mmgesture.calibrate_channels(path, distance_m, out=tmp_path / "a.cal")
    assert not (tmp_path / "a.cal").exists()


@pytest.mark.parametrize(("suffix", "load"), [(".npz", np.load), (".mat", scipy.io.loadmat)])
def test_exports_hold_the_planted_scene_on_physical_axes(suffix, load, tmp_path, command):
    path = SETUP.write(tmp_path, CUBES)
    command("export", path, f"cube{suffix}", "--frames", "1:")
    cube = load(tmp_path / f"cube{suffix}")
    np.testing.assert_array_equal(cube["cube"], CUBES[1:])
    assert cube["time_s"].ravel() == pytest.approx([0.05, 0.1])
    spectrum = np.abs(np.fft.fft(cube["cube"][0, 0, 0, 0]))
    assert cube["range_m"].ravel()[spectrum.argmax()] == pytest.approx(1.2, abs=0.025)
    path.with_suffix(".cfg").write_text(replace(SETUP, loops=4).cfg())
    np.testing.assert_array_equal(mmgesture.open(tmp_path / f"cube{suffix}")[1].samples, CUBES[2])

    path.with_suffix(".cfg").write_text(SETUP.cfg())
    mmgesture.export(path, tmp_path / f"maps{suffix}", "maps")
    maps = load(tmp_path / f"maps{suffix}")
    for name, axis, value in (
        ("range_angle", "azimuth_deg", -10),
        ("range_doppler", "velocity_mps", 0.5),
    ):
        row, column = np.unravel_index(maps[name][2].argmax(), maps[name][2].shape)
        assert maps["range_m"].ravel()[row] == pytest.approx(0.6, abs=0.025)
        assert maps[axis].ravel()[column] == pytest.approx(value, rel=0.15)
    with pytest.raises(InputError, match="already exists"):
        mmgesture.export(path, tmp_path / f"maps{suffix}")


def test_exported_points_open_again(tmp_path):
    cubes = [CUBES[0], SETUP.cube([]), CUBES[1], SETUP.cube([])]
    mmgesture.export(SETUP.write(tmp_path, cubes), tmp_path / "points.csv")
    frames = list(mmgesture.open(tmp_path / "points.csv"))
    assert [bool(len(frame)) for frame in frames] == [True, False, True, False]
    strongest = frames[2].points[frames[2].points[:, 4].argmax()]
    assert strongest[:4] == pytest.approx([-0.104, 0.591, 0, 0.5], abs=0.07)
    with pytest.raises(InputError, match="no cube can be made"):
        mmgesture.export(tmp_path / "points.csv", tmp_path / "a.npz", "cube")
