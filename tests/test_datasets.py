import json

import h5py
import numpy as np
import pytest
from textbook import Setup, Target

import mmgesture
from mmgesture import InputError
from mmgesture.datasets.splits import person_folds, random_split, validation_split

SETUP = Setup(samples=32, loops=16, ksps=750)


def write_clip(folder, name="1", speed_mps=0.6):
    """A target that moves from 0.5 s to 1 s of a 1.5 s clip."""
    folder.mkdir(parents=True, exist_ok=True)
    steps = [(min(max(n - 10, 0), 10), 10 <= n < 20) for n in range(30)]
    targets = [Target(0.8 + speed_mps * 0.05 * step, speed_mps * moves) for step, moves in steps]
    return SETUP.write(folder, [SETUP.cube([t], seed=n) for n, t in enumerate(targets)], name)


def people_set(path, people, clips=5):
    rows = [(person, gesture) for person in people for gesture in "ab" for _ in range(clips)]
    who, gestures = zip(*rows, strict=True)
    arrays = np.ones((len(rows), 3, 1, 4, 4))
    return mmgesture.import_arrays(arrays, gestures, path, frame_period_s=0.1, people=who)


def test_folders_give_people_gestures_and_when_they_happen(tmp_path):
    for person, gesture in [("p1", "pull"), ("p1", "None"), ("p2", "Pull")]:
        write_clip(tmp_path / "raw" / person / gesture).with_suffix(".cfg").unlink()
    (tmp_path / "raw/profile.cfg").write_text(SETUP.cfg())
    (tmp_path / "raw/p1/pull/._1.bin").write_text("left by a Mac")
    mmgesture.import_folders(tmp_path / "raw", tmp_path / "set")

    dataset = mmgesture.Dataset.open(tmp_path / "set")
    assert (dataset.people, dataset.labels) == (["p1", "p2"], ["none", "pull"])
    recording = dataset.recordings[-1]
    (segment,) = recording.segments
    assert (segment.start_s, segment.end_s) == pytest.approx((0.5, 1.0), abs=0.21)
    moving = dataset.features(recording).maps[15, 1]
    assert moving.max(axis=1).argmax() == round((0.8 + 0.6 * 0.25) / 0.06)


def test_folders_without_people(tmp_path, command):
    write_clip(tmp_path / "raw/pull")
    done = command("import", "raw", "set", "--features", "ddf-ct")
    assert "1 clips of pull; people not known" in done.stdout
    dataset = mmgesture.Dataset.open(tmp_path / "set")
    (segment,) = dataset.recordings[0].segments
    assert (segment.start_s, segment.end_s) == pytest.approx((0.5, 1.0))
    assert dataset.features(dataset.recordings[0]).maps.shape == (30, 1, 32, 32)


def test_a_failed_import_leaves_nothing_and_a_data_set_is_never_replaced(tmp_path):
    clips = [np.ones((3, 1, 4, 4)), np.full((3, 1, 4, 4), np.nan)]
    with pytest.raises(InputError, match="clip 1: maps must be real and finite"):
        mmgesture.import_arrays(clips, ["a", "b"], tmp_path / "set", frame_period_s=0.1)
    assert list(tmp_path.iterdir()) == []
    people_set(tmp_path / "set", ["1"])
    with pytest.raises(InputError, match="not empty"):
        people_set(tmp_path / "set", ["2"])
    assert mmgesture.Dataset.open(tmp_path / "set").people == ["1"]


def test_soli_files_keep_their_values_and_names(tmp_path):
    (tmp_path / "dsp").mkdir()
    planted = np.random.default_rng(0).random((4, 9, 1024), np.float32)
    with h5py.File(tmp_path / "dsp/6_12_0.h5", "w") as file:
        for number, channel in enumerate(planted):
            file[f"ch{number}"] = channel
    dataset = mmgesture.import_soli(tmp_path, tmp_path / "set")
    assert (dataset.labels, dataset.people) == (["push"], ["12"])
    assert dataset.features(dataset.recordings[0]).maps[7, 2, 3, 5] == planted[2, 7, 3 * 32 + 5]
    (tmp_path / "dsp/6_12_1.h5").write_text("not HDF5")
    with pytest.raises(InputError, match=r"6_12_1\.h5: not a Soli clip"):
        mmgesture.import_soli(tmp_path, tmp_path / "other")


def test_damaged_and_newer_data_sets_are_named(tmp_path):
    dataset = people_set(tmp_path / "set", ["1"])
    (tmp_path / "set/000000.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match=r"000000\.npz: missing or damaged"):
        dataset.features(dataset.recordings[0])
    index = tmp_path / "set/dataset.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="newer release"):
        mmgesture.Dataset.open(tmp_path / "set")


def test_folds_leave_each_person_out_once(tmp_path):
    dataset = people_set(tmp_path / "set", ["10", "12", "13", "2", "3", "6", "8", "9"])
    folds = person_folds(dataset, 4)
    pairs = [["2", "3"], ["6", "8"], ["9", "10"], ["12", "13"]]
    assert [fold.held_out.people for fold in folds] == pairs
    for kept, held_out in folds:
        training, validation = validation_split(kept, seed=0)
        assert len(validation.people) == 1
        everyone = training.people + validation.people + held_out.people
        assert sorted(everyone) == sorted(dataset.people)


def test_the_random_split_is_70_10_20(tmp_path):
    kept, test = random_split(people_set(tmp_path / "set", ["1", "2"], clips=25), 0.2, seed=0)
    parts = (*validation_split(kept, seed=0, by_person=False), test)
    assert [part.clip_count for part in parts] == [70, 10, 20]
    assert len({item.name for part in parts for item in part.recordings}) == 100
    assert sum(item.segments[0].gesture == "a" for item in test.recordings) == 10


def test_a_simulated_data_set_holds_the_features_of_its_bytes(tmp_path):
    dataset = mmgesture.simulate_dataset(tmp_path / "set", scenes=2, seed=5)
    assert (dataset.origin, dataset.people) == ("simulated", ["5-0", "5-1"])
    assert dataset.recordings[0].resolution != dataset.recordings[1].resolution
    report = mmgesture.evaluate(dataset, mmgesture.Model.load("hand6"))
    assert report.accuracy > 0.85
    assert report.split == "people not in training"
