import csv
import itertools
from dataclasses import replace

import numpy as np
import pytest
from textbook import Setup, Target

import mmgesture
from mmgesture.simulation.bodies import Performer, Points
from mmgesture.simulation.motion import at_times, perform
from mmgesture.simulation.people import Person
from mmgesture.simulation.scene import Receiver, Scene


def radar_of(setup, folder):
    (folder / "a.cfg").write_text(setup.cfg())
    return mmgesture.load_radar(folder / "a.cfg", board=setup.board)


@pytest.mark.parametrize(
    "setup",
    [
        Setup(q_first=True),
        Setup(loops=128, idle_us=130),
        Setup("iwr6843isk", (0, 2, 1), start_ghz=60, samples=90, loops=51),
        Setup("iwr6843aop", (0, 1, 2), start_ghz=60),
        Setup("awr1443", (0, 2, 1), samples=75, lanes=4),
    ],
)
def test_the_bytes_agree_with_the_beat_equation(setup, tmp_path):
    radar = radar_of(setup, tmp_path)
    x, z = np.sin(np.radians([25, 10]))
    direction = np.array([x, np.sqrt(1 - x**2 - z**2), z])
    start_m = 2.0 + 0.7 * radar.settings.active_time_s / 2
    point = Points(start_m * direction[None], np.ones(1, complex), -0.7 * direction)
    scene = Scene(duration_s=0.05, moving=(point,), receiver=Receiver(noise=0))
    path = mmgesture.write_capture(tmp_path / "out", scene, radar, seed=0)

    def signal(data):
        is_real = np.frombuffer(setup.pack(np.ones(cube.shape, complex)), "<i2") == 1
        words = np.frombuffer(data, "<i2").astype(float)
        return words[is_real] + 1j * words[~is_real]

    cube = setup.cube([Target(2.0, -0.7, 25, 10)], noise=0)
    found, expected = signal(path.read_bytes()), signal(setup.pack(cube))
    likeness = abs(np.vdot(expected, found)) / np.linalg.norm(expected) / np.linalg.norm(found)
    assert likeness > 0.995


def test_echoes_fall_with_the_fourth_power_of_range(tmp_path):
    points = Points(np.array([[0, 1.0, 0], [0, 2.0, 0]]), np.ones(2, complex))
    radar = radar_of(Setup(ksps=2988.7), tmp_path)  # 5 cm a bin
    scene = Scene(duration_s=0.05, moving=(), still=(points,))
    near, far = mmgesture.inspect(mmgesture.write_capture(tmp_path, scene, radar)).frame.peaks[:2]
    assert near.power_db - far.power_db == pytest.approx(12.04, abs=0.2)


def test_noise_is_white_and_new_in_every_frame():
    scene = Scene(duration_s=0.11, moving=())
    one, other = (f.samples for f in mmgesture.simulate(scene, mmgesture.ddf_ct_radar(), 0))
    power = np.mean(np.abs(one) ** 2)
    assert power > 1
    for shifted in (other, np.roll(one, 1, 0), np.roll(one, 1, 2), np.roll(one, 1, 3), one.conj()):
        assert abs(np.vdot(one, shifted)) / one.size < 0.02 * power


@pytest.mark.parametrize("seed", range(12))
def test_gestures_go_the_way_that_their_names_say(seed):
    rng = np.random.default_rng(seed)
    person = replace(Person.random(rng), azimuth_deg=0)
    names = ["push", "pull", "swipe_left", "swipe_right", "clockwise", "anticlockwise"]
    motion = perform(person, names, rng)
    gestures = [item for item in motion.segments if item.gesture != "none"]
    assert [item.gesture for item in gestures] == names
    paths = [at_times(motion.palm_m, np.linspace(g.start_s, g.end_s - 0.004, 60)) for g in gestures]
    heading = [(path[-1] - path[0]) / np.linalg.norm(path[-1] - path[0]) for path in paths[:4]]
    # Toward the radar is -y, and the performer's left is +x.
    assert min(np.sum(np.array(heading) * [[0, -1, 0], [0, 1, 0], [1, 0, 0], [-1, 0, 0]], 1)) > 0.7
    swept = [np.cross(path - path.mean(0), np.gradient(path, axis=0))[:, 2].sum() for path in paths]
    assert swept[4] < 0 < swept[5]


def test_the_torso_breathes():
    rng = np.random.default_rng(3)
    person = replace(Person.random(rng), breath_m=0.005, breath_hz=0.25, sway_m=0)
    body = Performer(person, perform(person, [], rng), rng)
    chest_m = body.positions_m(np.arange(0, 8, 0.1))[:, -1] @ person.axes[1]
    assert 0.002 < np.ptp(chest_m) <= 0.01
    assert np.abs(np.fft.rfft(chest_m - chest_m.mean())).argmax() == 2


def test_a_seed_gives_one_scene():
    def words(seed):
        frames = mmgesture.simulate(mmgesture.random_scene(seed), mmgesture.random_radar(0), seed)
        return np.concatenate([frame.words for frame in itertools.islice(frames, 5)])

    assert np.array_equal(words(1), words(1))
    assert not np.array_equal(words(1), words(2))


def test_the_command_writes_a_capture_that_opens_by_itself(command, tmp_path):
    (tmp_path / "mine.cfg").write_text(Setup(tx_order=(0, 2), samples=64, loops=32).cfg())
    arguments = ("simulate", "out", "--config", "mine.cfg", "--board", "awr1843")
    command(*arguments, "--gestures", "push, clockwise")
    capture = mmgesture.open(tmp_path / "out/scene.bin")
    assert (capture.radar.board.name, capture.radar.settings.shape) == ("awr1843", (32, 2, 4, 64))
    truth = list(csv.DictReader((tmp_path / "out/scene.truth.csv").read_text().splitlines()))
    assert [row["gesture"] for row in truth] == ["push", "clockwise"]
    assert float(truth[-1]["end_s"]) < capture.duration_s

    assert "already exists" in command(*arguments, fails=True).stderr
    assert len(mmgesture.open(tmp_path / "out/scene.bin")) == len(capture)
    assert (
        "cannot simulate jump" in command("simulate", "b", "--gestures", "jump", fails=True).stderr
    )
