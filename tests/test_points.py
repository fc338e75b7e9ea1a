import os
import subprocess
import sys
from dataclasses import astuple, replace

import numpy as np
import pytest
from textbook import C, Setup, Target

import mmgesture
from mmgesture import AdcFrame, Radar, load_board
from mmgesture.dsp import fast_fft, transforms
from mmgesture.dsp.angles import angle_transform
from mmgesture.dsp.cfar import cfar, local_noise
from mmgesture.dsp.points import PointDetector
from mmgesture.errors import InputError
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.settings import DDF_CT_SETTINGS
from mmgesture.simd import LANES, aligned

RADAR = Radar(DDF_CT_SETTINGS, load_board("awr1642"))
SHAPES = [
    Setup("iwr6843isk", (0, 1, 2)),
    Setup("iwr6843isk", (0, 2, 1), samples=96, loops=50, q_first=True),
    Setup("awr1843", (0, 1, 2), samples=130, loops=33),
    Setup("awr1443", (0, 2), samples=225, loops=20, ksps=6000, lanes=4),
    Setup("awr1443", (2, 1, 0), samples=64, loops=7, lanes=4, q_first=True),
    Setup("iwr6843aop", (0, 1, 2), samples=304, loops=16, ksps=8000),
    Setup("iwr6843ods", (0, 1, 2), samples=208, loops=36, ksps=6000),
    Setup(tx_order=(0,), samples=8, loops=32, ksps=500),
    Setup(tx_order=(0, 1, 0), samples=32, loops=12),
    Setup(tx_order=(0,), samples=2048, loops=8, ksps=50_000),
    Setup("awr1443", (0,), samples=1031, loops=5, ksps=25_000, lanes=4),
    Setup(samples=256, loops=3, ksps=6000),
]


def frame_of(setup, targets, folder, noise=30.0):
    path = setup.write(folder, [setup.cube(targets, noise=noise)])
    return mmgesture.open(path, board=setup.board)[0]


def movers(setup):
    """Two lie at the map's edges, and one is at rest."""
    metres, mps = setup.range_bin_m * setup.samples, setup.velocity_bin_mps * setup.loops
    return [
        Target(0.01 * metres, 0.2 * mps, 25, 10),
        Target(0.5 * metres, -0.26 * mps, -10, -15, counts=200),
        Target(0.98 * metres, 0.49 * mps, 50),
        Target(0.25 * metres, counts=8000),
    ]


def check_against_float64(frame, *, remove_static=True, factor=15.0, **ring):
    radar, settings = frame.radar, frame.radar.settings
    chirps = transforms.range_transform(frame.samples.astype(complex))
    cells = transforms.doppler_transform(
        transforms.remove_static(chirps) if remove_static else chirps
    )
    power = np.mean(np.abs(cells) ** 2, axis=(1, 2))
    rows, columns = np.nonzero(cfar(power, factor=factor, **ring))
    bins = transforms.doppler_bins(settings.loops)[rows]
    snr_db = 10 * np.log10(power[rows, columns] / local_noise(power, **ring)[rows, columns])

    points = PointDetector(radar, remove_static=remove_static, factor=factor, **ring)(frame)
    assert len(points) == len(rows) > 0
    np.testing.assert_array_equal([points.doppler_bin, points.range_bin], [bins, columns])
    np.testing.assert_allclose(points.power, power[rows, columns], rtol=2e-3)
    np.testing.assert_allclose(points.snr_db, snr_db, atol=0.01)
    slots = transforms.tx_compensation(bins, loops=settings.loops, tx_count=settings.tx_count)
    return points, (cells[rows, :, :, columns] * slots[..., None]).reshape(len(rows), -1)


@pytest.mark.parametrize("remove_static", [True, False])
@pytest.mark.parametrize("setup", SHAPES, ids=lambda s: f"{s.samples}x{s.loops}x{len(s.tx_order)}")
def test_points_equal_a_plain_float64_reference(setup, remove_static, tmp_path):
    frame = frame_of(setup, movers(setup), tmp_path)
    points, cells = check_against_float64(frame, remove_static=remove_static, factor=5.0)
    azimuth_deg = np.linspace(-90, 90, 3601)
    beams = angle_transform(cells, frame.radar, azimuth_deg)
    near = np.abs(azimuth_deg - points.azimuth_deg[:, None]) < 0.2
    # Not the angle itself: a target whose speed wraps can have two equally strong beams.
    np.testing.assert_allclose((beams * near).max(axis=1), beams.max(axis=1), rtol=1e-2)
    errors_deg = np.abs(azimuth_deg[beams.argmax(axis=1)] - points.azimuth_deg)
    assert np.quantile(errors_deg, 0.9) < 0.2


def test_points_are_the_same_on_a_processor_with_short_vectors(tmp_path):
    code = (
        "import sys, pytest; from mmgesture import simd; assert simd.LANES == 8; "
        f"sys.exit(pytest.main([{__file__!r}, '-q', '-k', '130x33 or 225x20 or recovered']))"
    )
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", code], env=os.environ | target).returncode == 0


def test_the_fft_equals_numpys_at_any_length():
    for length in [*range(1, 131), 255, 304, 1001, 8192]:
        work = aligned(np.random.default_rng(length).normal(size=(length, 2 * LANES)))
        expected = np.fft.fft(work[:, :LANES] + 1j * work[:, LANES:].astype(float), axis=0)
        plan = fast_fft.plan(length)
        fast_fft.fft(work, plan)
        found = work[plan.rows, :LANES] + 1j * work[plan.rows, LANES:]
        np.testing.assert_allclose(found, expected, atol=3e-6 * length**0.5)


