"""What is wrong with a recording of samples, and what to do about it."""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mmgesture.arrays import Words
from mmgesture.dsp.diagnosis import LOSS_REMEDY, diagnose, misread
from mmgesture.errors import InputError, Trouble
from mmgesture.formats.commands import Choices
from mmgesture.formats.config_text import CHIRP_KINDS
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.settings import ChirpSettings
from mmgesture.sources.beside import Beside
from mmgesture.sources.card import CardCapture
from mmgesture.sources.sampled import SampledCapture

_SAMPLED_BYTES = 32 << 20
_WITH_QUALITY_DATA = 4  # a format of lvdsStreamCfg
_PACKET_WORDS = 364  # half a packet, since frames cut them


def sample_troubles(capture: SampledCapture) -> Iterator[Trouble]:
    """From frames spread over the whole capture."""
    found = list(_frame_troubles(capture))
    yield from found
    if isinstance(capture, CardCapture):
        yield from _size_troubles(capture)
        if all(x.kind != "lost_packets" for x in found):
            yield from _loss_troubles(capture)


def _frame_troubles(capture: SampledCapture) -> Iterator[Trouble]:
    rows = capture.config.commands["lvdsStreamCfg"] if capture.config else []
    if capture.misreading:
        yield capture.misreading
    elif any(row[2:3] == (_WITH_QUALITY_DATA,) for row in rows) and misread(capture.summaries):
        yield Trouble(
            "frame_shape",
            "lvdsStreamCfg puts chirp parameters and quality data among the samples, which "
            "mmgesture cannot read. Record with lvdsStreamCfg -1 0 1 0.",
            is_fatal=True,
        )
    else:
        yield from diagnose(capture.radar, capture.summaries, is_qi=capture.is_qi)


def _size_troubles(capture: CardCapture) -> Iterator[Trouble]:
    if capture.leftover_bytes:
        fits = list(itertools.islice(_fitting(capture), 4))
        other = f"It would fit {', or '.join(fits)}. " if fits else ""
        yield Trouble(
            "size",
            f"The size is no whole number of frames: {capture.leftover_bytes:,} bytes are left "
            f"over. {other}Unless the recording was cut short, give its own configuration.",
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


def _loss_troubles(capture: CardCapture) -> Iterator[Trouble]:
    # A dead channel leaves zeros too, but in every loop.
    loops = capture.radar.settings.loops

    def has_loss(frame: AdcFrame) -> bool:
        # A first look at a few runs of words, of which every gap holds one.
        whole = len(frame.words) // (step := _PACKET_WORDS - 8) * step
        if not frame.lost_share and frame.words[:whole].reshape(-1, step)[:, :8].any(axis=1).all():
            return False
        rows = frame.words.reshape(loops, -1)
        is_dead = ~rows.any(axis=0) if rows.any() and loops > 1 else False
        return frame.lost_share > 0 or _has_gap((rows | is_dead).ravel())

    most = min(_SAMPLED_BYTES // capture.frame_bytes, max(len(capture) // 64, 12), 2000)
    facts, losses = [], list(map(has_loss, capture.spread(max(most, 2))))
    if count := sum(losses):
        facts.append(f"{count} of the {len(losses)} frames that were checked have runs of zeros")
    if (log := capture.record_log) and log[1].zero_filled_bytes:
        facts.append(f"{log[0].name} counts {log[1].zero_filled_bytes:,} zero-filled bytes")
    if facts:
        yield Trouble(
            "lost_packets",
            f"Packets were lost: {', and '.join(facts)}. {LOSS_REMEDY}",
        )
