"""Mistakes in a rig give right results or a refusal that names them, and never mirrored ones."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import second_rig
from second_formats import float_packet
from second_rig import write_rig_scene

import mmgesture
from mmgesture import InputError, PaperTracker, Pose, Recognizer, Rig, Tracker
from mmgesture.formats.rig_file import write_poses
from mmgesture.sources.capture import Capture

TWINS = {"radars": ("isk", "isk"), "yaw_deg": -30, "start_s": 0.2, "given": "pose"}
CAUSES = {"swapped": "swapped order", "sign": "wrong sign", "no yaw": "yaw_deg seems to be missing"}


@pytest.fixture(scope="module")
def swipe(tmp_path_factory):
    return write_rig_scene(tmp_path_factory.mktemp("swipe"), 41, gestures=["swipe_left"], **TWINS)


@pytest.fixture(scope="module")
def wave(tmp_path_factory):
    return write_rig_scene(tmp_path_factory.mktemp("wave"), 42, kind="wave", **TWINS)


def mistaken(truth, fault, *, is_placed, has_start=False, paths=None):
    rig, paths = mmgesture.load_rig(truth.rig), paths or truth.captures
    pose = rig.poses[1] if is_placed else rig.poses[1].unplaced()
    pose = replace(pose, yaw_deg=pose.yaw_deg * {"sign": -1, "no yaw": 0}.get(fault, 1))
    step = -1 if fault == "swapped" else 1
    start_s = truth.start_s[::step] if has_start else None
    return mmgesture.open(paths[::step], rig=Rig(rig.radars, (Pose(), pose)), start_s=start_s)


def gestures(capture):
    return [event.gesture for event in Recognizer(capture.rig).run(capture)]


def error_mps(truth, states):
    states = [x for x in states if 1.5 < x.time_s < 8.5]
    assert len(states) > 90
    true_mps = truth.velocity_mps(np.array([x.time_s for x in states]))
    return np.sqrt(np.mean((np.array([x.velocity_mps for x in states]) - true_mps)[:, :2] ** 2))


@pytest.mark.parametrize("has_start", [False, True])
@pytest.mark.parametrize("is_placed", [False, True])
@pytest.mark.parametrize("fault", CAUSES)
def test_one_swipe_is_right_or_refused_with_the_cause(swipe, fault, is_placed, has_start, caplog):
    capture = mistaken(swipe, fault, is_placed=is_placed, has_start=has_start)
    try:
        assert gestures(capture) == ["swipe_left"]
        said = caplog.text
    except InputError as error:
        said = str(error)
    assert CAUSES[fault] in said


@pytest.mark.parametrize("is_placed", [False, True])
@pytest.mark.parametrize("fault", CAUSES)
def test_a_stream_is_refused_before_its_first_event(swipe, fault, is_placed):
    capture = mistaken(swipe, fault, is_placed=is_placed, has_start=True)
    recognizer, frames, events = Recognizer(capture.given_rig), iter(capture), []
    with pytest.raises(InputError, match=CAUSES[fault]):
        for frame in frames:
            events += recognizer.push(frame)
    assert events == []
    with pytest.raises(InputError, match="does not match the rig"):
        recognizer.push(next(frames))


@pytest.mark.parametrize(
    ("fault", "is_placed", "has_start"),
    [
        ("sign", False, False),
        ("sign", True, True),
        ("no yaw", False, True),
        ("no yaw", True, False),
    ],
)
def test_waving_gives_the_pose_that_the_rig_has_wrong(wave, fault, is_placed, has_start, caplog):
    capture = mistaken(wave, fault, is_placed=is_placed, has_start=has_start)
    assert error_mps(wave, Tracker(capture.rig).run(capture)) < 0.05
    assert capture.rig.poses[1].yaw_deg == pytest.approx(-30, abs=2)
    assert caplog.text.count(CAUSES[fault]) == caplog.text.count("mmgesture calibrate") == 1


@pytest.mark.parametrize("tracker", [Tracker, PaperTracker])
def test_swapped_waving_is_refused_by_either_tracker(wave, tracker):
    capture = mistaken(wave, "swapped", is_placed=True, has_start=True)
    with pytest.raises(InputError, match="radars 1 and 2 seem to be in swapped order"):
        tracker(capture.given_rig).run(capture)


def test_a_tracker_that_holds_the_wrong_rig_refuses_a_mended_capture(wave):
    capture = mistaken(wave, "sign", is_placed=False, has_start=True)
    with pytest.raises(InputError, match="wrong sign"):
        list(Tracker(capture.given_rig).run(capture))


def test_the_papers_chain_takes_the_yaw_that_was_found(wave):
    capture = mistaken(wave, "sign", is_placed=False, has_start=True)
    sound = mistaken(wave, None, is_placed=False, has_start=True)
    found, right = (error_mps(wave, PaperTracker(x.given_rig).run(x)) for x in (capture, sound))
    assert found == pytest.approx(right, rel=0.1)


def test_a_wrong_start_is_not_blamed_on_the_rig(wave):
    # In loops, this delay looks like a yaw.
    with pytest.raises(InputError, match=r"began at 0\.20 s"):
        mmgesture.open(wave.captures, rig=wave.rig, start_s=[-0.2]).check()


@pytest.mark.parametrize("is_placed", [False, True])
def test_a_careful_users_rig_is_used_as_given(swipe, is_placed, caplog):
    pose = Pose(x_m=0.48, y_m=-0.03, yaw_deg=-25.5)
    poses = Pose(), pose if is_placed else pose.unplaced()
    rig = replace(mmgesture.load_rig(swipe.rig), poses=poses)
    capture = mmgesture.open(swipe.captures, rig=rig)
    assert (gestures(capture), capture.rig, caplog.text) == (["swipe_left"], rig, "")
    assert [x.gesture for x in Recognizer(rig).run(iter(capture))] == ["swipe_left"]


@pytest.mark.parametrize("fault", ["swapped", "sign"])
def test_points_are_checked_too(swipe, fault, tmp_path):
    paths, radars = [tmp_path / "a.dat", tmp_path / "b.dat"], mmgesture.load_rig(swipe.rig).radars
    for path, source, radar in zip(paths, swipe.captures, radars, strict=True):
        frames = mmgesture.Firmware().run(mmgesture.open(source, config=radar))
        path.write_bytes(b"".join(float_packet(n, x.points) for n, x in enumerate(frames)))
    assert gestures(mistaken(swipe, None, is_placed=False, paths=paths)) == ["swipe_left"]
    with pytest.raises(InputError, match=CAUSES[fault]):
        gestures(mistaken(swipe, fault, is_placed=False, paths=paths))


def test_the_papers_rig_with_the_wrong_sign():
    rig = mmgesture.load_rig("dual-radar")
    scene = mmgesture.random_scene(2, gestures=["swipe_right"], rig=rig, distance_m=0.8)
    wrong = replace(rig, poses=(Pose(), Pose(yaw_deg=20)))
    with pytest.raises(InputError, match="wrong sign"):
        next(Recognizer(wrong).run(mmgesture.simulate(scene, rig, 0)))


def test_swapped_clips_are_not_imported(swipe, tmp_path):
    (clip := tmp_path / "clips/swipe_left/1").mkdir(parents=True)
    for name, path in zip("ba", swipe.captures, strict=True):
        shutil.copy(path, clip / f"{name}.bin")
    with pytest.raises(InputError, match="swapped order"):
        mmgesture.import_folders(tmp_path / "clips", tmp_path / "set", rig=swipe.rig)


@pytest.mark.parametrize("tracker", [Tracker, PaperTracker])
def test_trackers_refuse_a_capture_with_a_fatal_trouble(swipe, tracker, monkeypatch):
    trouble = mmgesture.errors.Trouble("clipping", "is saturated.", is_fatal=True)
    monkeypatch.setattr(Capture, "troubles", (trouble,))
    capture = mmgesture.open(swipe.captures, rig=swipe.rig)
    with pytest.raises(InputError, match="is saturated"):
        list(tracker(capture.rig).run(capture))


@pytest.mark.parametrize("turned", [(0,), (1,), (0, 1)])
def test_boards_that_are_upside_down_are_tracked(turned, tmp_path, monkeypatch, caplog):
    upright, made = second_rig._radar, []

    def mounted(*arguments):
        radar = upright(*arguments)
        if len(made) in turned:
            radar.axes = radar.axes * [[-1], [1], [-1]]
        made.append(radar)
        return radar

    monkeypatch.setattr(second_rig, "_radar", mounted)
    truth = write_rig_scene(tmp_path, 43, kind="wave", **TWINS)
    rig = mmgesture.load_rig(truth.rig)
    poses = [replace(x.unplaced(), roll_deg=180 * (n in turned)) for n, x in enumerate(rig.poses)]
    capture = mmgesture.open(truth.captures, rig=replace(rig, poses=tuple(poses)))
    states = list(Tracker(capture.rig).run(capture))
    assert error_mps(truth, states) < 0.05
    off_m = [x.position_m for x in states] - truth.position_m(np.array([x.time_s for x in states]))
    assert np.median(np.abs(off_m), axis=0).max() < 0.05
    assert caplog.text == ""


@pytest.mark.parametrize("start_s", [None, [0.2]])
def test_each_frame_is_mended_once(swipe, start_s, monkeypatch):
    mended = []
    for module in ("tracking.tracker", "tracking.alignment", "features.feeds"):
        monkeypatch.setattr(f"mmgesture.{module}.mended", lambda x: mended.append(x.time_s) or x)
    capture = mmgesture.open(swipe.captures, rig=swipe.rig, start_s=start_s)
    gestures(capture)
    assert len(mended) == sum(map(len, capture.captures))
    for consumer in (Tracker, Recognizer):
        mended.clear()
        list(consumer(capture.rig).run(iter(capture)))
        assert mended == [frame.time_s for frame in capture]


RIG = """\
Büro, 20° nach innen
[[radar]]
pitch_deg = 1,5  # geschätzt

