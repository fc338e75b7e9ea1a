"""A second simulator, to test that a model has not learned the quirks of the first.

It shares no code and no parameters with `mmgesture.simulation`. Keep it that way: never train
on it, and never tune either one to match the other.

Axes: y outward, x to the radar's right, z up. The performer faces -y, so their left is +x.
"""

from pathlib import Path
from types import SimpleNamespace

import numpy as np

GESTURES = ("push", "pull", "swipe_left", "swipe_right", "clockwise", "anticlockwise")
LIGHT_MPS = 299_792_458.0
PATH_STEP_S = 0.002
LOOPS_PER_BLOCK = 16  # beat frequencies are renewed this often, so a fast hand crosses range bins
ADC_START_US = 6.0
# (column, row) in half wavelengths, seen from the scene: columns run toward -x, rows toward -z.
RX_GRID = [(0, 0), (1, 0), (2, 0), (3, 0)]
TX_GRID = {
    "awr1642": [(0, 0), (4, 0)],
    "awr1843": [(0, 1), (2, 0), (4, 1)],
    "iwr6843isk": [(0, 1), (2, 0), (4, 1)],
}


def write_scene(folder, seed, *, gestures=6, settings=None):
    """Write `scene.bin` and `scene.cfg`; return (bin_path, cfg_path, board_name, truth).

    `truth` lists (gesture, start_s, end_s); each run of six holds every gesture once.
    `gestures=0` is 15 s of sitting still. `settings` is None (drawn from the seed) or "ddf-ct".
    A seed gives the same person, movements and room under either.
    """
    if settings not in (None, "ddf-ct"):
        raise ValueError(f"settings must be None or 'ddf-ct', not {settings!r}")
    radar_rng, scene_rng, noise_rng = np.random.default_rng(seed).spawn(3)
    radar = _paper_radar() if settings else _random_radar(radar_rng)
    person = _person(scene_rng)
    room_m, room_strength = _room(scene_rng, person)
    path_m, truth = _perform(scene_rng, person, gestures)
    frames = int((len(path_m) - 1) * PATH_STEP_S / radar.frame_s)

    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    bin_path, cfg_path = folder / "scene.bin", folder / "scene.cfg"
    cfg_path.write_text(_cfg_text(radar, frames))

    chirps = radar.loops * len(radar.tx_order)
    chirp_s = np.arange(chirps) * (radar.idle_us + radar.ramp_us) * 1e-6
    # An uncalibrated board: each virtual channel has its own small gain and phase error.
    shape = (len(radar.tx_order), len(RX_GRID), 1)
    channels = np.exp(radar_rng.normal(0, 0.06, shape) + 1j * radar_rng.normal(0, 0.1, shape))
    # The level leaves a hand at 1 m some 30 to 50 dB above the noise after both FFTs.
    gain = (radar_rng.uniform(450, 1000) * channels).astype(np.complex64)
    static = _echo(radar, np.broadcast_to(room_m, (chirps, *room_m.shape)), room_strength)
    static = static * gain + np.complex64(complex(*radar_rng.normal(0, 30, 2)))  # ADC offset
    # Fresh noise would cost more than the echo; two random slices of a pool do as well.
    words = 2 * static.size
    pool = noise_rng.standard_normal(8 * words, np.float32) * (radar_rng.uniform(12, 30) / 2**0.5)

    with bin_path.open("wb") as file:
        for frame in range(frames):
            points_m, strength = _body(person, path_m, frame * radar.frame_s + chirp_s)
            adc = (_echo(radar, points_m, strength) * gain + static).ravel().view(np.float32)
            for offset in noise_rng.integers(0, 7 * words, 2):
                adc += pool[offset : offset + words]
            counts = np.rint(adc).clip(-32768, 32767).astype("<i2").reshape(-1, 4)
            # From I Q I Q to the two lanes' I I Q Q, or Q Q I I.
            file.write(counts.take([1, 3, 0, 2] if radar.q_first else [0, 2, 1, 3], 1).tobytes())
    return bin_path, cfg_path, radar.board, truth


