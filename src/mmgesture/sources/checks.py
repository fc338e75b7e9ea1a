"""The checks of a capture or a configuration, for `inspect` and for all that uses its frames."""

from collections.abc import Iterator
from typing import Any

from mmgesture.errors import Trouble
from mmgesture.formats.commands import Config
from mmgesture.radar.settings import SPEED_OF_LIGHT_MPS
from mmgesture.sources.capture import Capture
from mmgesture.sources.point_checks import point_troubles
from mmgesture.sources.points import PointCapture
from mmgesture.sources.sample_checks import sample_troubles
from mmgesture.sources.sampled import SampledCapture

_STALE = 0.025  # on top of their rounding


def capture_troubles(capture: Capture[Any]) -> Iterator[Trouble]:
    if capture.config:
        # That the card recorded shows that samples were sent.
        yield from config_troubles(capture.config, is_raw=False)
    if isinstance(capture, PointCapture):
        yield from point_troubles(capture)
    elif isinstance(capture, SampledCapture):
        yield from sample_troubles(capture)


def config_troubles(config: Config, *, is_raw: bool = True) -> Iterator[Trouble]:
    stale, settings = [], config.settings
    # The visualizer takes the wavelength at the start of the sweep, and 80% of the ranges.
    longer = SPEED_OF_LIGHT_MPS / settings.start_frequency_hz / settings.wavelength_m
    factors = {"frame_period_ms": 1e3, "max_range_m": 0.8, "range_resolution_m": 1}
    for name, claimed in config.claims.items():
        actual = factors.get(name, longer) * getattr(settings, name.replace("_ms", "_s"))
        if abs(claimed - actual) > _STALE * actual + (0.0005 if name.endswith("_m") else 0.01):
            stale.append(f"{name} {claimed:g}, not {actual:.3g}")
    if stale:
        yield Trouble(
            "stale_comments",
            f"The header's comments are stale: they give {'; '.join(stale)}. Only the commands "
            "count, so trust the figures here.",
        )
    if is_raw and not config.streams_adc:
        yield Trouble(
            "streaming_off",
            "lvdsStreamCfg sends no samples to a capture card. To record them with TI's demo, "
            "set it to -1 0 1 0.",
        )
    if config.has_test_source:
        yield Trouble(
            "test_source",
            "The test source is on, so the samples are the chip's own synthetic targets. Turn it "
            "off in mmWave Studio, and record again.",
            is_fatal=True,
        )
