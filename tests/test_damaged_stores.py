"""Data sets and models whose parts disagree are refused by name, before memory is spent on them."""

import json
import shutil
import tracemalloc
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

import mmgesture
from mmgesture import Dataset, InputError, Model

STORED = Path(__file__).parent / "stored"
BUNDLED = Path(mmgesture.__file__).parent / "recognition/models"
JOBS = {
    "evaluate": lambda path: mmgesture.evaluate(path, "hand6"),
    "stream": lambda path: mmgesture.evaluate_stream(path, "hand6"),
    "adapt": lambda path: mmgesture.adapt(path, BUNDLED / "hand6.mmg"),
    "train": mmgesture.train,
}


@pytest.fixture
def folder(tmp_path):
    """Three people with a push and a pull each."""
    dataset = Dataset.open(shutil.copytree(STORED / "dataset-1", tmp_path / "set"))
    return dataset.with_takes(
        take._replace(recording=take.recording.model_copy(update={"person": person}))
        for person in ("p2", "p3")
        for take in map(dataset.take, dataset.recordings)
    ).path


def rewrite(source, target, name, change):
    with zipfile.ZipFile(source) as old:
        members = {member: old.read(member) for member in old.namelist()}
    with zipfile.ZipFile(target, "w") as new:
        for member, data in members.items():
            new.writestr(member, change(data) if member == name else data)
    return target


def declaring(shape):
    def change(data):
        array, file = np.load(BytesIO(data)), BytesIO()
        header = {"descr": array.dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(file, header)
        return file.getvalue() + array.tobytes()

    return change


def holding(change):
    def changed(data):
        np.save(file := BytesIO(), change(np.load(BytesIO(data))))
        return file.getvalue()

    return changed


def refused(job, path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=cause):
            job(path)
        assert tracemalloc.get_traced_memory()[1] < 100e6
    finally:
        tracemalloc.stop()


def test_paths_serve_for_data_sets_and_models(folder):
    assert mmgesture.evaluate(str(folder), STORED / "model-1.mmg").accuracy == 1
    assert mmgesture.evaluate_stream(folder, "hand6").chosen.performed.gestures == 6
    assert mmgesture.adapt(folder, "hand6").card.adapted_to[0].clips == 6
    assert mmgesture.quantize("hand6").lessons.memory is None


@pytest.mark.parametrize("job", [*JOBS.values(), mmgesture.cross_validate])
def test_an_empty_data_set_is_refused(job, tmp_path):
    empty = Dataset.create(tmp_path / "set", mmgesture.MapRecipe(), [], origin="recorded")
    with pytest.raises(InputError, match="set: no recordings"):
        job(empty)


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"frames": 5}, r"holds 12 frames .* lists 5 frames"),
        ({"frames": 10**10, "segments": []}, "lists 10,000,000,000 frames"),
        ({"frame_period_s": 1e10}, "damaged .*frame_period_s"),
        ({"segments": [{"gesture": "pull", "start_s": 0, "end_s": 1e10}]}, "puts pull at 0 to"),
    ],
)
def test_an_index_that_disagrees_with_its_files_is_refused(job, fields, cause, folder):
    index = json.loads((folder / "dataset.json").read_text())
    index["recordings"][0] |= fields
    (folder / "dataset.json").write_text(json.dumps(index))
    refused(JOBS[job], folder, cause)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("maps.npy", declaring((10**10, 3, 32, 32))),
        ("maps.npy", holding(lambda maps: maps[..., :8])),
        ("maps.npy", holding(lambda maps: maps.astype(str))),
        ("profile.npy", holding(lambda profile: profile[:3])),
    ],
)
def test_arrays_that_are_not_what_they_should_be_are_refused(name, change, folder):
    rewrite(folder / "000001.npz", folder / "000001.npz", name, change)
    refused(JOBS["evaluate"], folder, r"000001\.npz: .*Import the data again")


def card_with(**fields):
    return "model.json", lambda data: json.dumps(json.loads(data) | fields)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (*card_with(labels=["push"]), "lists 1 labels, and its classifier has 7"),
        (*card_with(labels=list("abcdefgh")), "lists 8 labels"),
        (*card_with(labels=list("abcdefa")), "a label twice"),
        (*card_with(recipe={"kind": "points"}), "its encoder takes maps of"),
        (*card_with(recipe={"kind": "maps", "grid": {"range_bins": 16}}), "its encoder takes"),
        (*card_with(recipe={"kind": "ready-made", "shape": [10**10, 1, 1]}), "its encoder takes"),
        (*card_with(calibration=[float("nan"), 0, 0]), "calibration"),
        ("memory.labels.npy", declaring((10**10,)), "damaged"),
        ("memory.labels.npy", holding(lambda labels: labels + 50), "keeps for adapt"),
    ],
)
def test_a_model_whose_parts_disagree_is_refused(name, change, cause, tmp_path):
    path = rewrite(BUNDLED / "hand6.mmg", tmp_path / "my.mmg", name, change)
    refused(Model.load, path, rf"my\.mmg: .*{cause}")
