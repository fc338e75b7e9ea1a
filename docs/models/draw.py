"""Draw the pictures of how to perform each bundled model's gestures, beside this file."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, Ellipse, Rectangle

from mmgesture.outputs.guides import guide
from mmgesture.outputs.pictures import RIGHT, TRUTH, new_figure
from mmgesture.simulation.shapes import DUAL8, HAND6

HERE = Path(__file__).parent
_BODY = "#aab3bf"
ARM10 = ("up", "down", "push", "pull", "knock", "circle", "z", "clap", "yawn", "lift")


def trace(axes: Axes, path, colour=RIGHT) -> None:
    path = np.asarray(path)
    axes.plot(*path.T, color=colour, linewidth=3, solid_capstyle="round")
    axes.plot(*path[0], "o", color=colour, markersize=8)
    heading = (path[-1] - path[-2]) / np.linalg.norm(path[-1] - path[-2])
    style = {"arrowstyle": "-|>", "color": colour, "mutation_scale": 24}
    axes.annotate("", path[-1] + 0.07 * heading, path[-1], arrowprops=style)


def from_above(name: str, gestures, radars_x) -> None:
    with new_figure(HERE / f"{name}.png", (1.5 * len(gestures), 2.4), overwrite=True) as figure:
        for axes, gesture in zip(figure.subplots(1, len(gestures)), gestures, strict=True):
            trace(axes, *guide(gesture).paths_m)
            for x in radars_x:
                axes.add_patch(Rectangle((x - 0.1, 0.52), 0.2, 0.05, color=TRUTH))
                axes.text(x, 0.62, "radar", ha="center", color=TRUTH, size=8)
            axes.add_patch(Ellipse((0, -0.6), 0.55, 0.18, color=_BODY))
            axes.add_patch(Circle((0, -0.58), 0.11, color=TRUTH))
            axes.set(xlim=(-0.48, 0.48), ylim=(-0.75, 0.75), aspect="equal", title=gesture)
            axes.axis("off")


def whole_arm() -> None:
    with new_figure(HERE / "arm10.png", (9, 5.2), overwrite=True) as figure:
        for axes, gesture in zip(figure.subplots(2, 5).flat, ARM10, strict=True):
            view, paths = guide(gesture, whole_arm=True)
            wide = 0.18 if view == "behind" else 0.03
            bones = [(-wide, 0), (0, 0.9), (wide, 0), (0, 0.9), (0, 1.4), (-wide, 1.4), (wide, 1.4)]
            axes.plot(*np.transpose(bones), color=_BODY, linewidth=5, solid_capstyle="round")
            axes.add_patch(Circle((0, 1.6), 0.12, color=_BODY))
            if view == "side":
                axes.add_patch(Rectangle((0.9, 1.05), 0.05, 0.2, color=TRUTH))
            for path in paths:
                trace(axes, path)
            axes.text(0.2, -0.22, f"from {'the side' if view == 'side' else view}", ha="center")
            axes.set(xlim=(-0.6, 1.0), ylim=(-0.3, 2.2), aspect="equal", title=gesture)
            axes.axis("off")


if __name__ == "__main__":
    from_above("hand6", HAND6, [0])
    from_above("dual8", DUAL8, [-0.28, 0.28])
    whole_arm()
