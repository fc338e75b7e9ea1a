"""Several radars watching one scene, to test tracking against physics it was not written from.

It builds on `second_simulator` and shares nothing with `mmgesture`. Keep it that way: never train
on it, and never tune either one to match the other.

Axes are the first radar's: y outward, x to its right, z up. Times are on its clock. The performer
faces -y, so their left is +x.
"""

import struct
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import second_simulator as single
from scipy.io import savemat
from second_simulator import ADC_START_US, LIGHT_MPS, PATH_STEP_S, _phasor, _progress
from textbook import ANTENNAS

STROKES = ("push", "pull", "swipe_left", "swipe_right")
GESTURES = (*STROKES, "circle", "semicircle", "letter_l", "letter_z")
KINDS = ("gestures", "wave", "line", "fast", "two_hands", "crossing", "fingertip", "still")
# Corners on a page lying before the performer: (to their right, toward the radar).
CORNERS = {
    "push": [(0, -0.5), (0, 0.5)],
    "pull": [(0, 0.5), (0, -0.5)],
    "swipe_left": [(0.6, 0), (-0.6, 0)],
    "swipe_right": [(-0.6, 0), (0.6, 0)],
    "letter_l": [(-0.35, 0.45), (-0.35, -0.45), (0.4, -0.45)],
    "letter_z": [(-0.45, 0.4), (0.45, 0.4), (-0.45, -0.4), (0.45, -0.4)],
}
POSE_KEYS = {
    "nothing": (),
    "yaw": ("yaw_deg", "pitch_deg"),
    "pose": ("x_m", "y_m", "z_m", "yaw_deg", "pitch_deg"),
}
FIELDS = ("board", "tx_order", "start_ghz", "slope_mhz_per_us", "samples", "rate_ksps", "idle_us",
          "ramp_us", "loops", "frame_s", "q_first")  # fmt: skip
RADARS = {
    "aop": ("iwr6843aop", (0, 1, 2), 60, 79.987, 128, 8000, 300, 50, 64, 0.1, True),
    "cascade": ("mmwcas", tuple(range(11, -1, -1)), 77, 79.999, 128, 8000, 5, 40, 64, 0.1, False),
    "awr1642": ("awr1642", (0, 1), 77, 99.987, 64, 2000, 120, 39.5, 64, 0.05, False),
    "isk": ("iwr6843isk", (0, 2, 1), 60, 62.5, 96, 2400, 133, 47, 48, 0.066667, True),
}
CHIPS = ("master", "slave1", "slave2", "slave3")
# TI lists these without directions; they are read as (column, row), like the single chips' tables.
CASCADE = (
    [(11, 6), (10, 4), (9, 1), *((column, 0) for column in range(32, -1, -4))],
    [(first + n, 0) for first in (11, 50, 46, 0) for n in range(4)],
    [1] * 16,
)
LOOPS_PER_BLOCK = 8  # beat frequencies are renewed this often, so a fast hand crosses range bins
ARM_POINTS = 14  # `_body` lists the hand's seven scatterers, the arm's seven, then the trunk's


@dataclass(frozen=True)
class Truth:
    captures: list
    rig: Path
    poses: list
    start_s: list
    duration_s: float
    gestures: list  # (name, start_s, end_s, hand)
    _grid_s: np.ndarray = field(repr=False)
    _paths_m: list = field(repr=False)

    def position_m(self, times_s, hand=0):
        """(n, 3): the centre of the palm, or the fingertip in a "fingertip" scene."""
        return _sample(times_s, self._grid_s, self._paths_m[hand])

    def velocity_mps(self, times_s, hand=0):
        return _sample(times_s, self._grid_s, np.gradient(self._paths_m[hand], PATH_STEP_S, axis=0))


