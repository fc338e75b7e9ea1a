"""An array of samples in a NumPy or MATLAB file, of which only the piece asked for is read."""

import logging
import math
import struct
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from mmgesture.arrays import Array
from mmgesture.errors import InputError
from mmgesture.formats.matlab import MAX_LOADED_BYTES, load_variables

log = logging.getLogger(__name__)

_MOST_TEXT = 1 << 16
_MOST_PACKING = 1100  # no deflated data grow more

Index = tuple[slice, ...]
Shape = tuple[int, ...]


@dataclass(frozen=True)
class StoredArray:
    name: str
    shape: Shape
    read: Callable[[Index], Array]
    is_column_major: bool = False
    # Both are in what `export` writes.
    axes: str | None = None
    config: str | None = None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # the errors of NumPy, SciPy and h5py share no narrower base
        log.debug("array: %r", error)
        raise InputError(
            "is a NumPy or MATLAB file that is cut off, damaged or not of plain numbers. Save it "
            "again, as one array."
        ) from None


def open_array(path: Path, variable: str | None = None) -> StoredArray:
    with _reading(), path.open("rb") as file:
        head = file.read(10)
        opener = _npy if head.startswith(b"\x93") else _npz if head.startswith(b"PK") else _matlab
        stored = (_hdf5 if head.startswith((b"\x89", b"MATLAB 7")) else opener)(path, variable)
    if not math.prod(stored.shape):
        raise InputError("holds an empty array. Save it again.")

    def read(index: Index) -> Array:
        with _reading():
            values = np.array(stored.read(index))
            if values.dtype.names == ("real", "imag"):
                values = values["real"] + 1j * values["imag"]
            if values.dtype.kind not in "iufc":
                raise TypeError(values.dtype)
            return values

    return replace(stored, read=read)


def _choose(shapes: dict[str, Shape], variable: str | None) -> str:
    """The one that is asked for, or the only large one."""
    sizes = {name: math.prod(shape) for name, shape in shapes.items()}
    large = [name for name, size in sizes.items() if 10 * size > max(sizes.values())]
    if variable is None and "config" in shapes and "cube" not in shapes and "time_s" in shapes:
        raise InputError("holds exported maps or points, and no samples. Give the capture.")
    chosen = variable or ("cube" if "cube" in shapes else large[0] if len(large) == 1 else None)
    if chosen not in shapes:
        listed = ", ".join(f"{name} {shape}" for name, shape in list(shapes.items())[:8])
        raise InputError(f"holds {listed or 'no arrays'}. Name the samples with --variable.")
    return chosen


def _check_loadable(shape: Shape, item_bytes: int, path: Path) -> None:
    if math.prod(shape) > _MOST_PACKING * path.stat().st_size:
        raise ValueError("it declares more than it can hold")
    if math.prod(shape) * item_bytes > MAX_LOADED_BYTES:
        raise InputError(
            "holds over 4 GB in a form that can only be read whole. Save it uncompressed with "
            "NumPy, or with -v7.3 in MATLAB."
        )


def _npy_header(file: IO[bytes]) -> tuple[Shape, bool, np.dtype[Any]]:
    is_first = npy.read_magic(file) == (1, 0)
    return (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(file)


def _mapped(path: Path, offset: int, name: str) -> StoredArray:
    with path.open("rb") as file:
        file.seek(offset)
        shape, is_column_major, dtype = _npy_header(file)
        start = file.tell()
    if dtype.hasobject or start + math.prod(shape) * dtype.itemsize > path.stat().st_size:
        raise ValueError("it holds objects, or declares more than it holds")

    def read(index: Index) -> Array:
        # Mapped anew each time, or its pages would count as the process's memory.
        return np.memmap(path, dtype, "r", start, shape, "F" if is_column_major else "C")[index]

    return StoredArray(name, shape, read, is_column_major)


def _npy(path: Path, variable: str | None) -> StoredArray:
    return _mapped(path, 0, "its array")


def _npz(path: Path, variable: str | None) -> StoredArray:
    with zipfile.ZipFile(path) as archive:
        members = {x.filename[:-4]: x for x in archive.infolist() if x.filename.endswith(".npy")}
        if not members:
            raise InputError("is a zip archive or a spreadsheet. Unpack it, or save it as CSV.")
        headers = {name: _npy_header(archive.open(item)) for name, item in members.items()}
        name = _choose({key: header[0] for key, header in headers.items()}, variable)
        texts = {
            key: str(npy.read_array(archive.open(members[key])))
            for key, (shape, _, dtype) in headers.items()
            if key in ("axes", "config") and not shape and dtype.itemsize < 4 * _MOST_TEXT
        }
        shape, is_column_major, dtype = headers[name]
        if members[name].compress_type == zipfile.ZIP_STORED:
            with path.open("rb") as file:
                file.seek(start := members[name].header_offset)
                start += 30 + sum(struct.unpack("<26xHH", file.read(30)))
            read = _mapped(path, start, name).read
        else:
            _check_loadable(shape, dtype.itemsize, path)
            read = npy.read_array(archive.open(members[name])).__getitem__
    return StoredArray(name, shape, read, is_column_major, **texts)


def _matlab(path: Path, variable: str | None) -> StoredArray:
    from scipy.io import whosmat

    listed = whosmat(str(path), appendmat=False)
    nested = ("struct", "cell", "object", "function", "sparse", "opaque")
    shapes = {name: tuple(shape) for name, shape, kind in listed if kind not in nested}
    name = _choose(shapes, variable)
    _check_loadable(shapes[name], 16, path)
    texts = [name for name, _, kind in listed if kind == "char" and name in ("axes", "config")]
    values = load_variables(path, [name, *texts])
    strings = {key: str(values[key][0]) for key in texts}
    return StoredArray(name, shapes[name], values[name].__getitem__, True, **strings)


def _hdf5(path: Path, variable: str | None) -> StoredArray:
    import h5py

    with h5py.File(path) as file:
        is_hard = {key: isinstance(file.get(key, getlink=True), h5py.HardLink) for key in file}
        found = {k: file[k] for k in file if is_hard[k] and isinstance(file[k], h5py.Dataset)}
        name = _choose({key: item.shape for key, item in found.items()}, variable)
        # MATLAB lists the axes in reverse.
        step, shape = -1 if "MATLAB_class" in found[name].attrs else 1, found[name].shape
        if math.prod(shape) > _MOST_PACKING * path.stat().st_size or found[name].external:
            raise ValueError("it declares more than it holds")

    def read(index: Index) -> Array:
        with h5py.File(path) as file:
            return np.asarray(file[name][index[::step]]).transpose(range(len(shape))[::step])

    return StoredArray(name, shape[::step], read, step < 0)
