"""Measure tracking, calibration and dual8 on simulated captures: `make accuracy-rigs`.

Everything goes through files and the public calls, with only the radars' angles given. Clock
offsets are found from the movement unless a column says otherwise. The seeds serve nothing else.
"""

import argparse
import logging
import zlib
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from rig_scenes import PAPER, SINGLE_CHIPS, Case, scene

import mmgesture

TWO_AOP = ("aop", "aop")
OTHERS = {"ours": 2, "independent": SINGLE_CHIPS}


def followed(states, segment):
    """(times, velocities, their errors) of the hand that moved most during a segment."""
    during = [state for state in states if segment.start_s <= state.time_s <= segment.end_s]
    rows = np.array([[x.hand, x.time_s, *x.velocity_mps, *x.velocity_error_mps] for x in during])
    rows = rows.reshape(-1, 8)
    effort = [np.sum(rows[rows[:, 0] == hand, 2:4] ** 2) for hand in (0, 1)]
    rows = rows[rows[:, 0] == np.argmax(effort)]
    return rows[:, 1], rows[:, 2:5], rows[:, 5:]


def errors(case: Case, states, segments, axes=2) -> np.ndarray:
    """Each row's squared error. A frame with no row counts as an estimate of rest."""
    period_s = max(radar.settings.frame_period_s for radar in case.rig.radars)
    squares = [np.empty(0)]
    for segment in segments:
        times_s, found_mps, _ = followed(states, segment)
        due_s = np.arange(segment.start_s + period_s, segment.end_s - period_s, period_s)
        missed_s = due_s[~(np.abs(due_s[:, None] - times_s) < period_s).any(axis=1)]
        found_mps = np.vstack([np.nan_to_num(found_mps), np.zeros((len(missed_s), 3))])
        if len(found_mps):
            true_mps = case.velocity_mps(np.r_[times_s, missed_s])
            squares.append(np.sum((found_mps - true_mps)[:, :axes] ** 2, axis=1))
    return np.concatenate(squares)


def rms(squares) -> str:
    return f"{np.sqrt(np.mean(np.concatenate(squares))):.3f}"


def tracked(capture, tracker=mmgesture.Tracker):
    """Captures that are wrongly refused count as no estimate."""
    try:
        return list(tracker(capture.rig).run(capture))
    except mmgesture.InputError as error:
        print(error)
        return []


def velocity(case: Case):
    def speed_mps(item):
        times_s = np.linspace(item.start_s, item.end_s)
        return np.sqrt(np.mean(np.sum(case.velocity_mps(times_s) ** 2, axis=1)))

    segments = [item for item in case.truth if 0.35 < speed_mps(item) < 0.65]
    found, given = case.open(), case.open(clocks_given=True)
    runs = [tracked(found), tracked(given), tracked(given, mmgesture.PaperTracker)]
    covered = [np.empty(0)]
    for times_s, found_mps, error_mps in (followed(runs[0], item) for item in segments):
        if len(times_s):
            covered.append(
                (np.abs(found_mps - case.velocity_mps(times_s)) < 2 * error_mps)[:, :2].ravel()
            )
    return *(errors(case, states, segments) for states in runs), np.concatenate(covered)


def report_velocity(results):
    *runs, covered = zip(*results, strict=True)
    medians = [np.median([np.sqrt(x.mean()) for x in run if len(x)]) for run in runs]
    cells = [f"{rms(run)} ({median:.3f})" for run, median in zip(runs, medians, strict=True)]
    return [*cells, f"{np.concatenate(covered).mean():.0%}"]


