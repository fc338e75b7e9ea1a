"""A model keeps to what it was trained for, and its figures say what they measure."""

import json
import shutil
import unicodedata
from dataclasses import replace

import numpy as np
import pytest
import torch

import mmgesture
from mmgesture import Dataset, InputError, PointFrame, PointRadar, Recognizer
from mmgesture.cli import learning
from mmgesture.datasets import splits
from mmgesture.datasets.takes import make_take
from mmgesture.learning.calibration import calibrate
from mmgesture.learning.fitting import fit
from mmgesture.learning.muon import Muon
from mmgesture.outputs import text
from mmgesture.radar.segments import Segment
from mmgesture.recognition.confidence import UNCALIBRATED

RADAR = PointRadar(0.1)
LIFT = "levé"
WAYS = {"push": (0, -0.5, 0), "pull": (0, 0.5, 0), LIFT: (0, 0, 0.5)}
SCRIPT = list(WAYS)


def strokes(script, seed=0, distance_m=2.0, heights=1):
    """Frames of points, and the truth."""
    rng, clouds, truth = np.random.default_rng(seed), [[]] * 12, []
    for gesture in script:
        truth.append(Segment(gesture, len(clouds) / 10, len(clouds) / 10 + 1))
        for time_s in np.arange(-5, 5) / 10:
            place_m = np.array([0, distance_m, 0]) + np.multiply(WAYS[gesture], time_s)
            places_m = rng.normal(place_m, 0.03, (6, 3)) * [1, 1, heights]
            speeds = places_m @ WAYS[gesture] / np.linalg.norm(places_m, axis=1)
            clouds.append(np.c_[places_m, speeds + rng.normal(0, 0.03, 6), np.full(6, 20)])
        clouds += [[]] * 14
    return [PointFrame(n / 10, np.reshape(x, (-1, 5))) for n, x in enumerate(clouds)], truth


def dataset_of(path, people, origin="made up", repeats=1, first_seed=0, **options):
    def take(seed, person):
        script = np.random.default_rng(seed).permutation(SCRIPT * repeats).tolist()
        frames, truth = strokes(script, seed, **options)
        rig, names = mmgesture.Rig((RADAR,)), {"name": f"take {seed}", "person": person}
        return make_take(frames, mmgesture.PointRecipe(), rig, truth, **names)

    jobs = [lambda each=each: take(*each) for each in enumerate(people, first_seed)]
    return Dataset.create(path, mmgesture.PointRecipe(), jobs, origin=origin)


@pytest.fixture(scope="module")
def lessons(tmp_path_factory):
    return dataset_of(tmp_path_factory.mktemp("lessons"), "abcdefgh", repeats=7)


@pytest.fixture(scope="module")
def model(lessons):
    return mmgesture.train(lessons.path, epochs=4)


def heard(model, frames, radar=RADAR):
    return [event.gesture for event in Recognizer(radar, model).run(frames)]


@pytest.mark.parametrize(("distance_m", "advice"), [(1.2, "Move away"), (3.5, "Move closer")])
def test_movement_out_of_reach_gives_no_event_and_one_warning(model, distance_m, advice, caplog):
    assert heard(model, strokes(SCRIPT, 99)[0]) == SCRIPT
    assert not caplog.records
    frames, _ = strokes(SCRIPT, 99, distance_m)
    assert heard(model.with_card(reach=None), frames)
    assert heard(model, frames) == []
    (warning,) = caplog.messages
    assert f"movement {distance_m} m away" in warning
    assert advice in warning


def test_silence_is_explained_when_nothing_was_withheld(model, caplog):
    still = [PointFrame(n / 10, [[0, 0.4, 0.01 * (n % 3), 0.01, 20]]) for n in range(30)]
    assert heard(model.with_card(threshold=1.0), still) == []
    assert "movement 0.4 m away" in caplog.text


def test_a_model_that_needs_height_refuses_points_without(model, tmp_path, caplog):
    for each in (model, "arm10"):
        with pytest.raises(InputError, match="needs the height of each point"):
            Recognizer(PointRadar(0.1, sees_height=False), each)
    assert heard(model, strokes(SCRIPT, heights=0)[0]) == []
    assert "points without height" in caplog.text
    flat = dataset_of(tmp_path / "flat", "z", heights=0)
    for job in (mmgesture.evaluate, mmgesture.evaluate_stream, mmgesture.adapt):
        with pytest.raises(InputError, match=r"flat: .*needs the height"):
            job(flat, model)


def test_bundled_models_keep_to_their_distances(caplog):
    near, far = (strokes(["push", "pull"] * 2, distance_m=x)[0] for x in (0.45, 3.0))
    assert (heard("arm10", near), heard("hand6-points", far)) == ([], [])
    assert len(caplog.records) == 2
    assert heard("hand6-points", near, PointRadar(0.1, sees_height=False))


def test_adapting_extends_the_reach_to_the_examples(model, tmp_path):
    examples = dataset_of(tmp_path / "near", "z", repeats=3, distance_m=1.2)
    assert heard(mmgesture.adapt(examples, model), strokes(SCRIPT, 99, 1.2)[0]) == SCRIPT


