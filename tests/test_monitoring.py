"""Frames that are pushed, or come live, get the checks that a file gets."""

from dataclasses import replace

import numpy as np
import pytest
from test_live import small_radar

import mmgesture
from mmgesture import InputError, Model
from mmgesture.dsp import sample_monitor
from mmgesture.web.view import View
from mmgesture.workflows.session import Session

RADAR = small_radar()
SCRIPT = ["push", "pull", "swipe_left", "swipe_right", "push", "pull", "swipe_left", "push"]


@pytest.fixture(scope="module")
def scene():
    return mmgesture.random_scene(4, gestures=SCRIPT, distance_m=0.5)


@pytest.fixture(scope="module")
def frames(scene):
    return list(mmgesture.simulate(scene, RADAR, 4))


def saturated(frame):
    samples = frame.samples
    parts = samples.view(np.float32)
    parts[:, :, 2] = np.clip(300 * parts[:, :, 2], -32768, 32767)
    return mmgesture.AdcFrame.from_samples(RADAR, frame.time_s, samples)


def session_of(frames, radar, folder, model=None):
    replay = mmgesture.Replay(frames, mmgesture.Rig((radar,)))
    replay.write_rig(folder / "rig.toml", overwrite=True)
    live = mmgesture.LiveRig(folder / "rig.toml", seconds=20)
    return replay, Session(live, mmgesture.Recognizer(live.rig, model), folder / "set")


def test_every_way_in_names_the_same_trouble(frames, tmp_path):
    bad = list(map(saturated, frames[:80]))
    path = mmgesture.write_capture(
        tmp_path / "clips/push", mmgesture.random_scene(0, gestures=1), RADAR
    )
    path.write_bytes(b"".join(frame.words.tobytes() for frame in bad))
    (trouble,) = mmgesture.inspect(path).troubles
    cause = "RX2 is saturated"
    assert trouble.message.startswith(cause)

    def live():
        replay, session = session_of(bad, RADAR, tmp_path)
        with replay, session.live:
            session.run()

    for way in (
        lambda: list(mmgesture.Recognizer(RADAR).run(mmgesture.open(path))),
        lambda: list(map(mmgesture.Recognizer(RADAR).push, mmgesture.open(path))),
        lambda: mmgesture.import_folders(tmp_path / "clips", tmp_path / "imported"),
        live,
    ):
        with pytest.raises(InputError, match=cause):
            way()
    recorder = mmgesture.Recorder(tmp_path / "set", mmgesture.Rig((RADAR,)), ["push"], person="a")
    list(map(recorder.push, bad))
    assert (recorder.prompt.phase, recorder.failure[: len(cause)]) == ("over", cause)


def test_a_later_trouble_withholds_events_only_while_it_lasts(scene, frames, caplog):
    first_s, last_s = 5.5, 11.0
    recognizer, events, troubled_s = mmgesture.Recognizer(RADAR), [], []
    for frame in frames:
        events += recognizer.push(saturated(frame) if first_s < frame.time_s < last_s else frame)
        troubled_s += [frame.time_s] * bool(recognizer.trouble)
    assert first_s < troubled_s[0] < first_s + 3 and last_s < troubled_s[-1] < last_s + 4
    assert caplog.text.count("RX2 is saturated") == 1
    assert not [x for x in events if troubled_s[0] < x.detected_s < troubled_s[-1]]
    after = [x.gesture for x in scene.truth if x.start_s > troubled_s[-1]]
    assert after
    assert [x.gesture for x in events + recognizer.flush()][-len(after) :] == after


def test_pushed_points_with_the_opposite_doppler_give_no_wrong_event(frames):
    recognizer, events = mmgesture.Recognizer(mmgesture.PointRadar(RADAR.frame_period_s)), []
    with pytest.raises(InputError, match="positive while the range falls"):
        for frame in mmgesture.Firmware().run(frames):
            events += recognizer.push(replace(frame, points=frame.points * [1, 1, 1, -1, 1]))
    assert events == []


def test_the_pages_ranges_follow_the_models_reach_and_not_its_labels(tmp_path):
    def reach_m(radar, model):
        replay, session = session_of([], radar, tmp_path, model)
        with replay:
            return View(session).setting()["reach_m"]

    points = mmgesture.PointRadar(0.05)
    for radar, name in ((RADAR, "hand6"), (points, "hand6-points")):
        model = Model.load(name)
        knocking = model.with_card(labels=("knock", *model.card.labels[1:]))
        assert reach_m(radar, knocking) == pytest.approx(1.86)
    assert reach_m(points, "arm10") == 3.6


def test_a_calm_radar_is_seldom_looked_at_until_its_level_changes(frames, monkeypatch):
    looked, summarize = [], sample_monitor.summarize
    monkeypatch.setattr(
        sample_monitor, "summarize", lambda x, **how: looked.append(x) or summarize(x, **how)
    )
    monitor = sample_monitor.SampleMonitor(RADAR)
    assert not any(monitor.push(frames[n % 5]) for n in range(1200))
    assert len(looked) < 60
    assert [monitor.push(saturated(frames[n % 5])) for n in range(60)][-1].kind == "clipping"
