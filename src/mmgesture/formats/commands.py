"""What a radar's commands say of its captures. Every kind of configuration is put in these terms.

Names, fields and units are those of the SDK's command line. `bpmChirp` (first chirp, last chirp,
mask of inverted TX) stands for mmWave Studio's own way to set BPM.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from mmgesture.errors import InputError
from mmgesture.radar.channels import ChannelCalibration
from mmgesture.radar.encoding import Encoding, Subframe
from mmgesture.radar.layout import SampleLayout
from mmgesture.radar.settings import ChirpSettings

MAX_CHIRP_INDEX = 511
CALIBRATION = "compRangeBiasAndRxChanPhase"
_MOST_SUBFRAMES = 4
_ADC_BUFFER_BYTES = 32 * 1024
_SAMPLINGS: tuple[Literal["real", "complex", "complex 2x"], ...] = (
    *("real", "complex", "complex 2x", "real"),
)

Values = tuple[float, ...]


class Commands(defaultdict[str, list[Values]]):
    def __init__(self, rows: Iterable[tuple[str, Iterable[float]]] = ()) -> None:
        super().__init__(list)
        for name, values in rows:
            self.add(name, values)

    def add(self, name: str, values: Iterable[float]) -> None:
        row = tuple(map(float, values))
        if not all(map(math.isfinite, row)):
            raise InputError(f"{name} takes only numbers.")
        self[name].append(row)

    def only(self, name: str, default: Values | None = None) -> Values:
        return _single(self[name], name, default)

    def of_subframe(self, name: str, subframe: int, default: Values) -> Values:
        """Without its first field, in which -1 stands for every subframe."""
        own, shared = ([x[1:] for x in self[name] if x[0] == n] for n in (subframe, -1))
        return _single(own or shared, name, default)


class Choices(NamedTuple):
    """What a file may leave open."""

    subframe: int | None = None
    tx_order: Sequence[int] | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    settings: ChirpSettings
    encoding: Encoding
    q_first: bool
    chirps_per_group: int
    rx_interleaved: bool  # only 4-lane devices order their samples this way
    subframes: int
    calibration: ChannelCalibration | None
    commands: Commands = field(compare=False)
    kind: str = "SDK configuration"
    lanes: int | None = None
    board_hint: str | None = None  # a board's, platform's or chip's name
    claims: Mapping[str, float] = field(default_factory=dict)  # of the header's comments
    has_test_source: bool = False

    def layout(self, lanes: int, *, cascaded: bool = False) -> SampleLayout:
        if self.rx_interleaved and lanes == 2:
            raise InputError(
                "adcbufCfg interleaves the RX channels, as 4-lane boards do, but this board has "
                "2 lanes. Check --board."
            )
        group = self.chirps_per_group if lanes == 2 else 1
        return SampleLayout(
            lanes=lanes, q_first=self.q_first, chirps_per_group=group, cascaded=cascaded
        )

    @property
    def streams_adc(self) -> bool:
        """False if the demo is told to send nothing to the capture card."""
        rows = self.commands["lvdsStreamCfg"]
        return not rows or any(row[2] for row in rows)


class _Frame(NamedTuple):
    """A plain frame, or a subframe."""

    first: int
    chirps: int
    loops: int
    period_s: float
    profile_id: float | None = None  # if it overrides the chirps' own
    bursts: int = 1


def interpret(commands: Commands, choices: Choices) -> Config:
    frames = _frames(commands)
    if len(frames) > 1 and choices.subframe is None:
        raise InputError(
            f"has {len(frames)} subframes. Choose one with --subframe, from 0 to {len(frames) - 1}."
        )
    if (number := choices.subframe or 0) not in range(len(frames)):
        raise InputError(
            f"has no subframe {number}, only 0 to {len(frames) - 1}. Check --subframe."
        )
    if choices.tx_order is not None:
        _fill_chirps(commands, frames[number], choices.tx_order)
    bits_code, format_code = (whole(x, "adcCfg") for x in commands.only("adcCfg", (2, 1)))
    if bits_code > 2 or format_code > 3:
        raise InputError("adcCfg has an unknown code. The usual line is adcCfg 2 1.")
    is_real, swap, separate_rx, _ = _buffer(commands, number)
    sampling = _SAMPLINGS[format_code if commands["adcCfg"] else not is_real]
    if commands["adcbufCfg"] and bool(is_real) != (sampling == "real"):
        raise InputError("adcCfg and adcbufCfg disagree on real or complex. Make them agree.")
    settings, tx_codes = _settings(commands, frames, number)
    settings = replace(settings, sampling=sampling)

    streams = [commands.of_subframe("lvdsStreamCfg", n, (0, 1, 0)) for n in range(len(frames))]
    streamed = [n for n, row in enumerate(streams) if row[1]] or range(len(frames))
    if number not in streamed:
        raise InputError(f"lvdsStreamCfg does not stream subframe {number}. Check --subframe.")
    sizes = {n: _size(commands, frames[n], n, settings) for n in streamed}
    return Config(
        settings=settings,
        encoding=Encoding(
            bits=12 + 2 * bits_code,
            tx_codes=tx_codes,
            earlier=tuple(size for n, size in sizes.items() if n < number),
            later=tuple(size for n, size in sizes.items() if n > number),
            has_software_data=any(row[2] for row in streams),
        ),
        q_first=bool(swap) and sampling != "real",
        chirps_per_group=sizes[number].chirps_per_group,
        rx_interleaved=not separate_rx,
        subframes=len(frames),
        calibration=channel_calibration(commands),
        commands=commands,
    )


def add_format(
    commands: Commands, bits: float, form: float, swap: float, separate_rx: float
) -> None:
    """From mmWave Studio's codes, which say only once whether samples are real."""
    commands.add("adcCfg", (bits, form))
    commands.add("adcbufCfg", (-1, form in (0, 3), swap, separate_rx, 1))


