"""What a file is, by its content. Any bytes can be read as samples, so that comes last."""

import re
from pathlib import Path
from typing import Literal

from mmgesture.errors import InputError
from mmgesture.files import MAX_TEXT_BYTES, read_text
from mmgesture.formats import uart
from mmgesture.formats.cascade import is_cascade
from mmgesture.formats.config_text import config_kind
from mmgesture.formats.infineon import find_recording
from mmgesture.formats.packets import has_packet_headers
from mmgesture.inputs import note_inputs

Kind = Literal["cascade", "infineon", "array", "pcap", "headered", "uart", "config", "table", "raw"]
REASONS: dict[Kind, str] = {
    "cascade": "a cascade's recording, by the names of its files",
    "infineon": "an Infineon recording, by its radar.npy and config.json",
    "array": "a NumPy or MATLAB array, by its first bytes",
    "pcap": "a packet capture, by its first bytes",
    "headered": "a DCA1000's file with packet headers, by its first bytes",
    "uart": "a UART recording, by the magic word of its packets",
    "config": "a configuration, by its text",
    "table": "a table, since it is text and no configuration",
    "raw": "a DCA1000's file without packet headers, since it has the marks of no other format",
}
_HEAD_BYTES = 1 << 18
_ARRAYS = (b"\x93NUMPY", b"PK\3\4", b"MATLAB", b"\x89HDF")
_PCAPS = tuple(map(bytes.fromhex, ("d4c3b2a1", "a1b2c3d4", "4d3cb2a1", "a1b23c4d", "0a0d0d0a")))
_ARCHIVES = (b"\x1f\x8b\x08", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!", b"BZh9")
_DOCUMENTS = (b"\x89PNG", b"%PDF", b"\xff\xd8\xff\xe0", b"\xd0\xcf\x11\xe0")


def identify(path: Path) -> Kind:
    if not path.exists():
        raise InputError(f"{path}: no such file. Check the path.")
    if is_cascade(path):
        note_inputs(*filter(is_cascade, (path if path.is_dir() else path.parent).glob("*.*")))
        return "cascade"
    if find_recording(path):
        return "infineon"
    if not path.is_file():
        raise InputError(f"{path}: is a folder, but no cascade's or Infineon's. Give a file in it.")
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for is_refused, reason in (
        (
            not head,
            "the file is empty. Check that the .cfg has 'lvdsStreamCfg -1 0 1 0' and that the "
            "capture card was started before the radar.",
        ),
        (head.startswith(_ARCHIVES), "is an archive. Unpack it first."),
        (head.startswith(_DOCUMENTS), "is a picture or a document. Give a capture, or a CSV."),
        (re.match(rb"\xff\xfe([\t-~]\0){12}", head), "is UTF-16 text. Save it as UTF-8."),
    ):
        if is_refused:
            raise InputError(f"{path}: {reason}")
    if head.startswith(_ARRAYS):
        return "array"
    if head.startswith(_PCAPS):
        return "pcap"
    if has_packet_headers(head):
        return "headered"
    if uart.MAGIC in head:
        return "uart"
    # A logger that was cut off may leave zeros at the end.
    text = head.rstrip(b"\0\x1a")
    has_controls = len(text.translate(None, bytes(range(9)))) < len(text)
    if has_controls or len(text) < 8 or text.count(0xFF) > len(text) // 50:
        return "raw"
    is_small = path.stat().st_size <= MAX_TEXT_BYTES
    kind = config_kind(read_text(path) if is_small else text.decode(errors="replace"))
    return "config" if kind else "table"