def write_rig_scene(
    folder, seed, *, kind="gestures", radars=("aop", "cascade"), baseline_m=0.45, distance_m=0.8,
    yaw_deg=None, start_s=None, drift_ppm=0.0, given="yaw", gestures=8, blocked=None,
):  # fmt: skip
    """Write a capture and a configuration for each radar, and `rig.toml`; return the Truth.

    `start_s` is one time for all later radars, or one for each. A positive `drift_ppm` makes their
    frames longer. `given` is how much of the poses the rig file tells. `gestures` is a count or
    names. `blocked` is (radar index, from_s). A seed gives the same performance to any radars.
    """
    if kind not in KINDS or given not in POSE_KEYS or len(radars) not in (2, 3):
        raise ValueError(f"need a kind in {KINDS}, given in {tuple(POSE_KEYS)} and 2 or 3 radars")
    scene_rng, rig_rng, *radar_rngs = np.random.default_rng(seed).spawn(2 + len(radars))
    poses = _poses(rig_rng, baseline_m, distance_m, yaw_deg)[: len(radars)]
    if start_s is None:
        start_s = rig_rng.uniform(-0.3, 0.3, len(radars) - 1)
    starts_s = [0.0, *np.broadcast_to(start_s, len(radars) - 1).astype(float).tolist()]
    lead_s = max(1.0, np.ceil(-min(starts_s)))  # the scene is there before the earliest radar
    scene = _scene(scene_rng, kind, gestures, np.array([baseline_m / 2, distance_m, 0]), lead_s)

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    captures, tables = [], []
    for index, (name, pose, rng) in enumerate(zip(radars, poses, radar_rngs, strict=True)):
        radar = _radar(rng, name, pose)
        stretch = 1 + 1e-6 * drift_ppm * (index > 0)
        frames = int((scene.duration_s - starts_s[index]) / (radar.frame_s * stretch))
        chirps = np.arange(radar.loops * len(radar.tx_order))
        chirp_s = chirps * (radar.idle_us + radar.ramp_us) * 1e-6 + radar.idle_us * 1e-6
        own_s = np.arange(frames)[:, None] * radar.frame_s + chirp_s + radar.middle_s
        blocked_s = blocked[1] if blocked and blocked[0] == index else np.inf
        counts = _record(rng, radar, scene, starts_s[index] + stretch * own_s, blocked_s)
        write = _write_cascade if name == "cascade" else _write_single
        capture, files = write(rng, radar, folder / f"radar{index}", frames, counts)
        captures.append(capture)
        lines = [f'{key} = "{path.relative_to(folder).as_posix()}"' for key, path in files.items()]
        lines += [f'board = "{radar.board}"', *(f"{key} = {pose[key]}" for key in POSE_KEYS[given])]
        tables.append("\n".join(["[[radar]]", *lines, ""]))
    rig = folder / "rig.toml"
    rig.write_text("\n".join(tables))
    return Truth(
        captures, rig, poses, starts_s, scene.duration_s, scene.truth, scene.grid_s, scene.tracked_m
    )


def _sample(times_s, grid_s, values):
    return np.column_stack([np.interp(times_s, grid_s, axis) for axis in values.T])


def _poses(rng, baseline_m, distance_m, yaw_deg):
    aimed_deg = -np.degrees(np.arctan2(baseline_m / 2, distance_m)) * rng.uniform()
    height_m = rng.uniform(0.28, 0.4)
    pitch_deg = -np.degrees(np.arctan2(height_m, distance_m)) * rng.uniform(0.7, 1)
    rows = [
        (0, 0, 0, 0, 0),
        (baseline_m, 0, 0, aimed_deg if yaw_deg is None else yaw_deg, 0),
        (baseline_m / 2, 0, height_m, rng.uniform(-4, 4), pitch_deg),
    ]
    return [dict(zip(POSE_KEYS["pose"], map(float, row), strict=True)) for row in rows]


def _stand(rng, centre_m):
    """A new person whose hand works about `centre_m`."""
    person = single._person(rng)
    person.shoulder_m = person.shoulder_m - person.centre_m + centre_m
    person.centre_m = centre_m
    person.offsets_m[:7] -= person.offsets_m[:7].mean(0)  # so that the path is the palm's centre
    person.stroke_m = rng.uniform(0.2, 0.32)
    person.points = len(person.offsets_m)
    return person


