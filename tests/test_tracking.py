import itertools
from dataclasses import replace

import numpy as np
import pytest
from second_rig import write_rig_scene
from textbook import Setup, Target

import mmgesture
from mmgesture import AdcFrame, Pose, Rig, Tracker
from mmgesture.dsp.points import Points
from mmgesture.tracking.dual_radar import neighbouring_points, synthesise_velocity
from mmgesture.tracking.echoes import EchoFinder

# Table 2 of the dual-radar paper: bins of 11.7 cm and 0.037 m/s, wrapping at 1.17 m/s.
AOP = Setup("iwr6843aop", (0, 1, 2), 60, 79.987, 8000, 128, 64, 300, 6, 50, 100)
SMALL = replace(AOP, samples=32, ksps=2000)
WALL = Target(1.3, counts=9000)


@pytest.fixture(scope="module")
def radar(tmp_path_factory):
    path = tmp_path_factory.mktemp("radar") / "aop.cfg"
    path.write_text(SMALL.cfg())
    return mmgesture.load_radar(path, board="iwr6843aop")


def planted(radar, poses, start_m, velocity_mps, frames=6):
    """A point in uniform motion, seen by radars that fire 37 ms apart."""
    for frame, (index, pose) in itertools.product(range(frames), enumerate(poses)):
        time_s = 0.1 * frame + 0.037 * index
        place_m = np.add(start_m, np.multiply(velocity_mps, time_s + 0.0336)) - pose.position_m
        ray = place_m / np.linalg.norm(place_m)
        azimuth, _, elevation = np.degrees(np.arcsin(pose.axes @ ray))
        point = Target(np.linalg.norm(place_m), ray @ velocity_mps, azimuth, elevation, 100)
        yield AdcFrame.from_samples(radar, time_s, SMALL.cube([point, WALL], seed=frame), index)


@pytest.mark.parametrize("speed_mps", [0.008, -0.02, 0.31, 1.16, -1.7, 2.6])
def test_an_echo_has_its_speed_far_below_a_bin_and_far_past_the_wrap(radar, speed_mps):
    cube = SMALL.cube([Target(0.62, speed_mps, 25, -10, 200), replace(WALL, range_m=0.6)])
    echoes = EchoFinder(radar)(AdcFrame.from_samples(radar, 0, cube))
    best = echoes[echoes["snr"].argmax()]
    assert best["velocity_mps"] == pytest.approx(speed_mps, rel=0.005, abs=0.001)
    assert best["range_m"] == pytest.approx(0.62, abs=0.015)
    assert (best["sine_x"], best["sine_z"]) == pytest.approx((0.423, -0.174), abs=0.02)


def test_echoes_follow_a_speed_that_changes_within_the_frame(radar):
    time_s = (np.arange(192).reshape(64, 3, 1, 1) - 95.5) * SMALL.chirp_s
    speeding = np.exp(4j * np.pi * 6.0 * time_s**2 / 2 / radar.settings.wavelength_m)
    cube = SMALL.cube([Target(0.7, 0.5)]) * speeding
    echoes = EchoFinder(radar)(AdcFrame.from_samples(radar, 0, cube))
    slope, middle = np.polyfit(
        echoes["time_s"] - 0.0336, echoes["velocity_mps"], 1, w=echoes["snr"]
    )
    assert (slope, middle) == pytest.approx((6.0, 0.5), rel=0.05)


def test_noise_and_silence_give_no_hand(radar):
    cubes = [SMALL.cube([WALL], noise=30, seed=seed) for seed in range(20)]
    cubes += [0 * cubes[0]] * 2
    frames = (AdcFrame.from_samples(radar, 0.1 * n, cube) for n, cube in enumerate(cubes))
    assert list(Tracker(radar).run(frames)) == []


