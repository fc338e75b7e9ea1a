"""What each paper compared, on what data, and what it found."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from mmgesture.features.recipes import RAW_RECIPES, MapRecipe, Recipe
from mmgesture.radar.rig import Rig, as_rig
from mmgesture.simulation.radars import ddf_ct_radar, dual_radar_rig
from mmgesture.simulation.shapes import DUAL8, HAND6
from mmgesture.simulation.volunteers import Setting

if TYPE_CHECKING:
    from mmgesture.learning.networks import Architecture

RECIPES: dict[str, Recipe] = {**RAW_RECIPES, "maps": MapRecipe()}
RANDOM, PEOPLE, NEW_ROOM = "random fifth", "people left out", "new room"
# What a motion image cannot tell apart.
MERGED = dict.fromkeys(("swipe_left", "swipe_right"), "left_and_right") | dict.fromkeys(
    ("push", "pull"), "back_and_front"
)
HARDER: dict[str, Callable[[Setting], Setting]] = {
    "1.5 times as far": lambda x: replace(
        x, distances_m=(1.5 * x.distances_m[0], 1.5 * x.distances_m[1])
    ),
    "30 degrees off axis": lambda x: replace(x, off_axis_deg=30.0),
    "10 dB more noise": lambda x: replace(x, more_noise_db=10.0),
    "bystander close by": lambda x: replace(x, has_bystander=True),
}


class Method(NamedTuple):
    name: str
    features: str  # a key of RECIPES
    architecture: Architecture | None
    preset: str
    merges: bool = False


class Row(NamedTuple):
    table: int
    method: Method
    published: float  # accuracy in percent
    test: str = RANDOM


@dataclass(frozen=True, kw_only=True)
class Paper:
    name: str
    title: str
    rig: Callable[[], Rig]
    gestures: tuple[str, ...]
    setting: Setting
    people: int
    repetitions: int  # by each person, of each gesture
    test_people: int  # in each harder condition
    test_repetitions: int  # there, and in the new room
    new_room_chairs: int
    new_room_people: range
    own: Method
    default: Method
    rows: tuple[Row, ...]
    # Pairs of which the paper found the second better.
    orderings: tuple[tuple[Method, Method], ...]

    @property
    def methods(self) -> list[Method]:
        # The paper's own network under our recipe shows how much of a lead is only the training.
        retrained = self.own._replace(name=f"{self.own.name}, our training", preset="default")
        return [*dict.fromkeys(row.method for row in self.rows), retrained, self.default]


def _dual_radar() -> Paper:
    aop = Method("Micro-Doppler CNN, first radar", "micro-doppler", "doppler-cnn-1", "one-image")
    cascade = aop._replace(name="Micro-Doppler CNN, second radar", architecture="doppler-cnn-2")
    both = Method("Two-channel CNN", "micro-doppler", "two-channel-cnn", "two-images")
    drawn = Method("Motion-image CNN", "dual-radar", "motion-cnn", "one-image", merges=True)
    lstm = Method("Velocity LSTM", "dual-radar", "lstm", "dual-radar")
    return Paper(
        name="dual-radar",
        title="Mao et al., Sensors 2023, doi:10.3390/s23208551",
        rig=dual_radar_rig,
        gestures=DUAL8,
        setting=Setting(distances_m=(0.75, 0.85), azimuth_spread_deg=4.0),
        people=10,
        repetitions=20,
        test_people=10,
        test_repetitions=2,
        new_room_chairs=4,
        new_room_people=range(10),
        own=lstm,
        default=Method("Our default", "velocity", None, "default"),
        rows=(
            Row(4, aop, 66.3),
            Row(5, cascade, 71.3),
            Row(6, both, 75.3),
            Row(7, drawn, 90.3),
            Row(8, lstm, 98.0),
            Row(9, lstm, 97.5, PEOPLE),
            Row(10, lstm, 98.1, NEW_ROOM),
        ),
        orderings=((aop, cascade), (cascade, both), (both, drawn), (drawn, lstm), (both, lstm)),
    )


def _ddf_ct() -> Paper:
    def method(name: str, architecture: str) -> Method:
        return Method(name, "ddf-ct", architecture, "ddf-ct")

    plain, deformed = method("CNN-TCN", "cnn-tcn"), method("CNN-TCN, deformable", "deform-tcn")
    sequence = method("CNN-TCN, deformable, attention", "deform-tcn-se")
    image = method("Range-time CNN", "range-time-cnn")
    range_time = method("Range-time CNN, deformable", "range-time-deform")
    whole = method("DDF-CT", "ddf-ct")
    published = {"3D-CNN": 84.16, "CNN-GRU": 90.55, "CNN-LSTM": 93.05, "CNN-BiGRU": 91.94}
    rivals = [Row(4, method(name, name.lower()), figure) for name, figure in published.items()]
    return Paper(
        name="ddf-ct",
        title="Zhu et al., Sensors 2023, doi:10.3390/s23208570",
        rig=lambda: as_rig(ddf_ct_radar()),
        gestures=HAND6,
        # The paper's people are within 1.5 m, and a hand is about 40 cm before its chest.
        setting=Setting(distances_m=(0.1, 1.1), azimuth_spread_deg=8.0, passer_by_chance=0.3),
        people=6,
        repetitions=50,
        test_people=6,
        test_repetitions=10,
        new_room_chairs=0,
        new_room_people=range(6, 11),
        own=whole,
        default=Method("Our default", "maps", None, "default"),
        rows=(
            *(Row(2, plain, 94.44), Row(2, deformed, 95.27), Row(2, sequence, 96.94)),
            *(Row(3, image, 91.77), Row(3, range_time, 93.83)),
            *(*rivals, Row(4, whole, 98.61)),
            *(Row(5, range_time, 93.83), Row(5, sequence, 96.94), Row(5, whole, 98.61)),
            Row(6, whole, 97.22, NEW_ROOM),
        ),
        orderings=(
            *((plain, deformed), (deformed, sequence), (image, range_time)),
            *((rival.method, sequence) for rival in rivals),
            *((range_time, sequence), (sequence, whole)),
        ),
    )


PAPERS = {paper.name: paper for paper in (_dual_radar(), _ddf_ct())}