def _pair(rng, middle_m, apart_m, *, one_person):
    """The owners of two hands; hand 0 is on the -x side."""
    half_m = np.array([apart_m / 2, 0 if one_person else rng.uniform(-0.08, 0.08), 0])
    first, second = _stand(rng, middle_m - half_m), _stand(rng, middle_m + half_m)
    if one_person:
        neck_m = first.shoulder_m * [0, 1, 1] + middle_m * [1, 0, 0]
        trunk_m = first.offsets_m[ARM_POINTS:]
        trunk_m[:, 0] += 0.18 - trunk_m[:, 0].mean()
        first.side, first.shoulder_m = -1, neck_m - [0.18, 0, 0]
        other_arm = {"side": 1, "shoulder_m": neck_m + np.array([0.18, 0, 0]), "points": ARM_POINTS}
        own = {key: vars(second)[key] for key in ("centre_m", "offsets_m", "glint_rad")}
        second = SimpleNamespace(**vars(first) | other_arm | own)
    return [first, second]


def _shape(rng, person, name):
    """One gesture, every PATH_STEP_S, about the middle of the working space."""
    if name in CORNERS:
        corners = CORNERS[name] + rng.normal(0, 0.035, (len(CORNERS[name]), 2))
        leg_s = person.stroke_s * (1 if name in STROKES else 0.75)
        page = corners[:1]
        for leg in np.diff(corners, axis=0):
            u = _progress(rng, leg_s * rng.uniform(0.85, 1.15))[:, None]
            # A leg starts before the last has ended, which rounds the corner.
            overlap = min(len(page) - 1, int(len(u) * rng.uniform(0.1, 0.3)))
            page = np.pad(page, [(0, len(u) - overlap), (0, 0)], "edge")
            page[-len(u) :] += u * leg + 4 * u * (1 - u) * rng.normal(0, 0.03, 2)
        if name.startswith("swipe"):  # the arm pivots, so a swipe bulges toward the radar
            page[:, 1] -= rng.uniform(0.05, 0.4) * page[:, 0] ** 2
    elif name in ("circle", "semicircle"):
        whole = name == "circle"
        u = _progress(rng, person.circle_s * rng.uniform(0.85, 1.15) * (1 if whole else 0.7))
        if whole:
            turns = rng.uniform() + rng.choice([-1, 1]) * rng.uniform(0.92, 1.1) * u
        else:
            turns = 0.25 - rng.uniform(0.45, 0.55) * (u - 0.5)
        radius = (0.42 if whole else 0.55) * (1 + rng.uniform(-0.2, 0.2) * (u - 0.5))
        ring = radius * np.exp(2j * np.pi * turns) - (0 if whole else 0.25j)
        page = np.column_stack([ring.real * rng.uniform(0.9, 1.2), ring.imag])
    else:
        raise ValueError(f"gestures must be among {GESTURES}, not {name!r}")
    flat = -(page @ [1, 1j]) * person.stroke_m * rng.uniform(0.85, 1.15)
    z_m = flat.imag * person.pitch_rad + flat.real * rng.normal(0, 0.08)
    flat *= np.exp(1j * (0.7 * person.yaw_rad + rng.normal(0, 0.05)))  # nobody stands quite square
    return np.column_stack([flat.real, flat.imag, z_m])


def _retime(path_m, duration_s):
    steps = np.linspace(0, len(path_m) - 1, round(duration_s / PATH_STEP_S) + 1)
    return _sample(steps, np.arange(len(path_m)), path_m)


def _speed_mps(path_m):
    return np.linalg.norm(np.diff(path_m, axis=0), axis=1) / PATH_STEP_S


