"""What a standing person does that is no gesture. Each action returns how long it takes."""

from collections.abc import Callable

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.simulation.puppet import HIP, LEFT, NECK, RIGHT, Puppet

_SIDES = ((LEFT, np.array([-1, 1, 1])), (RIGHT, np.array([1, 1, 1])))


def _between(puppet: Puppet, low: list[float], high: list[float]) -> Floats:
    return np.asarray(puppet.rng.uniform(low, high))


def _both(puppet: Puppet, right_m: Floats, duration_s: float, after_s: float = 0.0) -> float:
    """Both hands, to mirrored places."""
    for hand, mirror in _SIDES:
        target_m = right_m * mirror + puppet.rng.normal(0, 0.03, 3)
        puppet.go(hand, target_m, duration_s, after_s + puppet.rng.uniform(0, 0.1))
    return after_s + duration_s + 0.1


def _lean(puppet: Puppet, most_deg: float, duration_s: float, after_s: float = 0.0) -> float:
    angle = np.radians(puppet.rng.uniform(0.1, 1) * most_deg)
    trunk_m = puppet.rest_m[NECK, 2] * np.array([0, np.sin(angle), np.cos(angle)])
    return puppet.go(NECK, trunk_m, duration_s, after_s)


def _stride(puppet: Puppet, hz: float, swing_m: Floats, bob_m: float, after_s: float) -> float:
    rng = puppet.rng
    duration_s, lead = rng.uniform(1.8, 5), rng.choice([-1, 1])
    for hand, mirror in _SIDES:
        by_m = swing_m * mirror * mirror[0] * lead * rng.uniform(0.7, 1.2)
        puppet.swing(hand, by_m, hz, duration_s, after_s)
    puppet.swing(HIP, np.array([0, rng.uniform(0, 0.4), 1]) * bob_m, 2 * hz, duration_s, after_s)
    return puppet.swing(HIP, np.array([rng.uniform(0, 0.04), 0, 0]), hz, duration_s, after_s)


def _walk(puppet: Puppet) -> float:
    """On the spot."""
    swing_m = _between(puppet, [-0.08, 0.06, 0], [0.02, 0.35, 0.1])
    return _stride(puppet, puppet.rng.uniform(0.5, 1.2), swing_m, puppet.rng.uniform(0, 0.02), 0)


def _jog(puppet: Puppet) -> float:
    rng = puppet.rng
    _both(puppet, _between(puppet, [-0.12, 0.15, -0.4], [0.03, 0.35, -0.15]), rng.uniform(0.3, 0.8))
    swing_m = _between(puppet, [-0.14, 0.05, 0.02], [0, 0.2, 0.2])
    done_s = _stride(puppet, rng.uniform(0.9, 1.8), swing_m, rng.uniform(0.01, 0.05), 0.2)
    return _both(puppet, puppet.rest_m[RIGHT], rng.uniform(0.4, 0.9), done_s - 0.3)


def _pace(puppet: Puppet) -> float:
    """A few steps away, and back."""
    rng = puppet.rng
    away_m = _between(puppet, [-1.5, -1.2, 0], [1.5, 0.05, 0])
    duration_s = float(np.linalg.norm(away_m)) / rng.uniform(0.4, 1.1) + 0.5
    _stride(puppet, rng.uniform(0.7, 1), np.array([0, rng.uniform(0.03, 0.2), 0]), 0.015, 0)
    there_s = puppet.go(HIP, away_m, duration_s)
    return puppet.back(HIP, duration_s, there_s + rng.uniform(0, 1.5))


def _sit(puppet: Puppet) -> float:
    """Down, and up again."""
    rng, done_s = puppet.rng, 0.0
    seat_m = _between(puppet, [-0.03, -0.42, -0.48], [0.03, 0, -0.25])
    lap_m = _between(puppet, [-0.08, -0.25, -0.55], [0.1, 0.35, -0.35])
    for hip_m, hand_m in ((seat_m, lap_m), (puppet.rest_m[HIP], puppet.rest_m[RIGHT])):
        duration_s = rng.uniform(0.7, 1.8)
        bent_s = _lean(puppet, 45, duration_s * 0.6, done_s)
        _both(puppet, hand_m, duration_s * rng.uniform(0.3, 1), done_s + rng.uniform(0, duration_s))
        for hand, mirror in _SIDES:  # for balance
            by_m = _between(puppet, [-0.08, -0.15, 0], [0.08, 0.3, 0.1]) * mirror * rng.random()
            puppet.swing(hand, by_m, 0.5 / duration_s, duration_s, done_s)
        puppet.go(HIP, hip_m, duration_s, done_s + rng.uniform(0, 0.3))
        done_s = puppet.back(NECK, duration_s * 0.7, bent_s) + rng.uniform(0.8, 2.5)
    return done_s


