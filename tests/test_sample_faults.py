"""Mistakes and faults planted in textbook samples: each is undone, or refused by its name."""

from dataclasses import replace

import numpy as np
import pytest
import second_faults
from real_captures import real_captures
from textbook import Setup, Target

import mmgesture
from mmgesture import AdcFrame, InputError
from mmgesture.dsp.concealment import mended
from mmgesture.dsp.sample_monitor import SampleMonitor

SETUP = Setup("awr1843", (0, 2, 1), samples=64, loops=32, ksps=1500, idle_us=100)
LEAK, HAND = Target(0.04, counts=300), Target(0.6, 0.5, -10, 5, counts=300)
ROOM = [LEAK, HAND, Target(1.2, 0, 35, -8), Target(1.7, 0, 4, 20), Target(2.3, 0, -42, 0)]


def cubes(setup=SETUP, room=ROOM):
    return np.array([setup.cube(room, seed=seed) for seed in range(3)])


CUBES = cubes()


def opened(folder, data=CUBES, *, true=SETUP, claimed=None, **options):
    path = true.write(folder, data)
    path.with_suffix(".cfg").write_text((claimed or true).cfg())
    return mmgesture.open(path, **{"board": true.board} | options)


def refusal(capture):
    """Its only trouble, which stops recognition and a live radar alike."""
    (trouble,) = capture.troubles
    with pytest.raises(InputError) as error:
        list(mmgesture.Recognizer(capture.rig).run(capture))
    assert str(error.value) == f"{capture.path}: {trouble.message}"
    monitor = SampleMonitor(capture.radar)
    verdicts = [monitor.push(capture[n % len(capture)]) for n in range(40)]
    assert verdicts[-1].kind == trouble.kind
    return f"{trouble.kind}: {trouble.message}"


def test_no_real_recording_is_refused_read_otherwise_or_changed(shared, tmp_path):
    captures = list(real_captures(shared / "captures", tmp_path))
    assert len(captures) == 9
    for capture in captures:
        capture.check()
        assert "is read with" not in " ".join(capture.reasons)
        monitor = SampleMonitor(capture.radar)
        for frame in (capture[n % len(capture)] for n in range(40)):
            assert monitor.push(frame) is None
            assert mended(frame) is frame or "sfcw" in capture.path.name  # which has no chirps


@pytest.mark.parametrize("limit", [32767, 2047])
@pytest.mark.parametrize("rx", [0, 2])
def test_a_saturated_rx_is_named_and_the_others_are_not(rx, limit, tmp_path):
    data = CUBES / 4
    data[..., rx, :] *= 200
    data = np.clip(data.real, -limit, limit) + 1j * np.clip(data.imag, -limit, limit)
    assert refusal(opened(tmp_path, data)).startswith(f"clipping: RX{rx} is saturated")


def test_slight_clipping_and_a_dead_rx_are_reported_but_used(tmp_path):
    gain = 32767 / np.quantile(np.abs(CUBES.real), 0.995)
    for kind, data in (
        ("clipping", second_faults.clipped(gain * CUBES)),
        ("dead_channel", CUBES * np.array([1, 1, 0, 1])[:, None]),
    ):
        assert [(x.kind, x.is_fatal) for x in opened(tmp_path, data).troubles] == [(kind, False)]


@pytest.mark.parametrize(
    ("gains", "cause"), [([1, 1, 1, 0.02], None), ([0.02, 1, 0.02, 0.02], "RX1 is 34 dB stronger")]
)
def test_the_odd_rx_out_is_the_one_that_is_named(gains, cause, tmp_path):
    capture = opened(tmp_path, CUBES * np.array(gains)[:, None])
    if cause:
        assert cause in refusal(capture)
    else:
        assert [x.message[:11] for x in capture.troubles] == ["RX3 is dead"]


def test_peaks_that_are_clipped_or_compressed_are_no_break_in_the_chirps(tmp_path):
    # Echoes that all meet in the middle of the chirp.
    tones = np.exp(2j * np.pi * np.outer(np.arange(5, 12), np.arange(64) - 32) / 64).sum(axis=0)
    data = CUBES / 100 + 4700 * tones
    for real in (np.minimum(data.real, 32767), np.minimum(data.real, 32600)):
        opened(tmp_path, real + 1j * data.imag).check()


def test_a_hand_near_the_speed_limit_is_no_wrong_shape(tmp_path):
    near_limit_mps = 0.42 * SETUP.loops * SETUP.velocity_bin_mps
    room = [LEAK, Target(0.6, near_limit_mps, -10), Target(0.6, 0, 30)]
    assert not opened(tmp_path, cubes(room=room)).troubles


def test_nothing_but_zeros(tmp_path):
    capture = opened(tmp_path, 0 * CUBES)
    with pytest.raises(InputError, match="Every sample that was checked is 0"):
        capture.check()


