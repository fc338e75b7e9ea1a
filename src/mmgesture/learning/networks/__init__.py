"""Every architecture, by its `--arch` name."""

from collections.abc import Callable

from mmgesture.learning.networks.base import Network
from mmgesture.learning.networks.ddf_ct import DdfCt
from mmgesture.learning.networks.range_flow import RangeFlow

# Each is built from the maps' (channel, range, column) shape and the number of classes.
ARCHITECTURES: dict[str, Callable[[tuple[int, int, int], int], Network]] = {
    "range-flow": RangeFlow,
    "ddf-ct": DdfCt,
}
