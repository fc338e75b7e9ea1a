import contextlib
import json
import shutil
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import mmgesture
from mmgesture.formats.cascade import read_index
from mmgesture.formats.cascade_calibration import read_calibration
from mmgesture.formats.studio_log import parse_log

C = 299_792_458.0
CHIPS = ["master", "slave1", "slave2", "slave3"]
# From TI's cascade example: half wavelengths at 76.8 GHz, the RX in file order.
TX = np.array([11, 10, 9, 32, 28, 24, 20, 16, 12, 8, 4, 0])
RX = np.array([11, 12, 13, 14, 50, 51, 52, 53, 46, 47, 48, 49, 0, 1, 2, 3])
LOOPS, SAMPLES, SLOPE, RATE, CHIRP_S = 16, 64, 1636 * 48.279e9, 4e6, 45e-6


def studio_log():
    chirps = [
        f"ChirpConfig,{n},{n},0,0,0,0,0,{1 << (11 - n) % 3 if (11 - n) // 3 == chip else 0}"
        for chip in range(4)
        for n in range(12)
    ]
    calls = [
        *("select_capture_device,DCA1000", "select_capture_device,TDA2XX"),
        *("ChannelConfig,7,15", "AdcOutConfig,2,1", "DataFmtConfig,15,2,1,0,0"),
        f"ProfileConfig,0,1435384036,500,600,4000,0,0,1636,0,{SAMPLES},4000,0,0,48",
        *chirps,
        f"FrameConfig,0,11,10,{LOOPS},20000000,0,128",
        "SensorStart",
    ]
    return "".join(f"09-Mar-2021 17:44:49: API:{call},0,\n" for call in calls)


def cube(range_m, velocity_mps, azimuth_deg, flaws=(0, 0)):
    """(loop, chirp, sample, RX) with exact paths. `flaws` are (TX, RX) phases and delays."""
    loop, chirp, sample, rx = np.ogrid[:LOOPS, :12, :SAMPLES, :16]
    phase, delay_m = (np.broadcast_to(flaw, (12, 16))[11 - chirp, rx] for flaw in flaws)
    reach_m = range_m + velocity_mps * (12 * (loop - LOOPS / 2) + chirp) * CHIRP_S
    place_m = reach_m * np.exp(1j * np.radians(90 - azimuth_deg))
    tx_m, rx_m = ((each.mean() - each) * C / 76.8e9 / 2 for each in (TX, RX))
    path_m = np.abs(place_m - tx_m[11 - chirp]) + np.abs(place_m - rx_m[rx])
    fast_s = sample / RATE
    turns = ((77e9 + SLOPE * (6e-6 + fast_s)) * path_m + SLOPE * fast_s * 2 * delay_m) / C
    noise = np.random.default_rng(0).normal(0, 3, (*turns.shape, 2)) @ np.array([1, 1j])
    return 900 * np.exp(2j * np.pi * turns + 1j * phase) + noise


