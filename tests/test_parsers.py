import io
import struct
import tracemalloc

import fuzzing
import numpy as np
import pytest
import second_formats as second
from hypothesis import given
from hypothesis import strategies as st

JUNK = [b"", b"0", b"-1", b"9999999999", b"1e999", b"nan", b'"', b",", b"\n", b"\xff" * 4, bytes(4)]


@pytest.mark.parametrize("name", fuzzing.PARSERS)
def test_damaged_files_are_read_or_refused(name, tmp_path):
    sound = fuzzing.PARSERS[name][1]()
    assert all(fuzzing.read(name, tmp_path, data) for data in sound)
    edit = st.tuples(
        st.floats(0, 1), st.integers(0, 4), st.sampled_from(JUNK) | st.binary(max_size=4)
    )

    @given(st.sampled_from(sound), st.lists(edit, min_size=1, max_size=3))
    def survives(data, edits):
        for share, length, junk in edits:
            at = int(share**2 * len(data))  # headers come first
            data = data[:at] + junk + data[at + length :]
        fuzzing.read(name, tmp_path, data)

    survives()


def test_a_type_code_that_would_crash_scipy_is_refused(tmp_path):
    sound = fuzzing.arrays()[-1]
    before, tag, after = sound.rpartition(struct.pack("<II", 7, 2048))
    assert tag
    assert not fuzzing.read("array", tmp_path, before + struct.pack("<II", 0x8008, 2048) + after)


def huge_array():
    header = {"descr": "<c8", "fortran_order": False, "shape": (10**9, 4, 2, 4, 8)}
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), header)
    return file.getvalue() + bytes(999)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("array", huge_array()),
        ("card", second.headered([(1, 0, bytes(1456)), (1 << 31, 1 << 40, bytes(1456))])),
        ("pcap", second.pcap([]) + struct.pack("<4I", 0, 0, 0xFFFFFFF0, 0xFFFFFFF0)),
        ("uart", second.MAGIC + struct.pack("<10I", 3 << 24, *[0xFFFFFFF0] * 9)),
        ("index", struct.pack("<4IQ", 0x746B6362, 1, 0, 0xFFFFFFFF, 1 << 60)),
        ("table", b"frame,x,y\n0,0,1\n4000000000,0,1\n"),
        ("cfg", fuzzing.TINY.cfg().replace(" 8 200", " 4000000000 200").encode()),
    ],
    ids=range(7),
)
def test_declared_sizes_are_checked_before_anything_is_allocated(name, data, tmp_path):
    fuzzing.read(name, tmp_path, fuzzing.PARSERS[name][1]()[0])  # so that imports do not count
    tracemalloc.start()
    is_accepted = fuzzing.read(name, tmp_path, data)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not is_accepted
    assert peak_bytes < 20e6
