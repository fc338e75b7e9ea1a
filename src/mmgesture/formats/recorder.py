"""What TI's recorders leave beside a capture. None of it holds the chirps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PureWindowsPath
from typing import Any

from mmgesture.files import expecting


@dataclass(frozen=True, kw_only=True)
class RecorderNotes:
    """None where the file does not say."""

    kind: str
    lanes: int | None = None
    reordered: bool | None = None
    msb_toggled: bool | None = None
    zero_filled_bytes: int | None = None
    device: str | None = None
    config_name: str | None = None  # of the .mmwave.json that ran


def parse_cf_json(document: Mapping[str, Any]) -> RecorderNotes:
    """`document` has its keys in lower case."""
    with expecting("a whole cf.json", "Give the one that the recorder was started with."):
        card = document["dca1000config"]
        flags = {
            key: bool(int(x))
            for key, x in card.get("dataformatconfig", {}).items()
            if key in ("reorderenable", "msbtoggle")
        }
        return RecorderNotes(
            kind="DCA1000 recorder's cf.json",
            lanes={1: 4, 2: 2}.get(int(card.get("lvdsmode", 0))),
            reordered=flags.get("reorderenable"),
            msb_toggled=flags.get("msbtoggle"),
        )


def parse_setup_json(document: Mapping[str, Any]) -> RecorderNotes:
    with expecting("a whole .setup.json", "Export it from mmWave Studio again."):
        return RecorderNotes(
            kind="mmWave Studio .setup.json",
            device=document["mmwavedevice"].lower(),
            config_name=PureWindowsPath(document["configused"]).name,
        )


def is_record_log(text: str) -> bool:
    return "number of zero filled bytes" in text.lower()


def parse_record_log(text: str) -> RecorderNotes:
    lanes = re.search(r"lane mode\W{0,9}([24]) lane", text, re.I)
    filled = re.search(r"zero filled bytes\W{0,9}(\d{1,18})", text, re.I)
    return RecorderNotes(
        kind="DCA1000 recorder's log",
        lanes=int(lanes[1]) if lanes else None,
        zero_filled_bytes=int(filled[1]) if filled else None,
    )
