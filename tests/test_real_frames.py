"""Frames from real boards. Their settings are stated here, since they came without a .cfg."""

import json
from dataclasses import replace

import numpy as np
import pytest
from textbook import Setup

import mmgesture


def bins(found):
    settings = found.settings
    return [
        (
            round(peak.range_m / settings.range_resolution_m),
            round(peak.velocity_mps / settings.velocity_resolution_mps),
        )
        for peak in found.frame.peaks
    ]


def test_corner_reflector_is_at_rest_in_bin_38(shared, tmp_path):
    # The slope and sample rate are not known, and do not change the bin.
    setup = Setup(tx_order=(0, 2, 1), start_ghz=60, samples=256, loops=64, ksps=6000)
    (tmp_path / "a.cfg").write_text(setup.cfg())
    path = shared / "captures/iwr6843-corner-reflector/adc_data_Raw_0.bin"
    found = mmgesture.inspect(path, config=tmp_path / "a.cfg", board="iwr6843isk")
    assert bins(found)[:4] == [(38, 0), (1, 0), (75, 0), (211, 5)]
    assert list(found.frame.capture[0].samples[0, 0, 0, :2]) == [6561 + 3761j, 112 + 4568j]


def test_four_lane_studio_capture_gives_its_listed_peaks(shared, tmp_path):
    (tmp_path / "a.cfg").write_text(
        "channelCfg 15 7 0\n"
        "profileCfg 0 77 100 6 60 0 0 29.982 0 256 10000 0 0 94\n"
        "chirpCfg 0 2 0 0 0 0 0 7\n"
        "frameCfg 0 2 2 100 200 1 0\n"
    )
    folder = shared / "captures/awr2243-4lane-studio"
    found = mmgesture.inspect(folder / "adc_data_1.bin", config=tmp_path / "a.cfg", board="awr2243")
    expected = json.loads((folder / "EXPECTED.json").read_text())["adc_data_1.bin"]
    assert len(found.frame.capture) == 100
    assert found.settings.range_resolution_m == pytest.approx(expected["m_per_bin"], rel=1e-4)
    assert bins(found)[:5] == [(peak["range_bin"], 0) for peak in expected["peaks"]]


def test_openradar_mover_is_at_2_m_and_approaching(shared, tmp_path):
    # One channel of a 2-TX frame, so a loop lasts two chirps of 92 us.
    setup = Setup("awr1642", (0,), 77.4201, 60, 2500, 128, 128, 92 + 30, 6, 62)
    stored = np.load(shared / "captures/openradar-frames/simple_frame_1.npy")
    signed = [part.astype(np.uint16).view(np.int16) for part in (stored.real, stored.imag)]
    path = setup.write(tmp_path, [(signed[0] + 1j * signed[1]).reshape(128, 1, 1, 128)])
    path.with_suffix(".cfg").write_text(setup.cfg().replace("channelCfg 15", "channelCfg 1"))
    view = mmgesture.inspect(path, board="awr1642").frame
    mover = view.moving_peaks[0]
    assert mover.range_m == pytest.approx(2.00, abs=0.049 / 2)
    assert mover.velocity_mps == pytest.approx(-0.66, abs=0.082 / 2)
    assert mover.azimuth_deg is None
    assert view.peaks[2].range_m == pytest.approx(mover.range_m, abs=0.005)

    grid = mmgesture.MapGrid(range_bins=64, range_step_m=0.05)
    extractor = mmgesture.MapExtractor(view.capture.radar, grid)
    power = extractor(view.capture[0]).range_doppler
    row, column = np.unravel_index(power.argmax(), power.shape)
    assert extractor.range_m[row] == pytest.approx(2.00)
    assert extractor.velocity_mps[column] == pytest.approx(-0.66, abs=0.082 / 2)


def test_chirp_threshold_0_groups_the_chirps(shared):
    folder = shared / "captures/awr1642-sdk-frame"
    radar = mmgesture.load_radar(folder / "awr1642config", board="awr1642")
    words = np.load(folder / "framedata.npy").astype(np.int16).ravel()

    def steadiness(layout):
        samples = mmgesture.AdcFrame(replace(radar, layout=layout), 0, words).samples
        echo = np.fft.fft(samples * np.hanning(256))[..., 54]
        return np.sum(np.abs(echo.mean(axis=0)) ** 2) / np.sum(np.mean(np.abs(echo) ** 2, axis=0))

    assert steadiness(radar.layout) > 0.999
    assert steadiness(replace(radar.layout, chirps_per_group=1)) < 0.95
