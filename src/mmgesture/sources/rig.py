"""From a rig file, or a name, to a Rig, or to the options with which its captures are opened."""

from pathlib import Path
from typing import cast

from mmgesture.errors import InputError, concerning
from mmgesture.formats.rig_file import RigEntry, read_rig_file
from mmgesture.radar.point_radar import PointRadar
from mmgesture.radar.pose import Pose
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.simulation.radars import dual_radar_rig
from mmgesture.sources.config import choices_of, read_config, set_up
from mmgesture.sources.options import Options

PAPER_RIG = "dual-radar"
RIG_NAMES_ITS_OWN = "a rig names its own configurations, boards, IQ orders and lanes. Drop those."


def rig_places(rig: str | Path | Rig) -> list[tuple[Options, Pose]]:
    """Only its capture shows whether a radar needs a board, so none is loaded yet."""
    if isinstance(rig, Rig) or _is_papers(rig):
        loaded = load_rig(rig)
        return [({"config": x}, pose) for x, pose in zip(loaded.radars, loaded.poses, strict=True)]
    places = []
    for number, entry in enumerate(read_rig_file(Path(rig)), start=1):
        with concerning(f"{rig}, radar {number}"):
            places.append((options_of(entry, Path(rig).parent), entry.pose))
    return places


def load_rig(rig: str | Path | Rig) -> Rig:
    """A rig file, or `dual-radar` for the rig of that paper."""
    if isinstance(rig, Rig):
        return rig
    if _is_papers(rig):
        return dual_radar_rig()
    radars, places = [], rig_places(rig)
    for number, (options, _) in enumerate(places, start=1):
        with concerning(f"{rig}, radar {number}"):
            radars.append(_radar(options))
    with concerning(rig):
        return Rig(tuple(radars), tuple(pose for _, pose in places))


def _is_papers(rig: str | Path) -> bool:
    return str(rig) == PAPER_RIG and not Path(rig).is_file()


def options_of(entry: RigEntry, folder: Path) -> Options:
    options = entry.model_dump(include=set(Options.__optional_keys__), exclude_none=True)
    for key in ("config", "calibration", "board"):
        if key in options and (key != "board" or options[key].lower().endswith(".toml")):
            options[key] = folder / options[key]
    return cast(Options, options)


def _radar(options: Options) -> Radar | PointRadar:
    if isinstance(path := options.get("config"), Path):
        return set_up(read_config(path, choices_of(options)), path, options).radar
    if period_s := options.get("frame_period_s"):
        return PointRadar(period_s)
    raise InputError("has no config, which only its capture could stand in for. Add one.")
