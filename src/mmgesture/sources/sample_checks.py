"""What is wrong with a recording of samples, and what to do about it."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mmgesture.arrays import Words
from mmgesture.dsp import plausibility
from mmgesture.dsp.plausibility import far_over_near_db
from mmgesture.errors import InputError, Trouble
from mmgesture.formats.commands import Choices
from mmgesture.formats.config_text import CHIRP_KINDS
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.beside import Beside
from mmgesture.sources.capture import AdcCapture
from mmgesture.sources.card import CardCapture
from mmgesture.sources.cube import CubeCapture

_SAMPLED_BYTES = 32 << 20
_SWAPPED_DB = 10.0
_PACKET_WORDS = 364  # half a packet, since frames cut them
_CLIPPED_SHARE, _DEAD_DB = 1e-3, 20.0
_ALIKE = 0.5


def sample_troubles(capture: AdcCapture) -> Iterator[Trouble]:
    """From frames spread over the whole capture."""
    count = min(max(_SAMPLED_BYTES // (2 * capture.radar.words_per_frame), 2), 2000)
    indices = np.unique(np.linspace(0, len(capture) - 1, count).astype(int)).tolist()
    frames = [capture[index] for index in indices]
    if message := iq_trouble(capture):
        yield Trouble("iq_order", message[0].upper() + message[1:])
    if isinstance(capture, CardCapture):
        yield from _size_troubles(capture)
        yield from _loss_troubles(capture, frames)
    full_scale = 2 ** (capture.radar.encoding.bits - 1) - 1
    clipped = np.mean([np.mean((x.words >= full_scale) | (x.words <= -full_scale)) for x in frames])
    if clipped > _CLIPPED_SHARE:
        yield Trouble(
            "clipping",
            f"{clipped:.1%} of the samples are clipped, which makes false targets. Lower the RX "
            "gain, the last value of profileCfg, or move strong reflectors away.",
        )
    yield from _channel_troubles(frames[:: len(frames) // 3 + 1])


def _size_troubles(capture: CardCapture) -> Iterator[Trouble]:
    if capture.leftover_bytes:
        fits = list(itertools.islice(_fitting(capture), 4))
        other = f"It would fit {', or '.join(fits)}. " if fits else ""
        yield Trouble(
            "size",
            f"The size is no whole number of frames: {capture.leftover_bytes:,} bytes are left "
            f"over. {other}Unless the recording was cut short, give its own configuration.",
        )
    radar, words = capture.radar, capture[0].words[: 1 << 18]
    loop_words = radar.words_per_frame // radar.settings.loops
    alike = plausibility.repeats(words.astype(float))
    if radar.layout.chirps_per_group == 1 and 2 * loop_words < len(alike) and words.any():
        # Slow tones are like themselves at short lags, too.
        lags = np.arange(loop_words // 8, len(alike))
        best = alike[lags].max()
        if (
            best > _ALIKE
            and max(alike[loop_words], plausibility.coherence(capture[0])) < 0.9 * best
        ):
            lag = int(lags[np.argmax(alike[lags] > 0.97 * best)])
            yield Trouble(
                "frame_shape",
                f"The words repeat every {lag:,}, and not with each loop of {loop_words:,}, as the "
                "echoes of a room would. The samples a chirp or the "
                "TX or RX count are not this capture's. Give its own configuration.",
            )


def _fitting(capture: CardCapture) -> Iterator[str]:
    """Other configurations with which the size is a whole number of frames."""
    settings, layout, beside = capture.radar.settings, capture.radar.layout, Beside()

    def fits(other: ChirpSettings) -> bool:
        return capture.size_bytes % (layout.words_per_frame(other) * other.parts) == 0

    for path in beside.candidates(capture.path, *CHIRP_KINDS)[:50]:
        with contextlib.suppress(InputError):
            if fits(beside.read(path, Choices()).settings):
                yield path.name
    roomy = replace(
        settings, ramp_time_s=1e-3, frame_period_s=60, sample_rate_hz=1e9, adc_start_time_s=0
    )
    # Of each kind only the largest frame, since its halves fit as well.
    for others in (
        ((f"{n} TX", replace(roomy, tx_order=tuple(range(n)))) for n in (3, 2, 1)),
        ((f"{n} samples", replace(roomy, samples_per_chirp=n)) for n in (512, 256, 128, 96, 64)),
        ((f"{n} loops", replace(roomy, loops=n)) for n in (255, 128, 64, 32, 16)),
    ):
        with contextlib.suppress(InputError):
            yield from itertools.islice((name for name, other in others if fits(other)), 1)


def _has_gap(words: Words) -> bool:
    used = np.flatnonzero(words)
    return bool(np.diff(used, prepend=-1, append=len(words)).max() > _PACKET_WORDS)


def _loss_troubles(capture: CardCapture, frames: list[AdcFrame]) -> Iterator[Trouble]:
    # A dead channel leaves zeros too, but in every loop.
    loops = capture.radar.settings.loops

    def has_loss(frame: AdcFrame) -> bool:
        rows = frame.words.reshape(loops, -1)
        is_dead = ~rows.any(axis=0) if rows.any() and loops > 1 else False
        return frame.lost_share > 0 or _has_gap((rows | is_dead).ravel())

    facts = []
    if count := sum(map(has_loss, frames)):
        facts.append(f"{count} of the {len(frames)} frames that were checked have runs of zeros")
    if (log := Beside().recorder(capture.path, "record log")) and log[1].zero_filled_bytes:
        facts.append(f"{log[0].name} counts {log[1].zero_filled_bytes:,} zero-filled bytes")
    if facts:
        yield Trouble(
            "lost_packets",
            f"Packets were lost: {', and '.join(facts)}. Raise the card's packet delay and the "
            "host's receive buffer, or send less data, and record again.",
        )


def _channel_troubles(frames: list[AdcFrame]) -> Iterator[Trouble]:
    settings = frames[0].radar.settings
    power = sum(np.var(frame.samples, axis=-1).mean(axis=0) for frame in frames) + np.float64(1e-9)
    for kind, numbers, axis in (("RX", settings.rx_indices, 0), ("TX", settings.tx_order, 1)):
        level_db = 10 * np.log10(np.mean(power, axis=axis))
        for number, below_db in zip(
            numbers, np.quantile(level_db, 0.75, method="higher") - level_db, strict=True
        ):
            if below_db > _DEAD_DB:
                yield Trouble(
                    "dead_channel",
                    f"{kind}{number} is dead: {min(below_db, 99):.0f} dB weaker than the others. "
                    "Check channelCfg, --lanes, the ribbon cable and the antenna.",
                )


def iq_trouble(capture: AdcCapture) -> str | None:
    if capture.radar.settings.sampling == "real":
        return None
    if (excess_db := far_over_near_db(capture[0])) < _SWAPPED_DB:
        return None
    is_qi = capture.radar.layout.q_first and not isinstance(capture, CubeCapture)
    return (
        f"the farthest ranges are {excess_db:.0f} dB stronger than the nearest, as when I "
        f"and Q are swapped. Try --iq-order {'iq' if is_qi else 'qi'}."
    )
