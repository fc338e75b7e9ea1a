"""Measured movement: a CSV of `t_s` and joints in metres, in the performer's axes."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError, concerning
from mmgesture.files import read_text
from mmgesture.formats.tables import Header, find_header

MAX_MOTION_BYTES = 64 << 20
MAX_MOTION_S = 3600.0
_COLUMN = re.compile(r"(?:(\w+)_)?([xyz])_m")
_WIDEST_M = 10.0


class MotionTable(NamedTuple):
    times_s: Floats  # from 0
    joints_m: dict[str, Floats]  # (time, xyz); NaN where a cell is empty


def read_motion(path: Path) -> MotionTable:
    """Columns named only x_m, y_m and z_m, or hand_x_m and so on, are the right hand's."""
    lines = read_text(path, "table of movement", MAX_MOTION_BYTES).splitlines()
    with concerning(path):
        header = find_header(lines, "t_s", _COLUMN, "t_s and a joint, such as right_hand_x_m")
        places: dict[str, dict[str, int]] = {}
        for place, name in enumerate(header.names):
            if match := _COLUMN.fullmatch(name):
                joint = "right_hand" if match[1] in (None, "hand") else match[1]
                if places.setdefault(joint, {}).setdefault(match[2], place) != place:
                    raise InputError(f"has two columns for {joint}_{match[2]}_m. Remove one.")
        for joint, axes in places.items():
            if len(axes) < 3:
                raise InputError(f"gives {joint} only along {' and '.join(axes)}. Add the rest.")
        wanted = [axes[axis] for axes in places.values() for axis in "xyz"]
        table = _numbers(lines, header, [header.names.index("t_s"), *wanted])
        times_s, places_m = table[:, 0] - table[0, 0], table[:, 1:]
        if not (np.all(np.diff(times_s) > 0) and times_s[-1] <= MAX_MOTION_S):
            raise InputError(
                f"t_s must rise from row to row, in seconds, over at most {MAX_MOTION_S:g} s."
            )
        if np.isnan(places_m).all(axis=0).any():
            raise InputError("has a joint's column without a number. Remove that joint.")
        if np.max(np.nanmax(places_m, axis=0) - np.nanmin(places_m, axis=0)) > _WIDEST_M:
            raise InputError(f"a joint moves over {_WIDEST_M:g} m. Give places in metres.")
    return MotionTable(times_s, dict(zip(places, np.hsplit(places_m, len(places)), strict=True)))


def _numbers(lines: list[str], header: Header, places: list[int]) -> Floats:
    rows = []
    table = csv.reader(lines[header.line :], delimiter=header.delimiter, skipinitialspace=True)
    try:
        for cells in table:
            if any(cell.strip() for cell in cells[len(header.names) :]):
                raise ValueError
            if any(cell.strip() for cell in cells):
                rows.append([float(cells[n].strip().replace(",", ".") or "nan") for n in places])
                if np.abs(rows[-1]).max() > 1e12 or np.isinf(rows[-1]).any():
                    raise ValueError
    except ValueError, IndexError, csv.Error:
        raise InputError(
            f"line {header.line + table.line_num} does not hold a number for each column."
        ) from None
    if len(rows) < 2:
        raise InputError("needs two or more rows below its header.")
    return np.array(rows)
