"""Targets from the FMCW beat equation, and files from TI's documents. Uses nothing of mmgesture."""

from dataclasses import dataclass

import numpy as np

C = 299_792_458.0

# (column, row) in half wavelengths, and the RX signs, from the SDK's antenna tables.
LINE = [(0, 0), (1, 0), (2, 0), (3, 0)]
ANTENNAS = {
    "awr1642": ([(0, 0), (4, 0)], LINE, [1, 1, 1, 1]),
    "awr1843": ([(0, 1), (2, 0), (4, 1)], LINE, [1, 1, 1, 1]),
    "awr1443": ([(0, 1), (2, 0), (4, 1)], LINE, [1, 1, 1, 1]),
    "iwr6843isk": ([(0, 1), (2, 0), (4, 1)], LINE, [1, 1, 1, 1]),
    "awr2243": ([(0, 1), (2, 0), (4, 1)], LINE, [1, 1, 1, 1]),
    "awr1843aop": ([(0, 0), (0, 1), (0, 2)], LINE[::-1], [1, 1, 1, 1]),
    "iwr6843ods": ([(0, 0), (2, 0), (2, 2)], [(0, 0), (0, 1), (1, 1), (1, 0)], [1, -1, -1, 1]),
    "iwr6843aop": ([(0, 0), (2, 2), (0, 2)], [(1, 1), (1, 0), (0, 1), (0, 0)], [1, -1, 1, -1]),
}


@dataclass(frozen=True)
class Target:
    range_m: float  # at the middle of the frame's chirps
    velocity_mps: float = 0.0
    azimuth_deg: float = 0.0
    elevation_deg: float = 0.0
    counts: float = 1000.0


@dataclass(frozen=True)
class Setup:
    board: str = "awr1642"
    tx_order: tuple = (0, 1)
    start_ghz: float = 77
    slope_mhz_us: float = 70
    ksps: float = 3000
    samples: int = 128
    loops: int = 64
    idle_us: float = 30
    adc_start_us: float = 6
    ramp_us: float = 57
    period_ms: float = 50
    q_first: bool = False
    lanes: int = 2

    @property
    def chirp_s(self):
        return (self.idle_us + self.ramp_us) * 1e-6

    @property
    def range_bin_m(self):
        return C * self.ksps * 1e3 / (2 * self.slope_mhz_us * 1e12 * self.samples)

    @property
    def velocity_bin_mps(self):
        return C / (self.start_ghz * 1e9) / (2 * self.loops * len(self.tx_order) * self.chirp_s)

    def cfg(self):
        chirps = [f"chirpCfg {n} {n} 0 0 0 0 0 {1 << tx}" for n, tx in enumerate(self.tx_order)]
        lines = [
            "% a comment",
            "sensorStop",
            "flushCfg",
            "dfeDataOutputMode 1",
            f"channelCfg 15 {sum(1 << tx for tx in set(self.tx_order))} 0",
            "adcCfg 2 1",
            f"adcbufCfg -1 0 {int(self.q_first)} {int(self.lanes == 2)} 1",
            f"profileCfg 0 {self.start_ghz} {self.idle_us} {self.adc_start_us} {self.ramp_us} 0 0 "
            f"{self.slope_mhz_us} 1 {self.samples} {self.ksps} 0 0 30",
            *chirps,
            f"frameCfg 0 {len(chirps) - 1} {self.loops} 0 {self.period_ms} 1 0",
            "guiMonitor -1 1 1 0 0 0 1",
            "sensorStart",
        ]
        return "\n".join(lines) + "\n"

    def cube(self, targets, *, noise=3.0, seed=0):
        """(loop, TX slot, RX, sample), with every sample's own delay."""
        tx, rx, signs = ANTENNAS[self.board]
        slots = len(self.tx_order)
        fast_s = self.adc_start_us * 1e-6 + np.arange(self.samples) / (self.ksps * 1e3)
        chirp = np.arange(self.loops * slots).reshape(self.loops, slots, 1, 1)
        time_s = (chirp - chirp.mean()) * self.chirp_s + fast_s
        elements = np.array([tx[n] for n in self.tx_order])[:, None] + np.array(rx)
        rng = np.random.default_rng(seed)
        cube = rng.normal(0, noise, (self.loops, slots, 4, self.samples, 2)) @ np.array([1, 1j])
        for target in targets:
            delay_s = 2 * (target.range_m + target.velocity_mps * time_s) / C
            slope = self.slope_mhz_us * 1e12
            turns = (self.start_ghz * 1e9 + slope * fast_s - slope * delay_s / 2) * delay_s
            direction = np.sin(np.radians([target.azimuth_deg, target.elevation_deg]))
            array = np.exp(1j * np.pi * elements @ direction) * signs
            cube += target.counts * np.exp(2j * np.pi * turns) * array[..., None]
        return np.round(cube)

    def pack(self, cube):
        first, second = (cube.imag, cube.real) if self.q_first else (cube.real, cube.imag)
        if self.lanes == 2:
            runs = [part.reshape(-1, 2) for part in (first, second)]
        else:
            runs = [part.swapaxes(-1, -2).reshape(-1, 4) for part in (first, second)]
        return np.hstack(runs).astype("<i2").tobytes()

    def write(self, folder, cubes, name="adc_data"):
        (folder / f"{name}.cfg").write_text(self.cfg())
        path = folder / f"{name}.bin"
        path.write_bytes(b"".join(map(self.pack, cubes)))
        return path
