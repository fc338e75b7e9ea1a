"""Every architecture, by its `--arch` name."""

from mmgesture.learning.networks.base import Network
from mmgesture.learning.networks.ddf_ct import DdfCt
from mmgesture.learning.networks.point_flow import PointFlow
from mmgesture.learning.networks.range_flow import RangeFlow
from mmgesture.learning.networks.velocity import PaperLstm, StrokeTcn

# The first that takes a data set's kind of features is its default.
ARCHITECTURES: dict[str, type[Network]] = {
    "range-flow": RangeFlow,
    "ddf-ct": DdfCt,
    "stroke-tcn": StrokeTcn,
    "lstm": PaperLstm,
    "point-flow": PointFlow,
}