def _chain(rng, moves, drift_mps, first_s, hand=0):
    """Join (name, path) moves by pauses and unhurried repositioning; give the path and truth."""
    pieces, truth = [], []

    def hold(position_m, duration_s):
        pieces.append(np.tile(position_m, (round(duration_s / PATH_STEP_S), 1)))

    for name, move_m in moves:
        if pieces:
            here_m = pieces[-1][-1]
            gap_m = move_m[0] - here_m
            u = np.arange(0, 1, PATH_STEP_S / (0.7 + np.linalg.norm(gap_m) / drift_mps))
            travelled = np.cumsum(np.minimum(np.sin(np.pi * u), 0.7) ** 2)
            pieces.append(here_m + np.outer(travelled / travelled[-1], gap_m))
        hold(move_m[0], rng.uniform(0.4, 0.8) if truth else first_s)
        start_s = sum(map(len, pieces)) * PATH_STEP_S
        truth.append((name, round(start_s, 3), round(start_s + len(move_m) * PATH_STEP_S, 3), hand))
        pieces.append(move_m)
        hold(move_m[-1], rng.uniform(0.5, 0.9))
    return np.concatenate(pieces), truth


def _names(rng, gestures, choices):
    if not isinstance(gestures, int | np.integer):
        return list(gestures)
    rounds = range(0, gestures, len(choices))
    return [str(name) for _ in rounds for name in rng.permutation(choices)][:gestures]


def _one_hand(rng, kind, gestures, person):
    moves = []
    for name in _names(rng, gestures, GESTURES if kind == "gestures" else STROKES):
        move_m = _shape(rng, person, name)
        span_m = np.linalg.norm(move_m[-1] - move_m[0])
        if kind == "fast":
            move_m *= rng.uniform(0.36, 0.44) / span_m
            move_m = _retime(
                move_m, (len(move_m) - 1) * PATH_STEP_S * _speed_mps(move_m).max() / 2.5
            )
        if kind == "fingertip":
            move_m = _retime((move_m - move_m[0]) * 0.02 / span_m, rng.uniform(0.25, 0.45))
        else:
            move_m += rng.normal(0, 0.012, 3)
        moves.append((name, person.centre_m + move_m))
    if not moves:
        raise ValueError('no gestures to perform; use kind="still"')
    drift_mps = 0.015 if kind == "fingertip" else 1.2 * person.drift_mps
    return [_chain(rng, moves, drift_mps, rng.uniform(1.2, 1.8))]


def _two_hands(rng, gestures, middle_m):
    one_person = rng.uniform() < 0.5
    names = rng.choice(GESTURES, 2).tolist() if np.ndim(gestures) == 0 else gestures
    while True:  # until the hands keep their distance
        apart_m = rng.uniform(0.42, 0.6) if one_person else rng.uniform(0.72, 0.9)
        people = _pair(rng, middle_m, apart_m, one_person=one_person)
        acts = []
        for hand, (person, name) in enumerate(zip(people, names, strict=True)):
            move = name, person.centre_m + _shape(rng, person, name)
            acts.append(_chain(rng, [move], None, rng.uniform(1.5, 1.8), hand))
        steps = np.arange(max(len(path_m) for path_m, _ in acts))
        first_m, second_m = (path_m.take(steps, 0, mode="clip") for path_m, _ in acts)
        if np.linalg.norm(first_m - second_m, axis=1).min() > 0.265:  # with room for the tremor
            return people, acts


def _crossing(rng, middle_m):
    """Opposite swipes on the arms of an X, whose meeting point they reach at different times."""
    people = _pair(rng, middle_m, 0.4, one_person=True)
    gap_m = rng.choice([-1, 1]) * np.array([0, rng.uniform(0.14, 0.2), -rng.uniform(0.04, 0.1)])
    slant, duration_s, acts = (
        rng.choice([-1, 1]) * rng.uniform(0.45, 0.55),
        rng.uniform(1.2, 1.8),
        [],
    )
    for hand, (name, way) in enumerate([("swipe_left", 1), ("swipe_right", -1)]):
        u = _progress(rng, duration_s * rng.uniform(0.92, 1.08)) - 0.5
        move_m = middle_m + way * gap_m / 2 + np.outer(u * rng.uniform(0.46, 0.54), [way, slant, 0])
        acts.append(_chain(rng, [(name, move_m)], None, rng.uniform(1.5, 1.6), hand))
    return people, acts


