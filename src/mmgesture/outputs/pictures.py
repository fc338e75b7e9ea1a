"""Pictures, drawn without a screen."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure
from matplotlib.text import Text

from mmgesture.arrays import Floats
from mmgesture.dsp.peaks import range_doppler_power
from mmgesture.errors import InputError
from mmgesture.files import check_writable, staged

if TYPE_CHECKING:
    from mmgesture.radar.rig import Rig
    from mmgesture.radar.segments import Segment
    from mmgesture.recognition.spotter import Event
    from mmgesture.sources.points import PointCapture
    from mmgesture.tracking.tracker import HandState
    from mmgesture.workflows.demo import Demo
    from mmgesture.workflows.inspection import FrameView

RIGHT, WRONG, TRUTH = "#1b7f5c", "#c8372d", "#44546a"
_UNPRINTABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_MOST_DOTS = 50_000
_AXES = ("#2368b5", "#e07b1a", "#7a7a7a")


def check_picture(path: Path, *, overwrite: bool = False) -> None:
    """Refuse a path that no picture can be saved to, before the work that it would show."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: not a picture's name. End it with .png, .svg or .pdf.")
    check_writable(path, overwrite=overwrite)


def printable(text: str) -> str:
    """Without the characters that no font draws and no SVG may hold."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


@contextmanager
def blank_figure(size_in: tuple[float, float]) -> Iterator[Figure]:
    # A label with dollar signs is text, not a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        yield Figure(size_in, dpi=110, layout="constrained")


@contextmanager
def new_figure(path: Path, size_in: tuple[float, float], overwrite: bool) -> Iterator[Figure]:
    check_picture(path, overwrite=overwrite)
    with blank_figure(size_in) as figure:
        yield figure
        for text in figure.findobj(Text):
            text.set_text(printable(text.get_text()))
        with staged(path, overwrite=overwrite) as scratch:
            figure.savefig(scratch)


def draw_frame(view: FrameView, path: Path, *, overwrite: bool = False) -> None:
    settings = view.capture.radar.settings
    range_m = np.arange(settings.range_bins) * settings.range_resolution_m
    range_m, velocity_mps = range_m - view.capture.radar.range_bias_m, settings.velocity_axis_mps
    azimuth_deg = np.linspace(-80, 80, 161)
    panels = (
        (velocity_mps, range_doppler_power(view.spectrum).T, "Range-Doppler", 70),
        (azimuth_deg, view.range_angle(azimuth_deg), "Range-angle", 45),
    )
    with new_figure(path, (11, 5), overwrite) as figure:
        left, right = figure.subplots(1, 2, sharey=True)
        for axes, (across, power, title, span_db) in zip((left, right), panels, strict=True):
            level_db = 10 * np.log10(np.maximum(power[: len(range_m)], 1e-12))
            mesh = axes.pcolormesh(across, range_m, level_db, vmin=level_db.max() - span_db)
            figure.colorbar(mesh, label="power (dB over one ADC count)")
            axes.set_title(title)
        left.set(xlabel="radial velocity (m/s, positive away)", ylabel="range (m)")
        right.set(xlabel="azimuth (degrees, positive to the radar's right)")
        figure.suptitle(f"{view.capture.path.name}, frame {view.index}")


def draw_points(capture: PointCapture, path: Path, *, overwrite: bool = False) -> None:
    every = slice(None, None, len(capture.points) // _MOST_DOTS + 1)
    x_m, y_m, z_m, velocity_mps, _ = capture.points[every].T
    speeds, range_m = np.nan_to_num(velocity_mps), np.sqrt(x_m**2 + y_m**2 + z_m**2)
    # A few wild points must not set the scales.
    fastest_mps, reach_m = (
        1.2 * np.quantile(np.r_[0.1, np.abs(x)], 0.998) for x in (speeds, range_m)
    )
    style: dict[str, Any] = {
        "s": 6,
        "c": speeds,
        "cmap": "coolwarm",
        "vmin": -fastest_mps,
        "vmax": fastest_mps,
    }
    with new_figure(path, (12, 5), overwrite) as figure:
        above, ranges = figure.subplots(1, 2, width_ratios=[1, 1.7])
        above.scatter(x_m, y_m, **style)
        above.set(aspect="equal", xlabel="x (m)", ylabel="y (m)", title="From above")
        dots = ranges.scatter(capture.point_frames[every], range_m, **style)
        ranges.set(xlabel="frame", ylabel="range (m)", ylim=(0, reach_m))
        above.set(xlim=(-reach_m, reach_m), ylim=(0, reach_m))
        figure.colorbar(dots, label="radial velocity (m/s, positive away)")
        figure.suptitle(capture.path.name)


def draw_demo(demo: Demo, path: Path, *, overwrite: bool = False) -> None:
    score = demo.score
    right_events = {match.events[0] for match in score.matches if match.is_right}
    with new_figure(path, (12, 6), overwrite) as figure:
        if demo.features is None:
            bars = _draw_strokes(demo, figure)
        else:
            bars = _draw_maps(demo, demo.features.maps[:, 1], figure)
        spans: list[tuple[int, Segment | Event, str]] = [(1, item, TRUTH) for item in demo.truth]
        spans += [(0, item, RIGHT if item in right_events else WRONG) for item in demo.events]
        for row, item, colour in spans:
            bars.barh(row, item.end_s - item.start_s, 0.3, item.start_s, color=colour)
            middle_s = (item.start_s + item.end_s) / 2
            bars.text(middle_s, row + 0.25, item.gesture, ha="center", color=colour, size=9)
        bars.set(yticks=[0, 1], yticklabels=["recognised", "truth"], ylim=(-0.4, 1.7))
        figure.suptitle(
            f"{score.right} of {len(demo.truth)} gestures right: a simulated person "
            f"{demo.distance_m:.1f} m away (seed {demo.seed})"
        )


def _draw_maps(demo: Demo, moving: Floats, figure: Figure) -> Axes:
    """Returns the axes above them."""
    _, ranges, angles = figure.subplots(3, sharex=True, height_ratios=[1, 1.3, 1.3])
    grid, times_s = demo.recipe.grid, np.linspace(0, demo.duration_s, len(moving))
    # Only the ranges about the hand, or a passer-by would hide it.
    near = np.abs(grid.range_m - demo.distance_m) < 0.3
    ranges.pcolormesh(times_s, grid.range_m, moving.max(axis=2).T, cmap="magma")
    angles.pcolormesh(times_s, grid.azimuth_deg, moving[:, near].max(axis=1).T, cmap="magma")
    ranges.set(ylabel="range (m)")
    angles.set(ylabel="azimuth (degrees)", xlabel="time (s)")
    return figure.axes[0]


def _draw_strokes(demo: Demo, figure: Figure) -> Axes:
    """The velocity over time, and each gesture's path. Returns the axes above them."""
    grid = figure.add_gridspec(3, len(demo.truth), height_ratios=[1, 1.3, 1.3])
    bars = figure.add_subplot(grid[0, :])
    speeds = figure.add_subplot(grid[1, :], sharex=bars)
    _draw_velocity(demo.hands, speeds)
    for column, item in enumerate(demo.truth):
        axes = figure.add_subplot(grid[2, column], xticks=[], yticks=[], xlabel=item.gesture)
        true_m = demo.scene.hand_m(np.linspace(item.start_s, item.end_s))[:, :2]
        # Turned half round, as the performer sees it.
        axes.plot(*(true_m.mean(axis=0) - true_m).T, color=TRUTH, alpha=0.35, linewidth=5)
        during = [x for x in demo.hands if item.start_s - 0.05 < x.time_s < item.end_s + 0.05]
        if during:
            busiest = max(during, key=lambda x: np.hypot(*x.velocity_mps[:2])).hand
            found_m = np.array([x.position_m[:2] for x in during if x.hand == busiest])
            axes.plot(*(found_m.mean(axis=0) - found_m).T, ".-", color=RIGHT)
        axes.set(aspect="equal", xlim=(-0.35, 0.35), ylim=(-0.35, 0.35))
    return bars


