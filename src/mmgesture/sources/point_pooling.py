"""Doppler's sign and scale from many clips of one recorder, where each alone shows too little."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from mmgesture.dsp.point_motion import RangeFit
from mmgesture.errors import concerning
from mmgesture.sources.points import PointCapture

Pool = dict[str, RangeFit]  # for each kind of file, told by its columns or its firmware

_MOST_CLIPS = 100


def pool_doppler(openers: Sequence[Callable[[], object]]) -> Pool:
    """Opens a fair sample of the clips, unless they are no points."""
    pool: Pool = defaultdict(RangeFit)
    for open_clip in openers[:: 1 + len(openers) // _MOST_CLIPS]:
        if not isinstance(capture := open_clip(), PointCapture):
            break
        pool[capture.log.description] += capture.doppler.fit
    return dict(pool)


def follow_pool(capture: object, pool: Pool) -> None:
    """A clip whose own evidence contradicts the pool's gets a fatal trouble."""
    if isinstance(capture, PointCapture) and (fit := pool.get(capture.log.description)):
        with concerning(capture.path):
            capture.mend_doppler(fit)
