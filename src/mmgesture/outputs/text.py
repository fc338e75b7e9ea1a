"""Results as lines of plain text."""

import itertools
import json
import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mmgesture.datasets.store import Dataset
    from mmgesture.evaluation.clips import ClipReport
    from mmgesture.evaluation.spotting import StreamReport
    from mmgesture.evaluation.streams import Tally
    from mmgesture.recognition.spotter import Event
    from mmgesture.tracking.alignment import Calibration
    from mmgesture.workflows.demo import Demo
    from mmgesture.workflows.inspection import Inspection
    from mmgesture.workflows.recording import Prompt
    from mmgesture.workflows.reproduction.results import Comparison
    from mmgesture.workflows.session import Session

_MOST_PEOPLE = 40


def event_line(event: Event) -> str:
    span = f"{event.start_s:7.2f} to {event.end_s:7.2f} s"
    hand = f"  hand {event.hand}" if event.hand else ""
    return f"{span}  {event.gesture:<14} {event.confidence:.0%}{hand}"


def event_fields(event: Event) -> dict[str, object]:
    return {name: round(x, 4) if isinstance(x, float) else x for name, x in asdict(event).items()}


def event_json(event: Event) -> str:
    return json.dumps(event_fields(event))


def health_lines(session: Session) -> Iterator[str]:
    for number, health in enumerate(session.live.health, start=1):
        yield (
            f"Radar {number}: {health.frames} frames, {health.lost_frames} lost, "
            f"{health.lost_share:.2%} of samples lost, {health.reconnections} reconnections."
        )


def prompt_lines(prompt: Prompt, before: Prompt | None) -> Iterator[str]:
    """What has changed."""
    from mmgesture.outputs.guides import guide, sketch

    is_new = before is None or before.phase != prompt.phase
    if is_new and prompt.phase in ("ready", "done") and prompt.notice:
        yield f"{prompt.notice} Enter redoes the last clip."
    if is_new and prompt.phase == "ready":
        yield f"\nClip {prompt.saved + 1} of {prompt.total}: {prompt.gesture}"
        if shown := guide(prompt.gesture):
            yield from (f"    {row}" for row in sketch(shown))
    count = math.ceil(prompt.seconds_left)
    if (
        prompt.phase == "ready"
        and count
        and (is_new or (before and math.ceil(before.seconds_left) != count))
    ):
        yield f"{count}..."
    elif is_new and prompt.phase == "go":
        yield "Go, and then hold still."


def demo_lines(demo: Demo) -> Iterator[str]:
    score = demo.score
    radars = "radar" if demo.features else "radars"
    yield f"A simulated person, {demo.distance_m:.1f} m from the {radars} (seed {demo.seed}).\n"
    yield f"{'time':>7}  {'truth':<14} recognised"
    rows = [(match.truth.start_s, match.truth.gesture, match.events) for match in score.matches]
    rows += [(event.start_s, "-", (event,)) for event in score.false_events]
    for start_s, truth, events in sorted(rows, key=lambda row: row[0]):
        found = ", ".join(f"{event.gesture} ({event.confidence:.0%})" for event in events)
        yield f"{start_s:5.1f} s  {truth:<14} {found or '-'}"
    yield f"\n{score.right} of {len(demo.truth)} right, {len(score.false_events)} false."


