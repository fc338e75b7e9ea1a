"""Signs that a frame's words are not the samples that its radar is said to make."""

from dataclasses import replace

import numpy as np

from mmgesture.dsp import plausibility
from mmgesture.errors import Trouble
from mmgesture.radar.frames import AdcFrame
from mmgesture.radar.radar import Radar

_LOOPS, _MOST_WORDS = 8, 1 << 18
_LEAST_WORDS = 2048  # with fewer, noise alone would often seem to repeat
_ALIKE = 0.35
_CLEARLY_DB = 0.5  # a wrong order splits each tone into two to four
_PARTS = (2, 3, 4)  # of a stated chirp, that may be true ones


def misreading(frame: AdcFrame) -> Trouble | None:
    return _wrong_words(frame) or _wrong_lanes(frame) or _wrong_shape(frame)


def on_other_lanes(radar: Radar) -> Radar | None:
    """If its frames would be as large."""
    settings, layout = radar.settings, radar.layout
    if settings.rx_count != 4 or settings.samples_per_chirp % 2 or layout.cascaded:
        return None
    return replace(radar, layout=replace(layout, lanes=6 - layout.lanes, chirps_per_group=1))


def is_sharper(frame: AdcFrame, than: AdcFrame) -> bool:
    """Whether it is clearly the better of two readings of the same words."""
    level_db = plausibility.sharpness_db(frame)
    if level_db < plausibility.sharpness_db(than) + _CLEARLY_DB:
        return False
    # Where the chirps are shorter than stated, any other reading may win by chance.
    if any(plausibility.sharpness_db(than, parts) > level_db for parts in _PARTS):
        return False
    return frame.radar.layout == than.radar.layout or not _wrong_shape(frame)


def _wrong_lanes(frame: AdcFrame) -> Trouble | None:
    other = on_other_lanes(frame.radar)
    if other is None or not is_sharper(replace(frame, radar=other), than=frame):
        return None
    lanes = other.layout.lanes
    return Trouble(
        "lanes",
        f"The echoes are sharp on {lanes} lanes, and not on {6 - lanes}. Give --lanes {lanes}.",
        is_fatal=True,
    )


def _wrong_words(frame: AdcFrame) -> Trouble | None:
    radar, words = frame.radar, frame.words[: 1 << 14]
    if radar.settings.sampling == "real" or len(words) % 4:
        return None
    sizes = np.abs(words.astype(np.int32))
    # A saturated RX would leave the others alone, and would sit on the limit itself.
    if np.mean(sizes > 1 << 14) > 0.95 and np.mean(sizes >= 32767) < 0.3 < np.mean(words < 0) < 0.7:
        return Trouble(
            "offset_binary",
            "The words lie around 32768 and not around 0, so they are unsigned. Take 32768 off "
            "each, or record signed samples.",
            is_fatal=True,
        )
    is_idle = np.ptp(words.reshape(-1, 4), axis=0) == 0
    if radar.layout.lanes == 2 and is_idle.sum() == 2:
        return Trouble(
            "lanes",
            f"Two words in four are {words[is_idle.argmax()]}, as when the card is set to 4 lanes "
            "for a board with 2. Set its lvdsMode to 2 lanes, and record again.",
            is_fatal=True,
        )
    return None


def _wrong_shape(frame: AdcFrame) -> Trouble | None:
    radar, count = frame.radar, frame.radar.settings.samples_per_chirp
    loop_words = radar.words_per_frame // radar.settings.loops
    words = frame.words[: min(max(_LOOPS * loop_words, 1 << 14), _MOST_WORDS)]
    if radar.layout.chirps_per_group > 1 or radar.layout.cascaded or len(words) < _LEAST_WORDS:
        return None
    at, coherence = plausibility.seam(frame), plausibility.coherence(frame)
    if at is None and coherence > 0.9:  # no other period could do clearly better
        return None
    alike = plausibility.repeats(words.astype(np.float32))
    if 2 * loop_words >= len(alike):
        return None
    # Slow tones are like themselves at short lags, too.
    lags = np.arange(loop_words // 8, len(alike))
    best = float(alike[lags].max())
    lag = int(lags[np.argmax(alike[lags] >= best - 0.03 * abs(best))])
    # What moves can come round again after a few loops, but not as exactly after many more.
    is_steady = lag % loop_words or _is_steady(frame, lag, best)
    if best > _ALIKE and is_steady and alike[loop_words] < 0.9 * best > coherence:
        seen = (
            f"The words repeat every {lag:,}, and not with each loop of {loop_words:,}, as the "
            "echoes of a room would. The samples a chirp or the TX or RX count are not this "
            "capture's. Give its own configuration."
        )
    elif at is not None:
        remedy = (
            "Either the recording begins inside a chirp, or a chirp has another number of "
            "samples. Start the card before the radar, and give its own configuration."
        )
        for parts in _PARTS:
            is_there = any(abs(at - n * count / parts) <= 1 for n in range(1, parts))
            repeats = alike[loop_words // parts] > 0.9 * alike[loop_words]
            if is_there and repeats and not count % parts and not plausibility.seam(frame, parts):
                true = count // parts
                remedy = f"The data has {true} samples a chirp. Give its own configuration."
                break
        seen = f"Every chirp breaks off at sample {at} of {count}. {remedy}"
    else:
        return None
    return Trouble("frame_shape", seen, is_fatal=True)


def _is_steady(frame: AdcFrame, lag: int, alike: float) -> bool:
    """Whether the words are as much like themselves after several times the lag."""
    words = frame.words[:_MOST_WORDS].astype(np.float32)
    words -= words.mean()
    later = range(2 * lag, min(6 * lag, len(words) // 2) + 1, lag)
    return all(np.mean(words[by:] * words[:-by]) > 0.8 * alike * words.var() for by in later)