def _wave(rng, t_s):
    hz = np.linspace(0.3, 0.8, 4)[:, None] + rng.uniform(0, 0.17, (4, 3))
    phase, weight = rng.uniform(size=(4, 3)), rng.uniform(0.3, 0.7, (4, 3))

    def path_m(t_s):
        swing = (weight * np.sin(2 * np.pi * (hz * t_s[:, None, None] + phase))).sum(1)
        return [0.22, 0.165, 0.035] * np.tanh(0.85 * swing / np.linalg.norm(weight, axis=0))

    rms_mps = np.sqrt(np.mean(_speed_mps(path_m(np.arange(0, 10, PATH_STEP_S))) ** 2))
    return path_m(t_s * 0.5 / rms_mps)


def _line(rng, t_s):
    heading_rad = rng.uniform(0, np.pi)
    cycles = rng.uniform(0.6, 1) * t_s + 0.15 * np.sin(rng.uniform(0.7, 1.5) * t_s)
    along_m = rng.uniform(0.03, 0.05) * np.sin(2 * np.pi * cycles)
    return np.outer(along_m, [np.cos(heading_rad), np.sin(heading_rad), 0])


def _scene(rng, kind, gestures, middle_m, lead_s):
    middle_m = middle_m + middle_m[1] * rng.uniform(-1, 1, 3) * [0.05, 0.03, 0.06]
    people, acts = [_stand(rng, middle_m)], []
    room_m, room_strength = single._room(rng, people[0])
    clear = np.linalg.norm(room_m - middle_m, axis=1) > 0.6  # no furniture where the people are
    clear[-1] = False  # the leakage, which each radar has for itself
    if kind == "two_hands":
        people, acts = _two_hands(rng, gestures, middle_m)
    elif kind == "crossing":
        people, acts = _crossing(rng, middle_m)
    elif kind in ("gestures", "fast", "fingertip"):
        acts = _one_hand(rng, kind, gestures, people[0])
    duration_s = round(
        max((len(path_m) * PATH_STEP_S + 0.7 for path_m, _ in acts), default=10.0), 3
    )
    steps = np.arange(-round(lead_s / PATH_STEP_S), round((duration_s + 0.1) / PATH_STEP_S))
    grid_s = steps * PATH_STEP_S
    if acts:
        paths_m = [path_m.take(steps, 0, mode="clip") for path_m, _ in acts]
    elif kind == "still":
        paths_m = [np.tile(people[0].shoulder_m - [0, 0.3, 0.35], (len(steps), 1))]  # in the lap
    else:
        paths_m = [middle_m + (_wave if kind == "wave" else _line)(rng, grid_s)]
    shake_m = np.zeros((len(people), len(steps), 3))
    for low_hz, high_hz, size_m in [(0.1, 0.4, 2.5e-3), (0.5, 1.5, 6e-4), (7, 11, 6e-5)]:
        hz, phase = rng.uniform(low_hz, high_hz, (2, len(people), 1, 3))
        steadiness = {"still": 0.1, "fingertip": 0.35}.get(kind, 1)
        shake_m += steadiness * size_m * np.sin(2 * np.pi * hz * grid_s[:, None] + 100 * phase)
    palms_m = tracked_m = list(paths_m + shake_m)
    finger = None
    if kind == "fingertip":  # the finger points at the rig from a hand that stays behind it
        back_m = np.array([0, rng.uniform(0.08, 0.1), -0.02])
        palms_m = [middle_m + back_m + shake_m[0]]
        people[0].centre_m, people[0].shoulder_m = middle_m + back_m, people[0].shoulder_m + back_m
        finger = np.sqrt(rng.uniform(0.7e-4, 2e-4) * np.array([1, 0.6, 0.6]))
    return SimpleNamespace(
        people=people, palms_m=palms_m, tracked_m=tracked_m, finger=finger, grid_s=grid_s,
        duration_s=duration_s, room_m=room_m[clear], room_strength=room_strength[clear],
        truth=sorted((row for _, rows in acts for row in rows), key=lambda row: row[1]),
    )  # fmt: skip


