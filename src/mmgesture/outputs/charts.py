"""Pictures of a model's results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from mmgesture.arrays import Indices
from mmgesture.outputs.pictures import RIGHT, TRUTH, WRONG, new_figure, printable

if TYPE_CHECKING:
    from mmgesture.evaluation.clips import ClipReport
    from mmgesture.evaluation.spotting import Operation, StreamReport


def plot_confusion(axes: Axes, counts: Indices, labels: Sequence[str]) -> None:
    labels = list(map(printable, labels))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour)
    axes.set_xticks(range(len(labels)), labels, rotation=45, ha="right")
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="predicted", ylabel="truth")


def draw_confusion(report: ClipReport, path: Path, *, overwrite: bool = False) -> None:
    counts, labels = report.confusion, report.labels
    side_in = min(4 + 0.4 * len(labels), 24)
    with new_figure(path, (side_in, side_in), overwrite) as figure:
        plot_confusion(figure.subplots(), counts, labels)
        title = f"{report.accuracy:.1%} of {counts.sum()} clips\n{report.origin}; {report.split}"
        figure.suptitle(title, size=10, wrap=True)


def draw_trade_off(report: StreamReport, path: Path, *, overwrite: bool = False) -> None:
    """What a higher threshold costs in gestures and in time, and what it saves in false events."""
    has_background = bool(report.chosen.background.seconds)

    def measures(each: Operation) -> list[float | None]:
        quiet = each.background if has_background else each.performed
        return [
            each.threshold,
            quiet.false_per_hour,
            each.performed.recall,
            each.performed.latency_s(),
        ]

    thresholds, rates, recalls, latencies_s = np.array(list(map(measures, report.curve)), float).T
    chosen = np.array(measures(report.chosen), float)
    false = "false triggers an hour, " + ("in other movement" if has_background else "in between")
    panels = (
        (100 * recalls, 100 * chosen[2], "exactly one right event (%)", RIGHT),
        (rates, chosen[1], false, WRONG),
        (latencies_s, chosen[3], "median latency (s)", TRUTH),
    )
    with new_figure(path, (14, 4), overwrite) as figure:
        curve, *others = figure.subplots(1, 4)
        curve.plot(rates, 100 * recalls, ".-", color=TRUTH)
        curve.plot(chosen[1], 100 * chosen[2], "o", color=TRUTH, fillstyle="none", markersize=11)
        curve.set(xlabel=false, ylabel=panels[0][2])
        for axes, (values, value, title, colour) in zip(others, panels, strict=True):
            axes.plot(thresholds, values, ".-", color=colour)
            axes.plot(chosen[0], value, "o", color=colour, fillstyle="none", markersize=11)
            axes.set(xlabel="threshold", ylabel=title)
        figure.suptitle(f"{report.origin}; {report.split}. The ring is at {chosen[0]:g}.", size=10)
