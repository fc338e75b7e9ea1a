import json
import tarfile
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from second_simulator import write_scene

import mmgesture
from mmgesture import InputError
from mmgesture.datasets.store import Recording, Take
from mmgesture.evaluation.clips import ClipReport, Outcome
from mmgesture.features.recipes import Features
from mmgesture.learning.fitting import fit
from mmgesture.learning.naming import name_clips
from mmgesture.learning.presets import PRESETS
from mmgesture.learning.spool import spool
from mmgesture.outputs.charts import draw_confusion
from mmgesture.radar.segments import Segment

HEADINGS = {"in": (-1, 0), "out": (1, 0), "$left$": (0, 1)}


def blob_clip(rng, gesture):
    """A blob that crosses a small map, with quiet frames before and after."""
    share = np.linspace(-0.5, 0.5, rng.integers(10, 16))
    places = rng.uniform(6, 10, 2) + 8 * np.outer(share, HEADINGS[gesture])
    distances = np.linalg.norm(np.indices((16, 16)) - places[..., None, None], axis=1)
    moving = np.pad(np.exp(-(distances**2) / 4), [rng.integers(3, 9, 2), (0, 0), (0, 0)])
    return 1e6 * (moving + 0.02 * rng.random(moving.shape))[:, None]


@pytest.fixture(scope="module")
def blobs(tmp_path_factory):
    rng = np.random.default_rng(0)
    rows = [(person, name) for person in "abcd" for name in HEADINGS for _ in range(8)]
    people, gestures = zip(*rows, strict=True)
    clips = [blob_clip(rng, gesture) for gesture in gestures]
    path = tmp_path_factory.mktemp("blobs")
    return mmgesture.import_arrays(clips, gestures, path, frame_period_s=0.05, people=people)


