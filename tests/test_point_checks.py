"""Faults planted in a hand's known path, which is written down without mmgesture."""

import logging
from functools import partial

import numpy as np
import pytest
from second_formats import float_packet
from textbook import Setup

import mmgesture
from mmgesture import InputError, PointFrame, PointRadar
from mmgesture.dsp.point_monitor import PointMonitor
from mmgesture.sources.point_pooling import follow_pool, pool_doppler

PERIOD_S, FRAMES = 0.05, 40
PUSH, PULL = ((0, 0.7, 0), (0, 0.35, 0)), ((0, 0.35, 0), (0, 0.7, 0))
SWIPE = (-0.25, 0.4, 0), (0.25, 0.4, 0)


def scene(path=PUSH, seed=0, frames=14):
    """Rows of frame, x, y, z, velocity and SNR: a wall, and from frame 14 on a hand."""
    rng, (start, end) = np.random.default_rng(seed), np.array(path)
    rows = [(n, 0.15, 1.9, 0, 0, 22) for n in range(FRAMES)]
    for n, phase in enumerate((np.arange(frames) + 0.5) / frames * np.pi, start=14):
        place = start + (end - start) * (1 - np.cos(phase)) / 2
        velocity = (end - start) * np.sin(phase) * np.pi / (2 * frames * PERIOD_S)
        radial = velocity @ place / np.linalg.norm(place)
        rows += [(n, *x) for x in rng.normal([*place, radial, 24], [0.01] * 3 + [0.03, 2], (5, 5))]
    return np.array(sorted(rows))


def changed(rows, **columns):
    rows = rows.copy()
    for name, values in columns.items():
        rows[:, "fxyzv".index(name)] = values
    return rows


def table(rows, header="frame,x,y,z,velocity,snr"):
    lines = (",".join(x if isinstance(x, str) else f"{x:.15g}" for x in row) for row in rows)
    return "\n".join([header, *lines, ""])


def timed(rows, times, *, numbered=True):
    """`times` has each frame's stamp."""
    cells = [(times[int(row[0])], *row[not numbered :]) for row in rows]
    return table(cells, "time," + "frame," * numbered + "x,y,z,velocity,snr")


@pytest.fixture
def tmp_path(tmp_path):
    """So deep that no configuration is found above it."""
    (folder := tmp_path / "a/b/c").mkdir(parents=True)
    return folder


@pytest.fixture
def opened(tmp_path):
    def open_text(text, name="take.csv", **options):
        (tmp_path / name).write_text(text if isinstance(text, str) else table(text))
        return mmgesture.open(tmp_path / name, **options)

    return open_text


@pytest.fixture
def bin_mps(tmp_path):
    """Lays a configuration of 50 ms beside the captures."""
    setup = Setup(loops=32, period_ms=50)
    (tmp_path / "take.cfg").write_text(setup.cfg())
    return setup.velocity_bin_mps * 77 / 78.91


def gestures(capture):
    return [event.gesture for event in mmgesture.Recognizer(capture.rig).run(capture)]


def fatal(capture):
    return [trouble.kind for trouble in capture.troubles if trouble.is_fatal]


def hand_times_s(capture):
    return [frame.time_s for frame in capture if len(frame) > 1]


STAMPS_S = np.arange(FRAMES) * PERIOD_S
HAND_S = STAMPS_S[14:28]


