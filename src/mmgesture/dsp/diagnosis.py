"""What is wrong with a radar's samples, from summaries of a few frames of a file or a stream."""

from collections.abc import Iterator, Sequence

import numpy as np

from mmgesture.arrays import Mask
from mmgesture.dsp.array_fit import better_array
from mmgesture.dsp.iq_order import swapped_iq
from mmgesture.dsp.summaries import FrameSummary
from mmgesture.errors import Trouble
from mmgesture.radar.radar import Radar

FRAMES = 12  # that are enough for a verdict
LOSS_REMEDY = "Raise the card's packet delay and the host's receive buffer, or send less data."

# Each trouble is reported from the first figure, and spoils events from the second.
_CLIPPED_SHARE, _SATURATED_SHARE = 0.001, 0.02
_INTERFERED_SHARE, _JAMMED_SHARE = 0.01, 0.4
_LEAST_BURSTS = 3
_MOST_LOST_SHARE = 0.15
_DEAD_DB = 20.0


def diagnose(radar: Radar, summaries: Sequence[FrameSummary], *, is_qi: bool) -> Iterator[Trouble]:
    """The summaries are of frames that are not all zeros. `is_qi` is the IQ order in use.

    A fatal trouble ends the search, since what it does to the samples would pass for others.
    """
    if not summaries:
        yield Trouble(
            "no_signal",
            "Every sample that was checked is 0. Check that the radar is started, lvdsStreamCfg "
            "and the ribbon cable.",
            is_fatal=True,
        )
        return
    if (lost_share := np.mean([x.lost_share for x in summaries])) > _MOST_LOST_SHARE:
        yield Trouble(
            "lost_packets",
            f"About {lost_share:.0%} of the packets were lost, too many to fill in. {LOSS_REMEDY}",
            is_fatal=True,
        )
        return
    is_saturated = np.quantile([x.clipped for x in summaries], 0.75, axis=0) > _SATURATED_SHARE
    # Clipping breaks the tones up as a wrong shape does.
    if (trouble := misread(summaries)) and not (
        trouble.kind == "frame_shape" and is_saturated.any()
    ):
        yield trouble
        return
    for troubles in (
        _clipping(radar, summaries, is_saturated),
        _interference(summaries),
        _iq_order(radar, summaries, is_qi),
    ):
        for trouble in troubles:
            yield trouble
            if trouble.is_fatal:
                return
    yield from (dead := list(_dead_channels(radar, summaries)))
    if not dead:
        yield from _array(radar, summaries)


def misread(summaries: Sequence[FrameSummary]) -> Trouble | None:
    """What over two thirds of the frames that were examined for it show."""
    verdicts = [x.misreading for x in summaries if x.was_examined]
    found = list(filter(None, verdicts))
    return found[0] if 3 * len(found) > 2 * len(verdicts) else None


def _clipping(
    radar: Radar, summaries: Sequence[FrameSummary], is_saturated: Mask
) -> Iterator[Trouble]:
    shares = np.mean([x.clipped for x in summaries], axis=0)
    if is_saturated.any() and np.median(shares) < shares.max() / 10:
        names = " and ".join(f"RX{n}" for n in np.compress(is_saturated, radar.settings.rx_indices))
        yield Trouble(
            "clipping",
            f"{names} {'is' if is_saturated.sum() == 1 else 'are'} saturated: "
            f"{shares[is_saturated].mean():.0%} of the samples there are clipped, which makes "
            "false targets. Lower the RX gain, the last value of profileCfg, and check for metal "
            "before that antenna and the ribbon cable.",
            is_fatal=True,
        )
    elif is_saturated.any() or shares.mean() > _CLIPPED_SHARE:
        yield Trouble(
            "clipping",
            f"{shares.mean():.1%} of the samples are clipped, which makes false targets. Lower the "
            "RX gain, the last value of profileCfg, or move strong reflectors away.",
            is_fatal=bool(is_saturated.any()),
        )


def _interference(summaries: Sequence[FrameSummary]) -> Iterator[Trouble]:
    count = sum(x.interfered_chirps for x in summaries)
    share = count / sum(x.chirps for x in summaries)
    if count >= _LEAST_BURSTS and share > _INTERFERED_SHARE:
        is_fatal = share > _JAMMED_SHARE
        fate = "too many to cut out" if is_fatal else "which are cut out before recognition"
        yield Trouble(
            "interference",
            f"About {share:.0%} of the chirps have bursts of interference, {fate}. Turn other "
            "radars off or away, or give each a band of its own.",
            is_fatal,
        )


def _iq_order(radar: Radar, summaries: Sequence[FrameSummary], is_qi: bool) -> Iterator[Trouble]:
    if how := swapped_iq(radar, summaries):
        seen = "The TX's leakage lies" if how == "surely" else "The echoes lie"
        yield Trouble(
            "iq_order",
            f"{seen} at the far end of the ranges and not the near one, as when I and Q are "
            f"swapped. Give --iq-order {'iq' if is_qi else 'qi'}.",
            is_fatal=True,
        )


def _dead_channels(radar: Radar, summaries: Sequence[FrameSummary]) -> Iterator[Trouble]:
    """Gestures survive the loss of half the channels."""
    settings = radar.settings
    power = np.mean([x.channel_power for x in summaries], axis=0, dtype=float) + 1e-9
    is_fatal = bool(np.mean(power < power.max() * 10 ** (-_DEAD_DB / 10)) > 0.5)
    for kind, numbers, axis in (("RX", settings.rx_indices, 0), ("TX", settings.tx_order, 1)):
        mean = np.mean(power, axis=axis)
        below_db = 10 * np.log10(np.quantile(mean, 0.75, method="higher") / mean)
        is_weak = below_db > _DEAD_DB
        # A dead RX leaves under a count of noise. Where the weak are many and have more, they live.
        if kind == "RX" and is_weak.sum() == len(mean) - 1 > 1 and mean.min() > 1:
            yield Trouble(
                "strong_channel",
                f"RX{numbers[mean.argmax()]} is {np.median(below_db):.0f} dB stronger than the "
                "others, so no direction can be told. Check for metal before that antenna, and "
                "the ribbon cable.",
                is_fatal=True,
            )
            continue
        for index in np.flatnonzero(is_weak):
            yield Trouble(
                "dead_channel",
                f"{kind}{numbers[index]} is dead: {min(below_db[index], 99):.0f} dB weaker than "
                "the others. Check channelCfg, --lanes, the ribbon cable and the antenna.",
                is_fatal,
            )


def _array(radar: Radar, summaries: Sequence[FrameSummary]) -> Iterator[Trouble]:
    if (other := better_array(radar, np.concatenate([x.snapshots for x in summaries]))) is None:
        return
    stated, fitting = (",".join(map(str, x.settings.tx_order)) for x in (radar, other))
    if other.board != radar.board:
        kind = "board"
        seen = (
            f"The echoes fit the antennas of {other.board.name}, and not those of "
            f"{radar.board.name}. Give --board {other.board.name}"
        )
    elif len(set(other.settings.tx_order)) == 1:
        kind = "frame_shape"
        seen = (
            f"Every chirp comes from one TX, and not from {stated} in turn. Give the capture's "
            "own configuration"
        )
    else:
        kind = "tx_order"
        seen = f"The echoes fit the TX order {fitting}, and not {stated}. Give --tx-order {fitting}"
    yield Trouble(
        kind, f"{seen}; or if that is wrong, measure the board with calibrate --reflector.", True
    )
