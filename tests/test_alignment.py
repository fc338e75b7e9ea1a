import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from second_rig import write_rig_scene

import mmgesture
from mmgesture import InputError, Pose, Rig
from mmgesture.radar.rig import Clock
from mmgesture.simulation.echo import recordings
from mmgesture.tracking.alignment import Survey

BOARDS = {"radars": ("awr1642", "isk")}


@pytest.mark.parametrize(("yaw_deg", "start_s"), [(-45, 1.0), (0, -0.93)])
def test_calibrate_finds_the_pose_and_the_clock_and_track_uses_them(
    yaw_deg, start_s, command, tmp_path
):
    options = {"kind": "wave", "given": "nothing", "yaw_deg": yaw_deg, "start_s": start_s}
    truth = write_rig_scene(tmp_path, 11, **BOARDS, **options)
    given = [*truth.captures, "--rig", "rig.toml"]
    first, second = json.loads(command("calibrate", *given, "--json").stdout)["radars"]
    assert [first[name] for name in ("x_m", "y_m", "yaw_deg", "start_s")] == [0] * 4
    assert np.hypot(second["x_m"] - 0.45, second["y_m"]) < 0.03
    assert second["yaw_deg"] == pytest.approx(yaw_deg, abs=2)
    assert second["start_s"] == pytest.approx(start_s, abs=0.01)
    assert "start" not in truth.rig.read_text()
    assert mmgesture.load_rig(truth.rig).poses[1].x_m == pytest.approx(second["x_m"], abs=1e-3)

    rows = list(csv.DictReader(command("track", *given, "--plot", "path.png").stdout.splitlines()))
    rows = [row for row in rows if 1.5 < float(row["t_s"]) < 8.5]
    times_s, *found = np.array(
        [[row[name] for name in ("t_s", "x_m", "y_m", "vx_mps", "vy_mps")] for row in rows], float
    ).T
    true = np.hstack([truth.position_m(times_s)[:, :2], truth.velocity_mps(times_s)[:, :2]])
    assert len(rows) > 90
    assert np.sqrt(np.mean((np.transpose(found) - true) ** 2, axis=0)).max() < 0.05
    assert (tmp_path / "path.png").read_bytes().startswith(b"\x89PNG")


def test_echoes_from_the_first_pass_give_what_the_frames_would(tmp_path):
    truth = write_rig_scene(tmp_path, 18, gestures=2, start_s=-0.3, **BOARDS)
    capture = mmgesture.open(truth.captures, rig=truth.rig)
    kept, read = (
        [[x.time_s, *x.velocity_mps[:2]] for x in mmgesture.Tracker(capture.rig).run(frames)]
        for frames in (capture, iter(capture))
    )
    assert len(kept) > 20
    np.testing.assert_allclose(kept, read, atol=1e-6)


def test_three_radars_are_calibrated_together(tmp_path):
    truth = write_rig_scene(tmp_path, 12, kind="wave", radars=("isk", "awr1642", "isk"))
    found = mmgesture.calibrate(truth.captures, truth.rig)
    for pose, true in zip(found.rig.poses, truth.poses, strict=True):
        assert pose.position_m == pytest.approx([true[f"{axis}_m"] for axis in "xyz"], abs=0.05)
        assert pose.yaw_deg == pytest.approx(true["yaw_deg"], abs=2)
    assert [clock.start_s for clock in found.clocks] == pytest.approx(truth.start_s, abs=0.01)


@pytest.mark.parametrize("kind", ["line", "still"])
def test_poor_movement_is_refused_and_the_rig_is_left_alone(kind, tmp_path):
    truth = write_rig_scene(tmp_path, 13, kind=kind, given="nothing", **BOARDS)
    before = truth.rig.read_text()
    with pytest.raises(InputError, match="too poor"):
        mmgesture.calibrate(truth.captures, truth.rig, out=truth.rig)
    assert truth.rig.read_text() == before


@pytest.mark.parametrize("kind", ["wave", "gestures"])
def test_captures_of_different_times_are_refused(kind, tmp_path):
    one, other = (write_rig_scene(tmp_path / str(n), n, kind=kind, **BOARDS) for n in (14, 15))
    with pytest.raises(InputError, match="do not overlap in time"):
        list(mmgesture.open([one.captures[0], other.captures[1]], rig=one.rig))


def test_swapped_captures_of_equal_radars_are_refused(tmp_path):
    truth = write_rig_scene(tmp_path, 16, kind="wave", radars=("isk", "isk"), yaw_deg=-25)
    with pytest.raises(InputError, match="match the rig"):
        list(mmgesture.open(truth.captures[::-1], rig=truth.rig))


def test_without_movement_the_clocks_are_assumed_and_said_to_be(tmp_path, caplog):
    truth = write_rig_scene(tmp_path, 17, kind="wave", blocked=(1, -1.0), **BOARDS)
    assert mmgesture.open(truth.captures, rig=truth.rig).clocks == (Clock(), Clock())
    assert "pass --start" in caplog.text


def test_drift_is_found_in_a_long_recording():
    settings = replace(mmgesture.ddf_ct_radar().settings, loops=32, samples_per_chirp=32)
    settings = replace(settings, sample_rate_hz=1e6, slope_hz_per_s=50e12, frame_period_s=0.1)
    radar = replace(mmgesture.ddf_ct_radar(), settings=replace(settings, idle_time_s=400e-6))
    rig = Rig((radar, radar), (Pose(), Pose(x_m=0.5, y_m=0, yaw_deg=-20)))
    scene = mmgesture.random_scene(3, gestures=80, rig=rig, distance_m=0.7)
    clock = Clock(2.5, 250.0)
    streams = recordings(replace(scene, clocks=(Clock(), clock)), rig, 0)
    own = [(replace(x, time_s=0.1 * n) for n, x in enumerate(stream)) for stream in streams]
    _, found = Survey(rig, own, "ab").clocks()
    ends_s = np.array([0, scene.duration_s])
    assert np.ptp(clock(ends_s) - ends_s) > 0.04
    assert found(ends_s) == pytest.approx(clock(ends_s), abs=0.01)
