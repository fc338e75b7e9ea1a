"""What the page is sent about a session."""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np

from mmgesture.arrays import Floats
from mmgesture.features.maps import MapExtractor, MapGrid
from mmgesture.outputs.guides import CAPTIONS, guide
from mmgesture.radar.frames import AdcFrame, RadarFrame
from mmgesture.radar.radar import Radar
from mmgesture.tracking.nearest import NearestMover
from mmgesture.workflows.recording import Recorder
from mmgesture.workflows.session import Session

_SPAN_DB, _LEAST_TOP_DB = 40.0, 35.0
_POINT_CELLS, _POINT_SPEED_MPS, _POINT_AZIMUTH_DEG = 32, 2.0, MapGrid().max_azimuth_deg
_HAND_REACH_M, _ROOM_REACH_M = float(MapGrid().range_m[-1]), 3.6


class View:
    """Maps are of the first radar. They are made only while somebody looks."""

    def __init__(self, session: Session) -> None:
        self._session, radar = session, session.live.rig.radars[0]
        self._extractor = MapExtractor(radar) if isinstance(radar, Radar) else None
        self._mover = NearestMover(radar)
        self._axes = session.live.rig.poses[0].axes
        reach = session.recognizer and session.recognizer.model.card.reach
        self._is_whole_arm = bool(reach and reach.farthest_m > _ROOM_REACH_M)
        self._reach_m = _ROOM_REACH_M if self._is_whole_arm else _HAND_REACH_M
        self._frame: RadarFrame | None = None
        self._seen: dict[str, Any] = {}

    def setting(self) -> dict[str, Any]:
        """What never changes."""
        session, rig = self._session, self._session.live.rig
        speed_mps = self._extractor.velocity_mps.max() if self._extractor else _POINT_SPEED_MPS
        return {
            "model": session.recognizer and session.recognizer.model.name,
            "gestures": list(session.chances),
            "radars": [
                {"name": x.board.name if isinstance(x, Radar) else "points", "x_m": x_m, "y_m": y_m}
                for x, (x_m, y_m, _) in zip(rig.radars, rig.positions_m.tolist(), strict=True)
            ],
            "reach_m": self._reach_m,
            "speed_mps": float(speed_mps),
            "azimuth_deg": _POINT_AZIMUTH_DEG,
            "recordings": session.recordings.name,
        }

    def state(self) -> dict[str, Any]:
        session = self._session
        if (frame := session.frame) is not None and frame is not self._frame:
            self._frame, self._seen = frame, self._of(frame)
        delays_s = list(session.delays_s)
        return self._seen | {
            "chances": [round(chance, 3) for chance in session.chances.values()],
            "health": [asdict(health) for health in session.live.health],
            "trouble": session.recognizer and session.recognizer.trouble,
            "delay_ms": round(1e3 * float(np.quantile(delays_s, 0.99)), 1) if delays_s else None,
            "recording": session.recorder and self._recording(session.recorder),
        }

    def _recording(self, recorder: Recorder) -> dict[str, Any]:
        prompt = recorder.prompt
        shown = guide(prompt.gesture, whole_arm=self._is_whole_arm)
        return prompt._asdict() | {
            "failure": recorder.failure,
            "paths": [path.round(3).tolist() for path in shown.paths_m] if shown else [],
            "caption": CAPTIONS[shown.view] if shown else "",
        }

    def _of(self, frame: RadarFrame) -> dict[str, Any]:
        if isinstance(frame, AdcFrame):
            assert self._extractor
            maps = self._extractor(frame)
            by_speed = _levels(maps.range_doppler, 3 * maps.noise_power)
            by_angle = _levels(maps.range_angle, 2 * float(np.median(maps.range_angle)), 22)
        else:
            x_m, y_m, z_m, velocity_mps, _ = np.nan_to_num(frame.points).T
            range_m = np.sqrt(x_m**2 + y_m**2 + z_m**2)
            by_speed, by_angle = (
                np.histogram2d(range_m, x, _POINT_CELLS, [(0, self._reach_m), (-most, most)])[0]
                for x, most in (
                    (velocity_mps, _POINT_SPEED_MPS),
                    (np.degrees(np.arctan2(x_m, y_m)), _POINT_AZIMUTH_DEG),
                )
            )
            by_speed, by_angle = (1 - 0.4**counts for counts in (by_speed, by_angle))
        places_m = [state.position_m for state in self._session.hands]
        if len(self._session.live.rig.radars) == 1 or not self._session.recognizer:
            places_m = [] if (place_m := self._mover(frame)) is None else [place_m @ self._axes]
        return {
            "time_s": frame.time_s,
            "range_doppler": _picture(by_speed),
            "range_angle": _picture(by_angle[:, ::-1] if self._axes[0, 0] < 0 else by_angle),
            "hands": [x[:2].round(3).tolist() for x in places_m if np.isfinite(x[:2]).all()],
        }


def _levels(power: Floats, noise: float, span_db: float = _SPAN_DB) -> Floats:
    """From 0 to 1, up to the strongest cell, or to well above the noise if none is strong."""
    level_db = 10 * np.log10(np.maximum(power / (noise + 1e-12), 1))
    top_db = max(float(level_db.max()), min(_LEAST_TOP_DB, span_db))
    return np.asarray(np.clip(1 + (level_db - top_db) / min(span_db, top_db), 0, 1))


def _picture(levels: Floats) -> dict[str, Any]:
    cells = base64.b64encode((255 * levels).astype(np.uint8).tobytes()).decode()
    return {"rows": levels.shape[0], "columns": levels.shape[1], "cells": cells}