def directions(case: Case):
    """For each stroke: whether its velocities add up to its direction, and hold it at top speed."""
    states, results = tracked(case.open()), []
    for segment in case.truth:
        times_s, found_mps, _ = followed(states, segment)
        if not len(times_s):
            results.append((False, False))
            continue
        true_mps = case.velocity_mps(times_s)
        moved_m = np.diff(case.place_m(np.array([segment.start_s, segment.end_s])), axis=0)[0]
        top = np.linalg.norm(true_mps, axis=1).argmax()
        pairs = ((found_mps.sum(axis=0), moved_m), (found_mps[top], true_mps[top]))
        angles = [
            np.angle(complex(*one[:2]) * complex(*other[:2]).conjugate()) for one, other in pairs
        ]
        results.append(np.less(np.abs(angles), np.pi / 4) & found_mps[top, :2].any())
    return results


def report_directions(results):
    each = np.concatenate(results)
    return [f"{share:.1%} of {len(each)}" for share in each.mean(axis=0)]


def calibration(case: Case):
    try:
        found = mmgesture.calibrate(case.captures, mmgesture.Rig(case.rig.radars))
    except mmgesture.InputError:
        return [np.inf] * 3
    pose, true = found.rig.poses[1], case.rig.poses[1]
    off_m = np.linalg.norm(pose.position_m - true.position_m)
    return (
        abs(pose.yaw_deg - true.yaw_deg),
        100 * off_m,
        1e3 * abs(found.clocks[1].start_s - case.start_s[1]),
    )


def report_calibration(results):
    each = np.array(results)
    kept = each[np.isfinite(each[:, 0])]
    cells = [f"{np.median(x):.1f} ({x.max():.1f})" if len(x) else "" for x in kept.T]
    return [
        *cells,
        f"{np.all(each <= [2, 3, 10], axis=1).sum()} of {len(each)}",
        len(each) - len(kept),
    ]


def three_radars(case: Case):
    """Over the second half of the waving, from when one radar may be blocked. The two that it is
    compared with are those that still see.
    """
    late = [replace(case.truth[0], start_s=6.0)]
    runs = [tracked(case.open(radars)) for radars in ((0, 1, 2), (0, 1 + (case.blocked == 1)))]
    return [errors(case, states, late, axes) for states in runs for axes in (2, 3)]


def report_three(results):
    return [rms(run) for run in zip(*results, strict=True)]


def events(case: Case, model: str):
    try:
        capture = case.open()
        return list(mmgesture.Recognizer(capture.rig, model).run(capture)), capture.duration_s
    except mmgesture.InputError as error:
        print(error)
        return [], 0.0


def recognition(case: Case, model: str):
    found, duration_s = events(case, model)
    return mmgesture.score_stream(case.truth, found), duration_s


def report_recognition(results):
    scores, durations_s = zip(*results, strict=True)
    matches = [match for score in scores for match in score.matches]
    right = [match for match in matches if match.is_right]
    missed = sum(not match.events for match in matches)
    false = sum(len(score.false_events) for score in scores)
    latency_s = np.median([match.events[0].detected_s - match.truth.end_s for match in right])
    return [
        *(f"{len(right) / len(matches):.1%} of {len(matches)}", missed),
        *(len(matches) - len(right) - missed, f"{false} in {sum(durations_s) / 60:.0f} min"),
        f"{latency_s:.2f} s",
    ]


def two_hands(case: Case, model: str):
    """Whether each gesture has exactly its event, under a hand number of its own."""
    found, _ = events(case, model)
    return any(
        all(
            mmgesture.score_stream([item], [x for x in found if x.hand == item.hand ^ swap]).right
            for item in case.truth
        )
        for swap in (0, 1)
    )


def report_two_hands(results):
    return [f"{np.mean(results):.1%} of {len(results)}"]


def both(kind: str, title: str, scenes: int, **options):
    others = options.pop("others", False)
    return [
        (
            simulator,
            kind,
            title,
            scenes,
            options | ({"radars": OTHERS[simulator]} if others else {}),
        )
        for simulator in OTHERS
    ]


