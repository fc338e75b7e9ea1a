"""An event's confidence: the chance that it is right."""

import math

from mmgesture.errors import InputError

AGREEMENT = 0.4  # the least mean probability, over the agreeing steps, that a gesture is due

Calibration = tuple[float, float, float]  # a weight for each kind of evidence
UNCALIBRATED: Calibration = (1.0, 0.0, 0.0)


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not 0 < threshold <= 1:
        raise InputError(f"the threshold is {threshold}, but must be above 0 and at most 1.")


def evidence(probability: float, agreement: float) -> tuple[float, float, float]:
    """`probability` is the networks' own, that a gesture is due and that it is this one."""
    bounded = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(bounded / (1 - bounded)), 4 * (agreement - 0.6), 1.0


def confidence(probability: float, agreement: float, calibration: Calibration) -> float:
    odds = sum(x * y for x, y in zip(evidence(probability, agreement), calibration, strict=True))
    return (1 + math.tanh(odds / 2)) / 2
