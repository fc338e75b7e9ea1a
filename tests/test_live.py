import errno
import json
import signal
import socket
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest
from paho.mqtt.client import CallbackAPIVersion, Client
from second_rig import write_rig_scene

import mmgesture
from mmgesture import Event, InputError
from mmgesture.outputs.actions import Actions
from mmgesture.outputs.guides import guide, sketch
from mmgesture.outputs.mqtt import Broker
from mmgesture.outputs.outlet import Outlet

AWKWARD = '<b>"a/+/#"</b>; rm $HOME'


def wait_for(condition, seconds=20):
    until_s = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < until_s
        time.sleep(0.02)
    return found


def small_radar():
    """Its frames fit Linux's default receive buffer, however busy the machine is."""
    radar = mmgesture.ddf_ct_radar()
    idle_s = 3 * (radar.settings.idle_time_s + radar.settings.ramp_time_s)
    return replace(radar, settings=replace(radar.settings, loops=32, idle_time_s=idle_s))


def events_in(text):
    return [json.loads(line) for line in text.splitlines()]


def heard_live(background, captures, *options):
    replay = background("replay", *captures, "--write-rig", "live.toml", until="Waiting")
    live = background(
        "live", "--rig", "live.toml", "--json", "--port", 0, *options, until="Running"
    )
    assert replay.wait(60) == 0
    live.send_signal(signal.SIGINT)
    out, errors = live.communicate(timeout=30)
    assert (live.returncode, "Traceback" in errors) == (0, False), errors
    return events_in(out), errors


@pytest.mark.parametrize("name", ["take.bin", "take.dat"])
def test_replay_and_live_give_the_events_of_recognize(name, background, command, tmp_path):
    scene = mmgesture.random_scene(4, gestures=["push", "swipe_left"], distance_m=0.5)
    mmgesture.write_capture(tmp_path / name, scene, small_radar(), seed=4)
    expected = events_in(command("recognize", name, "--json").stdout)
    assert [event["gesture"] for event in expected] == ["push", "swipe_left"]
    found, errors = heard_live(background, [name])
    assert found == [pytest.approx(event, abs=2e-3) for event in expected]
    assert "0 lost, 0.00% of samples lost" in errors


def test_two_radars_live_give_the_events_of_recognize(background, command, tmp_path):
    script = ["letter_z", "push"]
    scene = write_rig_scene(tmp_path / "pair", 1, gestures=script, radars=("awr1642", "isk"))
    given = (*scene.captures, "--rig", scene.rig)
    expected = events_in(command("recognize", *given, "--json").stdout)
    found, _ = heard_live(background, given)
    assert [x["gesture"] for x in found] == [x["gesture"] for x in expected] == script
    assert [x["end_s"] for x in found] == pytest.approx([x["end_s"] for x in expected], abs=0.2)


def test_lost_packets_and_stuck_outputs_cost_no_event(background, tmp_path):
    scene = mmgesture.random_scene(4, gestures=["push", "swipe_left"], distance_m=0.5)
    path = mmgesture.write_capture(tmp_path, scene, small_radar(), seed=4)
    hanging = f"*={sys.executable} -c 'import time; time.sleep(25)'"
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        broker = f"127.0.0.1:{deaf.getsockname()[1]}"
        given = (path, "--lose", 0.01, "--reorder", 0.01)
        replay = background("replay", *given, "--write-rig", "live.toml", until="Waiting")
        options = ("--json", "--no-page", "--mqtt", broker, "--run", hanging)
        live = background("live", "--rig", "live.toml", *options, until="Running")
        found = [json.loads(live.stdout.readline())["gesture"] for _ in scene.truth]
        assert replay.wait(30) == 0
        live.terminate()
        assert live.wait(10) == 0
    assert found == ["push", "swipe_left"]
    said = next(line for line in live.stderr if line.startswith("Radar 1:"))
    assert 0.6 < float(said.split("lost, ")[1].split("%")[0]) < 1.4


def test_an_output_that_hangs_takes_events_without_waiting(caplog):
    released, sent = threading.Event(), []
    outlet = Outlet(lambda event: released.wait() and sent.append(event), lambda: None)
    for number in range(1500):
        outlet(number)
    released.set()
    wait_for(lambda: len(sent) >= 1000)
    outlet.close()
    assert sent[:1000] == list(range(1000))
    assert "too slow" in caplog.text


