"""A rig as a TOML file: a [[radar]] table for each radar. Its paths are relative to it."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, fields
from difflib import SequenceMatcher
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal

import tomlkit
from pydantic import BaseModel, Field, field_validator, model_validator

from mmgesture.errors import InputError
from mmgesture.files import check_version, describe, read_toml, staged
from mmgesture.formats.board_file import board_names, format_board, load_board
from mmgesture.formats.card_protocol import COMMAND_PORT, DATA_PORT
from mmgesture.formats.sdk_cfg import format_cfg
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import MAX_RADARS

FORMAT_VERSION = 1
_PATH_KEYS = ("config", "calibration", "board")
_Port = Annotated[int, Field(ge=1, le=65535)]


class _AnyCase(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    @model_validator(mode="before")
    @classmethod
    def _lower_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        lowered = {key.lower(): value for key, value in table.items()}
        if len(lowered) < len(table):
            raise ValueError("a key is written twice, in different letter case")
        return lowered


class RigEntry(_AnyCase, frozen=True):
    config: str | None = None
    board: str | None = None
    calibration: str | None = None
    iq_order: Literal["iq", "qi"] | None = None
    lanes: Literal[2, 4] | None = None
    subframe: int | None = None
    tx_order: tuple[int, ...] | None = None
    reordered: bool | None = None
    frame_period_s: float | None = None
    columns: str | None = None
    command_port: str | None = None
    data_port: str | None = None
    card_address: IPv4Address | None = None
    host_address: IPv4Address | None = None
    card_port: _Port = COMMAND_PORT
    host_reply_port: _Port | None = None  # by default, the card's number
    host_data_port: _Port = DATA_PORT
    x_m: float | None = None
    y_m: float | None = None
    z_m: float = 0.0
    yaw_deg: float = 0.0
    pitch_deg: float = 0.0
    roll_deg: float = 0.0

    @field_validator(*_PATH_KEYS)
    @classmethod
    def _portable(cls, path: str | None) -> str | None:
        if path and re.search(r"[\0-\x1f]", path):
            raise ValueError("a backslash in double quotes is an escape, so write paths with /")
        return path and path.replace("\\", "/")

    @field_validator("iq_order", mode="before")
    @classmethod
    def _lower(cls, order: Any) -> Any:
        return order.lower() if isinstance(order, str) else order

    @property
    def pose(self) -> Pose:
        return Pose(**{item.name: getattr(self, item.name) for item in fields(Pose)})


class _RigFile(_AnyCase, frozen=True):
    format_version: int = FORMAT_VERSION
    radar: tuple[RigEntry, ...] = Field(min_length=1, max_length=MAX_RADARS)


def read_rig_file(path: Path) -> tuple[RigEntry, ...]:
    text = read_toml(path)
    try:
        tables = tomlkit.parse(text).unwrap()
        version = next((x for key, x in tables.items() if key.lower() == "format_version"), 1)
        check_version(version, FORMAT_VERSION, path)
        return _RigFile.model_validate(tables).radar
    except InputError:
        raise
    except (ValueError, TypeError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
        raise InputError(
            f"{path}: not a rig file ({describe(error)}). It needs a [[radar]] table for each "
            "radar, with its config, and with its board and yaw_deg."
        ) from error


def format_rig(radars: Sequence[Mapping[str, object]], poses: Sequence[Pose]) -> str:
    tables = [
        {**names, **{key: round(x, 4) for key, x in asdict(pose).items() if x is not None}}
        for names, pose in zip(radars, poses, strict=True)
    ]
    return tomlkit.dumps({"format_version": FORMAT_VERSION, "radar": tables})


def write_rig(
    path: Path,
    radars: Sequence[Radar | PointRadar],
    poses: Sequence[Pose],
    tables: Sequence[Mapping[str, object]],
    *,
    commands: Sequence[Sequence[str]] | None = None,
    overwrite: bool = False,
) -> None:
    """With a .cfg beside it for each radar, which has that radar's further `commands`.

    `tables` hold each one's other keys. The rig file appears last.
    """
    texts, entries = {}, []
    for index, (radar, table) in enumerate(zip(map(_described, radars), tables, strict=True)):
        stem, names = f"{path.stem}-radar{index + 1}", {}
        if radar:
            names = {"config": f"{stem}.cfg", "board": radar.board.name}
            texts[names["config"]] = format_cfg(radar, *(commands[index] if commands else ()))
            if radar.board.name not in board_names():
                names["board"] = f"{stem}.toml"
                texts[names["board"]] = format_board(radar.board)
        entries.append({**names, **table})
    with ExitStack() as stack:
        for name, text in {path.name: format_rig(entries, poses), **texts}.items():
            scratch = stack.enter_context(staged(path.with_name(name), overwrite=overwrite))
            scratch.write_text(text, encoding="utf-8")


def _described(radar: Radar | PointRadar) -> Radar | None:
    """Points need only the chirps, so any board with enough TX will do."""
    if isinstance(radar, Radar):
        return radar
    return Radar(radar.settings, load_board("iwr6843isk")) if radar.settings else None


def write_poses(path: Path, poses: Sequence[Pose], out: Path, *, overwrite: bool = False) -> None:
    """Save the rig with new positions and yaws. Its own axes, and all its other bytes, are kept.

    `poses` are in the first radar's axes.
    """
    entries, text = read_rig_file(path), read_toml(path)
    document, folder = tomlkit.parse(text), out.parent.resolve()
    # Paths are relative to a link's own folder.
    is_moved = path.parent.resolve() != folder and path.resolve() != out.resolve()
    tables: Any = next(value for key, value in document.items() if key.lower() == "radar")
    for number, (table, entry, pose) in enumerate(zip(tables, entries, poses, strict=True)):
        placed, changes = pose.within(entries[0].pose), dict[str, Any]()
        if number:
            changes = {key: round(getattr(placed, key), 3) + 0.0 for key in ("x_m", "y_m", "z_m")}
            changes["yaw_deg"] = round(placed.yaw_deg, 2) + 0.0
        for key in _PATH_KEYS if is_moved else ():
            if (name := getattr(entry, key)) and (target := path.parent / name).is_file():
                changes[key] = target.resolve().as_posix()
                with suppress(ValueError):  # on Windows, no path leads from one drive to another
                    near = os.path.relpath(target.resolve(), folder)
                    changes[key] = Path(near).as_posix()
        spellings = {key.lower(): key for key in table}
        for key, value in changes.items():
            table[spellings.get(key, key)] = value
    edited = _edited(path.read_bytes(), text, tomlkit.dumps(document))
    with staged(out, overwrite=overwrite) as scratch:
        scratch.write_bytes(edited)


def _edited(stored: bytes, before: str, after: str) -> bytes:
    """Make a change to a file's text in its bytes, of which the text has lost the encoding, the
    line ends, any title and decimal commas. It has the same lines.
    """
    mark = BOM_UTF8 * stored.startswith(BOM_UTF8)
    ending = found[0] if (found := re.search(rb"\r\n?|\n", stored)) else b"\n"
    kept = stored.removeprefix(mark).splitlines(keepends=True)
    old, new = (text.removesuffix("\n").split("\n") for text in (before, after))
    lines = []
    for tag, start, stop, first, last in SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            lines += kept[start:stop]
            continue
        for line in new[first:last]:
            code, sign, comment = line.partition("#")
            key, tail = code.partition("=")[0], (sign + comment).encode() + ending
            for text, raw in zip(old[start:stop], kept[start:stop], strict=True):
                if sign and text.startswith(key) and text.partition("#")[2] == comment:
                    tail = raw[raw.index(b"#") :]
            lines.append(code.encode() + tail)
    ended = (line if line.endswith((b"\r", b"\n")) else line + ending for line in lines[:-1])
    return mark + b"".join([*ended, *lines[-1:]])
