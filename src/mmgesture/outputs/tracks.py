"""Hands' paths as CSV."""

import csv
import math
from collections.abc import Iterable
from typing import TextIO

from mmgesture.tracking.tracker import HandState

_MEASURES = [f"{axis}_m" for axis in "xyz"] + [f"v{axis}_mps" for axis in "xyz"]
COLUMNS = ("t_s", "hand", *_MEASURES, *(f"sigma_{name}" for name in _MEASURES))


def write_track(states: Iterable[HandState], file: TextIO) -> int:
    """Returns the number of rows. What is not known is left empty."""
    table, count = csv.writer(file, lineterminator="\n"), 0
    table.writerow(COLUMNS)
    for state in states:
        values = [*state.position_m, *state.velocity_mps]
        values += [*state.position_error_m, *state.velocity_error_mps]
        cells = ("" if math.isnan(value) else f"{value:z.4f}" for value in values)
        table.writerow([f"{state.time_s:.4f}", state.hand, *cells])
        count += 1
    return count