def write(folder, cubes, *, part=0, lost=None):
    """`lost` is a (chip, frame) that was not recorded."""
    folder.mkdir(exist_ok=True)
    (folder / "log.txt").write_text(studio_log())
    for chip, name in enumerate(CHIPS):
        data, index = b"", b""
        for number, each in enumerate(cubes):
            if (chip, number) != lost:
                own = each[..., 4 * chip : 4 * chip + 4]
                frame = np.stack([own.real, own.imag], -1).round().astype("<i2").tobytes()
                time_us = 353_878_446 + 100_000 * (number + part * len(cubes))
                index += struct.pack("<28xIQQ", len(frame), time_us, len(data))
                data += frame
        header = struct.pack("<IIIIQ", 0x746B6362, 1, 0, len(index) // 48, len(data))
        (folder / f"{name}_{part:04d}_data.bin").write_bytes(data)
        (folder / f"{name}_{part:04d}_idx.bin").write_bytes(header + index)
    return folder


def test_the_real_files_parse_to_their_expected_values(shared):
    folder = shared / "captures/cascade-idx-calib"
    expected = json.loads((folder / "EXPECTED.json").read_text())
    index = expected["*_idx.bin"]
    del index["frames_requested_in_log"]
    for name in CHIPS:
        assert mmgesture.inspect(folder / f"{name}_0000_idx.bin").facts == index
    found = mmgesture.inspect(folder / "calibration.mat").as_dict()
    assert found["peak_bins"] == expected["calibration.mat"]["RangeMat_min_max"]
    assert found["reflector_m"] == pytest.approx(5.03, abs=0.02)
    assert found["channels_left_out"] == 4  # they peak half a metre short of the reflector

    radar = mmgesture.load_radar(folder / "Cascade_Capture.txt")
    published = json.loads((folder / "config.json").read_text())
    assert radar.board.name == "mmwcas"
    assert [tx + 1 for tx in radar.settings.tx_order] == published["TxToEnable"]
    assert radar.settings.slope_hz_per_s == pytest.approx(published["chirpSlope"], rel=1e-4)
    assert radar.settings.shape == (64, 12, 16, 256)
    assert 2 * radar.words_per_frame == 4 * index["frame_bytes"]
    assert radar.azimuth_elements == 86
    with pytest.raises(mmgesture.InputError, match=r"master_0000_data\.bin is missing"):
        mmgesture.open(folder)


def test_a_real_single_chip_log_gives_its_last_settings(shared):
    log = shared / "captures/awr2243-4lane-studio/adc_data_1_LogFile.txt"
    capture = mmgesture.open(log.with_name("adc_data_1.bin"), config=log, board="awr2243")
    assert (len(capture), capture.radar.settings.frame_period_s) == (100, 0.2)
    assert capture[0].samples[0, 0, 0, :2].tolist() == [105 - 43j, 108 - 49j]


@pytest.mark.parametrize("target", [(0.8, -0.9, 20), (3.0, 0.5, -35)])
def test_a_planted_target_is_found_near_and_far(target, tmp_path):
    planted = cube(*target)
    capture = mmgesture.open(write(tmp_path, [planted]) / "master_0000_data.bin")
    np.testing.assert_array_equal(capture[0].samples, planted.round().transpose(0, 1, 3, 2))
    peak = mmgesture.inspect(tmp_path).frame.peaks[0]
    assert (peak.range_m, peak.velocity_mps) == pytest.approx(target[:2], abs=0.03)
    assert peak.azimuth_deg == pytest.approx(target[2], abs=0.4)


def test_maps_show_a_near_target_where_it_is(tmp_path):
    capture = mmgesture.open(write(tmp_path, [cube(0.9, -0.9, 20)]))
    extractor = mmgesture.MapExtractor(capture.radar)
    row, column = np.unravel_index(extractor(capture[0]).range_angle.argmax(), (32, 32))
    assert extractor.range_m[row] == pytest.approx(0.9, abs=0.04)
    assert extractor.azimuth_deg[column] == pytest.approx(20, abs=5)


def test_the_calibration_undoes_each_channels_phase_and_delay(tmp_path, caplog):
    rng = np.random.default_rng(1)
    phases, late_bins = rng.uniform(-3, 3, (12, 16)), rng.integers(-3, 4, (12, 16))
    bin_m = C * 8e6 / (2 * 78.986e12 * 1280)
    folder = write(tmp_path / "capture", [cube(2.0, 0.5, -15, (phases, late_bins * bin_m))])
    assert abs(mmgesture.inspect(folder).frame.peaks[0].azimuth_deg + 15) > 2
    assert "no calibration" in caplog.text
    result = {"RangeMat": 424 + late_bins, "PeakValMat": 5e4 * np.exp(1j * phases)}
    chirp = {"Slope_MHzperus": 78.986, "Sampling_Rate_sps": 8e6}
    savemat(folder / "board.mat", {"calibResult": result, "params": chirp})
    view = mmgesture.inspect(folder).frame
    assert view.peaks[0].azimuth_deg == pytest.approx(-15, abs=0.3)
    mmgesture.export(folder, tmp_path / "cube.npz")
    exported = mmgesture.inspect(tmp_path / "cube.npz").frame
    assert exported.peaks[0].azimuth_deg == pytest.approx(-15, abs=0.3)
    factors = np.reshape(view.capture.radar.calibration, (12, 16, 1))
    mended = view.capture[0].samples * factors
    clean = cube(2.0, 0.5, -15).transpose(0, 1, 3, 2)
    assert np.abs(np.angle(np.sum(clean.conj() * mended, axis=(0, 3)), deg=True)).max() < 3


def test_frames_keep_their_times_across_parts_and_losses(tmp_path, caplog):
    cubes = [np.full((LOOPS, 12, SAMPLES, 16), n + 0j) for n in range(6)]
    write(tmp_path, cubes[:3], lost=(2, 1))
    frames = list(mmgesture.open(write(tmp_path, cubes[3:], part=1)))
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.2, 0.3, 0.4, 0.5])
    assert [set(frame.samples.flat) for frame in frames] == [{0}, {2}, {3}, {4}, {5}]
    assert "missing from a chip" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("slave2_0000_data.bin", None, "slave2_0000_data.bin is missing"),
        ("slave1_0000_idx.bin", b"x" * 100, "no cascade index"),
        ("slave3_0000_data.bin", b"short", "share no whole frame"),
        ("log.txt", studio_log().replace(",16,2000", ",32,2000").encode(), "settings give"),
        ("log.txt", studio_log().replace("Chirp", "Other", 1).encode(), "chirp 0 is missing"),
        ("board.mat", b"not MATLAB", "not a cascade's calibration"),
    ],
    ids=range(6),
)
def test_damage_is_named(name, content, message, tmp_path):
    path = write(tmp_path, [cube(1, 0, 0)]) / name
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(mmgesture.InputError, match=message):
        mmgesture.open(tmp_path)