def channel_calibration(commands: Commands) -> ChannelCalibration | None:
    if not commands[CALIBRATION]:
        return None
    # People paste the measured line below the stock one, and the firmware keeps the last.
    bias_m, *parts = commands[CALIBRATION][-1]
    factors = tuple(map(complex, parts[::2], parts[1::2], strict=False))
    return ChannelCalibration(bias_m, factors, surely_has_signs=not commands["antPhaseRot"])


def whole(value: float, name: str) -> int:
    if value % 1 or not 0 <= value < 1 << 32:
        raise InputError(f"{name} has {value:g} where a whole number belongs.")
    return int(value)


def bit_mask(indices: Iterable[int]) -> int:
    return sum(1 << index for index in set(indices))


def _bits(mask: int) -> tuple[int, ...]:
    return tuple(bit for bit in range(mask.bit_length()) if mask >> bit & 1)


def _single(rows: Iterable[Values], what: str, default: Values | None = None) -> Values:
    found = set(rows)
    if len(found) > 1:
        raise InputError(f"{what} is given twice with different values. Keep the one that ran.")
    if not found and default is None:
        raise InputError(f"{what} is missing. Give the whole .cfg that was sent to the radar.")
    return found.pop() if found else default or ()


def _buffer(commands: Commands, subframe: int) -> Values:
    """Without adcbufCfg, mmWave Studio's order."""
    return commands.of_subframe("adcbufCfg", subframe, (0, 0, 1, 1))