@pytest.mark.parametrize("velocity_mps", [(0.4, -0.3, 0), (-2.5, 0, 0), (0, -1.6, 0), (0.04, 0, 0)])
def test_two_radars_give_the_vector_from_the_yaw_alone(radar, velocity_mps):
    poses = Pose(), Pose(x_m=0.45, y_m=0.05, yaw_deg=-30)
    start_m = np.array([0.2, 0.8, 0]) - 0.2 * np.array(velocity_mps)
    tracker = Tracker(Rig((radar,) * 2, (Pose(), Pose(yaw_deg=-30))))
    last = list(tracker.run(planted(radar, poses, start_m, velocity_mps, 4)))[-1]
    tolerance_mps = 0.005 + 0.04 * np.linalg.norm(velocity_mps)
    assert last.velocity_mps[:2] == pytest.approx(velocity_mps[:2], abs=tolerance_mps)
    assert last.position_m == pytest.approx(
        start_m + last.time_s * np.array(velocity_mps), abs=0.05
    )


def test_a_raised_third_radar_gives_the_vertical_speed(radar):
    poses = Pose(), Pose(x_m=0.5, y_m=0, yaw_deg=-20), Pose(x_m=0.2, y_m=0, z_m=0.4, roll_deg=90)
    frames = planted(radar, poses, (0.2, 0.9, -0.1), (0.2, -0.2, 0.5))
    last = list(Tracker(Rig((radar,) * 3, poses)).run(frames))[-1]
    assert last.velocity_mps == pytest.approx((0.2, -0.2, 0.5), abs=0.04)


def test_parallel_rays_widen_the_uncertainty_and_nothing_else(radar):
    errors = []
    for baseline_m in (0.5, 0.0):
        poses = Pose(), Pose(x_m=baseline_m, y_m=0)
        frames = planted(radar, poses, (0, 0.8, 0), (0.3, 0.2, 0), 8)
        last = list(Tracker(Rig((radar,) * 2, poses)).run(frames))[-1]
        assert abs(last.velocity_mps[0] - 0.3) < 2 * last.velocity_error_mps[0] < 0.6
        assert last.velocity_mps[1] == pytest.approx(0.2, abs=0.05)
        errors.append(last.velocity_error_mps[0])
    assert errors[1] > 3 * errors[0]


def test_frames_out_of_order_or_from_elsewhere_are_refused(radar):
    first, second = planted(radar, [Pose()], (0, 0.8, 0), (0, 1, 0), 2)
    tracker = Tracker(radar)
    tracker.push(second)
    with pytest.raises(mmgesture.InputError, match="does not come after"):
        tracker.push(first)
    with pytest.raises(mmgesture.InputError, match="radar_index 1"):
        tracker.push(replace(second, radar_index=1))


def scene(folder, seed, **options):
    truth = write_rig_scene(folder, seed, **({"radars": ("aop", "aop")} | options))
    return truth, mmgesture.open(truth.captures, rig=truth.rig)


def rms_error_mps(truth, states, *, after_s=1.0, hand=0):
    kept = [x for x in states if after_s < x.time_s < truth.duration_s - 1 and x.hand == hand]
    assert len(kept) > 0.9 * 10 * (truth.duration_s - 1 - after_s)
    found_mps = np.array([x.velocity_mps for x in kept])
    errors = found_mps - truth.velocity_mps(np.array([x.time_s for x in kept]))
    return np.sqrt(np.mean(np.sum(errors[:, :2] ** 2, axis=1)))


def test_the_papers_rig_is_tracked_twice_as_well_as_by_the_papers_chain(tmp_path):
    truth, capture = scene(tmp_path, 1, kind="wave", radars=("aop", "cascade"))
    ours = rms_error_mps(truth, Tracker(capture.rig).run(capture))
    papers = rms_error_mps(truth, mmgesture.PaperTracker(capture.rig).run(capture))
    assert ours < 0.05
    assert 2 * ours < papers < 0.5
    for path in tmp_path.rglob("*.bin"):
        path.unlink()


def test_no_state_depends_on_a_later_frame(tmp_path):
    _, capture = scene(tmp_path, 2, kind="wave", radars=("awr1642", "isk"))
    frames = list(capture)
    states = list(Tracker(capture.rig).run(frames))
    for state in states[20:100:30]:
        last = list(Tracker(capture.rig).run(x for x in frames if x.time_s <= state.time_s))[-1]
        np.testing.assert_array_equal(last.velocity_mps, state.velocity_mps)
        assert last.time_s == state.time_s


