"""What the axes and numbers of a user's array of samples mean."""

import itertools
import math
import re
from collections.abc import Iterator

import numpy as np

from mmgesture.arrays import Bytes, Complexes, Floats
from mmgesture.errors import InputError
from mmgesture.formats.arrays import StoredArray
from mmgesture.radar.settings import ChirpSettings

_ORDER = ("frame", "loop", "tx", "rx", "sample", "iq")
_JOINT = {"chirp": "loop*tx", "channel": "tx*rx"}
_USUAL_PEAK = 4096  # arrays that are not in ADC counts are scaled to about this
_SCALED_FRAMES = 5

# For each axis of the array that is longer than 1: what runs along it, the slowest first.
Reading = tuple[tuple[str, ...], ...]


def holds_words(stored: StoredArray, words_per_frame: int) -> bool:
    """Whether it is a card's words as they came: one run of them, or a row for each frame."""
    shape = [size for size in stored.shape if size > 1]
    return shape[1:] in ([], [words_per_frame]) and not _is_complex(stored)


class WordArray:
    """Such an array as a `Stream`."""

    first_byte = 0

    def __init__(self, stored: StoredArray) -> None:
        self._stored, self.size_bytes = stored, 2 * math.prod(stored.shape)
        self._axis = next((n for n, size in enumerate(stored.shape) if size > 1), 0)

    def read(self, offset: int, length: int) -> tuple[Bytes, int]:
        shape = self._stored.shape
        row_bytes = 2 * math.prod(shape[self._axis + 1 :])
        rows = slice(offset // row_bytes, -(-(offset + length) // row_bytes))
        values = self._stored.read(_along(self._axis, rows, len(shape))).ravel()
        if not np.all((values >= -32768) & (values <= 65535) & (values == np.rint(values))):
            raise InputError("is a flat array, but not of 16-bit words. Give it its axes.")
        words = values.astype(np.int32).astype("<i2")
        return words.view(np.uint8)[offset % row_bytes :][:length], 0


class Cube:
    """`axes` names the array's own, such as "sample,chirp,rx,frame". Without it, they are told
    from their lengths.
    """

    def __init__(self, stored: StoredArray, settings: ChirpSettings, axes: str | None) -> None:
        self._stored, self._is_real = stored, settings.sampling == "real"
        parts = 1 if self._is_real or _is_complex(stored) else 2
        self._sizes = dict(zip(_ORDER[1:], (*settings.shape, parts), strict=True))
        self._long = [n for n, size in enumerate(stored.shape) if size > 1]
        self._reading = self._given(axes) if axes else self._told()
        self.frames = self._frames(self._reading)
        self.scale = self._scale()

    def _scale(self) -> float:
        """From frames all over the array, since it may begin before the radar does."""
        spread = np.unique(np.linspace(0, self.frames - 1, _SCALED_FRAMES).astype(int)).tolist()
        peak, is_whole = 0.0, True
        for count, index in enumerate(itertools.chain(spread, range(self.frames))):
            if peak and count >= len(spread):
                break
            values = self._values(index, self._reading)
            peak = max(peak, float(np.abs(self._signed(values)).max()))
            is_whole = is_whole and np.array_equal(values, np.rint(values))
        is_counts = peak <= 32768 and (peak > 500 or is_whole)
        return 1.0 if is_counts else 2.0 ** min(math.floor(math.log2(_USUAL_PEAK / peak)), 99)

    @property
    def axes(self) -> str:
        return _spelt(self._reading)

    def __getitem__(self, index: int) -> Complexes:
        """ADC counts over (loop, TX slot, RX, sample)."""
        values = self._signed(self._values(index, self._reading)) * self.scale
        if np.abs(values).max() > 32768:
            raise InputError(f"frame {index} is too strong for 16-bit counts. Scale the array.")
        samples = values[..., 0] + (0j if self._is_real else 1j * values[..., 1])
        return np.asarray(samples, np.complex64)

    def _signed(self, values: Floats) -> Floats:
        """Unsigned words either ride on an offset, or have wrapped round."""
        if values[..., : 1 if self._is_real else 2].min() < 0 or values.max() > 65535:
            return values
        wrapped = np.where(values > 32767, values - 65536, values)
        if values.max() > 32767 and wrapped.std() < values.std():
            return wrapped
        is_offset = self._is_real or values.max() > 32767
        return values - values.mean(axis=-2, keepdims=True) if is_offset else values

    def _values(self, index: int, reading: Reading) -> Floats:
        """(loop, TX slot, RX, sample, I or Q)."""
        where = _along(0, slice(None), len(self._stored.shape))
        for axis, names in zip(self._long, reading, strict=True):
            if "frame" in names:
                span = self._span(names)
                where = _along(axis, slice(index * span, (index + 1) * span), len(where))
        names = tuple(name for group in reading for name in group)
        names += tuple(name for name in _ORDER if name not in names)
        values = self._stored.read(where).reshape([self._sizes.get(name, 1) for name in names])
        values = values.transpose([names.index(name) for name in _ORDER])[0]
        if not np.all(np.abs(values) < 1e30):
            raise InputError(f"frame {index} has values that are not finite. Replace them.")
        if np.iscomplexobj(values):
            values = np.concatenate([values.real, values.imag], axis=-1)
        return values.astype(float)

    def _span(self, names: tuple[str, ...]) -> int:
        return math.prod(self._sizes.get(name, 1) for name in names)

    def _frames(self, reading: Reading) -> int:
        """0 if the array cannot be read that way."""
        names, frames = [name for group in reading for name in group], 1
        needed = {name for name, size in self._sizes.items() if size > 1}
        is_sound = needed <= set(names) <= set(_ORDER) and len(set(names)) == len(names)
        if not is_sound or len(reading) != len(self._long):
            return 0
        for axis, group in zip(self._long, reading, strict=True):
            count, rest = divmod(self._stored.shape[axis], self._span(group))
            if rest or "frame" in group[1:] or (count != 1 and group[0] != "frame"):
                return 0
            frames *= count
        return frames

    def _given(self, axes: str) -> Reading:
        spelt = re.sub(
            r"[a-z]+", lambda m: _JOINT.get(x := m[0].removesuffix("s"), x), axes.lower()
        )
        reading = tuple(tuple(group.split("*")) for group in spelt.replace(" ", "").split(","))
        if len(reading) == len(self._stored.shape):
            reading = tuple(reading[axis] for axis in self._long)
        if not self._frames(reading):
            raise InputError(f"{self._misfit()} That does not fit the axes {axes}. {_HOW}")
        return reading

    def _told(self) -> Reading:
        names = ["frame", *(name for name, size in self._sizes.items() if size > 1)]
        fits: dict[tuple[str, ...], Reading] = {}
        for reading in _readings(names, len(self._long)):
            if frames := self._frames(reading):
                order = (name for group in reading for name in group)
                fits.setdefault(tuple(x for x in order if x != "frame" or frames > 1), reading)
        if not fits:
            raise InputError(f"{self._misfit()} Check that it is this array's. {_HOW}")
        if len(fits) == 1:
            return fits.popitem()[1]
        # Of those in the usual order, take one that makes the chirps alike, as a room does.
        steadiness = {reading: self._steadiness(reading) for reading in list(fits.values())[:24]}
        usual = [
            reading
            for reading, value in steadiness.items()
            if value >= max(steadiness.values()) / 2
            and (
                _is_sorted(reading) or (self._stored.is_column_major and _is_sorted(reading[::-1]))
            )
        ]
        if len(usual) != 1:
            listed = " or ".join(map(_spelt, list(fits.values())[:3]))
            raise InputError(f"its axes of {self._stored.shape} may be {listed}. {_HOW}")
        return usual[0]

    def _steadiness(self, reading: Reading) -> float:
        frames = (self._values(index, reading) for index in range(self._frames(reading)))
        if (first := next((x for x in frames if x.any()), None)) is None:
            return 0.0
        values = self._signed(first)
        values = values - values.mean(axis=-2, keepdims=True)
        return float(np.mean(values.mean(axis=0) ** 2) / (np.mean(values**2) + 1e-60))

    def _misfit(self) -> str:
        loops, slots, receivers, samples, parts = self._sizes.values()
        return (
            f"{self._stored.name} has shape {self._stored.shape}, but the configuration has "
            f"{loops} loops x {slots} TX x {receivers} RX x {samples} samples"
            f"{' x I and Q' * (parts - 1)}."
        )


_HOW = (
    "Name each axis with --axes, from frame, loop, tx, rx, chirp, channel, sample and iq, as in "
    "sample,chirp,rx,frame or rx,frame*chirp*sample."
)


def _along(axis: int, part: slice, axes: int) -> tuple[slice, ...]:
    return tuple(part if n == axis else slice(None) for n in range(axes))


def _is_complex(stored: StoredArray) -> bool:
    return np.iscomplexobj(stored.read((slice(1),) * len(stored.shape)))


def _is_sorted(reading: Reading) -> bool:
    places = [_ORDER.index(name) for group in reading for name in group]
    return places == sorted(places)


def _spelt(reading: Reading) -> str:
    return ",".join(map("*".join, reading))


def _readings(names: list[str], axes: int) -> Iterator[Reading]:
    """Neighbours in a card's order may share an axis, also around an axis of RX."""
    for run in (names[1:], names):
        for alone in ((), (("rx",),)) if "rx" in run else ((),):
            rest = [name for name in run if (name,) not in alone]
            if axes > len(alone):
                for cuts in itertools.combinations(range(1, len(rest)), axes - len(alone) - 1):
                    groups = (tuple(rest[a:b]) for a, b in itertools.pairwise((0, *cuts, None)))
                    yield from itertools.permutations((*groups, *alone))
