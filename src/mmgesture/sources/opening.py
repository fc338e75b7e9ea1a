"""Any one radar's recording, by what the file turns out to be."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import cast

from mmgesture.errors import InputError, concerning
from mmgesture.files import read_text
from mmgesture.formats import infineon
from mmgesture.formats.arrays import open_array
from mmgesture.formats.config_text import config_kind
from mmgesture.formats.cubes import WordArray, holds_words
from mmgesture.formats.dca1000 import RawFile, Stream
from mmgesture.formats.kinds import REASONS, Kind, identify
from mmgesture.formats.packets import open_headered
from mmgesture.formats.recorder import RecorderNotes
from mmgesture.formats.sdk_cfg import parse_cfg
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.radar import Radar
from mmgesture.sources.beside import Beside
from mmgesture.sources.capture import AdcCapture
from mmgesture.sources.card import CardCapture
from mmgesture.sources.cascade import CascadeCapture
from mmgesture.sources.config import Setup, choices_of, read_any_config, set_up
from mmgesture.sources.cube import CubeCapture
from mmgesture.sources.options import Options, RadarOptions, given
from mmgesture.sources.point_opening import open_points
from mmgesture.sources.points import PointCapture
from mmgesture.sources.sampled import SampledCapture

AnyCapture = AdcCapture | PointCapture

_ONLY_FOR: dict[str, tuple[str, tuple[Kind, ...]]] = {
    "frame_period_s": ("--frame-period is for a file of points", ("uart", "table")),
    "columns": ("--columns is for a table of points", ("table",)),
    "axes": ("--axes is for an array", ("array", "infineon")),
    "variable": ("--variable is for an array", ("array",)),
}


class Opener:
    """Opens captures with the same options. Configurations are sought up to the folder `root`."""

    def __init__(self, options: Options, root: Path | None = None) -> None:
        self._options, self._given = options, given(options)
        choices = choices_of(options)
        self._choices = choices._replace(tx_order=choices.tx_order and tuple(choices.tx_order))
        self.beside = Beside(root)
        self._setup_from = cache(self._read_setup)
        self._config = options.get("config")
        self._recorder: tuple[Path, RecorderNotes] | None = None
        if isinstance(self._config, str | Path):
            self._config = Path(self._config)
            if config_kind(read_text(self._config)) == "cf":
                notes = cast(RecorderNotes, read_any_config(self._config, choices))
                self._recorder = self._config, notes
                self._config = None
        elif self._config and self._given & RadarOptions.__optional_keys__:
            raise InputError("a Radar already has its board, IQ order and lanes. Set them there.")

    def __call__(self, path: Path) -> AnyCapture:
        kind = identify(path)
        if kind == "config":
            raise InputError(f"{path}: is a configuration. Give the capture, and this as --config.")
        for name, (message, kinds) in _ONLY_FOR.items():
            if name in self._given and kind not in kinds:
                raise InputError(f"{path}: {message}, and this is none. Drop it.")
        capture: AnyCapture
        if kind in ("uart", "table"):
            capture = open_points(
                path, kind, self._options, self._config, self.beside, self._choices
            )
        elif kind in ("array", "infineon"):
            capture = self._array(path, kind)
        elif kind == "cascade":
            folder = path if path.is_dir() else path.parent
            capture = CascadeCapture(folder, self._setup(folder))
        else:
            capture = self._card(path, kind)
        capture.reasons.insert(0, f"It is {REASONS[kind]}.")
        if isinstance(capture, SampledCapture) and self._is_open("iq_order"):
            capture.settle_iq_order()
        return capture

    def _is_open(self, option: str) -> bool:
        """Whether the samples may overrule it. What the user gave stands."""
        return not (isinstance(self._config, Radar) or option in self._given)

    def _setup(self, capture: Path) -> Setup:
        if isinstance(self._config, PointRadar):
            raise InputError(f"{capture}: holds samples, but its radar sends points.")
        if isinstance(self._config, Radar):
            return Setup(self._config)
        return self._setup_from(Path(self._config or self.beside.config(capture)))

    def _read_setup(self, path: Path) -> Setup:
        return set_up(self.beside.read(path, self._choices), path, self._options)

    def _card(self, path: Path, kind: Kind) -> CardCapture:
        with concerning(path):
            stream: Stream = (file := RawFile(path))
            if kind == "pcap":
                from mmgesture.formats.pcap import open_pcap

                stream = open_pcap(file)
            elif kind == "headered":
                stream = open_headered(file)
        setup = self._setup(path)
        recorder = None if kind == "pcap" else self._recorder or self.beside.recorder(path, "cf")
        # A cf.json that merely lies there may be another capture's, so its lanes prove nothing.
        record_log = self.beside.recorder(path, "record log")
        for name, notes in filter(None, (self._recorder, record_log)):
            if notes.lanes not in (None, setup.radar.layout.lanes) and "lanes" not in self._given:
                raise InputError(
                    f"{path}: {name.name} says {notes.lanes} lanes, but {setup.radar.board.name} "
                    f"is read on {setup.radar.layout.lanes}. Check --board, or give --lanes."
                )
        stated = recorder[1] if recorder else None
        capture = CardCapture(
            path, setup, stream, stated, are_lanes_given=not self._is_open("lanes")
        )
        capture.record_log = record_log
        return capture

    def _array(self, path: Path, kind: Kind) -> AdcCapture:
        options, file = self._options, infineon.find_recording(path) or path
        with concerning(path):
            stored = open_array(file, options.get("variable"))
            own = parse_cfg(stored.config) if stored.config and not self._config else None
        setup = set_up(own, file, options) if own else self._setup(file)
        if kind == "infineon":
            stored = replace(stored, axes=infineon.AXES)
        axes = options.get("axes")
        with concerning(path):
            is_flat = not (axes or stored.axes) and holds_words(stored, setup.radar.words_per_frame)
        if is_flat:
            capture = CardCapture(
                path, setup, WordArray(stored), are_lanes_given=not self._is_open("lanes")
            )
            capture.reasons.append("Its array is flat, so it holds a card's words as they came.")
            return capture
        return CubeCapture(path, setup, stored, axes, is_swapped=options.get("iq_order") == "qi")