@pytest.mark.parametrize("lost", [0, 1])
@pytest.mark.parametrize("how", ["blocked", "silent"])
def test_losing_a_radar_degrades_the_estimate_and_says_so(how, lost, tmp_path):
    truth, capture = scene(
        tmp_path, 3, kind="wave", blocked=(lost, 5.0) * (how == "blocked") or None
    )
    frames = (x for x in capture if how == "blocked" or x.radar_index != lost or x.time_s < 5)
    states = list(Tracker(capture.rig).run(frames))
    assert rms_error_mps(truth, states, after_s=5) < 0.3
    early, late = (
        np.median([x.velocity_error_mps[0] for x in states if start_s < x.time_s < start_s + 3])
        for start_s in (1, 6)
    )
    assert late > 2 * early


def test_a_third_radar_helps_and_its_loss_does_no_harm(tmp_path):
    truth, three = scene(tmp_path, 4, kind="wave", radars=("aop",) * 3, blocked=(2, 6.0))
    two = mmgesture.open(truth.captures[:2], rig=Rig(three.rig.radars[:2], three.rig.poses[:2]))
    runs = [list(Tracker(each.rig).run(each)) for each in (three, two)]

    def vertical(states):
        kept = [x for x in states if 1 < x.time_s < 6]
        true_mps = truth.velocity_mps(np.array([x.time_s for x in kept]))
        return np.std([x.velocity_mps[2] for x in kept] - true_mps[:, 2])

    assert vertical(runs[0]) < 0.8 * vertical(runs[1])
    blocked, pair = (rms_error_mps(truth, states, after_s=6.3) for states in runs)
    assert blocked < 1.1 * pair


@pytest.mark.parametrize(("kind", "distance_m"), [("fast", 0.8), ("fingertip", 0.4)])
def test_the_fastest_and_the_smallest_strokes_keep_their_direction(kind, distance_m, tmp_path):
    truth, capture = scene(tmp_path, 5, kind=kind, distance_m=distance_m, gestures=4)
    states = list(Tracker(capture.rig).run(capture))
    names = {"swipe_left": 1, "pull": 1j, "swipe_right": -1, "push": -1j}
    for name, start_s, end_s, _ in truth.gestures:
        moved = sum(complex(*x.velocity_mps[:2]) for x in states if start_s < x.time_s < end_s)
        assert abs(np.angle(moved / names[name], deg=True)) < 45


def test_hands_keep_their_numbers_when_their_paths_cross(tmp_path):
    truth, capture = scene(tmp_path, 6, kind="crossing", radars=("awr1642", "isk"))
    states = list(Tracker(capture.rig).run(capture))
    start_s, end_s = max(x[1] for x in truth.gestures), min(x[2] for x in truth.gestures)
    owners = {0: set(), 1: set()}
    for state in (x for x in states if start_s + 0.2 < x.time_s < end_s):
        places_m = [truth.position_m(np.array([state.time_s]), hand)[0] for hand in (0, 1)]
        if abs(places_m[0][0] - places_m[1][0]) > 0.15:
            owners[state.hand].add(np.linalg.norm(places_m - state.position_m, axis=1).argmin())
    assert sorted(map(sorted, owners.values())) == [[0], [1]]


def test_algorithm_1_grows_from_the_strongest_of_the_nearest_points():
    #            anchor  side    side    corner   weaker, as near   stronger, farther
    cells = [(5, 3, 9), (5, 4, 2), (6, 4, 1), (7, 5, 1), (5, -8, 8), (9, 3, 99)]
    range_bin, doppler_bin, power = np.array(cells).T
    points = Points(*[power] * 6, range_bin, doppler_bin)
    assert neighbouring_points(points).tolist() == [True] * 3 + [False] * 3


def test_the_papers_synthesis_recovers_a_vector_and_survives_parallel_rays():
    # 0.5 m/s along x, seen from 30 degrees on one side and 20 on the other.
    found = synthesise_velocity(np.array([0.25, -0.171]), np.array([30, -20]))
    assert found == pytest.approx([0.5, 0], abs=1e-3)
    found = synthesise_velocity(np.array([0.3, 0.32]), np.array([0, 0.2]))
    assert found == pytest.approx([0, 0.31], abs=1e-3)
