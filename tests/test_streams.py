import json

import numpy as np
import pytest
from scipy import special

import mmgesture
from mmgesture import Event, InputError
from mmgesture.datasets import mixing
from mmgesture.datasets.store import Dataset
from mmgesture.datasets.takes import make_take
from mmgesture.evaluation import shortcuts
from mmgesture.evaluation.spotting import events_of
from mmgesture.evaluation.streams import Tally
from mmgesture.features.timeline import due_steps
from mmgesture.learning.calibration import fit_calibration
from mmgesture.radar.segments import Segment
from mmgesture.recognition.confidence import UNCALIBRATED, confidence, evidence
from mmgesture.recognition.spotter import Candidate, Trigger

RADAR = mmgesture.Rig((mmgesture.PointRadar(0.1),))


def test_stream_metrics_on_a_case_worked_by_hand():
    """a and e are right, b misnamed, c doubled, d missed, and x belongs to nothing."""
    truth = [Segment(name, n * 3, n * 3 + 1) for n, name in enumerate("abcde")]
    found = [("a", 0.1, 1.2), ("x", 1.5, 2.5), ("c", 3, 4), ("c", 5.9, 6.5), ("c", 6.5, 7)]
    found.append(("e", 12.5, 13.4))
    score = mmgesture.score_stream(truth, [Event(g, 1, 0, *span, span[1]) for g, *span in found])
    assert [len(match.events) for match in score.matches] == [1, 1, 2, 0, 1]
    assert [event.gesture for event in score.false_events] == ["x"]
    expected = {
        "hours": 0.5,
        "gestures": 5,
        "right": 2,
        "recall": 0.4,
        "missed": 1,
        "wrong_events": 2,
        "false_triggers": 1,
        "false_per_hour": 2,
        "most_false_per_hour": 4.744 * 2,  # from a table of Poisson limits
        "median_latency_s": 0.3,
        "p90_latency_s": 0.38,
    }
    tally = Tally.of(score, 1800)
    assert tally.as_dict() == pytest.approx(expected, abs=1e-3)
    both = tally + Tally(seconds=5400)
    assert (both.recall, both.false_per_hour) == (0.4, 0.5)
    assert Tally(seconds=3600).most_false_per_hour == pytest.approx(-np.log(0.05))
    assert (Tally().recall, Tally().false_per_hour, Tally().latency_s()) == (None, None, None)


def test_a_gesture_is_due_just_after_its_end_and_unscored_about_that():
    due, scored, timing, _ = due_steps(24, np.array([[2.0, 10.0]]), agreeing=3)
    assert (np.flatnonzero(due) + 1).tolist() == [12, 13, 14, 15, 16, 17]
    assert (np.flatnonzero(~scored) + 1).tolist() == [9, 10, 11, 18, 19]
    assert timing[12].tolist() == [3, 8]


def test_a_gesture_gives_one_event_and_the_next_one_its_own():
    trigger = Trigger(0.5, UNCALIBRATED, step_s=0.1)
    steps = [(12, 0, 10, 0.3), (13, 0, 10, 0.9), (14, 1, 11, 1), (18, 2, 16, 1), (30, 20, 28, 0.8)]
    events = [trigger.push(Candidate(*at, "a", sure, 1), at[0] / 10) for *at, sure in steps]
    assert [event and (event.detected_s, round(event.confidence, 3)) for event in events] == [
        *(None, (1.3, 0.9), None, None, (3.0, 0.8))
    ]


def test_calibration_recovers_a_planted_overconfidence():
    rng = np.random.default_rng(0)
    claims = [(special.expit(x), y) for x, y in rng.uniform([-1, 0.4], [8, 1], (4000, 2))]
    chances = np.array([confidence(*claim, (0.4, 0.5, -0.6)) for claim in claims])
    fitted = fit_calibration(np.array([evidence(*x) for x in claims]), rng.random(4000) < chances)
    assert fitted == pytest.approx((0.4, 0.5, -0.6), abs=0.12)
    assert fit_calibration(np.zeros((0, 3)), np.zeros(0)) == UNCALIBRATED


