"""Every architecture, by its `--arch` name, and a user's own."""

import runpy
from pathlib import Path

from mmgesture.errors import InputError
from mmgesture.learning.networks import ddf_ct, images, rivals
from mmgesture.learning.networks.base import Network
from mmgesture.learning.networks.point_flow import PointFlow
from mmgesture.learning.networks.range_flow import RangeFlow
from mmgesture.learning.networks.velocity import PaperLstm, StrokeTcn

Architecture = str | type[Network]

# The first that takes a data set's kind of features is its default.
ARCHITECTURES: dict[str, type[Network]] = {
    "range-flow": RangeFlow,
    "ddf-ct": ddf_ct.DdfCt,
    "cnn-tcn": ddf_ct.CnnTcn,
    "deform-tcn": ddf_ct.DeformableTcn,
    "deform-tcn-se": ddf_ct.AttentiveTcn,
    "range-time-cnn": ddf_ct.RangeTimeCnn,
    "range-time-deform": ddf_ct.DeformableRangeTime,
    "3d-cnn": rivals.Cnn3d,
    "cnn-gru": rivals.CnnGru,
    "cnn-lstm": rivals.CnnLstm,
    "cnn-bigru": rivals.CnnBiGru,
    "stroke-tcn": StrokeTcn,
    "lstm": PaperLstm,
    "motion-cnn": images.MotionCnn,
    "two-channel-cnn": images.TwoChannelCnn,
    "doppler-cnn-1": images.FirstDopplerCnn,
    "doppler-cnn-2": images.LastDopplerCnn,
    "point-flow": PointFlow,
}


def find_architecture(architecture: Architecture) -> tuple[str, type[Network]]:
    """Its name and its class, from a name above, from `FILE.py:CLASS` or from the class."""
    found: object = architecture
    if isinstance(architecture, str):
        if architecture in ARCHITECTURES:
            return architecture, ARCHITECTURES[architecture]
        file, _, name = architecture.rpartition(":")
        if not file.endswith(".py"):
            raise InputError(
                f"unknown architecture {architecture!r}. Choose one of "
                f"{', '.join(ARCHITECTURES)}, or give your own as FILE.py:CLASS."
            )
        if not Path(file).is_file():
            raise InputError(f"{file}: no such file. Check --arch.")
        found = runpy.run_path(file).get(name)
    if not (isinstance(found, type) and issubclass(found, Network)) or found.__abstractmethods__:
        raise InputError(
            f"{architecture} is no network. Derive a class from mmgesture.Network, and give it "
            "encode and classify."
        )
    return found.__name__, found


def portable(architecture: Architecture | None) -> Architecture | None:
    """The same, for a worker that has another working folder."""
    if isinstance(architecture, str) and find_architecture(architecture)[0] != architecture:
        return str(Path(architecture).absolute())
    return architecture