def _paper_radar():
    # The paper gives resolutions and a 3999.48 MHz sweep; these timings reproduce them.
    return SimpleNamespace(
        board="awr1642", tx_order=(0, 1), start_ghz=77, slope_mhz_per_us=99.987, samples=128,
        rate_ksps=4000, idle_us=152, ramp_us=40, loops=128, frame_s=0.05, q_first=False,
    )  # fmt: skip


def _random_radar(rng):
    board = str(rng.choice(list(TX_GRID)))
    orders = [(0, 1)] if board == "awr1642" else [(0, 2), (0, 2, 1), (0, 1, 2)]
    tx_order = orders[rng.integers(len(orders))]
    start_ghz = 60 if board == "iwr6843isk" else 77
    samples = int(rng.choice([64, 96, 128, 192, 256]))
    loops = int(rng.choice([32, 48, 64, 96, 128]))
    while True:  # until the chip could run it
        frame_s = round(1 / rng.uniform(10.01, 29.9), 4)
        rate_ksps = int(rng.integers(2000, 6250 if board == "awr1642" else 10000))
        sampling_us = samples / rate_ksps * 1e3
        slope = round(LIGHT_MPS / (2e6 * rng.uniform(0.04, 0.119)) / sampling_us, 3)
        ramp_us = round(ADC_START_US + sampling_us + 1, 2)
        loop_s = LIGHT_MPS / (start_ghz * 1e9) / (4 * rng.uniform(1.6, 7.0))  # from top speed
        idle_us = round(loop_s * 1e6 / len(tx_order) - ramp_us, 2)
        velocity_bin_mps = LIGHT_MPS / (start_ghz * 1e9) / (2 * loops * loop_s)
        sweep_fits = slope <= 100 and slope * ramp_us <= 4000
        frame_fits = idle_us >= 7 and loops * loop_s <= 0.9 * frame_s
        if sweep_fits and frame_fits and velocity_bin_mps < 0.249:
            return SimpleNamespace(
                board=board, tx_order=tx_order, start_ghz=start_ghz, slope_mhz_per_us=slope,
                samples=samples, rate_ksps=rate_ksps, idle_us=idle_us, ramp_us=ramp_us,
                loops=loops, frame_s=frame_s, q_first=bool(rng.integers(2)),
            )  # fmt: skip


def _cfg_text(radar, frames):
    lines = [
        "sensorStop",
        "flushCfg",
        "dfeDataOutputMode 1",
        f"channelCfg 15 {sum(1 << tx for tx in radar.tx_order)} 0",
        "adcCfg 2 1",
        f"adcbufCfg -1 0 {int(radar.q_first)} 1 1",
        (
            f"profileCfg 0 {radar.start_ghz} {radar.idle_us:g} {ADC_START_US:g} {radar.ramp_us:g}"
            f" 0 0 {radar.slope_mhz_per_us:g} 1 {radar.samples} {radar.rate_ksps} 0 0 30"
        ),
        *(f"chirpCfg {i} {i} 0 0 0 0 0 {1 << tx}" for i, tx in enumerate(radar.tx_order)),
        f"frameCfg 0 {len(radar.tx_order) - 1} {radar.loops} {frames} {radar.frame_s * 1e3:g} 1 0",
        f"lowPower 0 {int(radar.board == 'awr1642')}",
        "guiMonitor -1 0 0 0 0 0 0",
        "lvdsStreamCfg -1 0 1 0",
        "sensorStart",
    ]
    return "\n".join(lines) + "\n"