@pytest.mark.parametrize(("guard", "training"), [(0, 1), (1, 9), (5, 2), (20, 60)])
def test_any_ring_equals_the_reference(guard, training, tmp_path):
    setup = Setup(samples=48, loops=22)
    frame = frame_of(setup, movers(setup), tmp_path)
    check_against_float64(frame, guard=guard, training=training, factor=2.0)


@pytest.mark.parametrize(
    ("layout", "changes"),
    [
        (SampleLayout(chirps_per_group=4), {}),
        (SampleLayout(chirps_per_group=3, q_first=True), {"rx_indices": (0, 1, 3), "loops": 9}),
        (SampleLayout(lanes=4), {"rx_indices": (1, 2)}),
        (SampleLayout(), {"loops": 1, "tx_order": (0,), "rx_indices": (2,)}),
        (SampleLayout(), {"loops": 2}),
    ],
)
def test_any_word_order_equals_the_reference(layout, changes):
    settings = replace(DDF_CT_SETTINGS, **{"loops": 16} | changes)
    radar = Radar(settings, load_board("awr1642"), layout)
    words = np.random.default_rng(0).integers(-2000, 2000, radar.words_per_frame, np.int16)
    check_against_float64(AdcFrame(radar, 0, words), remove_static=settings.loops > 2, factor=1.5)


@pytest.mark.parametrize("board", ["iwr6843aop", "iwr6843ods", "iwr6843isk"])
def test_planted_movers_are_recovered(board, tmp_path):
    setup = Setup(board, (0, 1, 2), start_ghz=60, slope_mhz_us=30)
    targets = [Target(1.0, 1.5, 20, -25), Target(3.3, -3.4, -47, 12), Target(6.1, 0.7, 71, 3)]
    frame = frame_of(setup, [*targets, Target(2.2, counts=8000)], tmp_path, noise=10)
    points = PointDetector(frame.radar)(frame)
    assert np.abs(points.range_m - 2.2).min() > 0.5
    for target in targets:
        best = np.argmax(points.power * (np.abs(points.range_m - target.range_m) < 0.5))
        assert points.range_m[best] == pytest.approx(target.range_m, abs=0.6 * setup.range_bin_m)
        assert points.velocity_mps[best] == pytest.approx(target.velocity_mps, abs=0.1)
        # Compensating at the bin's speed, not the target's, leaves a little phase between TX.
        assert points.azimuth_deg[best] == pytest.approx(target.azimuth_deg, abs=0.5)
        assert points.elevation_deg[best] == pytest.approx(target.elevation_deg, abs=0.5)


def test_an_array_says_nothing_of_an_axis_that_it_lacks(tmp_path):
    frame = frame_of(Setup(), [Target(1, 1, 20)], tmp_path)
    points = PointDetector(frame.radar)(frame)
    assert len(points) and np.isnan(points.elevation_deg).all()

    single = replace(frame.radar.settings, tx_order=(0,), rx_indices=(0,))
    radar = replace(frame.radar, settings=single)
    points = PointDetector(radar)(AdcFrame.from_samples(radar, 0, frame.samples[:, :1, :1]))
    assert len(points) and np.isnan(points.azimuth_deg).all()


def test_the_cascade_finds_a_hand_in_its_near_field():
    settings = replace(
        DDF_CT_SETTINGS,
        loops=16,
        tx_order=tuple(range(11, -1, -1)),
        rx_indices=tuple(range(16)),
    )
    radar = Radar(settings, load_board("mmwcas"), SampleLayout(lanes=4, cascaded=True))
    hand_m = 0.47 * np.exp(1j * np.radians(12.3))  # y + jx. Columns run toward -x.
    tx_m, rx_m = (
        np.abs(hand_m + 1j * (places[:, 0] - places[:, 0].mean()) * C / 76.8e9 / 2)
        for places in (radar.tx_positions, radar.rx_positions)
    )
    loop, slot, rx, sample = np.indices(settings.shape)
    turns = (tx_m[slot] + rx_m[rx]) / settings.wavelength_m
    turns = 10 * sample / 128 + 3 * (loop + slot / 12) / 16 + turns
    noise = np.random.default_rng(0).normal(0, 30, (*settings.shape, 2)) @ np.array([1, 1j])
    frame = AdcFrame.from_samples(radar, 0, 300 * np.exp(2j * np.pi * turns) + noise)
    points, _ = check_against_float64(frame)
    np.testing.assert_allclose(points.azimuth_deg, 12.3, atol=0.3)
    assert np.isnan(points.elevation_deg).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("word", [0, 32767])
def test_a_blank_frame_has_no_points(word):
    points = PointDetector(RADAR)(AdcFrame(RADAR, 0, np.full(RADAR.words_per_frame, word, "i2")))
    assert {len(points), *map(len, astuple(points))} == {0}


def test_points_outlive_the_next_call(tmp_path):
    frame = frame_of(Setup(), [Target(1, 1, 20)], tmp_path)
    detector = PointDetector(frame.radar)
    points = detector(frame)
    copy = astuple(points)
    detector(frame_of(Setup(), [Target(2, -1, -5)], tmp_path))
    np.testing.assert_array_equal(astuple(points), copy)
    np.testing.assert_array_equal(astuple(detector(frame)), copy)


@pytest.mark.parametrize(
    ("name", "value"),
    [("guard", -1), ("guard", 1.5), ("training", 0), ("training", 10**9)]
    + [("factor", value) for value in (0, np.nan, np.inf, "15")],
)
def test_bad_options_are_refused(name, value):
    with pytest.raises(InputError, match=name):
        PointDetector(RADAR, **{name: value})


def test_a_frame_of_another_radar_is_refused(tmp_path):
    with pytest.raises(InputError, match="another radar"):
        PointDetector(RADAR)(frame_of(Setup(), [], tmp_path))
