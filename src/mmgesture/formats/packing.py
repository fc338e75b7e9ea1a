"""Between the words on disk and a frame's own: 16-bit I and Q, with one TX a chirp."""

import numpy as np

from mmgesture.arrays import Complexes, Words
from mmgesture.errors import InputError
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar


def transposed(words: Words, rows: int, columns: int) -> Words:
    """Each block of so many rows and columns of words."""
    if len(words) % (rows * columns):
        raise InputError("its frames do not divide into the blocks that a recorder reorders.")
    blocks, out = words.reshape(-1, rows, columns), np.empty_like(words).reshape(-1, columns, rows)
    # One long strided copy for each place is many times faster than NumPy's own transposition.
    for row, column in np.ndindex(rows, columns):
        out[:, column, row] = blocks[:, row, column]
    return out.ravel()


def unpack(words: Words, radar: Radar, *, reordered: bool) -> Words:
    lanes, spare_bits = radar.layout.lanes, 16 - radar.encoding.bits
    if reordered:
        words = transposed(words, lanes, 2)
    if spare_bits:
        words = words << spare_bits >> spare_bits
    if radar.settings.sampling == "real":
        # A word of each lane as one number, since NumPy copies short rows slowly.
        rows = np.ascontiguousarray(words).view(f"u{2 * lanes}")
        both = np.zeros((len(rows), 2), rows.dtype)
        both[:, int(radar.layout.q_first)] = rows
        words = both.ravel().view(np.int16)
    if radar.encoding.tx_codes:
        return words_of(apart(AdcFrame(radar, 0, words).samples, radar), radar)
    return words


def pack(frame: AdcFrame) -> Words:
    """As a card records it, with 16 bits and one TX a chirp."""
    layout = frame.radar.layout
    if frame.radar.settings.sampling == "real":
        return frame.words.reshape(-1, 2, layout.lanes)[:, int(layout.q_first)].ravel()
    return frame.words


def words_of(samples: Complexes, radar: Radar) -> Words:
    parts = np.clip(np.ascontiguousarray(samples, np.complex64).view(np.float32), -32768, 32767)
    return AdcFrame.from_samples(radar, 0, parts.view(np.complex64)).words


def apart(samples: Complexes, radar: Radar) -> Complexes:
    """Undo BPM in (loop, TX slot, RX, sample), giving what the TX would have in turn.

    The chirps of a loop see a mover at different times, so each Doppler bin is first brought to
    one time, and afterwards to that of its TX's slot. Speeds that wrap round come out wrong.
    """
    if (codes := radar.encoding.tx_codes) is None:
        return samples
    loops, slots = samples.shape[:2]
    later = np.exp(2j * np.pi * np.outer(np.fft.fftfreq(loops), np.arange(slots)) / slots)
    mixing = later[:, :, None] * np.linalg.inv(codes) / later[:, None, :]
    spectrum = np.fft.fft(samples.reshape(loops, slots, -1), axis=0)
    return np.fft.ifft(mixing.astype(np.complex64) @ spectrum, axis=0).reshape(samples.shape)
