"""A manifest: a CSV that labels captures, with a row for each gesture."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mmgesture.errors import InputError, concerning
from mmgesture.files import read_text, staged
from mmgesture.formats.tables import Header, find_header

MAX_MANIFEST_BYTES, MAX_NAME_LENGTH = 32 << 20, 64
_CAPTURE = re.compile(r"capture_?(\d{0,2})")
_NUMBER = re.compile(r"(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_NEW_HEADER = "capture_1,gesture,person,rig\r\n"
_COLUMNS = ("gesture", "person", "room", "rig", "start_s", "end_s")


@dataclass(frozen=True)
class ManifestRow:
    first_line: int
    line: int  # its last, since a quoted cell may have several
    captures: tuple[Path, ...]
    gesture: str
    person: str | None
    room: str | None
    rig: str | None
    span_s: tuple[float, float] | None  # None if the gesture is to be found


def check_name(name: str) -> None:
    """For a name that goes into a CSV, where a spreadsheet must not take it for a formula."""
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()) or name[0] in "=+-@ ":
        raise InputError(
            f"{name[:80]!r} cannot be a name. Use up to {MAX_NAME_LENGTH} characters, that do not "
            "begin with =, +, - or @."
        )


def read_manifest(path: Path) -> list[ManifestRow]:
    lines = read_text(path, "manifest", MAX_MANIFEST_BYTES).splitlines(keepends=True)
    with concerning(path):
        try:
            return _rows(lines, path.parent)
        except csv.Error as error:
            raise InputError(f"not a CSV file ({error}). Save it as one.") from error


def edit_manifest(
    path: Path, *, add: Iterable[Mapping[str, str]] = (), remove: Collection[ManifestRow] = ()
) -> None:
    """All else stays as its user saved it, to the byte. One that is left with no row is deleted."""
    text = path.read_bytes().decode(errors="surrogateescape") if path.exists() else _NEW_HEADER
    lines = text.splitlines(keepends=True)
    header_line, delimiter, names = _header([line.removeprefix("\ufeff") for line in lines])
    header = lines[header_line - 1].rstrip("\r\n")
    end = lines[header_line - 1].removeprefix(header) or "\r\n"
    lines[-1] = lines[-1].rstrip("\r\n") + end
    for row in sorted(remove, key=lambda row: -row.line):
        del lines[row.first_line - 1 : row.line]
    table = csv.writer(added := io.StringIO(), delimiter=delimiter, lineterminator=end)
    for cells in add:
        for name in (name for name in cells if name not in names):
            names.append(name)
            lines[header_line - 1] = (header := header + delimiter + name) + end
        table.writerow(cells.get(name, "") for name in names)
    lines.append(added.getvalue())
    if not "".join(lines[header_line:]).strip(f'{delimiter}" \r\n'):
        path.unlink(missing_ok=True)
        return
    with staged(path, overwrite=True) as scratch:
        scratch.write_bytes("".join(lines).encode(errors="surrogateescape"))


def _header(lines: list[str]) -> Header:
    wanted = "the columns gesture and capture (or capture_1, capture_2, ...)"
    return find_header(lines, "gesture", _CAPTURE, wanted)


def _rows(lines: list[str], folder: Path) -> list[ManifestRow]:
    header_line, delimiter, names = _header(lines)
    radars = sorted((int(m[1] or 0), m[0]) for name in names if (m := _CAPTURE.fullmatch(name)))
    for name in names:
        if names.count(name) > 1 and (name in _COLUMNS or _CAPTURE.fullmatch(name)):
            raise InputError(f"has two columns named {name}. Remove one.")
        if name not in _COLUMNS and re.match(r"start|end", name):
            raise InputError(f"has a column {name}. Name times start_s and end_s, in seconds.")
    table = csv.reader(lines[header_line:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows, line = [], header_line
    for cells in table:
        first, line, values = line + 1, header_line + table.line_num, [x.strip() for x in cells]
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
            labels = row["gesture"], person, room
            rows.append(ManifestRow(first, line, captures, *labels, rig, _span(row)))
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