def test_training_data_is_known_again_under_any_name(model, tmp_path):
    def split(name, people, **options):
        dataset = dataset_of(tmp_path / name, people, origin="imported captures", **options)
        return mmgesture.evaluate(dataset, model).split

    assert split("renamed", "xy", repeats=7) == "2 of 2 people were in training"
    assert split("nameless", [None, None], repeats=7) == "2 of 2 recordings were in training"
    assert split("namesake", "Ax") == "1 of 2 people have the names of people in training"
    assert split("new", "xy") == "people not in training"


def test_labels_match_in_any_case_and_encoding(model, tmp_path):
    spellings = {"push": "Push", LIFT: unicodedata.normalize("NFD", LIFT.upper())}
    dataset = dataset_of(tmp_path / "set", "xy", first_seed=50).renamed(spellings)
    assert mmgesture.evaluate(dataset, model).accuracy == 1
    assert mmgesture.evaluate_stream(dataset, model).chosen.performed.recall == 1
    assert mmgesture.adapt(dataset, model).card.labels == model.card.labels


def test_labels_that_the_model_lacks_are_named_and_not_scored(model, tmp_path):
    dataset = dataset_of(tmp_path / "set", "xy", first_seed=50).renamed({"pull": "away"})
    report = mmgesture.evaluate(dataset, model)
    assert (report.accuracy, len(report.outcomes)) == (1, 4)
    stream = mmgesture.evaluate_stream(dataset, model)
    assert (stream.chosen.performed.gestures, stream.chosen.performed.false_triggers) == (4, 2)
    for each, lines in ((report, text.report_lines), (stream, text.stream_lines)):
        assert json.loads(json.dumps(each.as_dict()))["unknown_labels"] == {"away": 2}
        assert "2 clips whose labels the model lacks: away" in "".join(lines(each))
    with pytest.raises(InputError, match="has none of the gestures"):
        mmgesture.evaluate(dataset.renamed({"push": "in", LIFT: "none"}), model)


def test_folds_hold_out_each_clip_once_when_people_are_not_known(tmp_path):
    clips = np.ones((12, 3, 1, 8, 8))
    dataset = mmgesture.import_arrays(clips, "ab" * 6, tmp_path / "set", frame_period_s=0.1)
    description, folds = splits.testing_splits(dataset, None, 3, seed=0)
    assert description.startswith("3 random folds")
    tested = [item.number for fold in folds.values() for item in fold.held_out.recordings]
    assert sorted(tested) == list(range(12))
    assert all(set(x.kept.recordings).isdisjoint(x.held_out.recordings) for x in folds.values())
    with pytest.raises(InputError, match="only 6 clips"):
        mmgesture.cross_validate(dataset.path, folds=7)
    with pytest.raises(InputError, match="--model is tested as it is"):
        learning.evaluate(dataset.path, model="hand6", folds=3)


def test_confidence_is_calibrated_on_the_saved_weights_and_data_new_to_them(lessons, model):
    _, held_out = splits.calibration_split(lessons, seed=0)
    raw = model.with_card(calibration=UNCALIBRATED)
    assert model.card.calibration == calibrate(raw, held_out) != UNCALIBRATED
    # Wrong labels for the recording that is held out change no weight.
    (wrong,) = held_out.renamed({"push": "pull", "pull": "push"}).recordings
    spoiled = lessons.subset(wrong if x.key == wrong.key else x for x in lessons.recordings)
    one, other = (fit(each, epochs=2).pipeline.state_dict() for each in (lessons, spoiled))
    torch.testing.assert_close(one, other, atol=0, rtol=0)


@pytest.mark.parametrize("frozen", [{0}, {1, 2}, {0, 1, 2}])
def test_muon_leaves_frozen_layers_alone_and_steps_the_others_as_ever(frozen):
    starts, gradients = torch.randn(2, 3, 16, 20, generator=torch.Generator().manual_seed(0))

    def stepped(frozen):
        weights = [start.clone().requires_grad_(n not in frozen) for n, start in enumerate(starts)]
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = gradient if weight.requires_grad else None
        Muon(weights, lr=0.1, weight_decay=0.1).step()
        return weights

    for number, (weight, usual) in enumerate(zip(stepped(frozen), stepped(()), strict=True)):
        torch.testing.assert_close(weight, starts[number] if number in frozen else usual)


def test_gestures_that_show_nothing_are_refused(lessons, model, tmp_path):
    take = lessons.take(lessons.recordings[0])
    dataset = Dataset.open(shutil.copytree(lessons.path, tmp_path / "set"))
    blank = take._replace(features=type(take.features)(*map(np.zeros_like, take.features)))
    dataset = dataset.with_takes([blank])
    with pytest.raises(InputError, match=r"take 0 shows nothing of its .* all zero"):
        mmgesture.train(dataset)
    with pytest.raises(InputError, match=r"take 0 shows nothing of its .* all zero"):
        mmgesture.adapt(dataset.subset(dataset.recordings[-1:]), model)

    def late(item):
        """With each push's label in the pause after it."""
        moved = (
            replace(x, start_s=x.end_s + 0.3, end_s=x.end_s + 1) if x.gesture == "push" else x
            for x in item.segments
        )
        return item.model_copy(update={"segments": tuple(moved)})

    with pytest.raises(InputError, match="most clips of push show nothing"):
        mmgesture.train(lessons.subset(map(late, lessons.recordings)))
