"""Which column of a table of points holds what: by the usual names, or as the user says."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mmgesture.errors import InputError
from mmgesture.formats.tables import plain_name

_LENGTHS = {"": 1.0, "m": 1.0, "meters": 1.0, "metres": 1.0, "cm": 1e-2, "mm": 1e-3}
_SPEEDS = {"": 1.0, "mps": 1.0, "ms": 1.0, "kmh": 1 / 3.6, "cms": 1e-2, "mms": 1e-3}
_ANGLES = {"deg": 1.0, "degrees": 1.0, "rad": 57.29577951308232}
# A time without a unit has factor 0, and gets its unit from the frame rate.
_TIMES = {"": 0.0, "s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_PLACE = "(?:pos|position|point)?{}(?:pos|position|coord|coordinate)?"
# For each role: its names without their separators, and the units that may follow them.
ROLES: dict[str, tuple[str, Mapping[str, float]]] = {
    **{axis: (_PLACE.format(axis), _LENGTHS) for axis in "xyz"},
    "velocity": ("(?:radial|doppler)?(?:velocity|vel|speed)|doppler|v|vr|rangerate", _SPEEDS),
    "frame": ("frame(?:number|num|no|nr|id|idx|index|count)?", {"": 1.0}),
    "time": ("timestamp|time|datetime|t", _TIMES),
    "snr": ("snr", {"": 1.0, "db": 1.0}),
    "intensity": ("intensity|peakvalue|peakval|amplitude", {"": 1.0}),
    "doppler_bin": ("doppler(?:idx|index|bin)", {"": 1.0}),
    "q_format": ("(?:xyz)?qformat", {"": 1.0}),
    "range": ("range", _LENGTHS),
    "azimuth": ("azimuth|azim|az", _ANGLES),
    "elevation": ("elevation|elev|el", _ANGLES),
}
_SOURCE = re.compile(r"^(-?)(.+?)(?:\*\s*(\d+\.?\d*(?:e-?\d{1,2})?))?$")


class Column(NamedTuple):
    place: int  # counted from 0
    factor: float


def parse_mapping(columns: str | Mapping[str, str] | None) -> dict[str, str]:
    """From "x=-PosY,y=PosX*0.001"."""
    if isinstance(columns, str):
        columns = dict(pair.partition("=")[::2] for pair in columns.split(","))
    mapping = {key.strip().lower(): str(value).strip() for key, value in (columns or {}).items()}
    for role, source in mapping.items():
        if role not in ROLES or not _SOURCE.fullmatch(source):
            raise InputError(
                f"--columns has {role!r}, but takes pairs such as x=PosX,y=-PosY*0.001,frame=1, "
                f"for {', '.join(ROLES)}."
            )
    return mapping


def find_columns(names: list[str], mapping: Mapping[str, str]) -> dict[str, Column] | None:
    """None unless these names place a point."""
    found = {}
    for role, source in mapping.items():
        sign, name, factor = _SOURCE.findall(source)[0]
        known = {x: n for n, x in enumerate(names)} | {str(n + 1): n for n in range(len(names))}
        if (place := known.get(plain_name(name))) is None:
            return None
        own = _unit(names[place], role)
        usual = (0.0 if role == "time" else 1.0) if own is None else own
        found[role] = Column(place, (float(factor) if factor else usual) * (-1 if sign else 1))
    taken, doubles = {column.place for column in found.values()}, []
    for role in ROLES.keys() - mapping.keys():
        units = ((n, _unit(name, role)) for n, name in enumerate(names) if n not in taken)
        if fits := [Column(n, unit) for n, unit in units if unit is not None]:
            found[role] = fits[0]
            if len(fits) > 1 and role in ("x", "y", "z", "velocity", "frame"):
                doubles.append((role, *(names[fit.place] for fit in fits[:2])))
    if not ({"x", "y"} <= found.keys() or {"range", "azimuth"} <= found.keys()):
        return None
    if doubles:
        role, one, other = min(doubles)
        raise InputError(
            f"both {one} and {other} may be its {role}. Choose with --columns {role}={one}."
        )
    return found


def _unit(name: str, role: str) -> float | None:
    pattern, units = ROLES[role]
    match = re.fullmatch(f"(?:{pattern})({'|'.join(units)})", name.replace("_", ""))
    return units[match[1]] if match else None
