import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from second_rig import write_rig_scene

import mmgesture
from mmgesture import InputError, Pose, Rig
from mmgesture.datasets.store import Take
from mmgesture.learning.batches import Batcher
from mmgesture.learning.networks.velocity import PaperLstm, active_stretch
from mmgesture.learning.pieces import Cutter

BOARDS = {"radars": ("awr1642", "isk")}
STROKES = ["push", "pull", "swipe_left", "swipe_right"]


@pytest.mark.parametrize(
    "options",
    [
        {"radars": ("aop", "aop"), "baseline_m": 0.3},
        {"radars": ("awr1642", "isk"), "baseline_m": 0.9, "yaw_deg": -45},
        {"radars": ("isk", "aop", "awr1642"), "given": "pose"},
    ],
)
def test_dual8_names_an_independent_simulators_gestures_on_any_rig(options, tmp_path, command):
    truth = write_rig_scene(tmp_path, 21, **options)
    lines = command("recognize", *truth.captures, "--rig", truth.rig, "--json").stdout
    events = [mmgesture.Event(**json.loads(line)) for line in lines.splitlines()]
    assert [event.gesture for event in events] == [item[0] for item in truth.gestures]
    for event, (_, _, end_s, _) in zip(events, truth.gestures, strict=True):
        assert end_s - 0.3 < event.end_s <= event.detected_s < end_s + 0.5
        assert event.hand == 0


def test_gestures_are_named_for_the_performer_however_the_first_radar_is_turned():
    radar = mmgesture.load_rig("dual-radar").radars[0]
    rig = Rig((radar, radar), (Pose(yaw_deg=45), Pose(x_m=0.9, y_m=0, yaw_deg=-30)))
    scene = mmgesture.random_scene(4, gestures=STROKES, rig=rig, distance_m=0.7)
    # Each stroke returns at once, which leaves dual8 unsure. This is about the names.
    events = mmgesture.Recognizer(rig, threshold=0.2).run(mmgesture.simulate(scene, rig, 0))
    assert [event.gesture for event in events] == STROKES


def test_two_hands_each_get_their_event(tmp_path):
    truth = write_rig_scene(tmp_path, 22, kind="two_hands", gestures=["circle", "push"], **BOARDS)
    capture = mmgesture.open(truth.captures, rig=truth.rig)
    events = list(mmgesture.Recognizer(capture.rig).run(capture))
    assert sorted(event.gesture for event in events) == ["circle", "push"]
    assert {event.hand for event in events} == {0, 1}


def test_a_person_who_only_breathes_gives_no_event(tmp_path):
    truth = write_rig_scene(tmp_path, 23, kind="still", **BOARDS)
    capture = mmgesture.open(truth.captures, rig=truth.rig)
    assert list(mmgesture.Recognizer(capture.rig).run(capture)) == []


def test_a_model_of_maps_refuses_a_rig():
    with pytest.raises(InputError, match="the rig has 2"):
        mmgesture.Recognizer(mmgesture.load_rig("dual-radar"), "hand6")


def test_the_demo_runs_the_papers_rig(command, tmp_path):
    assert "8 of 8 right" in command("demo", "--radars", 2, "--seed", 1).stdout
    assert (tmp_path / "demo-1-dual.png").exists()


def test_simulated_captures_show_what_the_scene_planted(command, tmp_path):
    command("simulate", "out", "--rig", "dual-radar", "--gestures", "swipe_left", "--seed", 2)
    done = command("recognize", "out/radar1.bin", "out/radar2", "--rig", "out/rig.toml", "--json")
    assert [json.loads(line)["gesture"] for line in done.stdout.splitlines()] == ["swipe_left"]
    assert "warning" not in done.stderr
    read, ready = (mmgesture.load_rig(each) for each in (tmp_path / "out/rig.toml", "dual-radar"))
    assert read.poses == ready.poses
    for one, other in zip(read.radars, ready.radars, strict=True):
        assert one.settings.max_range_m == pytest.approx(other.settings.max_range_m, rel=1e-3)
        assert one.settings.tx_order == other.settings.tx_order


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """PERSON/GESTURE/CLIP/ for four people, and the last clip's truth."""
    folder = tmp_path_factory.mktemp("clips")
    for person in range(4):
        for number, gesture in enumerate(STROKES * 2):
            clip = folder / f"p{person}" / gesture / str(number)
            seed = 100 + 8 * person + number
            truth = write_rig_scene(clip, seed, gestures=[gesture], yaw_deg=-20, **BOARDS)
    return folder, truth


