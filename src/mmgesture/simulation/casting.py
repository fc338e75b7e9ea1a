"""Random scenes: new people, in a new room, before one radar or a rig."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from mmgesture.errors import InputError, concerning
from mmgesture.formats.motion_table import read_motion
from mmgesture.radar.pose import Pose
from mmgesture.radar.rig import Clock, Rig
from mmgesture.radar.segments import NONE
from mmgesture.simulation import rooms
from mmgesture.simulation.bodies import Body, Limb, Performer
from mmgesture.simulation.everyday import EVERYDAY
from mmgesture.simulation.figures import Figure, Skeleton
from mmgesture.simulation.fingers import FINGER_STROKES, Finger, stroke_finger
from mmgesture.simulation.motion import TICK_S, Motion, at_times, perform
from mmgesture.simulation.people import Person
from mmgesture.simulation.playback import played
from mmgesture.simulation.scene import Scene, check_placed
from mmgesture.simulation.shapes import DUAL8, HAND6
from mmgesture.simulation.standing import stand

MAX_GESTURES = 2000
MAX_IDLE_S = 7200.0
ARM_ROOM_M = 0.4  # or a standing person would knock the board over
_WIDEST_VIEW_DEG = 45.0  # from any radar's boresight to the middle of the gestures


def random_scene(
    seed: int | Generator | None = None,
    *,
    gestures: int | Sequence[str] | None = None,
    idle_s: float = 0.0,
    distance_m: float | None = None,
    rig: Rig | None = None,
    hands: int = 1,
    standing: bool = False,
) -> Scene:
    """A new person in a new room. A number of gestures means every kind in turn, shuffled.

    The kinds are those of hand6, or of dual8 for a rig of several radars, whose clocks then differ.
    Each of two `hands` makes that number of gestures, or they take the named ones in turn.
    Someone `standing` uses the whole arm, and spends idle time on everyday actions; naming one of
    those among the gestures implies it.
    """
    is_rig = rig is not None and len(rig.radars) > 1
    kinds = DUAL8 if is_rig else HAND6
    gestures = len(kinds) if gestures is None else gestures
    count = gestures if isinstance(gestures, int) else len(gestures)
    if not (0 <= count <= MAX_GESTURES and 0 <= idle_s <= MAX_IDLE_S and hands in (1, 2)):
        raise InputError(
            f"a scene holds 0 to {MAX_GESTURES} gestures by 1 or 2 hands, and up to "
            f"{MAX_IDLE_S:g} idle seconds."
        )
    standing = standing or (not isinstance(gestures, int) and bool(EVERYDAY.keys() & set(gestures)))
    if standing and hands == 2:
        raise InputError("someone who stands gestures with one hand. Drop --hands.")
    rng = np.random.default_rng(seed)
    person, stage = _cast(rig, distance_m, rng, standing=standing)
    if isinstance(gestures, int):
        each = (np.resize(rng.permutation(kinds), gestures) for _ in range(hands))
        scripts = [[str(kind) for kind in rng.permutation(script)] for script in each]
    else:
        scripts = [list(gestures[hand::hands]) for hand in range(hands)]
    if hands == 2:
        scene = _two_hands(person, scripts, idle_s, rng)
    elif standing:
        scene = _posed(person, stand(person, scripts[0], rng, idle_s=idle_s), rng)
    elif count and set(scripts[0]) <= set(FINGER_STROKES):
        scene = _fingertip(person, scripts[0], idle_s, rng)
    else:
        motion = perform(person, scripts[0], rng, idle_s=idle_s)
        scene = _acted([(Performer(person, motion, rng), motion)])
    return _in_room(scene, person, rig, stage, rng)


def measured_scene(
    path: str | Path,
    seed: int | Generator | None = None,
    *,
    gesture: str = NONE,
    distance_m: float | None = None,
    rig: Rig | None = None,
) -> Scene:
    """A CSV of measured movement, played by a new body in a new room, between two seconds of rest.

    `gesture` labels all of it.
    """
    table, rng = read_motion(Path(path)), np.random.default_rng(seed)
    person, stage = _cast(rig, distance_m, rng, standing=True)
    with concerning(path):
        moves = played(table, person, gesture)
    if isinstance(moves, Skeleton):
        return _in_room(_posed(person, moves, rng), person, rig, stage, rng)
    return _in_room(_acted([(Performer(person, moves, rng), moves)]), person, rig, stage, rng)


def _cast(
    rig: Rig | None, distance_m: float | None, rng: Generator, *, standing: bool
) -> tuple[Person, Pose]:
    """Someone in view, and the axes in which they are placed."""
    nearest_m = ARM_ROOM_M if standing else 0.1
    if distance_m is not None and not nearest_m <= distance_m <= 10:
        raise InputError(f"the distance is {distance_m:g} m, but must be from {nearest_m} to 10 m.")
    if rig and len(rig.radars) > 1:
        stage = stage_of(rig)
        return _seen_by_all(rig, stage, distance_m or rng.uniform(0.45, 1.25), rng), stage
    if standing:
        distance_m = distance_m or rng.uniform(ARM_ROOM_M, 1.4)
    return Person.random(rng, distance_m=distance_m), Pose()


def stage_of(rig: Rig) -> Pose:
    """The axes in which people are placed: midway between the radars, and square to them."""
    if len(rig.radars) == 1:
        return Pose()
    check_placed(rig)
    return Pose(yaw_deg=rig.front_deg()).moved_to(rig.positions_m.mean(axis=0))


def _in_room(scene: Scene, person: Person, rig: Rig | None, stage: Pose, rng: Generator) -> Scene:
    poses = rig.poses if rig else (Pose(),)
    radars_m = np.array([pose.relative_to(stage).position_m for pose in poses])
    return replace(
        scene,
        moving=(*scene.moving, *rooms.other_movers(scene.moving[0], person, radars_m, rng)),
        still=(rooms.furniture(rng),),
        receiver=rooms.receiver(person, rng),
        stage=stage,
        clocks=_clocks(rig, rng) if rig and len(poses) > 1 else (),
    )


def _seen_by_all(rig: Rig, stage: Pose, distance_m: float, rng: Generator) -> Person:
    """The first of some people whom every radar sees well, or failing that the best seen."""
    poses = [pose.relative_to(stage) for pose in rig.poses]

    def off_axis_deg(person: Person) -> float:
        rays_m = [(person.home_m - pose.position_m) @ pose.axes.T for pose in poses]
        widest = np.arccos(min(ray_m[1] / np.linalg.norm(ray_m) for ray_m in rays_m))
        return max(float(np.degrees(widest)), _WIDEST_VIEW_DEG)

    return min((Person.random(rng, distance_m=distance_m) for _ in range(8)), key=off_axis_deg)


def _clocks(rig: Rig, rng: Generator) -> tuple[Clock, ...]:
    others = (Clock(rng.uniform(-0.2, 0.2), rng.normal(0, 30)) for _ in rig.radars[1:])
    return Clock(), *others


def _acted(arms: Sequence[tuple[Performer, Motion]]) -> Scene:
    segments = (
        replace(segment, hand=hand)
        for hand, (_, motion) in enumerate(arms)
        for segment in motion.segments
    )
    return Scene(
        duration_s=max(motion.duration_s for _, motion in arms),
        moving=tuple(arm for arm, _ in arms),
        limbs=tuple(arm for arm, _ in arms),
        segments=tuple(sorted(segments, key=lambda segment: segment.start_s)),
    )


def _posed(person: Person, skeleton: Skeleton, rng: Generator) -> Scene:
    figure = Figure(person, skeleton, rng)
    return Scene(
        duration_s=skeleton.duration_s,
        moving=(figure,),
        limbs=(figure,),
        segments=skeleton.segments,
    )


def _fingertip(person: Person, script: Sequence[str], idle_s: float, rng: Generator) -> Scene:
    tip_m, segments = stroke_finger(person, script, rng)
    ticks = len(tip_m) + round(idle_s / TICK_S)
    held = Motion(np.tile(person.home_m, (ticks, 1)), np.zeros((ticks, 3)), np.ones(ticks), ())
    hand = Performer(person, held, rng)
    finger: Limb = Finger(hand, person, tip_m, rng)
    moving: tuple[Body, ...] = (hand, finger)
    return Scene(duration_s=held.duration_s, moving=moving, limbs=(finger,), segments=segments)


def _two_hands(
    person: Person, scripts: Sequence[Sequence[str]], idle_s: float, rng: Generator
) -> Scene:
    """A left and a right hand, of one person or two, that come within 25 to 40 cm of each other."""
    is_one_person = rng.random() < 0.5
    other = person if is_one_person else Person.random(rng, distance_m=person.distance_m)
    seat = {name: getattr(person, name) for name in ("azimuth_deg", "elevation_deg", "facing")}
    people = [replace(person, handedness=-1), replace(other, handedness=1, **seat)]
    motions = [
        perform(each, script, rng, idle_s=idle_s)
        for each, script in zip(people, scripts, strict=True)
    ]
    times_s = np.arange(0, max(motion.duration_s for motion in motions), 0.02)
    left_m, right_m = (at_times(motion.palm_m, times_s) for motion in motions)
    right, forward, _ = person.axes
    stagger_m = rng.normal(0, 0.04 if is_one_person else 0.1) * forward
    nearest_m, apart_m = rng.uniform(0.25, 0.4), 2.0
    while apart_m > 0.3 and (
        np.linalg.norm(right_m - left_m + apart_m * right + stagger_m, axis=1).min() > nearest_m
    ):
        apart_m -= 0.005
    shift_m = ((apart_m + 0.005) * right + stagger_m) / 2
    arms = []
    for each, motion, side in zip(people, motions, (-1, 1), strict=True):
        moved = replace(motion, palm_m=motion.palm_m + side * shift_m)
        has_torso = side < 0 or not is_one_person
        arms.append(
            (Performer(each.shifted(side * shift_m), moved, rng, has_torso=has_torso), moved)
        )
    return _acted(arms)