def _scatterers(scene, radar, t_s):
    """Positions (chirp, point, xyz) and root cross-sections (chirp, point) of all that moves."""
    bodies, palms_m = [], []
    for person, path_m in zip(scene.people, scene.palms_m, strict=True):
        points_m, strength = single._body(person, path_m, t_s - scene.grid_s[0])
        bodies.append((points_m[:, : person.points], strength[:, : person.points]))
        palms_m.append(points_m[:, :7].mean(1, keepdims=True))
    if scene.finger is not None:
        tip_m = _sample(t_s, scene.grid_s, scene.tracked_m[0])[:, None]
        joints_m = tip_m + np.array([[0], [0.3], [0.55]]) * (palms_m[0] - tip_m)
        bodies.append((joints_m, np.tile(scene.finger, (len(t_s), 1))))
    points_m, strength = (np.concatenate(part, 1) for part in zip(*bodies, strict=True))
    # A hand is many wavelengths wide, so it shades what lies behind it.
    rays_m = points_m - radar.origin_m
    range_m2 = np.einsum("cpi,cpi->cp", rays_m, rays_m)
    for palm_m in palms_m:
        palm_range_m = np.linalg.norm(palm_m - radar.origin_m, axis=2)
        along_m = np.einsum("cpi,ci->cp", rays_m, palm_m[:, 0] - radar.origin_m) / palm_range_m
        miss_m2 = palm_range_m**2 * (1 - along_m**2 / range_m2)
        behind = np.clip((along_m - palm_range_m - 0.06) / 0.06, 0, 1)
        strength = strength * (1 - 0.7 * behind * np.exp(-miss_m2 / 0.05**2))
    return points_m, strength


def _radar(rng, name, pose):
    radar = SimpleNamespace(**dict(zip(FIELDS, RADARS[name], strict=True)))
    cascade = name == "cascade"
    tx, rx, signs = map(np.array, CASCADE if cascade else ANTENNAS[radar.board])
    # Single chips are etched for the middle of the band. Columns run toward -x and rows toward -z.
    pitch_m = LIGHT_MPS / (76.8e9 if cascade else radar.start_ghz * 1e9 + 2e9) / 2
    centre = (tx.mean(0) + rx.mean(0)) / 2  # the pose is that of the array's phase centre
    radar.tx_m, radar.rx_m = (centre - tx[list(radar.tx_order)]) * pitch_m, (centre - rx) * pitch_m
    radar.middle_s = ADC_START_US * 1e-6 + radar.samples / 2 / (radar.rate_ksps * 1e3)
    radar.origin_m = np.array([pose["x_m"], pose["y_m"], pose["z_m"]])
    yaw, pitch = np.radians([pose["yaw_deg"], pose["pitch_deg"]])
    right = [np.cos(yaw), -np.sin(yaw), 0]
    ahead = [np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), np.sin(pitch)]
    radar.axes = np.array([right, ahead, np.cross(right, ahead)])
    # The package's antennas see as wide in elevation as in azimuth, at a cost in gain.
    radar.narrowing = 0 if name == "aop" else 2.5
    gain = rng.uniform(450, 1000) * (0.5 if name == "aop" else 1)
    # Four chips on one board share no phase until calibrated, and their feeds differ in length.
    shape = (len(tx), len(rx), 1)
    phase_rad = rng.uniform(-np.pi, np.pi, shape) if cascade else rng.normal(0, 0.1, shape)
    late_bins = rng.normal(0, 0.1 * cascade, shape)
    late_bins -= late_bins[radar.tx_order[0], 0]
    phase_rad = phase_rad + 2 * np.pi * late_bins * np.arange(radar.samples) / radar.samples
    radar.channels = gain * signs[:, None] * np.exp(rng.normal(0, 0.06, shape) + 1j * phase_rad)
    return radar