def _frames(commands: Commands) -> list[_Frame]:
    (mode,) = commands.only("dfeDataOutputMode", (1 if commands["frameCfg"] else 3,))
    if mode == 2:
        raise InputError(
            "sends a continuous wave, which has no ranges. Record with dfeDataOutputMode 1."
        )
    if mode == 3 and (commands["dfeDataOutputMode"] or commands["advFrameCfg"]):
        count, is_forced, *_ = commands.only("advFrameCfg")
        if not 1 <= whole(count, "advFrameCfg") <= _MOST_SUBFRAMES:
            raise InputError(f"advFrameCfg has {count:g} subframes, but there are 1 to 4.")
        frames = []
        for n in range(int(count)):
            row = _single((x for x in commands["subFrameCfg"] if x[0] == n), f"subFrameCfg {n}")
            first, chirps, loops, bursts, repeats = (
                whole(x, "subFrameCfg") for x in (*row[2:5], *row[7:9])
            )
            forced = row[1] if is_forced else None
            frames.append(_Frame(first, chirps, loops, row[9] / 1e3, forced, bursts * repeats))
    else:
        row = commands.only("frameCfg")
        first, last, loops = (whole(x, "frameCfg") for x in row[:3])
        # The AWR294x puts a sample count before the period.
        frames = [_Frame(first, last + 1 - first, loops, row[5 if len(row) == 8 else 4] / 1e3)]
    for first, count, *_ in frames:
        if not first <= first + count - 1 <= MAX_CHIRP_INDEX:
            raise InputError(
                f"a frame runs from chirp {first} to {first + count - 1}; chirps go from 0 to 511."
            )
    return frames


def _chirp(defined: set[Values], number: int, default: Values | None = None) -> Values:
    """(profile, four offsets, TX mask)."""
    rows = (row[2:] for row in defined if row[0] <= number <= row[1])
    return _single(rows, f"chirpCfg for chirp {number}", default)


def _fill_chirps(commands: Commands, frame: _Frame, tx_order: Sequence[int]) -> None:
    if len(tx_order) != frame.chirps or not all(tx in range(32) for tx in tx_order):
        raise InputError(
            f"a loop has {frame.chirps} chirps. Give --tx-order a TX for each, counting from 0."
        )
    defined = set(commands["chirpCfg"])
    profile_id = min(defined, default=(0, 0, 0))[2]
    wanted = list(enumerate(tx_order, start=frame.first))
    chirps = [_chirp(defined, n, (profile_id, 0, 0, 0, 0, 1 << tx)) for n, tx in wanted]
    # The same TX in another order overrule the file, which may not be the one that was sent.
    is_reordering = sorted(x[5] for x in chirps) == sorted(1 << tx for tx in tx_order)
    last = frame.first + frame.chirps - 1
    commands["chirpCfg"] = [
        (low, high, *row[2:])
        for row in defined
        for low, high in ((row[0], min(row[1], frame.first - 1)), (max(row[0], last + 1), row[1]))
        if low <= high
    ]
    for (number, tx), chirp in zip(wanted, chirps, strict=True):
        if chirp[5] != 1 << tx and not is_reordering:
            fired = " and ".join(f"TX{n}" for n in _bits(whole(chirp[5], "chirpCfg")))
            raise InputError(f"chirp {number} fires {fired}, and not TX{tx}. Check --tx-order.")
        commands.add("chirpCfg", (number, number, *chirp[:5], 1 << tx, *chirp[6:]))


def _profile(commands: Commands, frame: _Frame) -> Values:
    wanted = frame.profile_id
    if wanted is None:
        wanted = _chirp(set(commands["chirpCfg"]), frame.first)[0]
    rows = (row for row in commands["profileCfg"] if row[0] == wanted)
    return _single(rows, f"profileCfg {wanted:g}")


def _size(commands: Commands, frame: _Frame, number: int, settings: ChirpSettings) -> Subframe:
    chirps, samples = frame.chirps * frame.loops, whole(_profile(commands, frame)[9], "profileCfg")
    if not (group := whole(_buffer(commands, number)[3], "adcbufCfg")):
        # As many chirps, up to 8, as fit the ADC buffer and divide the frame.
        fitting = _ADC_BUFFER_BYTES // max(2 * settings.parts * settings.rx_count * samples, 1)
        group = max((n for n in range(1, min(fitting, 8) + 1) if chirps % n == 0), default=1)
    return Subframe(chirps * frame.bursts, samples, group)