def _person(rng):
    size = rng.uniform(0.87, 1.13)
    side = rng.choice([-1, 1], p=[0.85, 0.15])  # a right shoulder lies toward -x
    nearest_m = rng.uniform(0.1, 1.08)
    # Close to the board, people keep their movements small to stay in front of it.
    stroke_m = min(rng.uniform(0.2, 0.34) * size, 0.14 + 0.45 * nearest_m)
    y_m = nearest_m + 0.6 * stroke_m
    centre_m = y_m * np.array([rng.uniform(-0.25, 0.25), 1, rng.uniform(-0.15, 0.15)])
    shoulder_m = centre_m + size * np.array([side * 0.06, 0.38, rng.uniform(0.05, 0.2)])
    # Seven points on the hand, five on the forearm, two on the upper arm, six on the trunk.
    spread_m = np.repeat([[0.04, 0.025, 0.07], [0.02] * 3, [0.15, 0.03, 0.25]], [7, 7, 6], 0)
    offsets_m = size * spread_m * rng.uniform(-1, 1, (20, 3))
    offsets_m[14:] += size * np.array([-side * 0.18, -0.03, -0.12])
    rcs_m2 = np.repeat([rng.uniform(0.0008, 0.003), 0.0008, 0.002, 0.04], [7, 5, 2, 6])
    return SimpleNamespace(
        centre_m=centre_m, shoulder_m=shoulder_m, side=side, offsets_m=offsets_m,
        limb_m=0.34 * size, stroke_m=stroke_m, stroke_s=rng.uniform(0.5, 1.0),
        circle_s=rng.uniform(1.0, 1.7), drift_mps=rng.uniform(0.06, 0.11),
        yaw_rad=rng.uniform(-0.2, 0.2), pitch_rad=rng.uniform(-0.25, 0.25),
        breath_hz=rng.uniform(0.18, 0.35), breath_m=rng.uniform(0.0015, 0.005),
        lean=rng.uniform(0.01, 0.08), strength=size * np.sqrt(rcs_m2) * rng.lognormal(0, 0.3, 20),
        glint_rad_per_m=rng.normal(0, 14, (3, 20)), glint_rad=rng.uniform(0, 2 * np.pi, 20),
        sway_hz=rng.uniform(0.05, 0.3, 3), sway_rad=rng.uniform(0, 2 * np.pi, 3),
    )  # fmt: skip


def _room(rng, person):
    count = rng.integers(5, 12)
    range_m, azimuth_rad = rng.uniform(0.6, 5, count), rng.uniform(-1.1, 1.1, count)
    furniture_m = np.column_stack(
        [
            range_m * np.sin(azimuth_rad),
            range_m * np.cos(azimuth_rad),
            rng.uniform(-0.7, 0.5, count),
        ]
    )
    wall_m = [rng.uniform(-0.3, 0.3), person.shoulder_m[1] + rng.uniform(0.6, 2.5), 0]
    leak_m = [0, 0.04, 0]  # TX to RX coupling looks like a target just off the board
    rcs_m2 = np.r_[10 ** rng.uniform(-2, -0.3, count), rng.uniform(1, 5), 1e-3]
    return np.vstack([furniture_m, wall_m, leak_m]), np.sqrt(rcs_m2)


def _progress(rng, duration_s):
    """From 0 to 1 with a beta-shaped speed: real strokes peak early or late, sharply or not."""
    u = np.linspace(0, 1, round(duration_s / PATH_STEP_S))
    rise, fall = rng.uniform(0.9, 2.2, 2)
    travelled = np.cumsum(u**rise * (1 - u) ** fall)
    return travelled / travelled[-1]


def _gesture(rng, person, name):
    """The hand's path about the middle of its working space."""
    length_m = person.stroke_m * rng.uniform(0.85, 1.15)
    if name.endswith("clockwise"):
        u = _progress(rng, person.circle_s * rng.uniform(0.85, 1.15))
        # Seen from above, anticlockwise runs from +x to +y.
        turns = rng.uniform(0.92, 1.12) * (1 if name == "anticlockwise" else -1)
        angle = 2 * np.pi * (rng.uniform() + turns * u)
        radius_m = 0.4 * length_m * (1 + rng.uniform(-0.2, 0.2) * (u - 0.5))  # never quite closes
        x, y = radius_m * rng.uniform(0.85, 1.25) * np.cos(angle), radius_m * np.sin(angle)
        arch = 0
    else:
        u = _progress(rng, person.stroke_s * rng.uniform(0.85, 1.15))
        along_m = length_m * (u - 0.5) * (1 if name in ("pull", "swipe_left") else -1)
        arch = length_m * 4 * u * (1 - u)
        if name.startswith("swipe"):  # the arm pivots, so a swipe bulges toward the radar
            x, y = 1.25 * along_m, -rng.uniform(0.03, 0.18) * arch
        else:
            x, y = rng.uniform(-0.06, 0.06) * arch, along_m
    # People aim at the radar rather than along its boresight, and not exactly.
    yaw = np.arctan2(*person.centre_m[:2]) + person.yaw_rad + rng.normal(0, 0.06)
    z = y * person.pitch_rad + x * rng.normal(0, 0.1) + arch * rng.normal(0, 0.04)
    return np.column_stack(
        [x * np.cos(yaw) + y * np.sin(yaw), y * np.cos(yaw) - x * np.sin(yaw), z]
    )


