"""Points in a CSV or TSV file, with a row for each."""

import csv
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.errors import InputError
from mmgesture.formats.point_columns import Column, find_columns, parse_mapping
from mmgesture.formats.point_log import PointLog, from_spherical
from mmgesture.formats.point_timing import frame_starts, is_counter, seconds
from mmgesture.formats.tables import (
    LONGEST_LINE,
    MOST_TITLE_LINES,
    Header,
    plain_name,
    possible_headers,
)

_HEAD_BYTES = 1 << 18
_CHUNK_ROWS = 1 << 18
_BLANKS = ["None", "none", "NONE", "NAN", "NULL", "N/A", "-"]
_MOST_SNR_DB = 70.0  # a column whose median is higher counts in tenths, as the firmware does
_COMMENT = re.compile(r"#(?![A-Z/0]+[!?]$)")  # and not a spreadsheet's error, such as #REF!
_NUMBERED = re.compile(r"-?\d+(\*.*)?")


def read_point_table(path: Path, columns: str | Mapping[str, str] | None = None) -> PointLog:
    with path.open("rb") as file:
        lines = file.read(_HEAD_BYTES).splitlines(keepends=True)
    texts = [line.decode("utf-8-sig", "replace") for line in lines[:MOST_TITLE_LINES]]
    header, found = _header(texts, mapping := parse_mapping(columns))
    values, is_filled = _read(path, sum(map(len, lines[: header.line])), header, found)
    with np.errstate(all="ignore"):
        is_bare = "frame" not in found and not found["time"].factor
        if is_bare and is_counter(values["time"]):
            values["frame"], found["frame"] = values.pop("time"), found.pop("time")
        log = _log(values, found)
    if len(log["points"]) and not (is_filled or {"x", "y"} <= mapping.keys()):
        log["short_rows"] = _short_rows(lines[header.line :], header, found)
    named = {role: header.names[x.place] or x.place + 1 for role, x in sorted(found.items())}
    listed = (role if role == name else f"{role} (column {name})" for role, name in named.items())
    return PointLog(description=f"points with {', '.join(listed)}", **log)


def _header(lines: list[str], mapping: dict[str, str]) -> tuple[Header, dict[str, Column]]:
    is_numbered = bool(mapping) and all(map(_NUMBERED.fullmatch, mapping.values()))
    is_placed = False
    for header in possible_headers(lines, ";\t,| "):
        found = find_columns(header.names, mapping)
        is_placed |= found is not None
        if found and found.keys() & {"frame", "time"}:
            if is_numbered and header.names[min(found.values()).place][:1].isdigit():
                return Header(header.line - 1, header.delimiter, [""] * len(header.names)), found
            return header, found
    if is_placed:
        raise InputError("has no column of frames or times. Name one with --columns frame=NAME.")
    raise InputError(
        "is text, but no line names the columns x and y, or range and azimuth_deg. Name them with "
        "--columns, as in x=PosX,y=PosY,frame=Index, or by number. Save the file as UTF-8."
    )


def _named_cells(header: Header) -> int:
    """A separator at the end of the header names nothing."""
    return max((n for n, name in enumerate(header.names, start=1) if name), default=1)


def _short_rows(lines: list[bytes], header: Header, found: dict[str, Column]) -> str:
    """The cells that rows lack may be any, so the header may name other values than they hold."""
    texts = (line.decode("utf-8", "replace").strip()[:LONGEST_LINE] for line in lines)
    rows = (next(csv.reader([x], delimiter=header.delimiter, skipinitialspace=True)) for x in texts)
    cells = max((len(row) for row in rows if row[:1] != header.names[:1]), default=0)
    is_plain = {column.place for column in found.values()} == set(range(cells))
    if is_plain or not 0 < cells < _named_cells(header):
        return ""
    return f"its header names {_named_cells(header)} columns, but no row has over {cells} cells"


def _read(
    path: Path, offset: int, header: Header, found: dict[str, Column]
) -> tuple[dict[str, Floats], bool]:
    """With whether any row has a value under the header's last name."""
    import pandas

    # Only where commas do not part the cells, or are in quotes, can they be decimal.
    comma = rb'"-?\d+,\d+([eE][-+]?\d+)?"' if header.delimiter == "," else rb"\d,\d"
    width, parts, is_filled = len(header.names), [], False
    extra = "has more cells than the header. Quote those that hold a separator."
    with path.open("rb") as file, warnings.catch_warnings(action="error"):
        file.seek(offset)
        decimal = "," if re.search(comma, file.read(_HEAD_BYTES)) else "."
        file.seek(offset)
        try:
            for chunk in pandas.read_csv(
                file,
                sep=r"\s+" if header.delimiter == " " else header.delimiter,
                names=range(width + 1),
                index_col=False,
                decimal=decimal,
                na_values=_BLANKS,
                skipinitialspace=True,
                skip_blank_lines=False,
                encoding_errors="replace",
                low_memory=False,
                chunksize=_CHUNK_ROWS,
            ):
                chunk.index += header.line + 1
                if (line := chunk[width].first_valid_index()) is not None:
                    raise InputError(f"line {line} {extra}")
                chunk = _without_notes(chunk, header)
                is_filled = is_filled or bool(chunk[_named_cells(header) - 1].count())
                parts.append(_numbers(chunk, found, decimal))
        except (pandas.errors.ParserError, pandas.errors.ParserWarning) as error:
            where = re.search(r"in line (\d+)", str(error))
            line_name = f"line {header.line + int(where[1])}" if where else "a line"
            raise InputError(f"{line_name} has an open quote, or {extra}") from None
        except pandas.errors.EmptyDataError, OverflowError:
            parts = []
    return {x: np.concatenate([[], *(part[x] for part in parts)]) for x in found}, is_filled


