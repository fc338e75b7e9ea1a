"""Whether the echoes fit the antennas and the TX order that a radar is said to have.

One reflector's echo is a plane wave on the true array. So is the ratio of two such echoes, in which
the errors of a board that was never calibrated cancel.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache

import numpy as np

from mmgesture.arrays import Complexes
from mmgesture.formats.board_file import board_names, load_board
from mmgesture.radar.board import Board
from mmgesture.radar.radar import Radar

_LEAST_CHANNELS = 6  # fewer fit nearly any array
_MOST_ECHOES = 12
_RIPPLE = 0.2  # rms, in nepers; two reflectors in one cell make the channels' amplitudes differ
_SAME_ECHO = 0.97
_IN_VIEW = 0.9, 0.75  # sines of azimuth and elevation
# A misfit is the share of an echo's power that no plane wave explains.
_SOUND_MISFIT, _LEAST_MISFIT = 0.08, 0.04


def better_array(radar: Radar, snapshots: Complexes) -> Radar | None:
    """The radar with another board or TX order, if (cell, channel) clearly fit that better."""
    if snapshots.shape[1] < _LEAST_CHANNELS:
        return None
    echoes = _single_echoes(snapshots)
    if not len(echoes) or (own := _misfit(radar, echoes)) < _SOUND_MISFIT:
        return None
    # Half the misfit, and less with few echoes, which a board's errors can fit to another array.
    best, limit = None, (own + _LEAST_MISFIT) / (1.75 + 1.1 / len(echoes)) - _LEAST_MISFIT
    for other in _others(radar):
        # An elevation is one more number to fit with.
        handicap = _LEAST_MISFIT * (_has_height(other) and not _has_height(radar))
        if (misfit := _misfit(other, echoes, limit) + handicap) < limit:
            best, limit = other, misfit - 0.005
    return best


def _single_echoes(snapshots: Complexes) -> Complexes:
    """The phases of cells that seem to hold one reflector each, from different directions."""
    if not len(snapshots):
        return snapshots
    levels = np.log(np.abs(snapshots) + 1e-9)
    levels -= levels.mean(axis=1, keepdims=True)
    ripple = (levels - np.median(levels, axis=0)).std(axis=1)
    order = np.argsort(ripple)[: np.sum(ripple < _RIPPLE)]
    phases = np.exp(1j * np.angle(snapshots[order]))
    is_same = np.abs(phases @ phases.conj().T) > _SAME_ECHO * phases.shape[1]
    return np.asarray(phases[~np.tril(is_same, -1).any(axis=1)][:_MOST_ECHOES])


def _misfit(radar: Radar, echoes: Complexes, limit: float = np.inf) -> float:
    """That of the echoes plus that of their ratios. It is not worked out beyond the limit."""
    in_view, anywhere = _plane_waves(radar)
    factors = np.exp(1j * np.angle(radar.channel_factors)).astype(np.complex64)
    misfit = 1 - np.mean(np.abs((echoes * factors) @ in_view).max(axis=1) ** 2)
    if misfit < limit and len(echoes) > 1:
        one, other = np.triu_indices(len(echoes), 1)
        ratios = echoes[one] * echoes[other].conj()
        misfit += 1 - np.mean(np.abs(ratios @ anywhere).max(axis=1) ** 2)
    return float(misfit)


@lru_cache(32)
def _plane_waves(radar: Radar) -> tuple[Complexes, Complexes]:
    """(channel, direction): beams within the antennas' view, and over a whole period."""
    positions = radar.channel_positions * radar.spacing

    def beams(limits: tuple[float, float]) -> Complexes:
        across, down = (
            np.exp(-1j * np.pi * np.outer(x, np.linspace(-limit, limit, 1 + 10 * int(np.ptp(x)))))
            for x, limit in zip(positions.T, limits, strict=True)
        )
        weights = across[:, :, None] * (down[:, None] / len(positions))
        return np.asarray(weights.reshape(len(positions), -1), np.complex64)

    return beams(_IN_VIEW), beams((1, 1))


def _others(radar: Radar) -> Iterator[Radar]:
    """With one mistake undone. Of those that are alike, the likeliest comes first."""
    settings, own = radar.settings, radar.board
    orders = [*itertools.permutations(settings.tx_order), settings.tx_order[:1] * settings.tx_count]
    for order in dict.fromkeys(orders):
        if order != settings.tx_order and not radar.encoding.tx_codes:
            yield replace(radar, settings=replace(settings, tx_order=order))
    is_60_ghz = settings.start_frequency_hz < 70e9
    seen = {(own.tx, own.rx)}
    for board in sorted(
        _boards(), key=lambda x: (("6843" in x.name) != is_60_ghz, x.lanes != radar.layout.lanes)
    ):
        fits = len(board.rx) == len(own.rx) and len(board.tx) > max(settings.tx_order)
        if fits and (board.tx, board.rx) not in seen:
            seen.add((board.tx, board.rx))
            # A measured calibration has already undone the true board's signs.
            signs = own.rx_signs if radar.calibration else board.rx_signs
            other = replace(radar, board=board.model_copy(update={"rx_signs": signs}))
            # Raising a TX out of the row would explain any phase that it has, as an elevation.
            if np.ptp(other.rx_positions[:, 1]) or _has_height(radar) or not _has_height(other):
                yield other


def _has_height(radar: Radar) -> bool:
    return bool(np.ptp(radar.channel_positions[:, 1]))


@cache
def _boards() -> list[Board]:
    return list(map(load_board, board_names()))
