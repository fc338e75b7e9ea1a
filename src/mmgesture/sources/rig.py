"""From a rig file, or a name, to a Rig."""

from pathlib import Path

from mmgesture.errors import concerning
from mmgesture.formats.rig_file import RigEntry, read_rig_file
from mmgesture.radar.radar import Radar
from mmgesture.radar.rig import Rig
from mmgesture.simulation.radars import dual_radar_rig
from mmgesture.sources.config import load_radar

PAPER_RIG = "dual-radar"
RIG_NAMES_ITS_OWN = "a rig names its own configurations, boards, IQ orders and lanes. Drop those."


def load_rig(rig: str | Path | Rig) -> Rig:
    """A rig file, or `dual-radar` for the rig of that paper."""
    if isinstance(rig, Rig):
        return rig
    if str(rig) == PAPER_RIG and not Path(rig).is_file():
        return dual_radar_rig()
    radars, poses = [], []
    for number, entry in enumerate(read_rig_file(Path(rig)), start=1):
        with concerning(f"{rig}, radar {number}"):
            radars.append(_radar(entry, Path(rig).parent))
            poses.append(entry.pose)
    with concerning(rig):
        return Rig(tuple(radars), tuple(poses))


def _radar(entry: RigEntry, folder: Path) -> Radar:
    board = entry.board
    return load_radar(
        folder / entry.config,
        board=folder / board if board and board.lower().endswith(".toml") else board,
        iq_order=entry.iq_order,
        lanes=entry.lanes,
        calibration=folder / entry.calibration if entry.calibration else None,
    )
