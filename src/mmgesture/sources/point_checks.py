"""What is wrong with a recording of points, and what to do about it."""

from collections.abc import Iterator

from mmgesture.errors import InputError, Trouble
from mmgesture.sources.points import PointCapture

_SLOWEST_PERIOD_S = 0.6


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
    if capture.log.short_rows:
        yield Trouble(
            "short_rows",
            f"No row fills the header: {capture.log.short_rows}. Mend the header, or name the "
            "columns by number, as in --columns x=3,y=4,z=5,velocity=6.",
            # Ranges that follow their Doppler show that both are read from the right columns.
            is_fatal=capture.doppler.fit.sign <= 0 or capture.doppler.trouble is not None,
        )
    if capture.place_trouble:
        yield capture.place_trouble
    if trouble := _slow_clock(capture):
        yield trouble
    elif capture.doppler.trouble and capture.doppler.velocity_mps is None:
        yield capture.doppler.trouble


def _slow_clock(capture: PointCapture) -> Trouble | None:
    own_s, set_s = capture.own_period_s, capture.settings and capture.settings.frame_period_s
    if not own_s or own_s <= _SLOWEST_PERIOD_S or (set_s and own_s < 2 * set_s):
        return None
    other = f", but its configuration says {set_s:g} s" if set_s else ", too slow for a gesture"
    return Trouble(
        "frame_period",
        f"By its column of times a frame lasts {own_s:.3g} s{other}. If that column counts frames, "
        "pass --columns frame=NAME. If not, give the frames numbers, and pass --frame-period.",
        is_fatal=True,
    )