@pytest.mark.parametrize(
    ("features", "training"), [("default", []), ("dual-radar", ["--preset", "dual-radar"])]
)
def test_clips_of_a_rig_are_imported_learned_and_named(
    features, training, clips, command, tmp_path
):
    folder, truth = clips
    command("import", folder, "set", "--rig", truth.rig, "--features", features)
    dataset = mmgesture.Dataset.open(tmp_path / "set")
    assert (dataset.labels, len(dataset.people)) == (sorted(STROKES), 4)
    (found,) = next(x for x in dataset.recordings if x.name == "p3/swipe_right/7").segments
    assert (found.start_s, found.end_s) == pytest.approx(truth.gestures[0][1:3], abs=0.3)
    command("train", "set", "--out", "my.mmg", "--leave-out", "p3", "--epochs", 5, *training)
    report = command("evaluate", "set", "--model", "my.mmg", "--people", "p3", "--json").stdout
    assert json.loads(report)["accuracy"] >= 7 / 8
    with pytest.raises(InputError, match="range-flow does not take"):
        mmgesture.train(dataset, architecture="range-flow")


def test_a_manifest_labels_a_continuous_recording(tmp_path):
    truth = write_rig_scene(tmp_path / "take", 24, gestures=3, **BOARDS)
    files = ";".join(f"take/{path.name}" for path in truth.captures)
    rows = [f"{files};take/rig.toml;{x[0]};Ann;lab;{x[1]:.2f};{x[2]:.2f}" for x in truth.gestures]
    header = "capture_1;capture_2;rig;gesture;person;room;start_s;end_s"
    (tmp_path / "labels.csv").write_text("\n".join([header, *rows]))
    dataset = mmgesture.import_folders(tmp_path / "labels.csv", tmp_path / "set")
    (recording,) = dataset.recordings
    assert (recording.person, recording.room, len(recording.segments)) == ("Ann", "lab", 3)
    assert mmgesture.evaluate(dataset, mmgesture.Model.load("dual8")).accuracy == 1

    (tmp_path / "labels.csv").write_text(f"{header}\n{files};take/rig.toml;push;;;900;1500")
    with pytest.raises(InputError, match="line 2: ends at 1500 s"):
        mmgesture.import_folders(tmp_path / "labels.csv", tmp_path / "other")


def test_the_lstm_sees_20_steps_of_the_movement_in_batches_of_three(tmp_path, put_away):
    windows = torch.zeros(1, 32, 2)
    windows[0, 10:20, 0] = torch.linspace(1, 2, 10)
    expected = torch.stack([torch.linspace(1, 2, 20), torch.zeros(20)], dim=1)
    torch.testing.assert_close(active_stretch(windows)[0], expected)
    lstm = PaperLstm((2, 1, 1), 8).lstm
    assert (lstm.num_layers, lstm.hidden_size) == (2, 200)

    dataset = mmgesture.import_arrays(
        [np.ones((20, 2, 1, 1))] * 9, "abc" * 3, tmp_path, frame_period_s=0.1
    )
    takes = [
        Take(
            x.model_copy(update={"segments": (replace(x.segments[0], start_s=0.5, end_s=1.5),)}),
            dataset.features(x),
        )
        for x in dataset.recordings
    ]
    batches = Batcher(
        Cutter(list(map(put_away, takes)), "abc", dataset.recipe, 0.1), 1024, clips=3
    ).batches(np.random.default_rng(0), augmented=False)
    assert [len(next(batches).labels) for _ in range(4)] == [3] * 4