@pytest.mark.parametrize(
    ("board", "true", "claimed"),
    [
        ("awr1642", (1, 0), (0, 1)),
        ("awr1843", (0, 2, 1), (0, 1, 2)),
        ("iwr6843aop", (0, 1, 2), (0, 2, 1)),
    ],
)
def test_a_wrong_tx_order_is_refused_and_its_remedy_works(board, true, claimed, tmp_path):
    setup = replace(SETUP, board=board, tx_order=true)
    given = {"true": setup, "claimed": replace(setup, tx_order=claimed)}
    message = refusal(opened(tmp_path, cubes(setup), **given))
    assert f"Give --tx-order {','.join(map(str, true))}" in message
    found = mmgesture.inspect(tmp_path / "adc_data.bin", board=board, tx_order=true)
    assert not found.troubles
    assert found.frame.moving_peaks[0].azimuth_deg == pytest.approx(-10, abs=1)


@pytest.mark.parametrize(
    ("true", "claimed"),
    [("iwr6843aop", "iwr6843isk"), ("iwr6843isk", "iwr6843aop"), ("iwr6843ods", "iwr6843aop")],
)
def test_a_wrong_board_is_refused_with_the_right_one(true, claimed, tmp_path):
    setup = replace(SETUP, board=true, start_ghz=60)
    assert f"Give --board {true}" in refusal(
        opened(tmp_path, cubes(setup), true=setup, board=claimed)
    )


def test_a_board_that_was_never_calibrated_is_not_taken_for_another(tmp_path):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        errors = np.exp(1j * (rng.normal(0, 0.6, (3, 1, 1)) + rng.normal(0, 0.3, (3, 4, 1))))
        assert not opened(tmp_path, CUBES[:1] * errors).troubles


def test_one_tx_read_as_two(tmp_path):
    setup = replace(SETUP, board="awr1642", tx_order=(0,), loops=64)
    claimed = replace(setup, tx_order=(0, 1), loops=32)
    assert "from one TX" in refusal(opened(tmp_path, cubes(setup), true=setup, claimed=claimed))


@pytest.mark.parametrize("q_first", [False, True])
def test_iq_order_is_told_where_far_and_near_are_equally_strong(q_first, tmp_path, caplog):
    room = [LEAK, Target(1.4, 0.5, 10), Target(1.8, 0, -20), Target(2.2, 0, 30, counts=300)]
    true, data = replace(SETUP, q_first=q_first), cubes(room=room)
    assert not opened(tmp_path, data, true=true).troubles
    assert not caplog.text
    capture = opened(tmp_path, data, true=true, claimed=replace(true, q_first=not q_first))
    np.testing.assert_array_equal(capture[2].samples, data[2])
    assert f"read with --iq-order {'qi' if q_first else 'iq'}" in caplog.text

    np.save(tmp_path / "adc_data.npy", data.imag + 1j * data.real)
    capture = mmgesture.open(tmp_path / "adc_data.npy", board="awr1843")
    np.testing.assert_array_equal(capture[2].samples, data[2])


def test_without_the_leakage_a_swap_is_refused_and_not_undone(tmp_path):
    data = cubes(room=[HAND, Target(0.9, 0, 20)])
    assert "Give --iq-order iq" in refusal(
        opened(tmp_path, data, claimed=replace(SETUP, q_first=True))
    )


@pytest.mark.parametrize(("true", "claimed"), [(4, 2), (2, 4)])
def test_the_lanes_are_told_from_the_samples(true, claimed, tmp_path):
    given = {"true": replace(SETUP, lanes=true), "claimed": SETUP}
    given["board"] = {2: "awr1843", 4: "awr2243"}[claimed]
    np.testing.assert_array_equal(opened(tmp_path, **given)[1].samples, CUBES[1])
    assert f"Give --lanes {true}" in refusal(opened(tmp_path, **given, lanes=claimed))


@pytest.mark.parametrize(("times", "lanes"), [(2, 2), (2, 4), (4, 2)])
def test_chirps_that_are_shorter_than_stated(times, lanes, tmp_path):
    true = replace(SETUP, lanes=lanes)
    claimed = replace(true, samples=64 * times, ksps=1500 * times)
    capture = opened(
        tmp_path, np.tile(CUBES, (4, 1, 1, 1, 1)), true=true, claimed=claimed, lanes=lanes
    )
    assert "The data has 64 samples a chirp" in refusal(capture)


@pytest.mark.parametrize("axes", [(-1,), (1, -1)])
def test_an_array_that_is_already_transformed(axes, tmp_path):
    SETUP.write(tmp_path, [])
    np.save(tmp_path / "adc_data.npy", np.fft.fftn(CUBES * np.hanning(64), axes=axes))
    capture = mmgesture.open(
        tmp_path / "adc_data.npy", board="awr1843", axes="frame,loop,tx,rx,sample"
    )
    with pytest.raises(InputError, match="already transformed"):
        capture.check()
    np.save(tmp_path / "adc_data.npy", CUBES * np.hanning(64))
    assert not mmgesture.open(tmp_path / "adc_data.npy", board="awr1843").troubles