def test_stored_features_give_the_events_of_the_recogniser():
    rig, model = mmgesture.Rig((mmgesture.random_radar(3),)), mmgesture.Model.load("hand6")
    frames = list(mmgesture.simulate(mmgesture.random_scene(3, distance_m=0.6), rig, 3))
    take = make_take(frames, model.card.recipe, rig, [], name="scene")
    for threshold, stored in zip((0.3, 0.98), events_of(take, model, (0.3, 0.98)), strict=True):
        live = list(mmgesture.Recognizer(rig, model, threshold=threshold).run(frames))
        assert [x.gesture for x in stored] == [x.gesture for x in live] != []
        for name in ("confidence", "start_s", "end_s", "detected_s"):
            expected = pytest.approx([getattr(x, name) for x in live], abs=1e-3)
            assert [getattr(x, name) for x in stored] == expected


def cloud(rng, place_m, velocity_mps):
    return [[*rng.normal(place_m, 0.03), velocity_mps + rng.normal(0, 0.05), 20] for _ in range(6)]


def performed(rng, person):
    """Strokes at 2 m, with no points in between."""
    frames, segments = [[]] * 15, []
    for gesture in rng.permutation(["push", "pull"] * 6).tolist():
        way = 1 if gesture == "pull" else -1
        segments.append(Segment(gesture, len(frames) / 10, len(frames) / 10 + 1.2))
        frames += [cloud(rng, (0, 2 + way * 0.05 * n, 0), way * 0.5) for n in range(-6, 6)]
        frames += [[]] * rng.integers(15, 30)
    return take_of(frames, segments, person)


def fidgeting(rng, person):
    """Always some points, at 1 m."""
    speeds = 0.4 * np.sin(np.cumsum(rng.uniform(1, 2.5, 300)))
    return take_of([cloud(rng, (0, 1 + 0.05 * x, 0), x) for x in speeds], [], person)


def take_of(frames, segments, person):
    points = (mmgesture.PointFrame(n / 10, np.reshape(x, (-1, 5))) for n, x in enumerate(frames))
    return make_take(points, mmgesture.PointRecipe(), RADAR, segments, name="take", person=person)


@pytest.fixture(scope="module")
def tempting(tmp_path_factory):
    """A data set on which firing after silence, or when far, would score perfectly."""
    rng = np.random.default_rng(0)
    takes = [make(rng, person) for person in "abcd" for make in (performed, fidgeting)]
    jobs = [lambda take=take: take for take in takes]
    path = tmp_path_factory.mktemp("tempting")
    return Dataset.create(path, mmgesture.PointRecipe(), jobs, origin="made up")


def test_bursts_and_splices_take_the_shortcuts_away(tempting):
    dataset = tempting.of_people("a")
    bursts = list(shortcuts.bursts(dataset, dataset.recordings[1:]))
    assert len(bursts) == 20
    for take in bursts:
        assert mixing.is_silent(take.features).tolist() == [1] * 30 + [0] * 15 + [1] * 30
        assert mixing.distance(take.features) == pytest.approx(2, abs=0.06)
    splices = list(shortcuts.splices(dataset, dataset.recordings[1:]))
    assert len(splices) == 12
    for take in splices:
        assert (take.recording.gestures[0].start_s, take.recording.duration_s) == (3, 7.2)
        assert not mixing.is_silent(take.features).any()
        assert take.features.maps[:, 2].min() > 1.5


def test_training_does_not_take_the_shortcuts(tempting, command, tmp_path):
    mmgesture.train(tempting.without_people("d"), epochs=6).save(tmp_path / "m.mmg")
    test = ("evaluate", tempting.path, "--model", "m.mmg", "--people", "d", "--stream")
    report = json.loads(command(*test, "--json", "--plot", "curve.png").stdout)
    assert (report["performed"]["right"], report["performed"]["false_triggers"]) == (12, 0)
    assert 0 <= report["performed"]["median_latency_s"] < 0.31
    assert (report["background"]["hours"], report["background"]["false_triggers"]) == (1 / 120, 0)
    assert (report["bursts"], report["fired_bursts"]) == (20, 0)
    assert report["spliced"]["right"] >= 10
    assert len(report["curve"]) == 12
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert "100.00% of 12 gestures" in command(*test).stdout
    assert "Add --stream" in command(*test[:-1], "--threshold", 0.5, fails=True).stderr
    with pytest.raises(InputError, match="no labels to name"):
        mmgesture.evaluate(tempting.subset(tempting.recordings[1:2]), mmgesture.Model.load("arm10"))


def test_cross_validated_streams_count_everyone_once(tempting):
    report = mmgesture.cross_validate_stream(tempting, folds=2, epochs=1)
    assert (report.chosen.performed.gestures, report.chosen.background.seconds) == (48, 120)
    assert report.split == "people left out in 2 folds (a+b, c+d)"