def _without_notes(chunk: Any, header: Header) -> Any:
    """Comments, and the header of a file that was appended."""
    if chunk[0].dtype.kind in "iuf":
        return chunk
    first = chunk[0].astype(str).fillna("")
    notes = [
        x for x in first.unique() if _COMMENT.match(x) or plain_name(x) == header.names[0] != ""
    ]
    return chunk[~first.isin(notes)]


def _numbers(chunk: Any, found: dict[str, Column], decimal: str) -> dict[str, Floats]:
    import pandas

    numbers = {}
    for role, (place, _) in found.items():
        cells = values = chunk[place]
        if cells.dtype.kind not in "iuf":
            cells = cells.astype(str).str.strip().replace(["", "nan", *_BLANKS], None)
            # Beside decimal commas, a point may part thousands.
            texts = cells.str.replace(".", "?").str.replace(",", ".") if decimal == "," else cells
            values = pandas.to_numeric(texts, errors="coerce")
            if role == "time" and values.isna().all():
                values = _clock_s(cells)
            is_bad = values.isna() & cells.notna()
            if is_bad.any() and not (role == "time" and "frame" in found):
                raise InputError(
                    f"line {is_bad.idxmax()} has {cells[is_bad].iloc[0][:30]!r} as its {role}, "
                    f"which is no number such as 1{decimal}5. Mend it."
                )
        numbers[role] = values.to_numpy(float, na_value=np.nan)
    return numbers


def _clock_s(cells: Any) -> Any:
    """From times of day, with ISO dates or without any."""
    import pandas

    dated = cells.str.replace(",", ".").str.replace(r"^(?=\d\d?:)", "1970-01-01 ", regex=True)
    stamps = pandas.to_datetime(dated, format="ISO8601", errors="coerce", utc=True)
    return (stamps.dt.as_unit("us") - pandas.Timestamp("1970", tz="UTC")).dt.total_seconds()


def _log(values: dict[str, Floats], found: dict[str, Column]) -> dict[str, Any]:
    key = values["frame" if "frame" in values else "time"]
    is_keyed = np.isfinite(key)
    if not is_keyed.any():
        raise InputError("has no rows below its header. Record again.")
    # A row that names no frame is in that of the row above.
    is_new = np.zeros(len(key), bool)
    if "frame" in values:
        is_new[is_keyed] = np.diff(key[is_keyed], prepend=np.inf) != 0
    else:
        is_new[is_keyed] = frame_starts(key[is_keyed], abs(found["time"].factor))
    frames = np.maximum(np.cumsum(is_new) - 1, 0)
    if "q_format" in values:  # the firmware's own words, often saved unsigned
        for role in values.keys() & {"x", "y", "z", "doppler_bin"}:
            signed = np.where(values[role] > 32767, values[role] - 65536, values[role])
            values[role] = signed * (1 if role == "doppler_bin" else 0.5 ** values["q_format"])
    scaled = {role: x * found[role].factor for role, x in values.items()}
    zeros, unknown = np.zeros(len(key)), np.full(len(key), np.nan)
    if "x" in scaled and "y" in scaled:
        xyz_m = np.column_stack([scaled["x"], scaled["y"], scaled.get("z", zeros)])
    else:
        angles = np.radians([scaled["azimuth"], scaled.get("elevation", zeros)])
        xyz_m = from_spherical(scaled["range"], *angles)
    if np.isnan(xyz_m[:, 2]).all():
        xyz_m[:, 2] = 0
    level_db = scaled.get("snr", 20 * np.log10(np.maximum(scaled.get("intensity", unknown), 1e-3)))
    if "snr" in scaled and np.sum(level_db > _MOST_SNR_DB) > np.sum(level_db <= _MOST_SNR_DB):
        level_db = level_db / 10
    velocity = scaled.get("velocity", scaled.get("doppler_bin", unknown))
    points = np.column_stack([xyz_m, velocity, level_db])
    is_blank = ~np.nan_to_num(points[:, :4]).any(axis=1)  # an empty frame
    numbers = key[is_new] if "frame" in values else None
    if numbers is not None and np.any((numbers % 1 != 0) | (np.abs(numbers) > 2**53)):
        raise InputError(
            "has frames that are not whole numbers. If they are times, pass --columns time=NAME."
        )
    times_s = None
    if "time" in values:
        times_s = seconds(values["time"][is_new], abs(found["time"].factor), numbers)
    return {
        "points": points[~is_blank].astype(np.float32),
        "frames": frames[~is_blank],
        "numbers": None if numbers is None else numbers.astype(np.int64),
        "times_s": times_s,
        "has_doppler_bins": "doppler_bin" in values and "velocity" not in values,
        "skips_empty_frames": True,
    }