@pytest.mark.parametrize(
    "change",
    [str.upper, str.lower, lambda x: x.replace("\n", "\r\n"), lambda x: x.replace("\n", "")],
)
def test_a_log_saved_another_way_gives_the_same_settings(change):
    assert parse_log(change(studio_log())) == parse_log(studio_log())


def test_a_log_counts_in_other_steps_at_60_ghz():
    log = studio_log().replace("TDA2XX", "DCA1000").replace("1435384036", "1509949440")
    log = "API:select_chip_version,IWR6843,0,\n" + log.replace(
        "FrameConfig,0,11", "FrameConfig,0,0"
    )
    settings = parse_log(log).settings
    assert settings.start_frequency_hz == pytest.approx(60.75e9)
    assert settings.slope_hz_per_s == pytest.approx(1636 * 36.21e9, rel=1e-4)


@given(
    st.integers(0, len(studio_log())), st.integers(0, 30), st.text("0123456789,-.\nx", max_size=15)
)
def test_a_damaged_log_never_crashes(at, cut, text):
    with contextlib.suppress(mmgesture.InputError):
        assert parse_log(studio_log()[:at] + text + studio_log()[at + cut :]).settings.loops > 0


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("cascade"), [cube(1, 0, 0)] * 2)
    result = {"RangeMat": np.full((12, 16), 424), "PeakValMat": np.ones((12, 16))}
    chirp = {"Slope_MHzperus": 79, "Sampling_Rate_sps": 8e6}
    savemat(folder / "calibration", {"calibResult": result, "params": chirp}, appendmat=False)
    for name in ("master_0000_idx.bin", "calibration"):
        shutil.copy(folder / name, folder / f"{name}.whole")
    return folder


@given(at=st.integers(0, 119), damage=st.binary(min_size=1, max_size=8))
def test_a_damaged_index_never_crashes(sample, at, damage):
    path = sample / "master_0000_idx.bin"
    whole = (sample / f"{path.name}.whole").read_bytes()
    path.write_bytes(whole[:at] + damage + whole[at + len(damage) :])
    with contextlib.suppress(mmgesture.InputError):
        assert len(list(mmgesture.open(sample))) <= len(read_index(path))


@given(length=st.integers(0, 4000))
def test_a_cut_off_calibration_never_crashes(sample, length):
    (sample / "calibration").write_bytes((sample / "calibration.whole").read_bytes()[:length])
    with contextlib.suppress(mmgesture.InputError):
        assert read_calibration(sample / "calibration").is_usable.all()