def _perform(rng, person, count):
    """The hand's position every PATH_STEP_S, and the truth."""
    names = [str(name) for _ in range(0, count, 6) for name in rng.permutation(GESTURES)][:count]
    pieces, truth = [], []

    def hold(position_m, duration_s):
        pieces.append(np.tile(position_m, (round(duration_s / PATH_STEP_S), 1)))

    for name in names:
        stroke_m = person.centre_m + rng.normal(0, 0.01, 3) + _gesture(rng, person, name)
        if pieces:
            # Only its slowness tells the way to the next start from a gesture.
            here_m = pieces[-1][-1]
            gap_m = stroke_m[0] - here_m
            drift_s = 0.8 + np.linalg.norm(gap_m) / person.drift_mps
            u = np.arange(0, drift_s, PATH_STEP_S)
            travelled = np.cumsum(np.minimum(np.minimum(u, drift_s - u), 0.6))
            pieces.append(here_m + np.outer(travelled / travelled[-1], gap_m))
        hold(stroke_m[0], rng.uniform(0.5, 1.0) if truth else rng.uniform(1.5, 2.5))
        start_s = sum(map(len, pieces)) * PATH_STEP_S
        truth.append((name, round(start_s, 3), round(start_s + len(stroke_m) * PATH_STEP_S, 3)))
        pieces.append(stroke_m)
        hold(stroke_m[-1], rng.uniform(0.6, 1.2))
    if names:
        hold(pieces[-1][-1], 1.0)
    else:
        hold(person.shoulder_m - np.array([0, 0.3, 0.35]), 15.1)  # hand in the lap
    path_m = np.concatenate(pieces)
    # No hand is still: a slow wander of millimetres, and a physiological tremor.
    t_s = np.arange(len(path_m))[:, None] * PATH_STEP_S
    for low_hz, high_hz, size_m in [(0.1, 0.4, 3e-3), (0.5, 1.5, 7e-4), (7, 11, 6e-5)]:
        cycles = rng.uniform(low_hz, high_hz, 3) * t_s + rng.uniform(size=3)
        path_m += size_m * (1 if names else 0.3) * np.sin(2 * np.pi * cycles)
    return path_m, truth


