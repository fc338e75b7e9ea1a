"""Pictures, drawn without a screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib
import numpy as np
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from mmgesture.dsp.peaks import range_doppler_power
from mmgesture.dsp.transforms import doppler_bins
from mmgesture.errors import InputError
from mmgesture.files import check_writable, staged

if TYPE_CHECKING:
    from mmgesture.evaluation.clips import ClipReport
    from mmgesture.radar.segments import Segment
    from mmgesture.recognition.spotter import Event
    from mmgesture.workflows.demo import Demo
    from mmgesture.workflows.inspection import FrameView

_RIGHT, _WRONG, _TRUTH = "#1b7f5c", "#c8372d", "#44546a"


def check_picture(path: Path, *, overwrite: bool = False) -> None:
    """Refuse a path that no picture can be saved to, before the work that it would show."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"{path}: not a picture's name. End it with .png, .svg or .pdf.")
    check_writable(path, overwrite=overwrite)


@contextmanager
def _figure(path: Path, size_in: tuple[float, float], overwrite: bool) -> Iterator[Figure]:
    check_picture(path, overwrite=overwrite)
    # A label with dollar signs is text, not a formula.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(size_in, dpi=110, layout="constrained")
        yield figure
        with staged(path, overwrite=overwrite) as scratch:
            figure.savefig(scratch)


def draw_frame(view: "FrameView", path: Path, *, overwrite: bool = False) -> None:
    settings = view.capture.radar.settings
    range_m = np.arange(settings.samples_per_chirp) * settings.range_resolution_m
    velocity_mps = doppler_bins(settings.loops) * settings.velocity_resolution_mps
    azimuth_deg = np.linspace(-80, 80, 161)
    panels = (
        (velocity_mps, range_doppler_power(view.spectrum).T, "Range-Doppler", 70),
        (azimuth_deg, view.range_angle(azimuth_deg), "Range-angle", 45),
    )
    with _figure(path, (11, 5), overwrite) as figure:
        left, right = figure.subplots(1, 2, sharey=True)
        for axes, (across, power, title, span_db) in zip((left, right), panels, strict=True):
            level_db = 10 * np.log10(np.maximum(power, 1e-12))
            mesh = axes.pcolormesh(across, range_m, level_db, vmin=level_db.max() - span_db)
            figure.colorbar(mesh, label="power (dB over one ADC count)")
            axes.set_title(title)
        left.set(xlabel="radial velocity (m/s, positive away)", ylabel="range (m)")
        right.set(xlabel="azimuth (degrees, positive to the radar's right)")
        figure.suptitle(f"{view.capture.path.name}, frame {view.index}")


def draw_demo(demo: "Demo", path: Path, *, overwrite: bool = False) -> None:
    grid, score = demo.recipe.grid, demo.score
    moving = demo.features.maps[:, 1]
    times_s = np.linspace(0, demo.duration_s, len(moving))
    # Only the ranges about the hand, or a passer-by would hide it.
    near = np.abs(grid.range_m - demo.distance_m) < 0.3
    right_events = {match.events[0] for match in score.matches if match.is_right}
    with _figure(path, (12, 6), overwrite) as figure:
        bars, ranges, angles = figure.subplots(3, sharex=True, height_ratios=[1, 1.3, 1.3])
        spans: list[tuple[int, Segment | Event, str]] = [(1, item, _TRUTH) for item in demo.truth]
        spans += [(0, item, _RIGHT if item in right_events else _WRONG) for item in demo.events]
        for row, item, colour in spans:
            bars.barh(row, item.end_s - item.start_s, 0.3, item.start_s, color=colour)
            middle_s = (item.start_s + item.end_s) / 2
            bars.text(middle_s, row + 0.25, item.gesture, ha="center", color=colour, size=9)
        bars.set(yticks=[0, 1], yticklabels=["recognised", "truth"], ylim=(-0.4, 1.7))
        ranges.pcolormesh(times_s, grid.range_m, moving.max(axis=2).T, cmap="magma")
        angles.pcolormesh(times_s, grid.azimuth_deg, moving[:, near].max(axis=1).T, cmap="magma")
        ranges.set(ylabel="range (m)")
        angles.set(ylabel="azimuth (degrees)", xlabel="time (s)")
        figure.suptitle(
            f"{score.right} of {len(demo.truth)} gestures right: a simulated person "
            f"{demo.distance_m:.1f} m away (seed {demo.seed})"
        )


def draw_confusion(report: "ClipReport", path: Path, *, overwrite: bool = False) -> None:
    counts, labels = report.confusion, report.labels
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    side_in = min(4 + 0.4 * len(labels), 24)
    with _figure(path, (side_in, side_in), overwrite) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
        axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right")
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel="predicted", ylabel="truth")
        title = f"{report.accuracy:.1%} of {counts.sum()} clips\n{report.origin}; {report.split}"
        figure.suptitle(title, size=10, wrap=True)
