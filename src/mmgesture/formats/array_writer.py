"""Named arrays in a NumPy or MATLAB file. The longest may arrive a row at a time."""

import math
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from mmgesture.arrays import Array
from mmgesture.errors import InputError

MAX_MATLAB_BYTES = (2 << 30) - (1 << 20)  # its format's own limit for one variable


class Rows(NamedTuple):
    shape: tuple[int, ...]
    dtype: type[np.generic]
    rows: Iterable[Array]


def _write_npy(file: IO[bytes], value: Any) -> None:
    if not isinstance(value, Rows):
        npy.write_array(file, np.asarray(value), allow_pickle=False)
        return
    header = {"descr": np.dtype(value.dtype).str, "fortran_order": False, "shape": value.shape}
    npy.write_array_header_1_0(file, header)
    for row in value.rows:
        file.write(row.astype(value.dtype, copy=False).tobytes())


def write_npy(path: Path, variables: Mapping[str, Any]) -> None:
    """Only the first."""
    with path.open("wb") as file:
        _write_npy(file, next(iter(variables.values())))


def write_npz(path: Path, variables: Mapping[str, Any]) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, value in variables.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_npy(member, value)


def write_mat(path: Path, variables: Mapping[str, Any]) -> None:
    from scipy.io import savemat

    whole = dict(variables)
    for name, value in variables.items():
        if isinstance(value, Rows):
            if (size := math.prod(value.shape) * np.dtype(value.dtype).itemsize) > MAX_MATLAB_BYTES:
                raise InputError(
                    f"{name} would take {size / 1e9:.1f} GB, and a .mat holds 2. Choose fewer with "
                    "--frames, or export to .npz."
                )
            whole[name] = np.fromiter(value.rows, (value.dtype, value.shape[1:]), value.shape[0])
    savemat(path, whole, oned_as="column")
