import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from textbook import ANTENNAS, Setup, Target

import mmgesture
from mmgesture.features.recipes import DdfCtRecipe, MapRecipe

SHAPES = [
    Setup(loops=128, ksps=4000, slope_mhz_us=99),
    Setup("iwr6843isk", (0, 2, 1), samples=96, loops=50, q_first=True),
    Setup("awr1843", (0, 1, 2), samples=130, loops=33),
    Setup("awr1443", (0, 2), samples=225, loops=20, ksps=6000, lanes=4),
    Setup("awr1443", (2, 1, 0), samples=64, loops=7, lanes=4, q_first=True),
    Setup("iwr6843aop", (0, 1, 2), samples=304, loops=16, ksps=8000),
    Setup("iwr6843ods", (0, 1, 2), samples=208, loops=36, ksps=6000),
    Setup(tx_order=(0,), samples=8, loops=4, ksps=500),
    Setup(tx_order=(0, 1, 0), samples=32, loops=12),
]


def hann(length):
    window = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(length) + 0.5) / length)
    return window / window.sum()


def reference(setup, cubes, extractor):
    """The maps of the last cube, by the plain chain in float64."""
    tx, rx, signs = ANTENNAS[setup.board]
    loops, slots = setup.loops, len(setup.tx_order)
    elements = (np.array([tx[n] for n in setup.tx_order])[:, None] + np.array(rx)).reshape(-1, 2)
    rows = [np.flatnonzero(elements[:, 1] == row) for row in set(elements[:, 1])]
    widest = max(len(set(elements[row, 0])) for row in rows)
    rows = [row for row in rows if len(set(elements[row, 0])) == widest]
    used = np.concatenate(rows)

    cycles = extractor.range_m / setup.range_bin_m
    dft = np.exp(-2j * np.pi * np.outer(np.arange(setup.samples), cycles) / setup.samples)
    chirps = [cube * hann(setup.samples) @ dft * (cycles < setup.samples) for cube in cubes]
    background = chirps[0].mean(axis=0)
    for earlier in chirps[:-1]:
        background += (1 - np.exp(-setup.period_ms / 150)) * (earlier.mean(axis=0) - background)
    bins = np.fft.fftshift(np.fft.fftfreq(loops, 1 / loops))

    def spectrum(clutter):
        cells = np.fft.fft((chirps[-1] - clutter) * hann(loops)[:, None, None, None], axis=0)
        turns = np.outer(bins, np.arange(slots)) / (loops * slots)
        cells = np.fft.fftshift(cells, 0) * np.exp(-2j * np.pi * turns)[..., None, None]
        return (cells * np.array(signs)[:, None]).reshape(loops, slots * 4, -1)

    def beams(cells):
        sines = np.sin(np.radians(extractor.azimuth_deg))
        weights = np.exp(-1j * np.pi * np.outer(elements[:, 0], sines))
        each = [np.einsum("dcr,ca->dra", cells[:, row], weights[row]) / len(row) for row in rows]
        return np.mean(np.abs(each) ** 2, axis=0)

    moving, changed = spectrum(chirps[-1].mean(axis=0)), beams(spectrum(background))
    steps = np.diff(chirps[-1], axis=0).reshape(loops - 1, slots * 4, -1)[:, used]
    return {
        "range_angle": beams(moving).sum(axis=0),
        "range_doppler": np.mean(np.abs(moving[:, used]) ** 2, axis=1).T,
        "range_profile": np.mean(np.abs(steps) ** 2, axis=(0, 1)),
        "changed": changed.sum(axis=0),
        "flow": np.tensordot(extractor.velocity_mps, changed, 1),
    }


@pytest.mark.parametrize(
    "grid", [None, mmgesture.MapGrid(range_bins=70, range_step_m=0.031, angle_bins=45)]
)
@pytest.mark.parametrize("setup", SHAPES, ids=lambda s: f"{s.samples}x{s.loops}x{len(s.tx_order)}")
def test_maps_equal_a_plain_float64_reference(setup, grid, tmp_path):
    cubes = [
        setup.cube(
            [Target(0.5 + 0.04 * n, 0.8, 25), Target(0.9, -2, -10, 15), Target(0.7, counts=3000)],
            noise=30,
            seed=n,
        )
        for n in range(3)
    ]
    capture = mmgesture.open(setup.write(tmp_path, cubes), board=setup.board)
    extractor = mmgesture.MapExtractor(capture.radar, grid)
    maps = [extractor(frame) for frame in capture]
    for count in (1, 3):
        for name, expected in reference(setup, cubes[:count], extractor).items():
            found = getattr(maps[count - 1], name)
            np.testing.assert_allclose(found, expected, atol=1e-5 * np.abs(expected).max())