def _body(person, path_m, t_s):
    """Scatterer positions (chirp, point, xyz) and their root cross-sections (chirp, point)."""
    step, part = np.divmod(t_s[:, None] / PATH_STEP_S, 1)
    step = step[:, 0].astype(int)
    hand_m = path_m[step] * (1 - part) + path_m[step + 1] * part
    sway_m = 0.003 * np.sin(2 * np.pi * person.sway_hz * t_s[:, None] + person.sway_rad)
    shoulder_m = person.shoulder_m + sway_m + person.lean * (hand_m - person.centre_m)
    # Two equal links, with the elbow hanging down and a little outward.
    reach_m = hand_m - shoulder_m
    reach_m2 = (reach_m**2).sum(1, keepdims=True)
    down = np.array([0.4 * person.side, 0, -1])
    down = down - reach_m * (reach_m @ down)[:, None] / reach_m2
    down /= np.linalg.norm(down, axis=1, keepdims=True)
    bend_m = np.sqrt(np.maximum(person.limb_m**2 - reach_m2 / 4, 0.003))
    elbow_m = shoulder_m + reach_m / 2 + bend_m * down
    breath = np.sin(2 * np.pi * person.breath_hz * t_s + person.sway_rad[0])
    chest_m = shoulder_m + np.outer(breath + 0.25 * breath**2, [0, person.breath_m, 0])
    points_m = [hand_m] * 7
    points_m += [hand_m + share * (elbow_m - hand_m) for share in (0.25, 0.4, 0.6, 0.8, 1.0)]
    points_m += [elbow_m + share * (shoulder_m - elbow_m) for share in (0.35, 0.7)]
    points_m += [chest_m] * 4 + [shoulder_m] * 2
    # Skin is shiny at these wavelengths: a patch brightens and fades as the pose changes.
    glint = 1 + 0.6 * np.sin(hand_m @ person.glint_rad_per_m + person.glint_rad)
    glint[:, 14:] = 1
    return np.stack(points_m, 1) + person.offsets_m, person.strength * glint


def _phasor(cycles):
    angle = (2 * np.pi * (cycles - np.rint(cycles))).astype(np.float32)  # wrap, then lose digits
    return np.cos(angle) + np.complex64(1j) * np.sin(angle)


def _echo(radar, points_m, strength):
    """The beat signal (loop, TX slot, RX, sample) of scatterers given at every chirp.

    A sweep f(t) = f0 + S t mixed with its copy delayed by d leaves exp(2j pi (f(t) d - S d^2 / 2)).
    About the middle sample, that is a phase per chirp and antenna times a tone per scatterer.
    """
    slots, count = len(radar.tx_order), points_m.shape[1]
    slope_hz_per_s, rate_hz = radar.slope_mhz_per_us * 1e12, radar.rate_ksps * 1e3
    middle_s = ADC_START_US * 1e-6 + radar.samples / 2 / rate_hz
    middle_hz = radar.start_ghz * 1e9 + slope_hz_per_s * middle_s
    pitch_m = LIGHT_MPS / (radar.start_ghz * 1e9 + 2e9) / 2  # etched for the middle of the band
    x, y, z = np.moveaxis(points_m.reshape(radar.loops, slots, 1, count, 3), -1, 0)

    def distance_m(grid):
        return np.sqrt(
            (x + grid[..., :1] * pitch_m) ** 2 + y**2 + (z + grid[..., 1:] * pitch_m) ** 2
        )

    tx_grid = np.array(TX_GRID[radar.board])[list(radar.tx_order), None]
    delay_s = (distance_m(tx_grid) + distance_m(np.array(RX_GRID))) / LIGHT_MPS
    range_m2 = x**2 + y**2 + z**2
    pattern = (1 - x**2 / range_m2) * (1 - z**2 / range_m2) ** 3  # narrower in elevation
    # Within a hand's length or two the 1/R^2 law levels off.
    level = np.broadcast_to(strength, points_m.shape[:2]).reshape(x.shape) * pattern
    level = (level / (range_m2 + 0.15**2)).astype(np.float32)
    weights = level * _phasor(delay_s * (middle_hz - slope_hz_per_s * delay_s / 2))

    blocks = radar.loops // LOOPS_PER_BLOCK
    beat_hz = slope_hz_per_s * delay_s.reshape(blocks, -1, count).mean(1)[..., None]
    # The receiver's two high-pass corners (codes 0 0) and its anti-alias filter.
    response = 1 / ((1 + 175e3 / (1j * beat_hz)) * (1 + 350e3 / (1j * beat_hz)))
    response /= np.sqrt(1 + (beat_hz / (0.9 * rate_hz)) ** 60)
    sample_s = (np.arange(radar.samples) - radar.samples / 2) / rate_hz
    tones = response.astype(np.complex64) * _phasor(beat_hz * sample_s)
    beat = weights.reshape(blocks, -1, count) @ tones
    return beat.reshape(radar.loops, slots, len(RX_GRID), radar.samples)
