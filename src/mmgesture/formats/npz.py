"""The arrays of a stored zip file, read without trusting the sizes that it declares."""

import math
import zipfile
import zlib
from io import BytesIO

import numpy as np
from numpy.lib import format as npy

from mmgesture.arrays import Array

# What reading a damaged zip file of arrays may raise.
DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, SyntaxError),
)


def read_member(archive: zipfile.ZipFile, name: str) -> Array:
    """Memory grows with the bytes that are really there, and not with the header's shape."""
    data = BytesIO()
    with archive.open(name) as file:
        while block := file.read(1 << 20):
            data.write(block)
    size = data.tell()
    data.seek(0)
    is_first = npy.read_magic(data) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(data)
    if dtype.kind not in "biuf" or math.prod(shape) * dtype.itemsize != size - data.tell():
        raise ValueError(f"{name} does not hold the numbers that it declares")
    data.seek(0)
    return np.asarray(npy.read_array(data))
