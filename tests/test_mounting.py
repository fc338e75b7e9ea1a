import numpy as np
import pytest

import mmgesture
from mmgesture import InputError, Pose, Rig

SCRIPT = ["swipe_left", "clockwise", "push"]


def gestures(frames, rig):
    return [event.gesture for event in mmgesture.Recognizer(rig).run(frames)]


@pytest.mark.parametrize("name", ["take.bin", "take.dat"])
def test_a_board_that_is_upside_down_gives_the_performers_gestures(name, tmp_path):
    radar, rig = mmgesture.ddf_ct_radar(), tmp_path / "rig.toml"
    rig.write_text("[[radar]]\nroll_deg = 180\n")
    scene = mmgesture.random_scene(4, gestures=SCRIPT, distance_m=0.5)
    turned = Rig((radar,), (Pose(roll_deg=180),))
    path = mmgesture.write_capture(tmp_path / name, scene, turned, seed=4)
    unaware, aware = mmgesture.open(path), mmgesture.open(path, rig=rig)
    assert gestures(unaware, unaware.rig) == ["swipe_right", "anticlockwise", "push"]
    assert gestures(aware, aware.rig) == SCRIPT


@pytest.mark.parametrize("board", ["awr1843", "awr1843aop", "iwr6843aop", "iwr6843ods"])
def test_turning_a_board_over_mirrors_its_maps(board):
    radar = mmgesture.ddf_ct_radar(board)
    noise = np.random.default_rng(0).integers(-99, 99, radar.words_per_frame, np.int16)
    own, turned = (
        mmgesture.MapExtractor(each)(mmgesture.AdcFrame(each, 0, noise)).range_angle
        for each in (radar, radar.turned_over())
    )
    assert turned[:, ::-1] == pytest.approx(own, rel=1e-3)
    assert turned != pytest.approx(own, rel=1e-3)


def test_a_board_on_its_side_is_refused_for_maps():
    with pytest.raises(InputError, match="its roll is 90"):
        mmgesture.Recognizer(Rig((mmgesture.ddf_ct_radar(),), (Pose(roll_deg=90),)))


def test_the_awr1843aops_third_tx_is_its_lowest():
    """As in figure 2-7 of its EVM guide. Rows run downward."""
    assert mmgesture.load_board("awr1843aop").tx == ((0, 0), (0, 1), (0, 2))
