"""Any configuration or recorder's file, told by its content, since names vary."""

import json
import re
from typing import Any, Literal

from mmgesture.errors import InputError
from mmgesture.files import expecting
from mmgesture.formats import recorder
from mmgesture.formats.commands import Choices, Config
from mmgesture.formats.infineon import parse_infineon
from mmgesture.formats.sdk_cfg import is_cfg, parse_cfg
from mmgesture.formats.studio_export import parse_mmwave_json, parse_xml
from mmgesture.formats.studio_log import is_log, parse_log

ConfigKind = Literal["cfg", "log", "json", "infineon", "xml", "lua", "setup", "cf", "record log"]
# Those that hold chirps, the most trustworthy first.
CHIRP_KINDS: tuple[ConfigKind, ...] = ("cfg", "log", "json", "infineon", "xml")
_MARKS: dict[ConfigKind, str] = {
    "json": '"mmwavedevices"',
    "infineon": '"device_config"',
    "xml": "<apiname_",
    "setup": '"configused"',
    "cf": '"dca1000config"',
}


def config_kind(text: str) -> ConfigKind | None:
    lowered = text.lower()
    if is_log(text):
        return "log"
    if kind := next((kind for kind, mark in _MARKS.items() if mark in lowered), None):
        return kind
    if re.search(r"ar1\.\w+\(", lowered):
        return "lua"
    if recorder.is_record_log(text):
        return "record log"
    return "cfg" if "cfg" in lowered and is_cfg(text) else None


def parse_config(text: str, choices: Choices) -> Config | recorder.RecorderNotes:
    match config_kind(text):
        case "cfg":
            return parse_cfg(text, choices)
        case "log":
            return parse_log(text, choices)
        case "json":
            return parse_mmwave_json(_document(text), choices)
        case "infineon":
            return parse_infineon(_document(text), choices)
        case "xml":
            return parse_xml(text, choices)
        case "setup":
            return recorder.parse_setup_json(_document(text))
        case "cf":
            return recorder.parse_cf_json(_document(text))
        case "record log":
            return recorder.parse_record_log(text)
        case "lua":
            raise InputError(
                "is a Lua script, a program that mmgesture does not run. Give the LogFile.txt that "
                "mmWave Studio saved with the capture, or export a .mmwave.json from it."
            )
    raise InputError(
        "is no configuration that mmgesture knows, or is not saved as UTF-8. Give an SDK .cfg, or "
        "mmWave Studio's log, .mmwave.json or .xml."
    )


def _document(text: str) -> Any:
    """With keys in lower case. A title may stand above it, and a number have a decimal comma."""
    with expecting("JSON", "Mend it, or save it again."):
        text = re.sub(r'("\s*:\s*-?\d+),(\d)', r"\1.\2", text[text.index("{") :])
        return json.loads(text, object_hook=lambda table: {k.lower(): x for k, x in table.items()})
