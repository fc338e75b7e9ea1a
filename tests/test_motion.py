import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmgesture
from mmgesture import InputError
from mmgesture.formats.motion_table import read_motion
from mmgesture.simulation.bodies import Ghost, Points, Rebound
from mmgesture.simulation.everyday import EVERYDAY
from mmgesture.simulation.scene import Scene

HEADER = "t_s,right_hand_x_m,right_hand_y_m,right_hand_z_m"


def hand_csv(right_m, forward_m):
    share = np.linspace(0, 1, 21)
    done = share**2 * (3 - 2 * share)
    rows = zip(5 + 0.8 * share, right_m * done, forward_m * done, 0 * done, strict=True)
    return "\n".join([HEADER, *(",".join(f"{x:.4f}" for x in row) for row in rows)])


@pytest.mark.parametrize(
    ("right_m", "forward_m", "gesture"), [(-0.35, 0, "swipe_left"), (0, 0.3, "push")]
)
def test_a_users_own_movement_is_played_as_they_made_it(
    right_m, forward_m, gesture, command, tmp_path
):
    (tmp_path / "m.csv").write_text(hand_csv(right_m, forward_m))
    command("simulate", "out", "--motion", "m.csv", "--gestures", gesture, "--distance", 0.7)
    assert (tmp_path / "out/scene.truth.csv").read_text().split()[1] == f"{gesture},1.000,1.800"
    assert command("recognize", "out/scene.bin").stdout.split()[4::2] == [gesture]


def test_a_spike_and_a_gap_in_the_measurement_do_not_reach_the_radar(tmp_path):
    lines = hand_csv(0, 0).split("\n")
    lines[8], lines[14] = (
        lines[8].replace(",0.0000", ",0.5", 1),
        lines[14].replace(",0.0000", ",", 1),
    )
    (tmp_path / "m.csv").write_text("\n".join(lines))
    scene = mmgesture.measured_scene(tmp_path / "m.csv", 0)
    assert np.abs(scene.hand_mps(np.arange(0.1, 2.7, 0.01))).max() < 0.1


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeffTake 3\r\n\r\n" + text.upper().replace("\n", "\r\n\r\n"),
        lambda text: text.replace(",", ";").replace(".", ","),
        lambda text: text.replace("right_hand_", "").replace(",", "\t"),
    ],
)
def test_movement_is_read_however_it_was_saved(change, tmp_path):
    (tmp_path / "m.csv").write_bytes(change(hand_csv(0.2, 0.1)).encode())
    times_s, joints_m = read_motion(tmp_path / "m.csv")
    assert (times_s[-1], *joints_m["right_hand"][-1]) == pytest.approx((0.8, 0.2, 0.1, 0))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (hand_csv(300, 0), "in metres"),
        (hand_csv(0, 0).replace("t_s", "time"), "no header line"),
        (hand_csv(0, 0).replace("5.4000", "5.0000"), "must rise"),
        (hand_csv(0, 0).replace("5.4000", "soon"), "line 12"),
        (hand_csv(0, 0).replace("hand_z", "hand_w"), "only along x and y"),
        (hand_csv(0, 0).replace("right_hand", "head"), "has no hand"),
        (HEADER, "two or more rows"),
    ],
    ids=range(7),
)
def test_bad_movement_is_refused_with_the_cause(text, cause, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    with pytest.raises(InputError, match=f"m.csv.*{cause}"):
        mmgesture.measured_scene(tmp_path / "m.csv")


@given(st.integers(0, 600), st.integers(0, 30), st.text(',;"\n.-e019nafi x', max_size=8))
def test_damaged_movement_is_played_or_refused(tmp_path_factory, place, length, noise):
    text, path = hand_csv(0.2, 0.1), tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text[:place] + noise + text[place + length :])
    try:
        scene = mmgesture.measured_scene(path, 0)
    except InputError as error:
        assert "damaged.csv" in str(error)
    else:
        assert np.isfinite(scene.hand_m(np.arange(0, 2, 0.1))).all()


def test_multipath_appears_where_its_path_length_says(tmp_path):
    hand = Points(np.array([[0, 0.6, 0]]), np.array([0.06 + 0j]), np.array([0, 0.5, 0]))
    ghosts = Ghost(hand, 0, 0.4, 1.0, is_one_way=True), Rebound(hand, 1.0)
    scene = Scene(duration_s=0.06, moving=(hand, *ghosts))
    path = mmgesture.write_capture(tmp_path, scene, mmgesture.ddf_ct_radar(), seed=0)
    peaks = sorted(mmgesture.inspect(path).frame.moving_peaks[:3], key=lambda peak: peak.range_m)
    # The wall's image is at (0.8, 0.6): 1 m away, at 53 degrees, and receding at 0.3 m/s.
    assert [peak.range_m for peak in peaks] == pytest.approx([0.6, 0.8, 1.2], abs=0.05)
    assert [peak.velocity_mps for peak in peaks] == pytest.approx([0.5, 0.4, 1.0], abs=0.05)
    assert [peak.azimuth_deg for peak in peaks] == pytest.approx([0, 53, 0], abs=4)


def test_a_standing_swipe_has_a_wind_up_and_a_return_outside_its_label():
    for seed in range(6):
        scene = mmgesture.random_scene(seed, gestures=["swipe_left", "walk"])
        (swipe,), (_, walk) = scene.truth, scene.segments
        rest_m, start_m, end_m, after_m = scene.hand_m(
            np.array([0, swipe.start_s, swipe.end_s, walk.start_s])
        )
        assert end_m[0] - start_m[0] > 0.2
        assert min(start_m[2], end_m[2]) > rest_m[2] + 0.1
        assert np.linalg.norm(after_m - rest_m) < 0.12


def heard(scene, seed):
    radar = mmgesture.random_radar(seed)
    return [
        x.gesture for x in mmgesture.Recognizer(radar).run(mmgesture.simulate(scene, radar, seed))
    ]


def test_hand6_keeps_quiet_through_everyday_actions():
    scenes = (mmgesture.random_scene(900 + n, gestures=[x]) for n, x in enumerate([*EVERYDAY] * 2))
    assert sum(bool(heard(scene, seed)) for seed, scene in enumerate(scenes)) <= 2


def test_hand6_tells_measured_swipes_from_measured_exercise(shared, tmp_path):
    with tarfile.open(shared / "motion.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")

    def events(action):
        paths = sorted(tmp_path.glob(f"*/utd-mhad/*/{action}-1.csv"))
        assert len(paths) == 6
        scenes = (mmgesture.measured_scene(x, n, distance_m=0.8) for n, x in enumerate(paths))
        return [heard(scene, seed) for seed, scene in enumerate(scenes)]

    assert sum(events(name).count([name]) for name in ("swipe_left", "swipe_right")) >= 10
    assert sum(events(name).count([]) for name in ("walk", "squat", "sit_to_stand")) >= 17
