"""What guided recording keeps, when keys bounce, users edit and others record too."""

import itertools
import time
from dataclasses import replace

import numpy as np
import pytest
from test_live import obey, recorder_of, small_radar

import mmgesture
from mmgesture import InputError
from mmgesture.datasets.collection import Collection
from mmgesture.workflows import recording

POINTS = mmgesture.Rig((mmgesture.PointRadar(0.05),))


def labels_in(path):
    return [(x.person, x.segments[0].gesture) for x in mmgesture.Dataset.open(path).recordings]


def labels_of_manifest(path):
    again = path.with_name(f"again-{time.monotonic_ns()}")
    return labels_in(mmgesture.import_folders(path / "manifest.csv", again).path)


def add(collection, gesture, person):
    rows = ([[0, 0.6 - n / 50, 0, -0.4, 20]] * 4 for n in range(15))
    frames = [mmgesture.PointFrame(n * 0.05, points) for n, points in enumerate(rows)]
    collection.add(collection.take_of(frames, gesture, person), frames)


def collection_at(path):
    return Collection(path, POINTS, mmgesture.PointRecipe())


@pytest.mark.parametrize(("phase", "dropped"), [("ready", 1), ("go", 0)])
@pytest.mark.parametrize("presses", [2, 40])
def test_a_double_click_or_a_held_key_is_one_redo(phase, dropped, presses, tmp_path):
    recorder, left, fewest = recorder_of(tmp_path / "set", ["push", "pull"]), [presses], []

    def press(prompt):
        if left[0] and (left[0] < presses or (prompt.saved, prompt.phase) == (3, phase)):
            left[0] -= 1
            recorder.redo()
        if left[0] < presses:
            fewest.append(prompt.saved)

    obey(recorder, on_prompt=press)
    assert min(fewest) == 3 - dropped
    assert labels_in(tmp_path / "set") == [("p1", "push"), ("p1", "pull")] * 2


def test_redo_reaches_no_further_back_than_the_last_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "_SAME_PRESS_S", -1)
    recorder, left, seen = recorder_of(tmp_path / "set", ["push", "pull"]), [3], []

    def press(prompt):
        if left[0] and prompt.phase == "ready" and (prompt.saved == 3 or left[0] < 3):
            left[0] -= 1
            recorder.redo()
        seen.extend([prompt.saved] * (left[0] < 3))

    obey(recorder, on_prompt=press)
    assert min(seen) == 2


def test_two_recorders_share_a_data_set_and_each_undoes_its_own(tmp_path):
    first, second = collection_at(path := tmp_path / "set"), collection_at(path)
    add(first, "push", "ana")
    add(second, "push", "bo")
    add(first, "pull", "ana")
    add(second, "pull", "bo")
    first.undo()
    expected = [("ana", "push"), ("bo", "push"), ("bo", "pull")]
    assert labels_in(path) == labels_of_manifest(path) == expected
    assert sorted(x.name for x in path.glob("clips/*")) == ["00001", "00002", "00004"]


def test_a_second_recorder_gets_past_its_first_clip(tmp_path):
    late = recorder_of(tmp_path / "set", ["pull"], "bo", 1)
    obey(recorder_of(tmp_path / "set", ["push"], "ana", 1))
    obey(late, on_prompt=lambda prompt: "Once more" in prompt.notice and pytest.fail(prompt.notice))
    assert labels_in(tmp_path / "set") == [("ana", "push"), ("bo", "pull")]


def test_a_recording_that_cannot_be_saved_ends_and_says_why(tmp_path):
    obey(recorder_of(tmp_path / "set", ["push"], repeats=1))
    recorder = recorder_of(tmp_path / "set", ["pull"])
    (tmp_path / "set/dataset.json").write_text("{")
    obey(recorder, on_prompt=lambda x: "Once more" in x.notice and pytest.fail(x.notice))
    assert "dataset.json: damaged" in recorder.failure


def as_a_spreadsheet_saves(text):
    header, *rows = (line.split(",")[::-1] for line in text.splitlines())
    lines = ["My clips", ";".join([*header, "Notes"]).title()]
    lines += [";".join([*row, '"two\nlines"']) for row in rows]
    return "\ufeff" + "\r\n".join(lines)


@pytest.mark.parametrize("save", [str, as_a_spreadsheet_saves])
def test_corrections_to_the_manifest_are_kept_and_reach_the_data_set(save, tmp_path):
    earlier, manifest = collection_at(path := tmp_path / "set"), path / "manifest.csv"
    for gesture in ("push", "puhs", "pull"):
        add(earlier, gesture, "ana")
    corrected = save(manifest.read_text().replace("puhs,ana", "push,bo")).encode()
    manifest.write_bytes(corrected)
    later = collection_at(path)
    add(later, "wave", "cy")
    add(later, "spoiled", "cy")
    later.undo()
    assert manifest.read_bytes().startswith(corrected)
    expected = [("ana", "push"), ("bo", "push"), ("ana", "pull"), ("cy", "wave")]
    assert labels_in(path) == labels_of_manifest(path) == expected


def test_a_manifest_without_its_people_takes_none_from_the_data_set(tmp_path):
    add(collection_at(path := tmp_path / "set"), "push", "ana")
    (path / "manifest.csv").write_text("capture_1,gesture\nclips/00001/radar1.dat,pull\n")
    add(collection_at(path), "push", "bo")
    assert labels_in(path) == [("ana", "pull"), ("bo", "push")]


def test_a_manifest_that_is_missing_is_written_again(tmp_path):
    add(collection := collection_at(path := tmp_path / "set"), "push", "ana")
    collection.undo()
    add(collection, "pull", "ana")
    (path / "manifest.csv").unlink()
    add(collection, "push", "ana")
    assert labels_of_manifest(path) == [("ana", "pull"), ("ana", "push")]


@pytest.mark.parametrize("seed", range(6))
def test_an_empty_room_is_no_gesture_in_samples_either(seed, tmp_path):
    radar = mmgesture.random_radar(seed) if seed else small_radar()
    collection = Collection(tmp_path / "set", mmgesture.Rig((radar,)), mmgesture.MapRecipe())
    scene = mmgesture.random_scene(seed, gestures=["swipe_left"])
    assert collection.take_of(list(mmgesture.simulate(scene, radar, seed)), "swipe_left", "ana")

    unseen = replace(scene, blocked_s={0: 0.0})
    empty = list(itertools.islice(mmgesture.simulate(unseen, radar, seed), 40))
    assert np.any(collection.take_of(empty, "none", "ana").features.maps)
    with pytest.raises(InputError, match="nothing moved"):
        collection.take_of(empty, "swipe_left", "ana")