[[radar]]  # rechts, größer
yaw_deg = -20,0  # ±5°
x_m = 0.4
y_m = 0  # bündig"""


@pytest.mark.parametrize(
    ("encoding", "ending"), [("cp1252", "\r\n"), ("utf-8-sig", "\r\n"), ("utf-8", "\n")]
)
def test_saving_poses_changes_nothing_else(encoding, ending, tmp_path):
    (path := tmp_path / "rig.toml").write_bytes(RIG.replace("\n", ending).encode(encoding))
    write_poses(path, [Pose(), Pose(x_m=0.5, y_m=0.02, yaw_deg=-31)], path, overwrite=True)
    expected = RIG.replace("-20,0", "-31.0").replace("0.4", "0.5").replace("= 0 ", "= 0.02 ")
    expected += "\nz_m = 0.0\n"
    assert path.read_bytes() == expected.replace("\n", ending).encode(encoding)


def test_calibrate_saves_through_a_link(wave, tmp_path):
    (tmp_path / "kept").mkdir()
    target, link = tmp_path / "kept/rig.toml", wave.rig.with_name("link.toml")
    target.write_text(wave.rig.read_text().replace("-30.0", "0"))
    link.symlink_to(target)
    mmgesture.calibrate(wave.captures, link, out=link)
    mmgesture.calibrate(wave.captures, link, out=target.with_name("copy.toml"))
    assert link.is_symlink()
    for path in (link, target.with_name("copy.toml")):
        assert mmgesture.load_rig(path).poses[1].yaw_deg == pytest.approx(-30, abs=2)
