"""Several views of one data set change it, and none harms what it does not hold."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import mmgesture
from mmgesture import Dataset


@pytest.fixture
def dataset(tmp_path):
    arrays = [np.full((3, 1, 4, 4), n + 1.0) for n in range(4)]
    return mmgesture.import_arrays(
        arrays, list("abab"), tmp_path / "set", frame_period_s=0.1, people=list("1122")
    )


def copy_of(dataset, name):
    take = dataset.take(dataset.recordings[0])
    return take._replace(recording=take.recording.model_copy(update={"name": name}))


def on_disk(dataset):
    stored = Dataset.open(dataset.path)
    return [(item.name, stored.features(item).maps.max()) for item in stored.recordings]


def test_a_subset_removes_and_adds_only_its_own(dataset):
    before = on_disk(dataset)
    view = dataset.of_people(["1"]).without_last()
    assert on_disk(dataset) == [before[0], *before[2:]]
    view = view.with_takes([copy_of(view, "new")])
    assert on_disk(dataset) == [before[0], *before[2:], ("new", 1)]
    assert [item.name for item in view.recordings] == [before[0][0], "new"]


def test_an_outdated_view_spares_the_recording_that_took_its_number(dataset):
    other = dataset.without_last().with_takes([copy_of(dataset, "new")])
    assert other.recordings[-1].number == dataset.recordings[-1].number
    dataset.without_last()
    assert on_disk(dataset)[-1] == ("new", 1)


def test_recorders_at_once_lose_nothing(dataset):
    def record(name):
        view = dataset
        for n in range(6):
            view = view.with_takes([copy_of(dataset, f"{name}{n}")])
        view.without_last()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(record, "xyz"))
    added = sorted(name for name, _ in on_disk(dataset)[4:])
    assert added == [f"{name}{n}" for name in "xyz" for n in range(5)]


def test_a_label_is_corrected_in_place(dataset):
    view = dataset.of_people(["2"])
    view.with_recordings_replaced([view.recordings[0].model_copy(update={"person": "3"})])
    assert [item.person for item in Dataset.open(dataset.path).recordings] == list("1132")
    with dataset.lock():
        assert len(dataset.without_last().recordings) == 3
