import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from second_simulator import write_scene

import mmgesture
from mmgesture import InputError, Model
from mmgesture.datasets.store import Dataset
from mmgesture.datasets.takes import make_take
from mmgesture.radar.segments import Segment
from mmgesture.simulation.bodies import Performer
from mmgesture.simulation.motion import perform
from mmgesture.simulation.people import Person
from mmgesture.simulation.scene import Scene

RIG = mmgesture.Rig((mmgesture.random_radar(1),))
PERSON = Person.random(np.random.default_rng(2), distance_m=0.6)


def scene_of(gestures, seed):
    """Always by the same person."""
    rng = np.random.default_rng(seed)
    motion = perform(PERSON, gestures, rng)
    body = Performer(PERSON, motion, rng)
    return Scene(duration_s=motion.duration_s, moving=(body,), segments=motion.segments)


def examples(path, gesture, count, named=None):
    def take(seed):
        scene = scene_of([gesture], seed)
        labels = [Segment(named or gesture, x.start_s, x.end_s) for x in scene.truth]
        frames = mmgesture.simulate(scene, RIG, seed)
        return make_take(frames, mmgesture.MapRecipe(), RIG, labels, name=str(seed), person="me")

    jobs = [lambda seed=seed: take(seed) for seed in range(count)]
    return Dataset.create(path, mmgesture.MapRecipe(), jobs, origin="simulated")


def heard(model, gestures):
    frames = mmgesture.simulate(scene_of(gestures, 100), RIG, 100)
    return [event.gesture for event in mmgesture.Recognizer(RIG, model).run(frames)]


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """hand6 with a Z, by the command and without PyTorch."""
    folder = tmp_path_factory.mktemp("taught")
    examples(folder / "z", "letter_z", 10)
    code = "import sys; sys.modules['torch'] = None; from mmgesture.cli import main; main()"
    line = [sys.executable, "-c", code, "adapt", "z", "--model", "hand6", "--out", "my.mmg"]
    done = subprocess.run(line, cwd=folder, capture_output=True, text=True)
    assert "adapted to 10 clips; new: letter_z" in done.stdout, done.stderr
    return Model.load(folder / "my.mmg")


def test_a_new_gesture_is_spotted_in_a_stream(taught):
    script = ["letter_z", "push", "letter_z", "swipe_right", "clockwise", "letter_z"] * 2
    assert heard(taught, script) == script


def test_the_other_gestures_of_other_people_are_not_forgotten(taught, tmp_path):
    for seed in range(5):
        path, _, board, truth = write_scene(tmp_path, seed)
        capture = mmgesture.open(path, board=board)
        events = mmgesture.Recognizer(capture.rig, taught).run(capture)
        assert [event.gesture for event in events] == [gesture for gesture, *_ in truth]
    path.unlink()


def test_a_second_lesson_keeps_the_first(taught, tmp_path):
    dataset = examples(tmp_path / "arc", "semicircle", 10, named="<arc/#>")
    mmgesture.adapt(dataset, taught).save(tmp_path / "twice.mmg")
    twice = Model.load(tmp_path / "twice.mmg")
    found = heard(twice, ["semicircle", "letter_z", "pull", "semicircle"])
    assert found == ["<arc/#>", "letter_z", "pull", "<arc/#>"]
    assert mmgesture.evaluate(dataset, twice).split == "1 of 1 people were in training"


def test_examples_of_none_silence_a_movement_that_fired(tmp_path):
    model, script = Model.load("hand6"), ["clockwise", "push", "clockwise", "clockwise"]
    assert heard(model, script) == script
    quiet = mmgesture.adapt(examples(tmp_path / "set", "clockwise", 12, named="none"), model)
    assert heard(quiet, script) == ["push"]


def test_a_persons_own_way_overrules_the_models_name(tmp_path):
    own = examples(tmp_path / "set", "semicircle", 5, named="Clockwise")
    assert heard("hand6", ["semicircle"] * 3) != ["clockwise"] * 3
    adapted = mmgesture.adapt(own, Model.load("hand6"))
    assert adapted.card.labels == Model.load("hand6").card.labels
    assert heard(adapted, ["semicircle"] * 3 + ["pull"]) == ["clockwise"] * 3 + ["pull"]


def test_what_cannot_be_taught_is_refused_with_the_cause(tmp_path):
    two = examples(tmp_path / "set", "push", 2, named="psuh")
    with pytest.raises(InputError, match="psuh is new to hand6, and needs 3 or more"):
        mmgesture.adapt(two, Model.load("hand6"))
    with pytest.raises(InputError, match="other features"):
        mmgesture.adapt(two, Model.load("dual8"))
    with pytest.raises(InputError, match="format 1"):
        mmgesture.adapt(two, Model.load(Path(__file__).parent / "stored/model-1.mmg"))
