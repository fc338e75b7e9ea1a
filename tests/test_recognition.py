import json
import subprocess
import sys
import tracemalloc
import zipfile
from contextlib import nullcontext
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest
from second_simulator import write_scene
from textbook import Setup

import mmgesture
from mmgesture import InputError
from mmgesture.features.recipes import Features
from mmgesture.features.timeline import StepStream, resample
from mmgesture.radar.segments import Segment

HAND6 = Path(mmgesture.__file__).parent / "recognition/models/hand6.mmg"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A capture from the independent simulator, with its board and truth."""
    path, _, board, truth = write_scene(tmp_path_factory.mktemp("scene"), 7)
    yield mmgesture.open(path, board=board), [Segment(*item) for item in truth]
    path.unlink()


def recognise(capture):
    return list(mmgesture.Recognizer(capture.rig).run(capture))


def test_hand6_names_the_gestures_of_another_simulator(tmp_path):
    right = false = 0
    for seed in range(20):
        settings = "ddf-ct" if seed < 3 else None
        path, _, board, truth = write_scene(tmp_path, seed, settings=settings)
        events = recognise(mmgesture.open(path, board=board))
        score = mmgesture.score_stream([Segment(*item) for item in truth], events)
        right, false = right + score.right, false + len(score.false_events)
    path.unlink()
    assert right >= 0.98 * 120
    assert false <= 1


def test_hand6_is_silent_for_someone_breathing(tmp_path):
    for seed in range(8):
        path, _, board, _ = write_scene(tmp_path, seed, gestures=0)
        assert recognise(mmgesture.open(path, board=board)) == []
    path.unlink()


@pytest.mark.parametrize("noise", [0, 5, 20_000])
def test_hand6_is_silent_for_noise(noise):
    radar, rng = mmgesture.random_radar(1), np.random.default_rng(0)
    words = (rng.integers(-noise, noise + 1, radar.words_per_frame, np.int16) for _ in range(200))
    period_s = radar.settings.frame_period_s
    frames = (mmgesture.AdcFrame(radar, n * period_s, each) for n, each in enumerate(words))
    events, refusal = [], pytest.raises(mmgesture.InputError, match=r"Every sample .* is 0")
    with nullcontext() if noise else refusal:
        events.extend(mmgesture.Recognizer(radar).run(frames))
    assert events == []


@pytest.mark.parametrize("name", ["hand6", "dual8", "hand6-points", "arm10"])
def test_bundled_models_are_small_and_hold_no_paths(name):
    path = HAND6.with_stem(name)
    assert path.stat().st_size < 1_000_000
    assert mmgesture.Model.load(name).card.trained_on.parameters < 150_000
    with zipfile.ZipFile(path) as archive:
        graphs = (x for x in archive.namelist() if not x.endswith(".npy"))
        assert not any(b".py" in archive.read(member) for member in graphs)


def test_events_come_once_and_promptly_with_their_times(scene):
    capture, truth = scene
    recognizer = mmgesture.Recognizer(capture.rig, model="hand6")
    pushed = [(frame.time_s, event) for frame in capture for event in recognizer.push(frame)]
    assert recognizer.flush() == []
    for (time_s, event), item in zip(pushed, truth, strict=True):
        assert event.gesture == item.gesture
        assert (event.start_s, event.end_s) == pytest.approx((item.start_s, item.end_s), abs=0.35)
        assert event.detected_s == pytest.approx(time_s + capture.radar.settings.frame_period_s)
        assert event.end_s <= event.detected_s < item.end_s + 0.5
    # After a flush it starts afresh, and times count from the first frame.
    later = (replace(frame, time_s=frame.time_s + 1000) for frame in capture)
    again = [event.end_s for event in recognizer.run(later)]
    assert again == pytest.approx([event.end_s for _, event in pushed], abs=1e-3)


def test_a_clip_cut_at_the_gestures_ends_is_recognised_on_flush(scene):
    capture, truth = scene
    for item in truth:
        recognizer = mmgesture.Recognizer(capture.rig)
        period_s = capture.radar.settings.frame_period_s
        frames = range(int(item.start_s / period_s), int(item.end_s / period_s) + 1)
        events = recognizer.run(capture[index] for index in frames)
        assert [event.gesture for event in events] == [item.gesture]


def test_lost_frames_keep_the_clock_right(scene):
    capture, truth = scene
    kept = (frame for index, frame in enumerate(capture) if index % 7 != 3)
    score = mmgesture.score_stream(truth, list(mmgesture.Recognizer(capture.rig).run(kept)))
    assert (score.right, score.false_events) == (6, ())


def test_frames_out_of_order_are_refused(scene):
    capture, _ = scene
    recognizer = mmgesture.Recognizer(capture.rig)
    recognizer.push(capture[5])
    with pytest.raises(InputError, match="does not come after"):
        recognizer.push(capture[4])


def test_memory_stays_flat_over_a_long_capture(tmp_path):
    setup = Setup(samples=64, loops=32, idle_us=100)
    path = setup.write(tmp_path, [setup.cube([], seed=seed) for seed in range(20)] * 100)
    capture = mmgesture.open(path)
    recognizer = mmgesture.Recognizer(capture.rig)
    recognizer.push(capture[0])
    recognizer.reset()
    tracemalloc.start()
    events = list(recognizer.run(capture))
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert events == []
    assert peak_bytes < 3e6 < path.stat().st_size / 40


@pytest.mark.parametrize("period_s", [1 / 30, 0.065, 0.1])
def test_steps_of_a_stream_equal_those_of_the_whole(period_s):
    rng = np.random.default_rng(0)
    whole = Features(rng.normal(size=(25, 1, 2, 2)), rng.normal(size=(25, 2)))
    stream = StepStream(0.065, period_s)
    frames = enumerate(map(Features, *whole, strict=False))
    runs = []
    for n, frame in frames:
        stream.push(n * period_s, frame)
        runs += stream.take() if n % 7 < 3 else ()
    stream.flush()
    steps = np.concatenate([run.maps for _, run in (*runs, *stream.take())])
    assert len(steps) == np.ceil(25 * period_s / 0.065 - 1e-9)
    expected = resample(whole, np.arange(26) * period_s, np.arange(len(steps) + 1) * 0.065)
    np.testing.assert_allclose(steps, expected.maps, atol=1e-5)


def test_a_step_is_the_time_weighted_mean_of_its_frames():
    frames = Features(np.array([0.0, 10, 40]), np.zeros(3))
    steps = resample(frames, np.array([0, 2, 4, 6.0]), np.array([0, 3, 6.0]))
    assert steps.maps == pytest.approx([10 / 3, 30])


@pytest.mark.parametrize(
    ("setup", "cause"),
    [
        (Setup(slope_mhz_us=15), "range bins are 23.4 cm"),
        (Setup(loops=16), "velocity bins are 0.682 m/s"),
        (Setup(loops=16, idle_us=2400, period_ms=100), "speeds wrap round"),
        (Setup(period_ms=200), "frames are 200 ms apart"),
    ],
)
def test_coarse_settings_are_refused_with_the_reason(setup, cause, tmp_path):
    capture = mmgesture.open(setup.write(tmp_path, [setup.cube([])]))
    with pytest.raises(InputError, match=f"too coarse for hand6: .*{cause}"):
        mmgesture.Recognizer(capture.rig)


def test_bad_model_files_are_named(tmp_path):
    def changed(name, change):
        with zipfile.ZipFile(HAND6) as old, zipfile.ZipFile(tmp_path / "new.mmg", "w") as new:
            for member in old.namelist():
                new.writestr(
                    member, change(old.read(member)) if member == name else old.read(member)
                )
        return tmp_path / "new.mmg"

    with pytest.raises(InputError, match=r"no such model.*hand6"):
        mmgesture.Model.load("hand7")
    with pytest.raises(InputError, match="not a model file"):
        mmgesture.Model.load(__file__)
    with pytest.raises(InputError, match="damaged"):
        mmgesture.Model.load(changed("encoder.onnx", lambda data: data[:999]))
    with pytest.raises(InputError, match="damaged"):
        mmgesture.Model.load(changed("memory.labels.npy", lambda data: data[:99]))
    newer = changed("model.json", lambda data: json.dumps(json.loads(data) | {"format_version": 4}))
    with pytest.raises(InputError, match="newer release"):
        mmgesture.Model.load(newer)


def test_the_command_prints_json_lines_and_reports_a_cut_off_frame(scene, command, tmp_path):
    capture, truth = scene
    (tmp_path / "cut.bin").write_bytes(capture.path.read_bytes()[:-1000])
    config, board = capture.path.with_suffix(".cfg"), capture.radar.board.name
    done = command("recognize", "cut.bin", "--config", config, "--board", board, "--json")
    events = [json.loads(line) for line in done.stdout.splitlines()]
    assert [event["gesture"] for event in events] == [item.gesture for item in truth]
    assert set(events[0]) == {"gesture", "confidence", "hand", "start_s", "end_s", "detected_s"}
    assert "last frame is cut off" in done.stderr


def test_the_demo_recognises_and_draws_without_pytorch(tmp_path):
    code = (
        "import sys; sys.modules['torch'] = None; sys.argv[1:] = ['demo', '--seed', '1']; "
        "from mmgesture.cli import main; main()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "6 of 6 right, 0 false" in done.stdout, done.stderr
    assert (tmp_path / "demo-1.png").read_bytes().startswith(b"\x89PNG")


def test_a_recording_read_in_blocks_gives_the_events_of_its_frames_one_by_one():
    radar, scene = mmgesture.ddf_ct_radar(), mmgesture.random_scene(4, gestures=3, distance_m=0.6)
    # With frames lost, and a gap longer than any network looks back.
    frames = [x for n, x in enumerate(mmgesture.simulate(scene, radar, 0)) if n % 9]
    frames[-3:] = [replace(frame, time_s=frame.time_s + 60) for frame in frames[-3:]]
    recognizer = mmgesture.Recognizer(radar)
    singly, in_blocks = (list(recognizer.run(each)) for each in (iter(frames), frames))
    assert [event.gesture for event in singly] == [item.gesture for item in scene.truth]
    for one, other in zip(singly, in_blocks, strict=True):
        assert astuple(one) == pytest.approx(astuple(other), abs=1e-3)


@pytest.mark.parametrize("name", ["hand6", "dual8", "hand6-points", "arm10"])
def test_a_bundled_model_in_int8_is_small_and_answers_alike(name, tmp_path):
    model = mmgesture.Model.load(name)
    mmgesture.quantize(model).save(path := tmp_path / "small.mmg")
    small, stream = mmgesture.Model.load(path), model.lessons.memory.rehearsal[:1000].astype("f")
    assert path.stat().st_size < 200_000
    due, due_in_int8 = (np.array(each.spot(stream))[:, 0] for each in (model, small))
    assert np.sum(due > 0.5) > 20
    assert np.mean((due > 0.5) == (due_in_int8 > 0.5)) > 0.99
    for stop in 64 + np.flatnonzero(due > 0.9)[::5]:
        scores = [each.scores(stream[:stop], 20) for each in (model, small)]
        np.testing.assert_allclose(*scores, atol=0.08)