def _settings(
    commands: Commands, frames: list[_Frame], number: int
) -> tuple[ChirpSettings, tuple[tuple[int, ...], ...] | None]:
    frame = frames[number]
    if frame.bursts != 1:
        raise InputError(
            f"subframe {number} has {frame.bursts} bursts, whose chirps are unevenly spaced, which "
            "mmgesture cannot read. Record with one burst a subframe."
        )
    rx_mask, tx_mask = (whole(mask, "channelCfg") for mask in commands.only("channelCfg")[:2])
    defined, indices = set(commands["chirpCfg"]), range(frame.first, frame.first + frame.chirps)
    chirps = [_chirp(defined, n) for n in indices]
    profiles = {chirp[0] for chirp in chirps}
    if any(any(chirp[1:5]) for chirp in chirps) or (len(profiles) > 1 and frame.profile_id is None):
        raise InputError(
            "the chirps differ in profile, frequency or timing, which mmgesture cannot read. "
            "Record with one profile and no offsets in chirpCfg."
        )
    masks = [whole(chirp[5], "chirpCfg") for chirp in chirps]
    for mask in masks:
        if not mask or mask & ~tx_mask:
            raise InputError(
                f"a chirpCfg has TX mask {mask}, but channelCfg enables mask {tx_mask}. "
                "Make them agree."
            )
    inverted = dict.fromkeys(indices, 0)
    for first, last, mask_value in set(commands["bpmChirp"]):
        inverted |= {n: whole(mask_value, "BPM") for n in indices if first <= n <= last}
    is_bpm, _, minus_chirp = commands.of_subframe("bpmCfg", number, (0, 0, 0))
    if is_bpm:
        if minus_chirp not in indices or masks[int(minus_chirp) - frame.first].bit_count() != 2:
            raise InputError("bpmCfg needs two of the frame's chirps, each with the same two TX.")
        inverted[int(minus_chirp)] = 1 << _bits(masks[int(minus_chirp) - frame.first])[1]
    codes = [(mask, inverted[n] & mask) for n, mask in zip(indices, masks, strict=True)]
    # Chirps that repeat within a loop are really more loops.
    slots = next(n for n in range(1, len(codes) + 1) if codes == codes[:n] * (len(codes) // n))
    tx_order, tx_codes = _transmitters(codes[:slots])
    profile = _profile(commands, frame)
    settings = ChirpSettings(
        start_frequency_hz=profile[1] * 1e9,
        idle_time_s=profile[2] / 1e6,
        adc_start_time_s=profile[3] / 1e6,
        ramp_time_s=profile[4] / 1e6,
        slope_hz_per_s=profile[7] * 1e12,
        samples_per_chirp=whole(profile[9], "profileCfg"),
        sample_rate_hz=profile[10] * 1e3,
        loops=frame.loops * len(codes) // slots,
        frame_period_s=sum(each.period_s for each in frames),
        tx_order=tx_order,
        rx_indices=_bits(rx_mask),
    )
    return settings, tx_codes


def _transmitters(
    codes: list[tuple[int, int]],
) -> tuple[tuple[int, ...], tuple[tuple[int, ...], ...] | None]:
    """From each chirp's masks of the TX that fire and of those that are inverted."""
    # Several TX that always fire together act as one.
    if len(codes) == 1 or all(mask.bit_count() == 1 and not flip for mask, flip in codes):
        return tuple(_bits(mask)[0] for mask, _ in codes), None
    order = tuple(dict.fromkeys(tx for mask, _ in codes for tx in _bits(mask)))
    signs = tuple(tuple((m >> tx & 1) - 2 * (f >> tx & 1) for tx in order) for m, f in codes)
    if len(order) != len(codes) or np.linalg.matrix_rank(signs) < len(order):
        raise InputError(
            "the chirps fire several TX at once, in a way that cannot be taken apart. Record with "
            "one TX a chirp, or with as many BPM chirps as TX."
        )
    return order, signs