def test_maps_are_the_same_on_a_processor_with_short_vectors(tmp_path):
    code = (
        "import sys, pytest; from mmgesture import simd; assert simd.LANES == 8; "
        f"sys.exit(pytest.main([{__file__!r}, '-q', '-k', 'float64 and (96x50 or 225x20)']))"
    )
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | target, text=True)
    assert done.returncode == 0


@pytest.mark.parametrize("setup", SHAPES[:4])
def test_a_mover_lands_on_the_same_cell_whatever_the_settings(setup, tmp_path):
    cube = setup.cube([Target(0.84, -1.2, 22), Target(0.4, 0, -30, counts=8000)])
    capture = mmgesture.open(setup.write(tmp_path, [cube]), board=setup.board)
    extractor = mmgesture.MapExtractor(capture.radar)
    maps = extractor(capture[0])
    row, column = np.unravel_index(maps.range_angle.argmax(), (32, 32))
    assert (extractor.range_m[row], extractor.azimuth_deg[column]) == pytest.approx((0.84, 22))
    assert maps.range_profile.argmax() == row
    assert maps.flow[row, column] / maps.changed[row, column] == pytest.approx(-1.2, abs=0.03)


def test_the_noise_floor_is_measured(tmp_path):
    setup = Setup()
    capture = mmgesture.open(setup.write(tmp_path, [setup.cube([Target(1, 1)], noise=20)]))
    # Each window passes 1.5 bins of the noise.
    expected = 2 * 20**2 * 1.5 / setup.samples * 1.5 / setup.loops
    found = mmgesture.MapExtractor(capture.radar)(capture[0]).noise_power
    assert found == pytest.approx(expected, rel=0.15)


def test_features_do_not_depend_on_the_receivers_gain(tmp_path):
    setup = Setup()
    cube = setup.cube([Target(0.8, 0.5, 10, counts=100)], noise=10)
    capture = mmgesture.open(setup.write(tmp_path, [cube, 16 * cube]))
    quiet, loud = (MapRecipe().featurizer(capture.radar)(frame) for frame in capture)
    assert quiet.maps.max() > 100
    assert np.abs(quiet.maps.astype(int) - loud.maps).max() <= 1


def test_algorithm_1_keeps_long_runs_and_drops_clutter_and_ghosts(tmp_path):
    setup = Setup(idle_us=250)
    wall, creeping = Target(1.2, 0, 0, counts=4000), Target(0.3, 0.002, 0, counts=30)

    def moving(count):
        hands = [Target(1.0 - 0.03 * n, -0.6, 30, counts=300) for n in range(count)]
        ghosts = [replace(hand, range_m=1.3, azimuth_deg=-40, counts=60) for hand in hands]
        return [[wall, *pair] for pair in zip(hands, ghosts, strict=True)]

    scene = [[wall, creeping]] * 8 + moving(18) + [[wall]] * 8 + moving(14) + [[wall]] * 2
    path = setup.write(tmp_path, [setup.cube(t, noise=10, seed=n) for n, t in enumerate(scene)])
    capture = mmgesture.open(path)
    as_printed = DdfCtRecipe(shortest_s=0.75, pause_s=0)
    (clip,) = mmgesture.ddf_ct_features(capture, capture.radar, as_printed)
    assert len(mmgesture.ddf_ct_features(capture, capture.radar)) == 2

    assert (clip.start_s, clip.end_s) == pytest.approx((0.4, 1.3))
    assert (clip.range_time.shape, clip.range_angle.shape) == ((32, 32), (32, 32, 32))
    path_m = as_printed.grid.range_m[clip.range_time[:18].argmax(axis=1)]
    np.testing.assert_allclose(path_m, 1.0 - 0.03 * np.arange(18), atol=0.03)
    # An angle FFT of 32 puts 30 degrees in bin 16 + 8.
    assert set(clip.range_angle[:18].max(axis=1).argmax(axis=1)) == {24}
    assert not clip.range_angle[:, :, :16].any()
    assert not clip.range_angle[18:].any()
