"""How to perform each known gesture: the hand's paths, for a page, a terminal or the docs."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mmgesture.arrays import Floats
from mmgesture.simulation.shapes import CLOSED_SHAPES, SHAPES

View = Literal["above", "side", "behind"]
CAPTIONS = {
    "above": "from above, with the radar at the top",
    "side": "from the side, with the radar to the right",
    "behind": "from behind",
}
_ROWS, _COLUMNS = 9, 19


class Guide(NamedTuple):
    view: View
    paths_m: list[Floats]  # each (place, across or up)


def _arc(centre: tuple[float, float], radius: float, from_deg: float, to_deg: float) -> Floats:
    angle = np.radians(np.linspace(from_deg, to_deg, 50))
    return np.asarray(np.add(centre, radius * np.column_stack([np.cos(angle), np.sin(angle)])))


_SHOULDER = (0, 1.4)
_ARM10: dict[str, tuple[View, list[ArrayLike]]] = {
    "up": ("side", [_arc(_SHOULDER, 0.65, -80, 80)]),
    "down": ("side", [_arc(_SHOULDER, 0.65, 80, -80)]),
    "push": ("side", [[(0.18, 1.33), (0.7, 1.33)]]),
    "pull": ("side", [[(0.7, 1.33), (0.18, 1.33)]]),
    "knock": ("side", [[(0.1, 0.8), (0.3, 1.35), (0.42, 1.0), (0.5, 1.35), (0.62, 0.85)]]),
    "circle": ("behind", [_arc((0.18, 1.4), 0.6, 265, -80)]),
    "z": ("behind", [[(-0.3, 1.9), (0.65, 1.9), (-0.3, 0.95), (0.65, 0.95)]]),
    "clap": ("behind", [[(side * 0.5, 1.2), (side * 0.06, 1.2)] for side in (-1, 1)]),
    "yawn": ("side", [_arc((0, 1.18), 0.4, -75, 68)]),
    "lift": ("behind", [[(side * 0.32, 0.8), (side * 0.32, 2.05)] for side in (-1, 1)]),
}


def guide(gesture: str, *, whole_arm: bool = False) -> Guide | None:
    """`whole_arm` chooses arm10's, where both it and a hand model have the name."""
    if gesture in _ARM10 and (whole_arm or gesture not in SHAPES):
        view, paths = _ARM10[gesture]
        return Guide(view, [np.asarray(path, float) for path in paths])
    if gesture not in SHAPES:
        return None
    progress = np.linspace(0, 0.93 if gesture in CLOSED_SHAPES else 0.97)
    path_m = 0.5 * SHAPES[gesture](progress, np.random.default_rng(12))[:, :2]
    return Guide("above", [path_m - (path_m.min(axis=0) + path_m.max(axis=0)) / 2])


def sketch(shown: Guide) -> list[str]:
    """In characters: from o, along the dots, to the arrow."""
    every_m = np.vstack(shown.paths_m)
    middle_m, size_m = (
        (every_m.max(axis=0) + every_m.min(axis=0)) / 2,
        np.ptp(every_m, axis=0).max(),
    )
    cells = np.full((_ROWS, _COLUMNS), " ")
    for path_m in shown.paths_m:
        places = np.linspace(0, len(path_m) - 1, 200)
        right, up = (
            (np.interp(places, range(len(x)), x)) for x in ((path_m - middle_m) / size_m).T
        )
        rows, columns = np.rint([(0.5 - up) * (_ROWS - 1), (0.5 + right) * (_COLUMNS - 1)]).astype(
            int
        )
        quarter = round(np.arctan2(up[-1] - up[-9], right[-1] - right[-9]) / (np.pi / 2))
        cells[rows, columns] = "."
        cells[rows[0], columns[0]], cells[rows[-1], columns[-1]] = "o", ">^<v"[quarter]
    return ["".join(row).rstrip() for row in cells if (row != " ").any()] + [CAPTIONS[shown.view]]
