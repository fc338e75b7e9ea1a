import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import Setup, Target

import mmgesture
from mmgesture import InputError, Pose, Rig
from mmgesture.formats.manifest import read_manifest
from mmgesture.formats.rig_file import write_poses

RIG = """\
# On the desk
[[radar]]
config = "left.cfg"
board = "iwr6843aop"

[[radar]]
config = "sub/right.cfg"  # the new one
board = "awr1642"
yaw_deg = -20
"""
LEFT = Setup(board="iwr6843aop", tx_order=(0, 1, 2), start_ghz=60, samples=64, loops=16)
RIGHT = Setup(samples=64, loops=20)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sub").mkdir()
    LEFT.write(tmp_path, [LEFT.cube([Target(1)])] * 7, "left")
    RIGHT.write(tmp_path / "sub", [RIGHT.cube([Target(1)])] * 7, "right")
    (tmp_path / "rig.toml").write_text(RIG)
    return tmp_path


@pytest.mark.parametrize(
    ("pose", "boresight", "right"),
    [
        (Pose(yaw_deg=90), [1, 0, 0], [0, -1, 0]),
        (Pose(pitch_deg=90), [0, 0, 1], [1, 0, 0]),
        (Pose(roll_deg=90), [0, 1, 0], [0, 0, -1]),
        (Pose(yaw_deg=90, pitch_deg=30, roll_deg=90), [0.866, 0, 0.5], [0.5, 0, -0.866]),
    ],
)
def test_yaw_pitch_and_roll_turn_the_documented_way(pose, boresight, right):
    np.testing.assert_allclose(pose.axes[:2], [right, boresight], atol=1e-3)


def test_poses_are_kept_in_the_first_radars_level_axes():
    poses = Pose(x_m=1, y_m=1, yaw_deg=90, pitch_deg=10), Pose(x_m=1, y_m=0.5, yaw_deg=70)
    first, second = Rig((mmgesture.ddf_ct_radar(),) * 2, poses).poses
    assert first == Pose(x_m=0, y_m=0, pitch_deg=10)
    assert (*second.position_m, second.yaw_deg) == pytest.approx((0.5, 0, 0, -20))


def test_the_papers_rig_has_the_limits_that_its_tables_imply():
    aop, cascade = (radar.settings for radar in mmgesture.load_rig("dual-radar").radars)
    assert (aop.range_resolution_m, cascade.range_resolution_m) == pytest.approx((0.117,) * 2, 2e-3)
    assert (aop.max_velocity_mps, cascade.max_velocity_mps) == pytest.approx((1.17, 1.78), 5e-3)


