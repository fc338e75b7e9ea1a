import json
from dataclasses import replace

import numpy as np
import pytest
from second_formats import float_packet
from second_rig import write_rig_scene

import mmgesture
from mmgesture import InputError, Pose, Rig
from mmgesture.dsp.fixtures import FixtureFilter
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import resample

WAYS = {"push": (0, -1, 0), "swipe_left": (1, 0, 0), "up": (0, 0, 1)}


def performance(gestures, rng, period_s=0.05):
    """Points of a hand that makes each stroke after a rest, before a room that never moves."""
    home_m, room = rng.uniform([-0.3, 0.5, -0.1], [0.3, 1.0, 0.1]), [(0.4, 2.0, 0, 0, 30)]
    rest = [room] * round(1 / period_s)
    frames = list(rest)
    for gesture in gestures:
        way, count = np.array(WAYS[gesture]) * rng.uniform(0.25, 0.4), round(0.7 / period_s)
        for share in np.linspace(-0.5, 0.5, count):
            places_m = home_m + share * way + rng.normal(0, 0.02, (rng.integers(2, 9), 3))
            speeds = places_m @ way / 0.7 / np.linalg.norm(places_m, axis=1) + rng.normal(0, 0.05)
            frames.append([*room, *((*x, v, 20) for x, v in zip(places_m, speeds, strict=True))])
        frames += rest
    return frames


def test_points_are_imported_learned_and_recognised_at_another_frame_rate(tmp_path, command):
    rng = np.random.default_rng(0)
    for person, gesture, number in np.ndindex(5, 3, 4):
        path = tmp_path / "clips" / f"p{person}" / list(WAYS)[gesture] / f"{number}.csv"
        path.parent.mkdir(parents=True, exist_ok=True)
        frames = performance([list(WAYS)[gesture]], rng)
        rows = (",".join(map(str, (n, *x))) for n, frame in enumerate(frames) for x in frame)
        path.write_text("\n".join(["frame,x,y,z,doppler,snr", *rows]))
    command("import", "clips", "set", "--frame-period", 0.05)
    dataset = mmgesture.Dataset.open(tmp_path / "set")
    (found,) = dataset.recordings[0].segments
    assert (found.start_s, found.end_s) == pytest.approx((1.0, 1.7), abs=0.06)
    model = mmgesture.train(dataset.without_people(["p4"]), epochs=6)
    assert mmgesture.evaluate(dataset.of_people(["p4"]), model).accuracy == 1
    model.save(tmp_path / "my.mmg")

    script = ["up", "push", "swipe_left", "push"]
    packets = (float_packet(*each) for each in enumerate(performance(script, rng, 0.04)))
    (tmp_path / "take.dat").write_bytes(b"".join(packets))
    given = ("recognize", "take.dat", "--frame-period", 0.04, "--json")
    lines = command(*given, "--model", "my.mmg").stdout.splitlines()
    assert [json.loads(line)["gesture"] for line in lines] == script
    assert "only points" in command(*given, "--model", "hand6", fails=True).stderr
    with pytest.raises(InputError, match="takes a firmware's points"):
        mmgesture.Recognizer(mmgesture.ddf_ct_radar(), model)


def test_a_room_is_left_out_and_a_hand_without_doppler_kept():
    keep = FixtureFilter(0.1)
    for step in range(6):
        found = keep(np.array([[0.3, 1.5, 0, 0, 20], [0.07 * step, 0.5, 0, 0, 20]]))
        assert found[:, 1].tolist() == [0.5] * (step > 0)


def test_a_step_mixes_whole_points_in_proportion():
    sets = np.arange(1, 3)[:, None, None, None] * np.ones((2, 7, 32, 1), np.float32)
    frames, edges_s = Features(sets, sets[:, 0, :, 0]), np.array([0, 1.0, 2.0])
    mixed, beyond = resample(frames, edges_s, np.array([2 / 3, 2.0, 3.0])).maps
    assert np.all(mixed == mixed[0])
    assert np.bincount(mixed[0, :, 0].astype(int)).tolist() == pytest.approx([0, 8, 24], abs=1)
    assert not beyond.any()


def test_the_simulators_uart_stream_shows_its_scene_on_a_firmwares_bins(tmp_path, command):
    command("simulate", "take.dat", "--gestures", "push", "--distance", 0.6, "--seed", 3)
    capture = mmgesture.open(tmp_path / "take.dat")
    settings, points = capture.radar.settings, capture.points.astype(float)
    range_m = np.linalg.norm(points[:, :3], axis=1)
    for bins in (
        range_m / settings.range_resolution_m,
        points[:, 3] / settings.velocity_resolution_mps,
        points[:, 0] / range_m * 32,
    ):
        np.testing.assert_allclose(bins, np.rint(bins), atol=1e-3)
    scene = mmgesture.random_scene(3, gestures=["push"], distance_m=0.6)
    middle_s = (scene.truth[0].start_s + scene.truth[0].end_s) / 2
    frame = capture[round(middle_s / capture.frame_period_s)]
    off_m = np.linalg.norm(frame.points[:, :2] - scene.hand_m(np.array([middle_s]))[0, :2], axis=1)
    assert off_m.min() < 0.07
    assert frame.points[off_m.argmin(), 3] < -0.1


def test_two_radars_points_are_calibrated_and_tracked(tmp_path):
    truth = write_rig_scene(
        tmp_path, 31, kind="wave", radars=("awr1642", "isk"), yaw_deg=-25, start_s=0.4
    )
    paths = [tmp_path / "left.dat", tmp_path / "right.dat"]
    radars = mmgesture.load_rig(truth.rig).radars
    for path, source, radar in zip(paths, truth.captures, radars, strict=True):
        frames = mmgesture.Firmware().run(mmgesture.open(source, config=radar))
        path.write_bytes(b"".join(float_packet(n, x.points) for n, x in enumerate(frames)))
    found = mmgesture.calibrate(paths, truth.rig, out=truth.rig)
    pose = found.rig.poses[1]
    assert np.hypot(pose.x_m - 0.45, pose.y_m) < 0.04
    assert (pose.yaw_deg, 200 * found.clocks[1].start_s) == pytest.approx((-25, 80), abs=3)

    bare = [mmgesture.PointRadar(radar.frame_period_s) for radar in radars]
    for rig in (truth.rig, Rig(bare, (Pose(), replace(pose, x_m=None, y_m=None)))):
        capture = mmgesture.open(paths, rig=rig)
        states = [x for x in mmgesture.Tracker(capture.rig).run(capture) if 1.5 < x.time_s < 8.5]
        true_mps = truth.velocity_mps(np.array([x.time_s for x in states]))
        errors = np.array([x.velocity_mps for x in states])[:, :2] - true_mps[:, :2]
        assert len(states) > 90
        assert np.sqrt(np.mean(errors**2)) < 0.08