def _labelled(label: str, texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        yield textwrap.fill(
            text,
            100,
            initial_indent=f"{label:<10}",
            subsequent_indent=" " * 12,
            break_long_words=False,
            break_on_hyphens=False,
        )
        label = ""


def inspection_lines(inspection: Inspection) -> Iterator[str]:
    yield from _labelled("File", inspection.reasons)
    if (s := inspection.settings) is None:
        yield from (f"{name:<20} {value}" for name, value in inspection.facts.items())
    else:
        yield (
            f"Chirps    {s.samples_per_chirp} {s.sampling} samples x {s.loops} loops x "
            f"{s.tx_count} TX x {s.rx_count} RX from {s.start_frequency_hz / 1e9:g} GHz, "
            f"every {s.frame_period_s * 1e3:g} ms"
        )
        yield f"Range     {s.range_resolution_m * 100:.2f} cm a bin, up to {s.max_range_m:.2f} m"
        bin_mps, most_mps = s.velocity_resolution_mps, s.max_velocity_mps
        yield f"Velocity  {bin_mps:.3f} m/s a bin, up to {most_mps:.2f} m/s"
        verdict = [f"Too coarse: {fault}." for fault in inspection.shortfalls or ()]
        yield from _labelled("Gestures", verdict or ["These settings suit them."])
    if (points := inspection.points) is not None:
        rate = f", every {points.frame_period_s * 1e3:.4g} ms" if points.frame_period_s else ""
        yield f"Frames    {len(points)}{rate}, with {len(points.points)} points"
    if view := inspection.frame:
        radar = view.capture.radar
        first = "Q" if radar.layout.q_first else "I"
        yield f"Board     {radar.board.name}, {radar.layout.lanes} lanes, {first} first"
        yield f"Frames    {len(view.capture)} ({view.capture.duration_s:.2f} s)"
    yield from _labelled("Trouble", (trouble.message for trouble in inspection.troubles))
    if view is None:
        return
    for title, peaks in (("Strongest", view.peaks), ("Moving", view.moving_peaks)):
        yield f"\n{title} targets in frame {view.index}:{'' if peaks else ' none'}"
        for peak in peaks[:5]:
            angles = ((peak.azimuth_deg, "right"), (peak.elevation_deg, "up"))
            direction = "".join(f"{x:+z7.1f} deg {way}" for x, way in angles if x is not None)
            yield (
                f"{peak.range_m:8.2f} m {peak.velocity_mps:+z7.2f} m/s{direction}"
                f"{peak.snr_db:7.1f} dB over noise"
            )


def calibration_lines(found: Calibration) -> Iterator[str]:
    yield "Radar 1 is the origin of place and time."
    for number, radar in enumerate(found.as_dict()["radars"][1:], start=2):
        yield (
            "Radar {number}: x {x_m:+.3f} m, y {y_m:+.3f} m (within {position_error_m:.3f}), "
            "yaw {yaw_deg:+.1f} deg (within {yaw_error_deg:.1f}), "
            "began at {start_s:+.3f} s (within {start_error_s:.3f})"
        ).format(number=number, **radar)


def dataset_line(dataset: Dataset) -> str:
    count = len(dataset.people)
    people = {0: "people not known", 1: "1 person"}.get(count, f"{count} people")
    return f"{dataset.path}: {dataset.clip_count} clips of {', '.join(dataset.labels)}; {people}."


def _unknown(counts: Mapping[str, int]) -> str:
    return f"{sum(counts.values())} clips whose labels the model lacks: {', '.join(counts)}"


def report_lines(report: ClipReport) -> Iterator[str]:
    yield f"Accuracy  {report.accuracy:.2%} of {len(report.outcomes)} clips"
    yield f"Data      {report.origin}"
    yield f"Split     {report.split}"
    if report.unknown_labels:
        yield f"Left out  {_unknown(report.unknown_labels)}"
    people = list(report.people.items())
    if len(people) > _MOST_PEOPLE:
        yield f"\nThe {_MOST_PEOPLE} hardest of {len(people)} people"
        people = sorted(people, key=lambda item: item[1]["accuracy"])[:_MOST_PEOPLE]
    elif people:
        yield "\nBy person"
    for person, result in people:
        yield f"  {person:<14} {result['accuracy']:7.1%} of {result['clips']}"
    yield "\nBy gesture"
    for number, (label, row) in enumerate(zip(report.labels, report.confusion, strict=True)):
        if total := row.sum():
            yield f"  {label:<14} {row[number] / total:7.1%} of {total}"


def comparison_lines(found: Comparison) -> Iterator[str]:
    yield f"Data   {found.data}{'; a quick run, whose figures mean nothing' * found.quick}"
    yield f"Split  {found.split}\n"
    yield f"Table  {'Method':<33}{'Test':<17}{'Paper':>6}  {'Here (95% interval)':<22}Our default"
    for row in found.rows:
        here = f"{row.measured.accuracy:6.1%} ({row.measured.low:.1%}-{row.measured.high:.1%})"
        yield (
            f"{row.table:5d}  {row.method:<33}{row.test:<17}{row.published:6.1%}  {here:<22}"
            f"{row.default.accuracy:11.1%}"
        )
    for name, contests in itertools.groupby(found.conditions, lambda x: (x.challenger, x.method)):
        yield "\n{} against {}: errors, and its lead in points".format(*name)
        for x in contests:
            yield (
                f"  {x.test:<30}{x.challenger_score.errors:4d} against {x.score.errors:4d} of "
                f"{x.score.clips:<5}{100 * x.lead.difference:+6.1f} "
                f"({100 * x.lead.low:+.1f} to {100 * x.lead.high:+.1f})"
            )


def _rate(tally: Tally) -> str:
    return (
        f"{tally.false_triggers} in {tally.hours * 60:.1f} min: {tally.false_per_hour:.1f} an hour"
        f", and under {tally.most_false_per_hour:.1f} with 95% confidence"
    )


def stream_lines(report: StreamReport) -> Iterator[str]:
    threshold, performed, background, spliced, bursts, fired_bursts = report.chosen
    rows = [("Threshold", f"{threshold:g}"), ("Data", report.origin), ("Split", report.split)]
    if report.unknown_labels:
        rows.append(("Counted as other movement", _unknown(report.unknown_labels)))
    if performed.gestures:
        rows += [
            ("Exactly one right event", f"{performed.recall:.2%} of {performed.gestures} gestures"),
            ("Missed", str(performed.missed)),
            ("Wrong events", str(performed.wrong_events)),
            ("False, between gestures", _rate(performed)),
        ]
    if performed.right:
        median_s, most_s = performed.latency_s(), performed.latency_s(0.9)
        rows.append(("Latency", f"median {median_s:.2f} s, and 90% within {most_s:.2f} s"))
    if background.seconds:
        rows.append(("False, in other movement", _rate(background)))
    if bursts:
        rows.append(("Its bursts that fire", f"{fired_bursts / bursts:.1%} of {bursts}"))
    if spliced.gestures:
        rows.append(
            ("Gestures spliced into it", f"{spliced.recall:.1%} of {spliced.gestures} right")
        )
    yield from (f"{name:<26}{value}" for name, value in rows)
    yield "\nThreshold   Right  Wrong events  False between  False in other"
    for each in report.curve:
        recall = "-" if each.performed.recall is None else f"{each.performed.recall:.1%}"
        yield (
            f"{each.threshold:9.2f}{recall:>8}{each.performed.wrong_events:14d}"
            f"{each.performed.false_triggers:15d}{each.background.false_triggers:16d}"
        )
