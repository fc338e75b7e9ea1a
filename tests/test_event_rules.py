"""Evaluation gives the recogniser's events, and a clip's label covers its gesture and no more."""

from dataclasses import astuple

import numpy as np
import pytest
from textbook import Setup, Target

import mmgesture
from mmgesture import Dataset, InputError, Model, PointFrame, Recognizer, Rig
from mmgesture.datasets.store import Recording, Take
from mmgesture.datasets.takes import gesture_frames, make_take
from mmgesture.evaluation.spotting import events_of
from mmgesture.features.recipes import Features

POINTS = Rig((mmgesture.PointRadar(0.05),))


def test_a_stored_rig_gives_the_recognisers_events_for_both_hands(tmp_path):
    rig, model = mmgesture.random_rig(5, baseline_m=0.5), Model.load("dual8")
    scene = mmgesture.random_scene(2, gestures=2, hands=2, rig=rig)
    frames = list(mmgesture.simulate(scene, rig, 0))
    take = make_take(frames, model.card.recipe, rig, scene.segments, name="two hands")
    dataset = Dataset.create(tmp_path / "set", model.card.recipe, [lambda: take], origin="made up")
    (stored,) = events_of(dataset.take(dataset.recordings[0]), model, [model.card.threshold])
    live = list(Recognizer(rig, model).run(frames))
    assert {event.hand for event in live} == {0, 1}
    assert stored == live
    score = mmgesture.score_stream(scene.truth, live)
    assert mmgesture.evaluate_stream(dataset, model).chosen.performed.right == score.right


@pytest.mark.parametrize(("peak_mps", "hands"), [(0.9, [0, 1]), (1.8, [0])])
def test_evaluation_takes_a_fast_twin_for_an_elbow(peak_mps, hands):
    speeds = np.pad(peak_mps * np.sin(np.linspace(0, np.pi, 14)) ** 2, 25)
    rows = [
        (n * 0.05, n * 0.05, hand, speed, speed, 0, 0, 0.05)
        for n, speed in enumerate(speeds)
        for hand in (0, 1)
    ]
    recording = Recording(name="", frames=len(speeds), frame_period_s=0.05, segments=())
    take = Take(recording, Features(np.zeros(0), np.zeros(0)), np.array(rows))
    (events,) = events_of(take, Model.load("dual8"), [0.7])
    assert [(x.gesture, x.hand) for x in events] == [("swipe_left", hand) for hand in hands]


def moving(*strokes, seconds=6.0, period_s=0.05):
    """A hand's range and speed in each frame, for strokes of (start, end, peak speed)."""
    times_s = np.arange(0, seconds, period_s)
    speeds = sum(
        peak * np.sin(np.pi * np.clip((times_s - start) / (end - start), 0, 1))
        for start, end, peak in strokes
    ).round(6)
    return times_s, 0.7 + np.cumsum(speeds) * period_s, speeds


def points_of(times_s, ranges_m, speeds, fan=False):
    rng = np.random.default_rng(0)
    for time_s, range_m, speed in zip(times_s, ranges_m, speeds, strict=True):
        hand = [(*rng.normal([0, range_m, 0], 0.02), speed, 20) for _ in range(5 * bool(speed))]
        blades = [(0.5, 1.6, 0, rng.normal(0, 0.6), 20) for _ in range(3 * fan)]
        yield PointFrame(time_s, np.reshape(hand + blades, (-1, 5)))


def test_a_read_error_loses_no_event_of_the_frames_before_it():
    frames = list(points_of(*moving((1.7, 2.3, -0.8))))
    expected = list(Recognizer(POINTS).run(iter(frames)))
    stop = round(expected[0].detected_s / 0.05) + 1
    assert 32 < stop < 63

    class Failing(list):
        def __iter__(self):
            yield from frames[:stop]
            raise InputError("the disk is gone")

    events = []
    with pytest.raises(InputError, match="the disk is gone"):
        events.extend(Recognizer(POINTS).run(Failing()))
    assert [astuple(x) for x in events] == [pytest.approx(astuple(expected[0]), abs=1e-3)]


# Reaching for the start, the gesture, its slower return, and a fidget.
BUSY = (0.3, 1.3, 0.12), (2.0, 2.6, -0.9), (3.2, 4.2, 0.45), (5.0, 5.4, 0.15)
# Three strokes with short stops between them.
LETTER = (2.0, 2.5, -0.7), (2.6, 3.2, 0.8), (3.3, 3.8, -0.7)


@pytest.mark.parametrize(("strokes", "span_s"), [(BUSY, (2.0, 2.6)), (LETTER, (2.0, 3.8))])
@pytest.mark.parametrize("kind", ["samples", "points", "points and a fan", "rig"])
def test_a_clips_label_covers_its_gesture_and_no_other_movement(kind, strokes, span_s, tmp_path):
    if kind == "rig":
        speeds = np.abs(moving(*strokes)[2])[:, None]
        frames = gesture_frames(Features(speeds, speeds), mmgesture.VelocityRecipe(), 0.05)
        found_s = frames.start * 0.05, frames.stop * 0.05
    else:
        if kind == "samples":
            setup = Setup(samples=32, loops=16, ksps=750)
            targets = map(Target, *moving(*strokes)[1:], strict=True)
            cubes = [setup.cube([target], seed=n) for n, target in enumerate(targets)]
            capture = mmgesture.open(setup.write(tmp_path, cubes))
            given = list(capture), mmgesture.MapRecipe(), capture.rig
        else:
            given = points_of(*moving(*strokes), fan="fan" in kind), mmgesture.PointRecipe(), POINTS
        (found,) = make_take(*given, "gesture", name="clip").recording.segments
        found_s = found.start_s, found.end_s
    assert found_s == pytest.approx(span_s, abs=0.21)
