import numpy as np
import pytest
from textbook import Setup, Target

import mmgesture
from mmgesture.dsp.cfar import cfar, local_noise

SETUPS = {
    "1 TX": Setup(tx_order=(0,)),
    "2 TX, Q first": Setup(q_first=True),
    "3 TX": Setup("iwr6843isk", (0, 2, 1), start_ghz=60),
    "3 TX in order": Setup("awr1843", (0, 1, 2), loops=48),
    "4 lanes": Setup("awr1443", (0, 2, 1), samples=100, lanes=4),
    "AOP": Setup("iwr6843aop", (0, 1, 2), start_ghz=60),
    "ODS": Setup("iwr6843ods", (0, 1, 2), start_ghz=60),
}


def assert_recovered(setup, targets, folder):
    path = setup.write(folder, [setup.cube(targets)])
    peaks = mmgesture.inspect(path, board=setup.board).frame.peaks
    assert len(peaks) >= len(targets)
    for target, peak in zip(targets, peaks, strict=False):
        assert peak.range_m == pytest.approx(target.range_m, abs=setup.range_bin_m / 2)
        assert peak.velocity_mps == pytest.approx(
            target.velocity_mps, abs=setup.velocity_bin_mps / 2
        )
        assert peak.azimuth_deg == pytest.approx(target.azimuth_deg, abs=1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", SETUPS)
def test_planted_targets_come_back_strongest_first(name, seed, tmp_path):
    setup, rng = SETUPS[name], np.random.default_rng(seed)
    limit_mps = setup.velocity_bin_mps * setup.loops / 2
    ranges_m = rng.permutation([0.6, 1.7, 3.1]) + rng.uniform(-0.2, 0.2, 3)
    speeds_mps = limit_mps * rng.permutation([0, rng.uniform(0.6, 0.93), -rng.uniform(0.05, 0.93)])
    targets = [
        Target(range_m, speed_mps, rng.uniform(-55, 55), rng.uniform(-20, 20), counts)
        for range_m, speed_mps, counts in zip(ranges_m, speeds_mps, (3000, 1200, 500), strict=True)
    ]
    assert_recovered(setup, targets, tmp_path)


@pytest.mark.parametrize("limits", [-2.4, -1.3, 1.15, 1.9, 2.6])
@pytest.mark.parametrize("name", ["3 TX", "3 TX in order", "AOP", "ODS"])
def test_targets_past_the_speed_limit_are_unwrapped_on_3_tx(name, limits, tmp_path):
    setup = SETUPS[name]
    speed_mps = limits * setup.velocity_bin_mps * setup.loops / 2
    assert_recovered(setup, [Target(1.5, speed_mps, 13 * limits)], tmp_path)


def test_clutter_removal_uncovers_a_mover_beside_a_wall(tmp_path):
    setup = Setup()
    path = setup.write(tmp_path, [setup.cube([Target(1, counts=9000), Target(1, 0.35, 20, 0, 40)])])
    view = mmgesture.inspect(path, board="awr1642").frame
    assert view.peaks[0].velocity_mps == pytest.approx(0, abs=0.01)
    assert view.moving_peaks[0].velocity_mps == pytest.approx(0.35, abs=0.05)
    assert view.moving_peaks[0].azimuth_deg == pytest.approx(20, abs=1)


def test_noise_has_no_peaks(tmp_path):
    path = Setup().write(tmp_path, [Setup().cube([], noise=20)])
    assert mmgesture.inspect(path, board="awr1642").frame.peaks == []


def test_cfar_noise_is_the_mean_of_the_training_ring():
    power = np.random.default_rng(0).exponential(size=(16, 40))
    ring = [
        power[(1 + down) % 16, 20 + across]
        for down in range(-6, 7)
        for across in range(-6, 7)
        if max(abs(down), abs(across)) > 2
    ]
    assert local_noise(power)[1, 20] == pytest.approx(np.mean(ring))


def test_cfar_follows_a_sloping_noise_floor():
    power = np.random.default_rng(1).exponential(size=(32, 128)) * np.logspace(3, 0, 128)
    power[0, 120], power[17, 10] = 60, 25_000
    assert np.argwhere(cfar(power)).tolist() == [[0, 120], [17, 10]]