@pytest.mark.parametrize(("first", "count"), [(0, 1), (1e-4, 1), (0, 30)])
def test_a_float_cube_is_not_scaled_by_how_it_begins(first, count, tmp_path):
    SETUP.write(tmp_path, [])
    quiet = np.tile(first * CUBES[:1], (count, 1, 1, 1, 1))
    np.save(tmp_path / "adc_data.npy", np.concatenate([quiet, CUBES, quiet]) / 2**15)
    capture = mmgesture.open(tmp_path / "adc_data.npy", board="awr1843")
    np.testing.assert_array_equal(capture[count + 1].samples, CUBES[1])


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("cfg-has-twice-the-samples/take.bin", "The data has 64 samples a chirp"),
        ("range-fft-cube/take.npy", "already transformed"),
        ("offset-binary/take.bin", "Take 32768 off"),
        ("idle-lanes/take.bin", "Two words in four are -1"),
        ("chirp-quality-data/take.bin", "quality data"),
        ("starts-mid-frame/take.bin", "begins inside a chirp"),
    ],
)
def test_files_that_fail_as_real_ones_do(case, cause, shared):
    with pytest.raises(InputError, match=cause):
        mmgesture.open(shared.parent / "cases" / case).check()


def test_four_lanes_with_a_configuration_that_suggests_two(shared):
    found = mmgesture.inspect(shared.parent / "cases/four-lanes-as-two/take.bin")
    peak = found.frame.moving_peaks[0]
    assert (found.as_dict()["lanes"], found.troubles) == (4, ())
    assert (peak.range_m, peak.velocity_mps) == pytest.approx((0.8, 0.3), abs=0.03)
    assert peak.azimuth_deg == pytest.approx(20, abs=1)


def with_bursts(data, **how):
    rng = np.random.default_rng(0)
    return [
        second_faults.interfered(cube, rng, **{"counts": 20000, "length": 0.2} | how)
        for cube in data
    ]


@pytest.mark.parametrize("lanes", [2, 4])
@pytest.mark.parametrize(
    "how", [{}, {"kind": "noise"}, {"length": 1, "kind": "noise"}, {"in_a_row": True}], ids=str
)
def test_interference_is_cut_out_and_reported(how, lanes, tmp_path):
    true = replace(SETUP, lanes=lanes)
    assert all(mended(x) is x for x in opened(tmp_path, true=true, lanes=lanes))
    capture = opened(tmp_path, with_bursts(CUBES, **how), true=true, lanes=lanes)
    assert [(x.kind, x.is_fatal) for x in capture.troubles] == [("interference", False)]
    for frame, cube in zip(capture, CUBES, strict=True):
        assert np.std(frame.samples - cube) > 1000
        assert np.std(mended(frame).samples - cube) < HAND.counts / 10


def test_interference_in_most_chirps_is_refused(tmp_path):
    assert "too many to cut out" in refusal(opened(tmp_path, with_bursts(CUBES, share=0.8)))


def test_gestures_are_recognised_through_interference():
    radar = mmgesture.random_radar(3)
    scene = mmgesture.random_scene(3, gestures=["push", "swipe_left"], distance_m=0.8)
    samples = with_bursts(frame.samples for frame in mmgesture.simulate(scene, radar, 3))
    frames = (
        AdcFrame.from_samples(radar, n * radar.frame_period_s, x) for n, x in enumerate(samples)
    )
    assert [x.gesture for x in mmgesture.Recognizer(radar).run(frames)] == ["push", "swipe_left"]


def test_packets_that_a_recorder_filled_with_zeros(tmp_path):
    def lacking(share):
        words = np.frombuffer(SETUP.pack(CUBES), "<i2")
        is_kept = np.random.default_rng(0).random(len(words) // 728 + 1) > share
        path = SETUP.write(tmp_path, [])
        (words * is_kept.repeat(728)[: len(words)]).tofile(path)
        return mmgesture.open(path, board="awr1843")

    capture = lacking(0.05)
    assert [(x.kind, x.is_fatal) for x in capture.troubles] == [("lost_packets", False)]
    assert np.std(mended(capture[0]).samples - CUBES[0]) < np.std(capture[0].samples - CUBES[0]) / 5
    assert "too many to fill in" in refusal(lacking(0.3))


def test_the_test_source_stops_recognition(tmp_path):
    capture = opened(tmp_path)
    capture.config = replace(capture.config, has_test_source=True)
    with pytest.raises(InputError, match="test source"):
        capture.check()


def test_the_monitor_raises_a_trouble_within_a_second_and_clears_it(tmp_path):
    sound = opened(tmp_path)[0]
    loud = AdcFrame.from_samples(sound.radar, 0, second_faults.clipped(50 * CUBES[0]))
    monitor = SampleMonitor(sound.radar)
    seconds = [[monitor.push(x) for _ in range(20)] for x in (loud, *[sound] * 5, *[loud] * 3)]
    assert seconds[0][0] is None
    assert seconds[0][-1].kind == "clipping"
    assert seconds[5] == [None] * 20
    assert seconds[8][-1].kind == "clipping"
