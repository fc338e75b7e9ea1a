"""A manifest: a CSV that labels captures, with a row for each gesture."""

import csv
import math
import re
from dataclasses import dataclass
from pathlib import Path

from mmgesture.errors import InputError, concerning
from mmgesture.files import read_text
from mmgesture.formats.tables import find_header

MAX_MANIFEST_BYTES = 32 << 20
_CAPTURE = re.compile(r"capture_?(\d{0,2})")
_NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_COLUMNS = ("gesture", "person", "room", "rig", "start_s", "end_s")


@dataclass(frozen=True)
class ManifestRow:
    line: int
    captures: tuple[Path, ...]
    gesture: str
    person: str | None
    room: str | None
    rig: str | None
    span_s: tuple[float, float] | None  # None if the gesture is to be found


def read_manifest(path: Path) -> list[ManifestRow]:
    lines = read_text(path, "manifest", MAX_MANIFEST_BYTES).splitlines(keepends=True)
    with concerning(path):
        try:
            return _rows(lines, path.parent)
        except csv.Error as error:
            raise InputError(f"not a CSV file ({error}). Save it as one.") from error


def _rows(lines: list[str], folder: Path) -> list[ManifestRow]:
    wanted = "the columns gesture and capture (or capture_1, capture_2, ...)"
    header_line, delimiter, names = find_header(lines, "gesture", _CAPTURE, wanted)
    radars = sorted((int(m[1] or 0), m[0]) for name in names if (m := _CAPTURE.fullmatch(name)))
    for name in names:
        if names.count(name) > 1 and (name in _COLUMNS or _CAPTURE.fullmatch(name)):
            raise InputError(f"has two columns named {name}. Remove one.")
        if name not in _COLUMNS and re.match(r"start|end", name):
            raise InputError(f"has a column {name}. Name times start_s and end_s, in seconds.")
    table = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    for cells in table:
        line, values = header_line + table.line_num, [cell.strip() for cell in cells]
        if not any(values):
            continue
        row = dict(zip(names, values, strict=False))
        files = [row[name].replace("\\", "/") for _, name in radars if row.get(name)]
        with concerning(f"line {line}"):
            if any(values[len(names) :]):
                raise InputError("has more cells than the header. Quote those with a separator.")
            if not (files and row.get("gesture")) or "\0" in "".join(values):
                raise InputError("needs a capture and a gesture.")
            captures = tuple(folder / name for name in files)
            person, room, rig = (row.get(name) or None for name in ("person", "room", "rig"))
            rows.append(ManifestRow(line, captures, row["gesture"], person, room, rig, _span(row)))
    if not rows:
        raise InputError("has no rows below its header. Add one for each gesture.")
    return rows


def _span(row: dict[str, str]) -> tuple[float, float] | None:
    texts = [row.get(name, "") for name in ("start_s", "end_s")]
    if not any(texts):
        return None
    start_s, end_s = (
        float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else math.nan for text in texts
    )
    if not start_s < end_s < math.inf:
        raise InputError(
            f"runs from {texts[0]!r} to {texts[1]!r}. Give both as seconds, the start first."
        )
    return start_s, end_s