def _lunge(puppet: Puppet) -> float:
    rng = puppet.rng
    out_s, back_s = rng.uniform(0.35, 1.4, 2)
    puppet.go(HIP, _between(puppet, [-0.1, 0, -0.45], [0.1, 0.3, -0.15]), out_s)
    _lean(puppet, 35, out_s)
    _both(puppet, _between(puppet, [-0.15, 0, -0.6], [0.08, 0.5, -0.3]), out_s)
    held_s = out_s + rng.uniform(0, 1)
    puppet.back(HIP, back_s, held_s)
    puppet.back(NECK, back_s, held_s)
    return _both(puppet, puppet.rest_m[RIGHT], back_s, held_s)


def _squat(puppet: Puppet) -> float:
    """With the arms held out."""
    rng = puppet.rng
    ahead_m = _between(puppet, [-0.12, 0.4, -0.2], [0.08, 0.62, 0.15])
    done_s = _both(puppet, ahead_m, rng.uniform(0.4, 1.2)) * rng.uniform(0.2, 1.3)
    down_s, up_s = rng.uniform(0.6, 1.4, 2)
    _lean(puppet, 35, down_s, done_s)
    done_s = puppet.go(HIP, _between(puppet, [0, -0.25, -0.65], [0, 0, -0.3]), down_s, done_s)
    done_s += rng.uniform(0, 0.8)
    puppet.back(NECK, up_s, done_s)
    done_s = puppet.back(HIP, up_s, done_s) + rng.uniform(-0.6, 0.5)
    return _drop(puppet, done_s)


def _drop(puppet: Puppet, after_s: float) -> float:
    """Both arms fall, and may swing through."""
    rng = puppet.rng
    done_s = _both(puppet, puppet.rest_m[RIGHT], rng.uniform(0.4, 1.1), after_s)
    through_m, hz = np.array([0, -rng.uniform(0, 0.2), 0]) * rng.integers(2), rng.uniform(0.6, 1)
    for hand, _ in _SIDES:
        puppet.swing(hand, through_m, hz, 0.55 / hz, done_s - 0.3)
    return done_s + 0.55 / hz


def _bend(puppet: Puppet) -> float:
    rng = puppet.rng
    puppet.go(HIP, _between(puppet, [-0.1, -0.2, -0.2], [0.1, 0, 0]), 1.0)
    done_s = _lean(puppet, 60, rng.uniform(0.6, 1.6)) + rng.uniform(0, 1.5)
    puppet.back(HIP, 1.0, done_s)
    return puppet.back(NECK, rng.uniform(0.7, 1.6), done_s)


def _stretch(puppet: Puppet) -> float:
    rng = puppet.rng
    angle = rng.uniform(0, np.pi / 2)
    out_m = np.array([0.6 * np.cos(angle), rng.uniform(-0.1, 0.3), 0.6 * np.sin(angle)])
    return _drop(puppet, _both(puppet, out_m, rng.uniform(0.7, 1.8)) + rng.uniform(0, 1.5))


def _fold_arms(puppet: Puppet) -> float:
    rng = puppet.rng
    folded_m = _between(puppet, [-0.35, 0.12, -0.3], [-0.15, 0.28, -0.05])
    return _drop(puppet, _both(puppet, folded_m, rng.uniform(0.5, 1.2)) + rng.uniform(0.3, 2))


def _touch_face(puppet: Puppet) -> float:
    """Or scratch the head, or drink."""
    rng = puppet.rng
    hand, mirror = _SIDES[rng.integers(2)]
    face_m = _between(puppet, [-0.2, 0.02, -0.05], [0, 0.2, 0.35]) * mirror
    up_s = rng.uniform(0.5, 1.3)
    puppet.swing(hand, np.array([0, rng.uniform(0, 0.15), 0]), 0.5 / up_s, up_s)
    puppet.go(hand, face_m, up_s)
    done_s = puppet.swing(
        hand, rng.normal(0, 0.012, 3), rng.uniform(2, 4), rng.uniform(0.3, 2), up_s
    )
    return puppet.back(hand, rng.uniform(0.5, 1.3), done_s)


EVERYDAY: dict[str, Callable[[Puppet], float]] = {
    "walk": _walk,
    "jog": _jog,
    "pace": _pace,
    "sit": _sit,
    "lunge": _lunge,
    "squat": _squat,
    "bend": _bend,
    "stretch": _stretch,
    "fold_arms": _fold_arms,
    "touch_face": _touch_face,
}
