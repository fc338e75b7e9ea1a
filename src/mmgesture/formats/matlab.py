"""MATLAB 5 files. SciPy trusts their type codes, and a damaged one would crash the process."""

import mmap
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

MAX_LOADED_BYTES = 4 << 30
_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_PLAIN = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_CHAR, _SPARSE, _UINT64, _COMPLEX = 4, 5, 15, 0x800


def load_variables(path: Path, names: list[str], *, simplify_cells: bool = False) -> Any:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        data = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    order = "<" if bytes(data[126:128]) == b"IM" else ">"
    listed = whosmat(str(path), appendmat=False)
    for (name, *_), element in zip(listed, _elements(data[_HEADER_BYTES:], order), strict=False):
        if name in names:
            _check(*element, order)
    return loadmat(str(path), appendmat=False, variable_names=names, simplify_cells=simplify_cells)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # up to four bytes share the tag
            kind, size = kind & 0xFFFF, 0
        if at + 8 + size > len(data):
            raise ValueError("an element is cut off")
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check(kind: int, body: memoryview, order: str) -> None:
    if kind == _COMPRESSED:
        body = memoryview(zlib.decompressobj().decompress(body, MAX_LOADED_BYTES))
    elif kind in _PLAIN:
        return
    elif kind != _MATRIX:
        raise ValueError("an unknown type")
    parts = list(_elements(body, order))
    if kind == _MATRIX and parts:
        (flags,) = struct.unpack(f"{order}I4x", parts[0][1])
        # Flags, shape and name, then the numbers.
        wanted = 4 + bool(flags & _COMPLEX) + 2 * (flags & 0xFF == _SPARSE)
        is_plain = len(parts) == wanted and all(part[0] in _PLAIN for part in parts)
        if _CHAR <= flags & 0xFF <= _UINT64 and not is_plain:
            raise ValueError("an array lacks its numbers")
    for part in parts:
        _check(*part, order)
