"""Files that released versions wrote. They are never regenerated."""

import shutil
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from second_rig import write_rig_scene
from textbook import Setup, Target

import mmgesture

STORED = Path(__file__).parent / "stored"


def write_clips(folder):
    """The captures that the stored data sets were imported from."""
    setup = Setup(samples=64, loops=32, ksps=1500, idle_us=150, period_ms=100)
    for gesture, speed_mps in [("push", -0.5), ("pull", 0.5)]:
        (folder / "p1" / gesture).mkdir(parents=True)
        scenes = [
            [Target(0.7 + 0.1 * speed_mps * np.clip(n - 3, 0, 6), speed_mps * (3 <= n < 9), 10)]
            for n in range(12)
        ]
        setup.write(folder / "p1" / gesture, [setup.cube(scene, noise=0) for scene in scenes])
    return folder


def write_rig_clip(folder):
    return write_rig_scene(folder / "push/1", 1, gestures=["push"], radars=("awr1642", "isk")).rig


@pytest.mark.parametrize("name", ["dataset-1", "dataset-1-ddf-ct"])
def test_stored_features_are_what_their_recipe_makes_today(name, tmp_path):
    old = mmgesture.Dataset.open(STORED / name)
    new = mmgesture.import_folders(write_clips(tmp_path), tmp_path / "set", recipe=old.recipe)
    assert (old.labels, old.people) == (["pull", "push"], ["p1"])
    for before, now in zip(old.recordings, new.recordings, strict=True):
        for stored, made in zip(old.features(before), new.features(now), strict=True):
            assert stored.max() > 100
            np.testing.assert_allclose(made, stored, atol=2)


def test_a_stored_model_still_names_and_spots(tmp_path):
    model = mmgesture.Model.load(STORED / "model-1.mmg")
    assert mmgesture.evaluate(mmgesture.Dataset.open(STORED / "dataset-1"), model).accuracy == 1
    capture = mmgesture.open(write_clips(tmp_path) / "p1/push/adc_data.bin")
    events = mmgesture.Recognizer(capture.rig, model).run(capture)
    assert [event.gesture for event in events] == ["push"]


def test_a_stored_rig_still_opens(tmp_path):
    Setup().write(tmp_path, [])
    first, second = (rig := mmgesture.load_rig(shutil.copy(STORED / "rig-1.toml", tmp_path))).radars
    assert (first.layout.q_first, second.layout.q_first) == (False, True)
    assert astuple(rig.poses[1]) == pytest.approx((0.45, -0.02, 0.1, -20, 5, 90))


def test_stored_velocities_mean_what_they_mean_today(tmp_path):
    old = mmgesture.Dataset.open(STORED / "dataset-1-velocity")
    assert mmgesture.evaluate(old, mmgesture.Model.load("dual8")).accuracy == 1
    new = mmgesture.import_folders(tmp_path, tmp_path / "set", rig=write_rig_clip(tmp_path))
    stored, made = (each.features(each.recordings[0]).maps[:, :2] for each in (old, new))
    assert stored[:, 1].min() < -0.3
    assert np.sqrt(np.mean((stored - made) ** 2)) < 0.05


def write_point_clip(folder):
    (folder / "push").mkdir()
    rows = (
        f"{n},{0.02 * k},{1 - 0.05 * n},{0.01 * k},{-0.5 * (k > 0)},{10 + k}"
        for n in range(8)
        for k in range(6 * n)
    )
    (folder / "push/1.csv").write_text("\n".join(["frame,x,y,z,velocity,snr", *rows]))
    return folder


def test_stored_points_are_what_their_recipe_makes_today(tmp_path):
    old = mmgesture.Dataset.open(STORED / "dataset-1-points")
    new = mmgesture.import_folders(write_point_clip(tmp_path), tmp_path / "set", frame_period_s=0.1)
    stored, made = (each.features(each.recordings[0]).maps for each in (old, new))
    assert stored[-1, [0, 2, 4]].mean(axis=(1, 2)) == pytest.approx([1, 0.65, -0.5], abs=0.02)
    np.testing.assert_allclose(made, stored, atol=1e-3)


def wiggle(number):
    """Points that go to and fro three times, which hand6-points does not know."""
    phase = np.r_[np.zeros(10), np.linspace(0, 6 * np.pi, 24 + number % 5), np.zeros(14)]
    for step, angle in enumerate(phase):
        point = [0, 0.5 + 0.01 * number + 0.05 * np.sin(angle), 0, 0.7 * np.cos(angle), 20]
        yield mmgesture.PointFrame(step * 0.05, np.tile(point, (3 * bool(angle), 1)))


def test_a_stored_adapted_model_keeps_its_lesson_and_takes_another(tmp_path):
    model, radar = mmgesture.Model.load(STORED / "model-2.mmg"), mmgesture.PointRadar(0.05)
    pushes = mmgesture.import_folders(
        write_point_clip(tmp_path), tmp_path / "set", frame_period_s=0.1
    )
    for each in (model, mmgesture.adapt(pushes, model)):
        events = mmgesture.Recognizer(radar, each).run(wiggle(7))
        assert [event.gesture for event in events] == ["wiggle"]


def test_a_stored_rig_of_devices_still_opens(tmp_path):
    Setup().write(tmp_path, [])
    rig = shutil.copy(STORED / "rig-1-live.toml", tmp_path)
    assert list(map(type, mmgesture.LiveRig(rig).rig.radars)) == [
        mmgesture.PointRadar,
        mmgesture.Radar,
    ]


def test_a_stored_model_in_int8_still_spots():
    model = mmgesture.Model.load(STORED / "model-3-int8.mmg")
    events = mmgesture.Recognizer(mmgesture.PointRadar(0.05), model).run(list(wiggle(7)))
    assert [event.gesture for event in events] == ["wiggle"]


def test_stored_micro_doppler_is_what_its_recipe_makes_today(tmp_path):
    old = mmgesture.Dataset.open(STORED / "dataset-1-micro-doppler")
    new = mmgesture.import_folders(write_clips(tmp_path), tmp_path / "set", recipe=old.recipe)
    for recording, speed_mps in zip(old.recordings, (0.5, -0.5), strict=True):
        stored, made = (each.features(recording).maps for each in (old, new))
        assert (stored[5].argmax() - 32) * 0.056 == pytest.approx(speed_mps, abs=0.1)
        np.testing.assert_allclose(made, stored, atol=2)