def _echoes(radar, points_m, strength):
    """Yield each chip's beat signal (loop, TX slot, RX, sample), as in `second_simulator._echo`."""
    slots, count = len(radar.tx_order), points_m.shape[1]
    slope_hz_per_s, rate_hz = radar.slope_mhz_per_us * 1e12, radar.rate_ksps * 1e3
    middle_hz = radar.start_ghz * 1e9 + slope_hz_per_s * radar.middle_s
    own_m = radar.axes @ (points_m - radar.origin_m).reshape(-1, 3).T
    x, y, z = own_m.reshape(3, radar.loops, slots, 1, count)

    def flight_s(antennas_m):
        return (
            np.sqrt((x - antennas_m[..., :1]) ** 2 + y**2 + (z - antennas_m[..., 1:]) ** 2)
            / LIGHT_MPS
        )

    range_m2 = x**2 + y**2 + z**2
    pattern = np.maximum(y, 0) ** 2 / range_m2 * (1 - z**2 / range_m2) ** radar.narrowing
    level = np.broadcast_to(strength, points_m.shape[:2]).reshape(x.shape) * pattern
    level = (level / (range_m2 + 0.15**2)).astype(np.float32)  # 1/R^2 levels off close by
    out_s = flight_s(radar.tx_m[:, None])
    sample_s = (np.arange(radar.samples) - radar.samples / 2) / rate_hz
    blocks = radar.loops // LOOPS_PER_BLOCK
    for rx_m in radar.rx_m.reshape(-1, 4, 2):
        delay_s = out_s + flight_s(rx_m)
        weights = level * _phasor(delay_s * (middle_hz - slope_hz_per_s / 2 * delay_s))
        beat_hz = slope_hz_per_s * delay_s.reshape(blocks, -1, count).mean(1)[..., None]
        # The receiver's two high-pass corners and its anti-alias filter.
        response = 1 / ((1 + 175e3 / (1j * beat_hz)) * (1 + 350e3 / (1j * beat_hz)))
        response /= np.sqrt(1 + (beat_hz / (0.9 * rate_hz)) ** 60)
        response[abs(response) < 1e-9] = 0  # subnormal floats would slow the product
        tones = response.astype(np.complex64) * _phasor(beat_hz * sample_s)
        yield (weights.reshape(blocks, -1, count) @ tones).reshape(radar.loops, slots, 4, -1)


def _record(rng, radar, scene, times_s, blocked_s):
    """Yield int16 (loop, TX slot, RX, sample, I or Q), frame by frame and chip by chip."""
    chips = len(radar.rx_m) // 4
    channels = np.split(radar.channels[list(radar.tx_order)].astype(np.complex64), chips, 1)
    channels = [np.ascontiguousarray(part) for part in channels]
    offsets = (rng.normal(0, 30, (chips, 4, 1, 2)) @ [1, 1j]).astype(np.complex64)  # of the ADCs

    def fixed(points_m, strength):
        leak_m = radar.origin_m + 0.04 * radar.axes[1]  # TX to RX coupling, just off the board
        points_m = np.tile(np.vstack([points_m, leak_m]), (times_s.shape[1], 1, 1))
        echoes = zip(
            _echoes(radar, points_m, np.r_[strength, 0.04]), channels, offsets, strict=True
        )
        return [echo[0] * gain + offset for echo, gain, offset in echoes]

    room = fixed(scene.room_m, scene.room_strength)
    plate_m = rng.uniform([-0.08, 0.15, -0.08], [0.08, 0.2, 0.08], (4, 3))
    obstacle = fixed(radar.origin_m + plate_m @ radar.axes, np.full(4, 0.15))
    # Fresh noise would cost more than the echo; two random slices of a bank do as well.
    words = 2 * radar.loops * room[0].size
    bank = rng.standard_normal(5 * words, np.float32) * (rng.uniform(12, 30) / 2**0.5)
    for t_s in times_s:
        hidden = t_s[:: len(radar.tx_order)] >= blocked_s
        for chip, beat in enumerate(_echoes(radar, *_scatterers(scene, radar, t_s))):
            beat *= channels[chip]
            beat += room[chip]
            beat[hidden] = obstacle[chip]
            adc = beat.reshape(-1).view(np.float32)
            for offset in rng.integers(0, 4 * words, 2):
                adc += bank[offset : offset + words]
            np.rint(adc, out=adc).clip(-32768, 32767, out=adc)
            yield adc.astype("<i2").reshape(*beat.shape, 2)