def test_train_then_evaluate_then_stream(blobs, command, tmp_path):
    done = command("train", blobs.path, "--out", "m.mmg", "--leave-out", "d", "--epochs", 5)
    assert "epoch   5/5" in done.stderr
    test = ("evaluate", blobs.path, "--model", "m.mmg", "--json")
    report = json.loads(command(*test, "--people", "d", "--plot", "c.png").stdout)
    assert (report["accuracy"], report["clips"], list(report["people"])) == (1, 24, ["d"])
    assert report["split"] == "people not in training"
    assert (tmp_path / "c.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(command(*test).stdout)["split"] == "3 of 4 people were in training"

    rng, script = np.random.default_rng(1), ["out", "out", "$left$", "in"]
    pause = 2e4 * rng.random((60, 1, 16, 16))
    maps = np.concatenate([part for name in script for part in (pause, blob_clip(rng, name))])
    recognizer = mmgesture.Recognizer(model=tmp_path / "m.mmg", frame_period_s=0.05)
    events = recognizer.run(mmgesture.MapFrame(n * 0.05, each) for n, each in enumerate(maps))
    assert [event.gesture for event in events] == script

    with pytest.raises(InputError, match="takes ready-made maps"):
        mmgesture.Recognizer(mmgesture.ddf_ct_radar(), tmp_path / "m.mmg")
    assert (
        "other features" in command("evaluate", blobs.path, "--model", "hand6", fails=True).stderr
    )


def test_the_papers_preset_learns_on_a_random_split(blobs, command):
    done = command("evaluate", blobs.path, "--preset", "ddf-ct", "--by", "random", "--epochs", 4)
    assert "100.00% of 19 clips" in done.stdout
    assert "random 70/10/20" in done.stdout


def test_cross_validation_tests_everyone_once(blobs):
    left_out = []
    report = mmgesture.cross_validate(blobs, folds=2, epochs=2, on_fold=left_out.append)
    assert left_out == ["a+b", "c+d"]
    assert {name: result["clips"] for name, result in report.people.items()} == dict.fromkeys(
        "abcd", 24
    )
    assert report.accuracy > 0.9


def test_a_seed_gives_one_model(blobs, tmp_path):
    for name, seed in [("a", 1), ("b", 1), ("c", 2)]:
        mmgesture.train(blobs, epochs=1, seed=seed).save(tmp_path / name)
    first, again, other = ((tmp_path / name).read_bytes() for name in "abc")
    assert first == again != other


def test_training_stops_early_when_validation_stalls(tmp_path, monkeypatch):
    noise = np.random.default_rng(0).random((24, 10, 1, 8, 8))
    dataset = mmgesture.import_arrays(noise, ["a", "b"] * 12, tmp_path / "s", frame_period_s=0.1)
    monkeypatch.setitem(PRESETS, "ddf-ct", replace(PRESETS["ddf-ct"], patience=2))
    epochs = []
    fit(dataset, preset="ddf-ct", spots=False, progress=epochs.append)
    assert np.argmin([epoch.validation_loss for epoch in epochs]) == len(epochs) - 3


def test_a_model_trained_on_cut_raw_clips_works_on_a_continuous_capture(tmp_path):
    """The user's own path, on captures from the independent simulator."""
    for seed in range(100, 108):
        path, config, board, truth = write_scene(tmp_path, seed, gestures=12)
        capture = mmgesture.open(path, board=board)
        rate_hz = 1 / capture.radar.settings.frame_period_s
        for number, (gesture, start_s, end_s) in enumerate(truth):
            clip = tmp_path / "raw" / str(seed) / gesture / f"{number}.bin"
            clip.parent.mkdir(parents=True, exist_ok=True)
            frames = range(int((start_s - 0.5) * rate_hz), int((end_s + 0.5) * rate_hz))
            clip.write_bytes(b"".join(capture[index].words.tobytes() for index in frames))
        (clip.parents[1] / "radar.cfg").write_text(f"% Board: {board}\n{config.read_text()}")
    dataset = mmgesture.import_folders(tmp_path / "raw", tmp_path / "set")
    for clip in (tmp_path / "raw").rglob("*.bin"):
        clip.unlink()
    model = mmgesture.train(dataset, epochs=12)

    right = 0
    for seed in range(200, 204):
        path, _, board, truth = write_scene(tmp_path, seed)
        capture = mmgesture.open(path, board=board)
        events = list(mmgesture.Recognizer(capture.rig, model).run(capture))
        right += mmgesture.score_stream([Segment(*item) for item in truth], events).right
    path.unlink()
    assert right >= 20


def test_real_soli_hands_are_named_for_a_person_left_out(shared, tmp_path):
    """A short run on a fifth of the clips. docs/results.md has the full figure."""
    with tarfile.open(shared / "soli.tar.xz") as archive:
        for member in archive:
            if member.name.endswith(".h5") and int(member.name[:-3].split("_")[-1]) < 5:
                (tmp_path / member.name.split("/")[-1]).write_bytes(
                    archive.extractfile(member).read()
                )
    dataset = mmgesture.import_soli(tmp_path, tmp_path / "set")
    model = mmgesture.train(dataset.without_people(["9"]), epochs=14)
    report = mmgesture.evaluate(dataset.of_people(["9"]), model)
    assert len(report.outcomes) == 55
    assert report.accuracy > 0.8


def test_clip_metrics_on_a_case_worked_by_hand(tmp_path):
    rows = [("2", "a", "a"), ("2", "a", r"$\b"), ("10", r"$\b", r"$\b"), ("10", "a", "a")]
    report = ClipReport(tuple(Outcome(*row) for row in rows), "made up", "none")
    assert report.accuracy == 0.75
    assert report.confusion.tolist() == [[1, 0], [1, 2]]
    assert report.people == {"2": {"accuracy": 0.5, "clips": 2}, "10": {"accuracy": 1, "clips": 2}}
    draw_confusion(report, tmp_path / "c.svg")
    assert r"$\b" in (tmp_path / "c.svg").read_text()


def test_takes_come_back_from_the_scratch_file_and_not_from_memory():
    def take(number):
        maps = np.full((500, 4, 32, 32), number, np.float32) + np.arange(500)[:, None, None, None]
        recording = Recording(name="", frames=500, frame_period_s=0.1, segments=())
        return Take(recording, Features(maps.astype(np.float32), np.full((500, 32), number, "i1")))

    tracemalloc.start()
    with spool() as put_away:
        takes = [put_away(take(number)) for number in range(40)]
        held_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        maps, profile = takes[17].frames(100, 103)
    assert held_bytes < 10e6  # of 330 MB
    assert (maps[:, 3, 5, 7].tolist(), profile.tolist()) == ([117, 118, 119], [[17] * 32] * 3)


def test_naming_in_pytorch_equals_naming_by_the_exported_model(blobs):
    # Also on only the start of each gesture, where mistakes show whether both see the same steps.
    def cut_short(item):
        (x,) = item.segments
        return item.model_copy(update={"segments": (replace(x, end_s=x.start_s + 0.05),)})

    starts = blobs.subset([*map(cut_short, blobs.recordings), *blobs.recordings])
    exported = mmgesture.evaluate(starts, mmgesture.train(blobs, epochs=2))
    named, _ = name_clips(fit(blobs, epochs=2), starts)
    assert named == [outcome.predicted for outcome in exported.outcomes]
    assert len(set(named)) > 1
