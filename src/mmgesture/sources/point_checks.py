"""What is wrong with a recording of points, and what to do about it."""

from collections.abc import Iterator

from mmgesture.errors import InputError, Trouble
from mmgesture.sources.points import PointCapture


def point_troubles(capture: PointCapture) -> Iterator[Trouble]:
    if capture.damaged_packets or capture.missing_frames:
        yield Trouble(
            "damaged_packets",
            f"Damaged packets: {capture.damaged_packets}. Missing frames: {capture.missing_frames}."
            " A cut packet at the end is usual. Otherwise "
            "turn off the heat maps in guiMonitor, or read the port more often.",
        )
    if capture.dropped_points:
        yield Trouble(
            "impossible_points",
            f"{capture.dropped_points} points are physically impossible, and were dropped. They "
            "usually come from damaged packets.",
        )
    if not len(capture.points):
        yield Trouble(
            "no_points", "No frame has a point. Turn them on in guiMonitor, or lower cfarCfg."
        )
    try:
        _ = capture.radar
    except InputError as error:
        yield Trouble("incomplete", str(error).replace(f"{capture.path}:", "It", 1))