def _write_single(_rng, radar, stem, frames, counts):
    capture, config = stem.with_suffix(".bin"), stem.with_suffix(".cfg")
    config.write_text(single._cfg_text(radar, frames))
    lanes = [1, 3, 0, 2] if radar.q_first else [0, 2, 1, 3]  # I Q I Q to Q Q I I, or I I Q Q
    with capture.open("wb") as file:
        for frame in counts:
            file.write(frame.reshape(-1, 4).take(lanes, 1))
    return capture, {"config": config}


def _write_cascade(rng, radar, folder, frames, counts):
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        files = [stack.enter_context((folder / f"{c}_0000_data.bin").open("wb")) for c in CHIPS]
        for index, frame in enumerate(counts):  # RX varies fastest; an I Q pair moves as one word
            files[index % 4].write(np.ascontiguousarray(frame.view("<i4").swapaxes(2, 3)))
    width, height = 8 * radar.samples, 12 * radar.loops
    size = 2 * width * height
    # The capture board stamps frames from its own boot, which says nothing about other radars.
    stamps_us = rng.uniform(1e8, 9e8) + np.arange(frames) * radar.frame_s * 1e6
    index = struct.pack("<4IQ", 0x746B6362, 1, 0, frames, frames * size)
    for n, stamp_us in enumerate((stamps_us + rng.normal(0, 8, frames)).astype(int)):
        layout = (0x6469, 1, 1, width, height, 2 * width, 0, 0, 0)
        index += struct.pack("<HHIHH4IIQQ", *layout, size, stamp_us, n * size)
    for chip in CHIPS:
        (folder / f"{chip}_0000_idx.bin").write_bytes(index)
    config, calibration = folder / "Cascade_Capture.txt", folder / "calibration.mat"
    config.write_text(_studio_log(radar, frames))
    # TI's procedure: each channel's peak, at five times the bins, for a far reflector on boresight.
    reflector = np.exp(2j * np.pi * 43 * np.arange(radar.samples) / radar.samples)
    spectra = np.fft.fft(radar.channels * reflector * np.hanning(radar.samples), 5 * radar.samples)
    peaks = abs(spectra).argmax(2)
    result = {
        "RangeMat": peaks + 1.0,
        "PeakValMat": np.take_along_axis(spectra, peaks[..., None], 2)[..., 0],
        "Rx_fft": spectra.T,
    }
    params = {"Slope_MHzperus": radar.slope_mhz_per_us, "Sampling_Rate_sps": radar.rate_ksps * 1e3}
    savemat(calibration, {"calibResult": result, "params": params})
    return folder, {"config": config, "calibration": calibration}


def _studio_log(radar, frames):
    step_hz = 3.6e9 / 2**26
    start, slope = radar.start_ghz * 1e9 / step_hz, radar.slope_mhz_per_us * 1e6 / (900 * step_hz)
    ticks = [100 * us for us in (radar.idle_us, ADC_START_US, radar.ramp_us)]
    calls = [
        ("select_capture_device", "TDA2XX"), ("update_device_map", 15),
        ("select_chip_version", "AR1243"), ("ChannelConfig", 7, 15), ("AdcOutConfig", 2, 1),
        ("DataFmtConfig", 15, 2, 1, 0, 0), ("LaneConfig", 15),
        ("ProfileConfig", 0, round(start), *map(round, ticks), 0, 0, round(slope), 0, radar.samples,
         radar.rate_ksps, 0, 0, 48),
    ]  # fmt: skip
    for chip in range(4):  # Studio repeats the chirps for each chip without saying which
        for n, tx in enumerate(radar.tx_order):
            calls.append(("ChirpConfig", n, n, 0, 0, 0, 0, 0, (tx // 3 == chip) << tx % 3))
    period = round(radar.frame_s / 5e-9)
    calls += [("FrameConfig", 0, 11, frames, radar.loops, period, 0, 2 * radar.samples)] * 2
    calls += [("SensorStart",)] * 4
    return "".join(f"01-Jan-2024 12:00:00: API:{','.join(map(str, call))},0,\n" for call in calls)