@pytest.mark.parametrize(
    "text",
    [
        RIG,
        "My rig\n" + RIG.replace("-20", "-20,0"),
        "\ufeff" + RIG.replace("\n", "\r\n\r\n"),
        RIG.replace("radar", "Radar").replace("yaw_deg", "YAW_DEG").replace("awr", "AWR"),
        RIG.replace('"sub/right.cfg"', "'sub\\right.cfg'").replace("-20", '"-20"'),
    ],
)
def test_a_rig_saved_any_way_is_the_same(text, folder):
    (folder / "rig.toml").write_bytes(text.encode())
    rig = mmgesture.load_rig(folder / "rig.toml")
    assert [radar.settings.loops for radar in rig.radars] == [16, 20]
    assert [radar.board.name for radar in rig.radars] == ["iwr6843aop", "awr1642"]
    assert rig.poses[1] == Pose(yaw_deg=-20)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RIG.replace("yaw_deg", "yaw"), "radar.1.yaw"),
        (RIG.replace("-20", "-20 deg"), "line 9"),
        (RIG.replace("-20", "nan"), "finite"),
        (RIG.replace("sub/right", "sub\\right"), "write paths with /"),
        (RIG + "x_m = 0.4", "radar 2: a position needs both"),
        (RIG + "x_m = 45\ny_m = 0", "in metres"),
        (RIG + "YAW_deg = 20", "twice"),
        (RIG + 'calibration = "left.cfg"', "only a cascade"),
        (RIG.replace("left", "gone"), "gone.cfg: no such file"),
        ("format_version = 2\n" + RIG, "newer release"),
        ("", "not a rig file"),
    ],
)
def test_a_bad_rig_is_named(text, message, folder):
    (folder / "rig.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        mmgesture.load_rig(folder / "rig.toml")


def test_saving_poses_keeps_comments_and_the_users_axes_and_mends_paths(folder):
    (folder / "rig.toml").write_text(RIG.replace('aop"', 'aop"\nyaw_deg = 90\nx_m = 1\ny_m = 2'))
    found = Pose(x_m=0.5, y_m=0, yaw_deg=-30)
    write_poses(folder / "rig.toml", [Pose(), found], folder / "sub/new.toml")
    text = (folder / "sub/new.toml").read_text()
    assert all(part in text for part in ["# On the desk", "# the new one", "y_m = 1.5", "= 60.0"])
    pose = mmgesture.load_rig(folder / "sub/new.toml").poses[1]
    assert (*pose.position_m, pose.yaw_deg) == pytest.approx((0.5, 0, 0, -30))


def test_frames_come_in_order_on_the_first_radars_clock(folder):
    paths = [folder / "left.bin", folder / "sub/right.bin"]
    frames = list(mmgesture.open(paths, rig=folder / "rig.toml", start_s=[-0.08]))
    assert [frame.radar_index for frame in frames] == [0, 1] * 5 + [0, 0]
    assert [frame.time_s for frame in frames[:4]] == pytest.approx([0, 0.02, 0.05, 0.07])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("track left.bin --rig rig.toml", "2 radars, but 1 captures"),
        ("track left.bin sub/right.bin", "need a rig"),
        ("track left.bin left.bin --rig rig.toml", "given twice"),
        ("track sub/right.bin left.bin --rig rig.toml", "fits the frames of radar 2"),
        ("track left.bin sub/right.bin --rig rig.toml --start 9", "does not overlap in time"),
        ("track left.bin sub/right.bin --rig rig.toml --start soon", "takes seconds"),
        ("track left.bin sub/right.bin --rig rig.toml --out left.cfg", "is an input"),
        ("calibrate left.bin sub/right.bin --rig rig.toml", "too poor to calibrate"),
        ("recognize left.bin --board iwr6843aop --model dual8", "two or more radars"),
    ],
)
def test_captures_that_do_not_fit_get_a_message_and_change_nothing(line, message, folder, command):
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    done = command(*line.split(), fails=True)
    assert (message in done.stderr, done.stdout) == (True, ""), done.stderr
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


MANIFEST = "capture_1,capture_2,gesture,person,start_s,end_s\na.bin,b/c.bin,push,p1,0.5,1.25\n"


@pytest.mark.parametrize(
    "text",
    [
        MANIFEST,
        "\ufeffMy takes,,,\r\n\r\n" + MANIFEST.replace("\n", "\r\n,,,\r\n"),
        MANIFEST.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
        MANIFEST.replace(",", "\t").replace("b/c", "b\\c"),
        "Gesture, Capture 2, Capture 1, Note, Person, Start (s), End (s)\n"
        'push, b/c.bin, "a.bin", "good, quick", p1, .5, 1.25',
    ],
)
def test_a_manifest_saved_any_way_is_the_same(text, tmp_path):
    (tmp_path / "m.csv").write_bytes(text.encode())
    (row,) = read_manifest(tmp_path / "m.csv")
    assert row.captures == (tmp_path / "a.bin", tmp_path / "b/c.bin")
    assert (row.gesture, row.person, row.span_s) == ("push", "p1", (0.5, 1.25))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MANIFEST.replace("gesture", "label"), "no header line"),
        (MANIFEST.replace("1.25", "1,25"), "line 2: has more cells"),
        (MANIFEST.replace("1.25", "0.2"), "line 2: runs from"),
        (MANIFEST.replace("start_s", "start_ms"), "start_s and end_s"),
        (MANIFEST.replace("push", ""), "needs a capture and a gesture"),
        (MANIFEST.replace("person", "gesture"), "two columns"),
    ],
)
def test_a_bad_manifest_is_named(text, message, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("whole", "read"), [(RIG, mmgesture.load_rig), (MANIFEST, read_manifest)], ids=["rig", "csv"]
)
@given(
    at=st.integers(0, 150), cut=st.integers(0, 9), text=st.text('[]="\\,;.\n\r\0-1ax', max_size=6)
)
def test_damaged_files_never_crash(tmp_path_factory, whole, read, at, cut, text):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_text(whole[:at] + text + whole[at + cut :])
    with contextlib.suppress(InputError):
        assert read(path)
