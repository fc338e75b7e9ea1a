import numpy as np
import pytest
from textbook import Setup, Target

import mmgesture
from mmgesture.datasets.store import Recording, Take
from mmgesture.datasets.takes import make_take
from mmgesture.features.point_sets import PointSets
from mmgesture.features.recipes import Features, ReadyMadeRecipe
from mmgesture.learning import augment
from mmgesture.learning.pieces import Cutter
from mmgesture.radar.segments import Segment


def test_only_labels_whose_names_say_so_are_mirrored():
    labels = ["Swipe-Left", "Swipe-Right", "spin_cw", "spin_ccw", "push", "z", "left_only", "cleft"]
    assert augment.mirror_labels([*labels, "cright"], mmgesture.MapRecipe()) == {
        "Swipe-Left": "Swipe-Right",
        "Swipe-Right": "Swipe-Left",
        "spin_cw": "spin_ccw",
        "spin_ccw": "spin_cw",
        "push": "push",
    }
    assert augment.mirror_labels(labels, ReadyMadeRecipe(shape=(1, 8, 8))) == {}


@pytest.mark.parametrize("recipe", [mmgesture.MapRecipe(), mmgesture.DdfCtRecipe()])
def test_mirrored_maps_are_those_of_a_target_on_the_other_side(recipe, tmp_path):
    def features(azimuth_deg):
        setup = Setup(samples=64, loops=32, ksps=1500, idle_us=150)
        cube = setup.cube([Target(0.7, 0.5, azimuth_deg)], noise=0)
        capture = mmgesture.open(setup.write(tmp_path, [cube]))
        return make_take(capture, recipe, capture.rig, [], name="target").features

    left, right = features(-25), features(25)
    assert np.abs(left.maps.astype(int) - right.maps).max() > 100
    np.testing.assert_allclose(augment.mirrored(left, recipe).maps, right.maps, atol=4)


def test_varied_pieces_keep_each_label_on_its_own_movement(put_away):
    """Through pace, lost frames, mirroring and shortened pauses."""
    sets, frames, segments = PointSets(0.1), [], []
    for gesture, way in [("left", 1), ("right", -1)] * 5:
        frames += [np.zeros((0, 5))] * 30
        segments.append(Segment(gesture, len(frames) / 10, len(frames) / 10 + 1))
        frames += [np.tile([way * 0.08 * n, 1, 0, 0.5, 20], (20, 1)) for n in range(-5, 5)]
    maps = np.stack([sets(points) for points in frames])
    recording = Recording(name="r", frames=400, frame_period_s=0.1, segments=tuple(segments))
    take = Take(recording, Features(maps, np.abs(maps[:, 4, :, 0])))
    cutter = Cutter(list(map(put_away, [take])), ["left", "right"], mmgesture.PointRecipe(), 0.1)
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(100):
        steps, spans, *_ = cutter.piece(0, 1000, rng, augmented=True)
        x_m = np.median(steps.maps[:, 1, :, 0], axis=1)
        for label, start, end in spans:
            if start > 0 and end < len(x_m):
                assert 8 <= end - start <= 12.5
                moved_m = x_m[round(end) - 3] - x_m[round(start) + 1]
                verdicts.append((moved_m > 0) == (label == "left"))
    assert len(verdicts) > 100
    assert np.mean(verdicts) > 0.93