# Each table's measure, report and columns, and rows of (simulator, kind, title, scenes, options).
TABLES = {
    "velocity": (
        velocity,
        report_velocity,
        ["Default", "Default, clocks given", "Paper's chain, clocks given", "Within 2 sigma"],
        both("wave", "Waving, the paper's radars", 15)
        + both("gestures", "Gestures, two AOP", 20, radars=TWO_AOP)
        + both("wave", "Waving, other radars", 20, others=True),
    ),
    "directions": (
        directions,
        report_directions,
        ["Summed over the stroke", "At its fastest"],
        [
            ("independent", "fast", "2.5 m/s, two AOP", 25, {"radars": TWO_AOP}),
            ("independent", "fast", "2.5 m/s, the paper's radars", 10, {}),
            *both("fingertip", "Fingertip, the paper's radars", 12),
            *both("fingertip", "Fingertip, other radars", 25, others=True),
        ],
    ),
    "calibration": (
        calibration,
        report_calibration,
        ["Yaw, degrees", "Position, cm", "Start, ms", "Within all three", "Refused"],
        [
            *both("wave", "The paper's radars", 20, offset_s=1),
            *both("wave", "Other radars", 30, offset_s=1, others=True),
            ("independent", "line", "To and fro along a line", 10, {"radars": TWO_AOP}),
        ],
    ),
    "three": (
        three_radars,
        report_three,
        ["Three, level", "Three, 3D", "Two, level", "Two, 3D"],
        both("wave", "All see", 20, radars=("aop",) * 3)
        + both("wave", "Third blocked", 20, radars=("aop",) * 3, blocked=(2, 5.0))
        + both("wave", "Second blocked", 20, radars=("aop",) * 3, blocked=(1, 5.0)),
    ),
    "dual8": (
        recognition,
        report_recognition,
        ["Right", "Missed", "Misnamed or doubled", "False events", "Latency"],
        both("gestures", "The paper's radars, 45 cm", 30, radars=PAPER, yaw_deg=-20)
        + both("gestures", "Two AOP, 45 cm, yaw 0 to 45", 50, radars=TWO_AOP)
        + both("gestures", "Two AOP, 30 cm", 50, radars=TWO_AOP, baseline_m=0.3)
        + both("gestures", "Two AOP, 90 cm", 50, radars=TWO_AOP, baseline_m=0.9)
        + both("gestures", "Other radars, 45 cm", 50, others=True),
    ),
    "hands": (
        two_hands,
        report_two_hands,
        ["Both gestures"],
        [
            *both("two_hands", "25 cm or more apart, the paper's radars", 50),
            *both("two_hands", "25 cm or more apart, other radars", 100, others=True),
            ("independent", "crossing", "Crossing, the paper's radars", 30, {}),
            ("independent", "crossing", "Crossing, other radars", 50, {"radars": SINGLE_CHIPS}),
        ],
    ),
}


def run(measure, extra, simulator, seed, kind, options):
    logging.disable(logging.WARNING)
    with scene(simulator, seed, kind, **options) as case:
        return measure(case, *extra)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    parser.add_argument("--model", default="dual8")
    parser.add_argument("--only", default="", help="the rows whose title has this text")
    parser.add_argument("--share", type=float, default=1, help="of each row's scenes")
    parser.add_argument("--first-seed", type=int, default=900_000, help="another, when tuning")
    options = parser.parse_args()
    for name in options.tables:
        measure, report, columns, rows = TABLES[name]
        extra = [options.model] if name in ("dual8", "hands") else []
        print(f"\n| Simulator | Scenes | {' | '.join(columns)} |\n{'|---' * (len(columns) + 2)}|")
        for simulator, kind, title, count, given in (x for x in rows if options.only in x[2]):
            # Rows of one kind share their people, so that they can be compared.
            first = options.first_seed + 1000 * (zlib.crc32(kind.encode()) % 97)
            seeds = range(first, first + max(round(count * options.share), 1))
            results = Parallel(-1)(
                delayed(run)(measure, extra, simulator, n, kind, given) for n in seeds
            )
            print(
                "|",
                " | ".join(map(str, [simulator.capitalize(), title, *report(results)])),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