@pytest.mark.parametrize("numbered", [True, False])
def test_joined_files_keep_their_rate_and_both_gestures(numbered, opened):
    capture = opened(timed(scene(), STAMPS_S, numbered=numbered) * 2)
    assert capture.frame_period_s == pytest.approx(PERIOD_S)
    assert hand_times_s(capture) == pytest.approx([*HAND_S, *(HAND_S + 1.95 + 1.5)])
    assert gestures(capture) == ["push", "push"]


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("stamps", "delay_s"),
    [
        (STAMPS_S - 0.3 * (STAMPS_S > 1), 0),
        (1.7e9 + STAMPS_S - 3600 * (STAMPS_S > 1), 0),
        (STAMPS_S + 1.7e9 * (STAMPS_S > 0.2), None),
        (STAMPS_S + 60 * (STAMPS_S > 0.3), 60),
        (np.where(np.arange(FRAMES) == 20, 999, STAMPS_S), 0),
        (np.arange(FRAMES) // 2 * 100 + np.arange(FRAMES) % 2, 0),
        (np.arange(FRAMES) // 4 * 0.2 + np.arange(FRAMES) % 4 * 1e-4, 0),
        ((86_399 + STAMPS_S) % 86_400, 0),
        ([f"{'23:59:59' if t < 1 else '00:00:00'}.{t % 1 * 1e3:03.0f}" for t in STAMPS_S], 0),
    ],
    ids=["back", "hour back", "set", "pause", "damaged", "pairs", "fours", "seconds", "midnight"],
)
def test_a_faulty_clock_keeps_the_frame_rate(stamps, delay_s, numbered, opened):
    capture = opened(timed(scene(), stamps, numbered=numbered))
    assert capture.frame_period_s == pytest.approx(PERIOD_S, rel=1e-3)
    times_s = np.array(hand_times_s(capture))
    assert np.diff(times_s) == pytest.approx(np.diff(HAND_S), abs=1e-3)
    assert times_s[0] < 3 if delay_s is None else times_s[0] == pytest.approx(0.7 + delay_s, 1e-3)
    assert not fatal(capture)


@pytest.mark.parametrize("stamps", [np.arange(FRAMES) // 2 * 0.1, np.floor(STAMPS_S + 7.86)])
def test_numbered_frames_may_share_a_stamp(stamps, opened):
    assert hand_times_s(opened(timed(scene(), stamps))) == pytest.approx(HAND_S)


def test_gaps_between_stray_points_are_no_slow_clock(opened):
    numbers = np.r_[0, 17, 40:54, 70, 95, 130]
    capture = opened(table([(n * 40, 0, 1, 0.3) for n in numbers], "time,x,y,v"))
    assert capture.frame_period_s == pytest.approx(0.04)
    assert capture.point_frames.tolist() == numbers.tolist()


def test_a_counter_named_timestamp_is_no_clock(opened, request):
    text = table(scene(), "timestamp,x,y,z,velocity,snr")
    with pytest.raises(InputError, match="--frame-period"):
        gestures(opened(text))
    request.getfixturevalue("bin_mps")
    assert hand_times_s(opened(text)) == pytest.approx(HAND_S)
    assert hand_times_s(opened(timed(scene(), range(100, 140)))) == pytest.approx(HAND_S)
    with pytest.raises(InputError, match=r"1 s, but its configuration says 0\.05 s"):
        gestures(opened(text.replace("timestamp", "time_s")))


@pytest.mark.parametrize(("start", "second"), [(1.7e18, 1e9), (1.7e9, 1), (0, 1e9), (0, 1e3)])
def test_points_with_a_stamp_each_are_gathered_into_frames(start, second, opened):
    rows = scene()
    within = np.arange(len(rows)) - np.searchsorted(rows[:, 0], rows[:, 0])
    stamps = start + (rows[:, 0] * PERIOD_S + within * 7e-5) * second
    capture = opened(table(changed(rows, f=stamps), "time,x,y,z,velocity,snr"))
    assert len(capture) == FRAMES
    assert hand_times_s(capture) == pytest.approx(HAND_S, abs=1e-4)


@pytest.mark.parametrize("factor", [100, 200])
def test_other_lengths_than_metres_are_refused(factor, opened):
    capture = opened(scene() * [1, factor, factor, factor, 1, 1], frame_period_s=PERIOD_S)
    assert fatal(capture) == ["out_of_reach"]
    with pytest.raises(InputError, match=r"take\.csv: .*x=x\*0\.01"):
        gestures(capture)


def test_a_hand_before_far_walls_is_within_reach(opened):
    walls = [(n, x, 20, 0, 0, 20) for n in range(FRAMES) for x in range(9)]
    capture = opened(sorted([*walls, *map(tuple, scene())]), frame_period_s=PERIOD_S)
    assert gestures(capture) == ["push"]


@pytest.mark.parametrize(
    ("order", "signs", "columns"),
    [([2, 1, 3], [1, -1, 1], "x=-y,y=x"), ([1, 3, 2], [1, -1, 1], "y=z,z=-y")],
)
def test_other_axes_are_refused_with_the_columns_that_turn_them(order, signs, columns, opened):
    rows = scene(((-0.18, 0.4, 0), (0.18, 0.4, 0)))
    rows[:, 1:4] = rows[:, order] * signs
    with pytest.raises(InputError, match=f"--columns {columns}"):
        gestures(opened(rows, frame_period_s=PERIOD_S))
    assert gestures(opened(rows, frame_period_s=PERIOD_S, columns=columns)) == ["swipe_left"]


@pytest.mark.parametrize(("path", "gesture"), [(PUSH, "push"), (PULL, "pull"), (SWIPE, None)])
@pytest.mark.parametrize("factor", [1, -1, 100, -1000])
def test_the_change_in_range_gives_sign_and_unit(path, gesture, factor, opened, caplog):
    rows = scene(path)
    with caplog.at_level(logging.WARNING):
        capture = opened(changed(rows, v=rows[:, 4] * factor), frame_period_s=PERIOD_S)
    assert capture.points[:, 3] == pytest.approx(rows[:, 4], abs=1e-5)
    assert ("Its Doppler" in caplog.text) == ("Doppler" in capture.reasons[-1]) == (factor != 1)
    assert gestures(capture) == [gesture or "swipe_left"]


def test_a_mirrored_table_and_a_uart_recording_keep_the_true_sign(opened, tmp_path):
    rows = scene()
    capture = opened(rows, frame_period_s=PERIOD_S, columns="x=-x")
    assert capture.points[:, 3] == pytest.approx(rows[:, 4], abs=1e-5)
    wrong = changed(rows, v=-rows[:, 4])
    packets = (float_packet(n, wrong[wrong[:, 0] == n, 1:].tolist()) for n in range(FRAMES))
    (tmp_path / "a.dat").write_bytes(b"".join(packets))
    assert gestures(mmgesture.open(tmp_path / "a.dat", frame_period_s=PERIOD_S)) == ["push"]


@pytest.mark.parametrize("wrap", [None, 32, 65536])
def test_bins_get_their_size_from_the_configuration(wrap, opened, bin_mps):
    rows = scene(SWIPE)
    bins = np.rint(rows[:, 4] / bin_mps)
    capture = opened(changed(rows, v=bins % wrap if wrap else bins))
    assert capture.points[:, 3] == pytest.approx(bins * bin_mps, rel=1e-3)


def test_bins_without_a_configuration_need_a_change_in_range(opened):
    rows = scene()
    bins = np.rint(rows[:, 4] / 0.13)
    capture = opened(changed(rows, v=-bins), frame_period_s=PERIOD_S)
    assert capture.points[:, 3] == pytest.approx(bins * 0.13, rel=0.1)
    shaken = changed(rows, y=1, v=np.resize([2, -1, 1], len(rows)))
    assert fatal(opened(shaken, frame_period_s=PERIOD_S)) == ["doppler_scale"]


def test_doppler_that_cannot_be_mended_is_refused_by_name(opened):
    rows = np.vstack([scene(), changed(back := scene(PULL), f=back[:, 0] + FRAMES)])
    for text, kind in (
        (table(changed(rows, v=np.abs(rows[:, 4]))), "unsigned_doppler"),
        (table(changed(rows, v=0)), "no_doppler"),
        (table(rows[:, :4], "frame,x,y,z"), "no_doppler"),
    ):
        capture = opened(text, frame_period_s=PERIOD_S)
        assert (fatal(capture), len(capture)) == ([kind], 2 * FRAMES)
        with pytest.raises(InputError, match="positive moving away"):
            gestures(capture)
    assert not fatal(opened(rows[rows[:, 4] == 0], frame_period_s=PERIOD_S))  # an empty room


@pytest.mark.parametrize("period_s", [0.005, 1.0])
def test_a_wrong_frame_period_is_not_blamed_on_doppler(period_s, opened):
    capture = opened(rows := scene(), frame_period_s=period_s)
    assert capture.points[:, 3] == pytest.approx(rows[:, 4], abs=1e-5)
    with pytest.raises(InputError, match="--frame-period"):
        capture.check()


def test_aliased_speeds_and_ghosts_are_left_alone(opened):
    rows = scene(((0, 0.9, 0), (0, 0.3, 0)))  # at up to 1.35 m/s
    rows = changed(rows, v=(rows[:, 4] + 0.7) % 1.4 - 0.7)
    ghosts = rows[rows[:, 4] != 0][::3] * [1, 2, 2, 2, -1, 0.6]
    rows = np.array(sorted(map(tuple, [*rows, *ghosts])))
    capture = opened(rows, frame_period_s=PERIOD_S)
    assert capture.points[:, 3] == pytest.approx(rows[:, 4], abs=1e-5)
    assert not fatal(capture)


def test_a_cluster_that_slides_against_its_points_doppler_is_sound(opened):
    """As in a clap: each part follows its own Doppler, while the strongest changes."""
    rows = []
    for clap, step, part in np.ndindex(8, 6, 12):
        snr_db = 60 - 20 * abs(part - (10 - 1.2 * step))
        rows.append((10 * clap + step, 0, 1 + 0.05 * part + 0.02 * step, 0, 0.2, snr_db))
    rows.append((99, 0, 1, 0, -0.6, 10))
    capture = opened(rows, frame_period_s=0.1)
    assert capture.doppler.fit.sign == -1
    assert not (capture.doppler.mending or fatal(capture))


def test_short_clips_share_their_evidence(opened):
    clips = [scene(((0, 0.5, 0), (0, 0.55, 0)), seed, frames=4) for seed in range(30)]
    openers = [
        partial(opened, changed(rows, v=-rows[:, 4]), frame_period_s=PERIOD_S) for rows in clips
    ]
    pool = pool_doppler(openers)
    for rows, open_clip in zip(clips, openers, strict=True):
        capture = open_clip()
        assert not capture.doppler.mending
        follow_pool(capture, pool)
        assert capture.points[:, 3] == pytest.approx(rows[:, 4], abs=1e-5)
    follow_pool(other := opened(scene(), frame_period_s=PERIOD_S), pool)
    assert fatal(other) == ["doppler_sign"]


def test_rows_that_fall_short_of_the_header(opened):
    rows = scene()
    shifted = opened(table(rows, "frame,id,x,y,z,velocity,snr"), frame_period_s=PERIOD_S)
    assert "short_rows" in fatal(shifted)
    for header in ("frame,x,y,z,velocity,snr,label", "frame,x,y,z,velocity,level,label,"):
        assert gestures(opened(table(rows, header), frame_period_s=PERIOD_S)) == ["push"]


def test_a_spreadsheets_error_is_no_comment(opened):
    with pytest.raises(InputError, match="line 3 has '#REF!' as its frame"):
        opened(table(scene()).replace("\n1,", "\n#REF!,", 1))


def monitored(rows, monitor=None, start_s=0.0):
    """The kind of trouble after each frame."""
    monitor = monitor or PointMonitor(PointRadar(PERIOD_S))
    frames = (PointFrame(start_s + t, rows[rows[:, 0] == n, 1:]) for n, t in enumerate(STAMPS_S))
    return [trouble and trouble.kind for trouble in map(monitor.push, frames)]


@pytest.mark.parametrize(
    ("factors", "kind"),
    [
        ([1, 1, 1, -1], "doppler_sign"),
        ([1, 1, 1, 100], "doppler_scale"),
        ([1, 1, 1, np.nan], "no_doppler"),
        ([1, 1, 1, 0], "no_doppler"),
        ([100, 100, 100, 1], "out_of_reach"),
    ],
)
def test_the_monitor_names_a_fault_by_the_end_of_the_first_gesture(factors, kind):
    assert set(monitored(scene() * [1, *factors, 1])[30:]) == {kind}


def test_the_monitor_passes_sound_frames_and_forgets_a_fault():
    rows = scene()
    assert not any(monitored(rows))
    assert monitored(changed(rows, x=rows[:, 2], y=-rows[:, 1]))[-1] == "axes"
    for x_m, y_m in ((3, 0.5), (0, 20)):  # an empty room, with one reflector
        assert not any(monitored(changed(rows, x=x_m, y=y_m, v=0)))
    monitor = PointMonitor(PointRadar(PERIOD_S))
    assert monitored(changed(rows, v=-rows[:, 4]), monitor)[-1] == "doppler_sign"
    later = [monitored(rows, monitor, start_s) for start_s in range(2, 14, 2)]
    assert not any(later[-1])


def test_the_monitor_judges_a_clip_that_ends_with_its_gesture():
    for sign, kind in ((1, None), (-1, "doppler_sign")):
        monitor, rows = PointMonitor(PointRadar(PERIOD_S)), scene() * [1, 1, 1, 1, sign, 1]
        for n in range(15, 23):
            assert monitor.push(PointFrame(n * PERIOD_S, rows[rows[:, 0] == n, 1:])) is None
        assert getattr(monitor.flush(), "kind", None) == kind
        assert monitor.flush() is None


def test_the_shared_cases(shared):
    def case(name, **options):
        return mmgesture.open(shared.parent / "cases" / name / "take.csv", **options)

    assert gestures(case("counter-named-timestamp")) == ["swipe_left"]
    assert fatal(case("ros-axes")) == ["axes"]
    assert gestures(case("ros-axes", columns="x=-y,y=x")) == ["swipe_left"]
    assert fatal(case("centimetres")) == ["out_of_reach"]
    assert "short_rows" in fatal(case("rows-shorter-than-header"))
    echoed = case("ros-echo-csv", columns="time=1,x=-7,y=6,z=8,velocity=10")
    assert (len(echoed), echoed.frame_period_s) == (40, pytest.approx(0.05))
    assert gestures(echoed) == ["swipe_left"]