def _draw_velocity(states: Sequence[HandState], axes: Axes) -> None:
    for hand in sorted({state.hand for state in states}):
        times_s, *rest = _columns(states, hand)
        for name, speeds, errors, colour in zip("xyz", rest[3:], rest[6:], _AXES, strict=False):
            if np.isfinite(speeds).any():
                label = f"v{name}" + (f", hand {hand}" if hand else "")
                axes.plot(times_s, speeds, "--" if hand else "-", color=colour, label=label)
                axes.fill_between(
                    times_s, speeds - errors, speeds + errors, color=colour, alpha=0.15, linewidth=0
                )
    if states:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    axes.set(xlabel="time (s)", ylabel="velocity (m/s)")


def _columns(states: Sequence[HandState], hand: int) -> Floats:
    """Time, position, velocity and its error, with NaN to break the line where the hand is gone."""
    own = (state for state in states if state.hand == hand)
    rows = np.array(
        [[x.time_s, *x.position_m, *x.velocity_mps, *x.velocity_error_mps] for x in own]
    )
    return np.insert(rows, np.flatnonzero(np.diff(rows[:, 0]) > 0.3) + 1, np.nan, axis=0).T


def draw_track(
    states: Sequence[HandState],
    rig: Rig,
    radars_m: Floats,
    path: Path,
    *,
    overwrite: bool = False,
) -> None:
    with new_figure(path, (13, 5), overwrite) as figure:
        above, speeds = figure.subplots(1, 2, width_ratios=[1, 1.7])
        for hand in sorted({state.hand for state in states}):
            times_s, x_m, y_m, *_ = _columns(states, hand)
            above.plot(x_m, y_m, "--" if hand else "-", color=TRUTH, linewidth=0.7)
            dots = above.scatter(x_m, y_m, 12, times_s, vmin=0, vmax=states[-1].time_s, zorder=2)
        if states:
            figure.colorbar(dots, label="time (s)")
        for number, (place_m, pose) in enumerate(zip(radars_m, rig.poses, strict=True), start=1):
            above.arrow(*place_m[:2], *0.08 * pose.axes[1, :2], width=0.008, color=WRONG)
            above.annotate(
                f"radar {number}", place_m[:2], (0, -12), textcoords="offset points", ha="center"
            )
        above.set(
            aspect="equal", adjustable="datalim", xlabel="x (m)", ylabel="y (m)", title="From above"
        )
        above.margins(0.12)
        _draw_velocity(states, speeds)