def test_a_command_gets_a_label_as_text_and_no_password(tmp_path, monkeypatch):
    monkeypatch.setenv("MMGESTURE_MQTT_PASSWORD", "secret")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text(
        "import json, os, sys\n"
        "json.dump([sys.argv[1:], dict(os.environ)], open('part', 'w'))\nos.rename('part', 'seen')"
    )
    gestures = [AWKWARD, "a", "a=b"]
    actions = Actions([f"{AWKWARD}={sys.executable} a.py '$HOME' > x", "a=b=false"], gestures)
    actions(Event(AWKWARD, 0.9, 0, 1, 2, 2.1))
    wait_for((tmp_path / "seen").exists)
    arguments, environment = json.loads((tmp_path / "seen").read_text())
    assert (arguments, environment["MMGESTURE_GESTURE"]) == (["$HOME", ">", "x"], AWKWARD)
    assert "secret" not in environment.values()
    for rule, cause in [("b=true", "names none of"), ("a=no-such-program", "no such program")]:
        with pytest.raises(InputError, match=cause):
            Actions([rule], gestures)


@pytest.fixture
def broker(mosquitto, tmp_path):
    """Returns its port, and what starts it. The user `home` has the password `secret`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    subprocess.run(
        ["mosquitto_passwd", "-b", "-c", tmp_path / "users", "home", "secret"], check=True
    )
    settings = f"listener {port} 127.0.0.1\npassword_file {tmp_path}/users\nuser root\n"
    (tmp_path / "m.conf").write_text(settings)
    started = []

    def start():
        line = [mosquitto, "-c", tmp_path / "m.conf"]
        started.append(subprocess.Popen(line, stderr=subprocess.PIPE, text=True))
        assert any("running" in said for said in started[-1].stderr)
        return started[-1]

    yield port, start
    for process in started:
        process.kill()


def listener(port):
    client, heard = Client(CallbackAPIVersion.VERSION2), {}
    client.username_pw_set("home", "secret")
    client.on_connect = lambda *_: client.subscribe("#")
    client.on_message = lambda _, __, message: heard.update({message.topic: message.payload})
    client.connect("127.0.0.1", port, bind_address="127.0.0.1")
    client.loop_start()
    return client, heard


def test_home_assistant_finds_the_radar_also_after_its_broker_restarts(broker, monkeypatch, caplog):
    (port, start), status = broker, "mmgesture/hall/status"
    monkeypatch.setenv("MMGESTURE_MQTT_PASSWORD", "secret")
    output = Broker(f"mqtt://home@127.0.0.1:{port}", "hall", ["push", AWKWARD])
    output.start()
    wait_for(lambda: "cannot be reached" in caplog.text)
    for is_last in (False, True):
        output(Event("push", 0.9, 0, 1, 2, 2.1))  # while nobody listens, and never to come late
        process = start()
        client, heard = listener(port)
        wait_for(lambda heard=heard: heard.get(status) == b"online" and len(heard) == 2)
        entity = json.loads(heard["homeassistant/event/mmgesture_hall/config"])
        assert (entity["event_types"], entity["availability_topic"]) == (["push", AWKWARD], status)
        output(Event(AWKWARD, 0.9, 0, 1, 2, 2.1))
        payload = wait_for(lambda heard=heard, entity=entity: heard.get(entity["state_topic"]))
        assert (json.loads(payload)["event_type"], len(heard)) == (AWKWARD, 3)
        if is_last:
            output.close()
            wait_for(lambda heard=heard: heard[status] == b"offline")
        client.disconnect()
        process.kill()
        process.wait()
    assert "secret" not in caplog.text


def test_a_wrong_password_is_named_and_none_is_taken_from_the_command_line(
    broker, monkeypatch, caplog
):
    port, start = broker
    start()
    monkeypatch.setenv("MMGESTURE_MQTT_PASSWORD", "guess")
    output = Broker(f"home@127.0.0.1:{port}", "hall", [])
    output.start()
    wait_for(lambda: "refuses" in caplog.text)
    output.close()
    assert "guess" not in caplog.text
    for url in ("mqtt://home:guess@localhost", "mqtt://home:guess/1@localhost", "http://localhost"):
        with pytest.raises(InputError) as caught:
            Broker(url, "hall", [])
        assert "guess" not in str(caught.value)
    with pytest.raises(InputError, match="part of a topic"):
        Broker("localhost", "a/#", [])


RADAR = mmgesture.PointRadar(0.05)


def obey(recorder, rig=RADAR, on_prompt=lambda prompt: None):
    """Someone who pushes or pulls when told to go."""
    for number in range(10**6):
        prompt = recorder.prompt
        if prompt.phase == "over":
            return
        on_prompt(prompt)
        time.sleep(0.002 * (prompt.phase == "saving"))
        points, way = np.zeros((0, 5)), -1 if prompt.gesture == "push" else 1
        if prompt.phase == "go" and 1.0 < prompt.seconds_left < 1.7:
            points = [[0, 0.6 - way * 0.5 * (prompt.seconds_left - 1.35), 0, way * 0.5, 20]] * 4
        recorder.push(mmgesture.PointFrame(number * 0.05, points))


def recorder_of(path, gestures, person="p1", repeats=2):
    rig = mmgesture.Rig((RADAR,))
    return mmgesture.Recorder(path, rig, gestures, person=person, repeats=repeats, clip_s=2)


def test_guided_clips_are_cut_redone_added_to_and_imported_again(tmp_path):
    recorder, redone = recorder_of(tmp_path / "set", ["push", AWKWARD]), []

    def redo_the_second(prompt):
        if prompt.saved == 2 and prompt.phase == "ready" and not redone:
            redone.append(prompt)
            recorder.redo()

    obey(recorder, on_prompt=redo_the_second)
    obey(recorder_of(tmp_path / "set", ["PUSH"], "p2", 1))
    dataset = mmgesture.Dataset.open(tmp_path / "set")
    again = mmgesture.import_folders(tmp_path / "set/manifest.csv", tmp_path / "again")
    for each in (dataset, again):
        rows = [(x.person, x.segments[0].gesture) for x in each.recordings]
        assert rows == [("p1", "push"), ("p1", AWKWARD)] * 2 + [("p2", "push")]
        for (segment,) in (x.segments for x in each.recordings):
            assert (segment.start_s, segment.end_s) == pytest.approx((0.87, 1.55), abs=0.08)
    assert len(list(dataset.path.glob("clips/*"))) == len(list(dataset.path.glob("*.npz"))) == 5
    pushes = dataset.subset(dataset.recordings[::2])
    assert (
        mmgesture.adapt(pushes, mmgesture.Model.load("hand6-points")).card.adapted_to[0].clips == 3
    )
    with pytest.raises(InputError, match="cannot be a name"):
        recorder_of(tmp_path / "other", ["=1+1"])
    with pytest.raises(InputError, match="holds other data"):
        recorder_of(tmp_path / "again", ["push"])


def test_a_clip_in_which_nothing_moves_is_asked_for_again(tmp_path):
    recorder = recorder_of(tmp_path / "set", ["push"])
    for number in range(10**6):
        recorder.push(mmgesture.PointFrame(number * 0.05, np.zeros((0, 5))))
        if recorder.prompt.notice:
            break
    assert (recorder.prompt.saved, recorder.prompt.notice) == (0, "Once more: nothing moved.")


@pytest.mark.parametrize(
    "step", ["numpy.savez_compressed", "pathlib.Path.write_text", "csv.writer"]
)
def test_a_full_disk_ends_the_recording_and_keeps_what_was_finished(step, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    recorder = recorder_of(tmp_path / "set", ["push", "pull"])
    obey(recorder, on_prompt=lambda x: x.saved == 2 and monkeypatch.setattr(step, full))
    assert "No space left on device" in recorder.failure
    dataset = mmgesture.Dataset.open(tmp_path / "set")
    assert len([dataset.features(x) for x in dataset.recordings]) in (2, 3)
    assert not list(dataset.path.rglob(".partial*"))


def test_after_kill_9_every_finished_clip_opens_and_recording_goes_on(background, tmp_path):
    scene, radar = mmgesture.random_scene(1, gestures=["wave"]), mmgesture.random_radar(1)
    radar = replace(radar, settings=replace(radar.settings, frame_period_s=0.1))
    frames = list(mmgesture.simulate(scene, radar, 1))
    given = ("record", "set", "--gestures", "push,none", "--person", "p1", "--no-page")
    given += ("--seconds", 0.5, "--countdown", 0.5)
    with mmgesture.Replay(frames, mmgesture.Rig((radar,)), loop=True) as replay:
        replay.write_rig(tmp_path / "rig.toml")
        killed = background(*given, until="Clip 3 of 10")
        assert sketch(guide("push"))[0].strip() == "^"
        assert "^" in killed.said
        assert any("Go" in line for line in killed.stderr)
        time.sleep(0.52)
        killed.kill()
        killed.wait()
        before = mmgesture.Dataset.open(tmp_path / "set").clip_count
        again = background(*given, "--repeats", 1, until="Saved push")
        again.stdin.write("\n")
        again.stdin.flush()
        assert any("Dropped the last clip" in line for line in again.stderr)
        assert again.wait(30) == 0
    dataset = mmgesture.Dataset.open(tmp_path / "set")
    assert before >= 2
    assert dataset.clip_count == before + 2
    for item in dataset.recordings:
        clip = mmgesture.open(
            dataset.path / item.name / "radar1.bin", rig=dataset.path / item.name / "rig.toml"
        )
        assert len(clip) == len(dataset.features(item).maps) >= 10
        assert any(np.array_equal(clip[0].words, frame.words) for frame in frames)
