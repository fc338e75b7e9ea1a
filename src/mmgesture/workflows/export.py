"""A capture's samples, maps or points with their physical axes, for NumPy and MATLAB."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.dsp.points import PointDetector
from mmgesture.errors import InputError, concerning
from mmgesture.features.maps import MapExtractor, MapGrid
from mmgesture.files import check_writable, staged
from mmgesture.formats.array_writer import Rows, write_mat, write_npy, write_npz
from mmgesture.formats.sdk_cfg import format_cfg
from mmgesture.inputs import guarding_inputs
from mmgesture.radar.frames import POINT_COLUMNS
from mmgesture.radar.rig import Rig
from mmgesture.sources.capture import AdcCapture
from mmgesture.sources.opening import AnyCapture
from mmgesture.sources.options import Options
from mmgesture.sources.rig_capture import RigOpener

What = Literal["cube", "maps", "points"]

_ANGLE_BINS, _WIDEST_DEG = 65, 80.0
_MOST_RANGE_BINS = 1024


@guarding_inputs()
def export(
    capture: str | Path,
    out: str | Path,
    what: What | None = None,
    *,
    frames: slice = slice(None),
    rig: str | Path | Rig | None = None,
    radar_index: int = 0,
    overwrite: bool = False,
    **options: Unpack[Options],
) -> dict[str, tuple[int, ...]]:
    """Write a .npz or .mat, a bare .npy, or for points a .csv. Returns each variable's shape.

    By default, `what` is the cube, or the points of a file that has only those.
    """
    out = Path(out)
    if (write := _WRITERS.get(out.suffix.lower())) is None:
        raise InputError(f"{out}: cannot be exported to. End it with {', '.join(_WRITERS)}.")
    source = RigOpener(rig, options).one(radar_index)(Path(capture))
    check_writable(out, overwrite=overwrite)
    is_table = write is _write_csv
    what = what or ("cube" if isinstance(source, AdcCapture) and not is_table else "points")
    if not (chosen := range(len(source))[frames]):
        raise InputError(f"{capture}: has frames 0 to {len(source) - 1}, so none is chosen.")
    if what not in ("cube", "maps", "points"):
        raise InputError(f"cannot export {what!r}. Choose cube, maps or points.")
    if (is_table and what != "points") or (write is write_npy and what != "cube"):
        raise InputError(f"{out}: cannot hold {what}. End it with .npz or .mat.")
    if what == "points":
        variables = _points(source, chosen)
    elif isinstance(source, AdcCapture):
        variables = (_cube if what == "cube" else _maps)(source, chosen)
    else:
        raise InputError(f"{capture}: holds points, from which no {what} can be made.")
    variables |= {"frame": np.array(chosen), "time_s": np.array([*map(source.time_s, chosen)])}
    if isinstance(source, AdcCapture):
        variables["config"] = format_cfg(source.radar)
    with staged(out, overwrite=overwrite) as scratch, concerning(out):
        write(scratch, variables)
    return {name: getattr(value, "shape", ()) for name, value in variables.items()}


def _cube(capture: AdcCapture, chosen: range) -> dict[str, Any]:
    radar, settings = capture.radar, capture.radar.settings
    chirp_s = settings.idle_time_s + settings.ramp_time_s
    return {
        "cube": Rows(
            (len(chosen), *settings.shape), np.complex64, (capture[n].samples for n in chosen)
        ),
        "axes": "frame,loop,tx,rx,sample",
        "chirp_time_s": np.arange(settings.loops * settings.tx_count).reshape(-1, settings.tx_count)
        * chirp_s,
        "sample_time_s": settings.adc_start_time_s
        + np.arange(settings.samples_per_chirp) / settings.sample_rate_hz,
        "tx": np.array(settings.tx_order),
        "rx": np.array(settings.rx_indices),
        "antennas": radar.channel_positions.reshape(*settings.shape[1:3], 2),
        "channel_factors": radar.channel_factors.reshape(settings.shape[1:3]),
        "range_m": radar.range_axis_m(),
        "velocity_mps": settings.velocity_axis_mps,
        "wavelength_m": settings.wavelength_m,
    }


def _maps(capture: AdcCapture, chosen: range) -> dict[str, Any]:
    settings = capture.radar.settings
    grid = MapGrid(
        range_bins=min(settings.range_bins, _MOST_RANGE_BINS),
        range_step_m=settings.range_resolution_m,
        angle_bins=_ANGLE_BINS,
        max_azimuth_deg=_WIDEST_DEG,
    )
    extractor = MapExtractor(capture.radar, grid)

    def rows(name: str, *columns: int) -> Rows:
        maps = (getattr(extractor(capture[index]), name) for index in chosen)
        return Rows((len(chosen), grid.range_bins, *columns), np.float32, maps)

    return {
        "range_doppler": rows("range_doppler", settings.loops),
        "range_angle": rows("range_angle", _ANGLE_BINS),
        "range_m": extractor.range_m,
        "velocity_mps": extractor.velocity_mps,
        "azimuth_deg": extractor.azimuth_deg,
    }


def _detected(capture: AdcCapture, chosen: range) -> Iterator[Floats]:
    detect = PointDetector(capture.radar)
    return (detect(capture[index]).table for index in chosen)


def _points(capture: AnyCapture, chosen: range) -> dict[str, Any]:
    tables = list(
        _detected(capture, chosen)
        if isinstance(capture, AdcCapture)
        else map(capture.points_of, chosen)
    )
    columns = dict(zip(POINT_COLUMNS, np.concatenate(tables).astype(np.float32).T, strict=True))
    return columns | {"point_frame": np.repeat(chosen, list(map(len, tables)))}


def _write_csv(path: Path, variables: Mapping[str, Any]) -> None:
    import pandas

    frames = pandas.DataFrame({"frame": variables["frame"], "t_s": variables["time_s"].round(6)})
    points = pandas.DataFrame({name: variables[name] for name in POINT_COLUMNS})
    # An empty frame keeps a row, so that time passes.
    table = frames.merge(points.assign(frame=variables["point_frame"]), "left", on="frame")
    table.to_csv(path, index=False)


_WRITERS: dict[str, Callable[[Path, Mapping[str, Any]], None]] = {
    ".npz": write_npz,
    ".mat": write_mat,
    ".npy": write_npy,
    ".csv": _write_csv,
}
