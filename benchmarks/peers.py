"""Range-angle maps and point clouds from other mmWave libraries, each by the fastest calls found.

``MAP_PEERS[name](samples, loops, tx_count)`` returns a function from one frame's flat int16
DCA1000 words (2 lanes, I I Q Q, 4 RX) to a power map indexed ``[range bin, angle bin]``: Hann
windows on range and Doppler, power summed over Doppler, boresight in the middle. The virtual
channels form one uniform line in slot order, with no TX phase compensation. Each peer keeps its
own Hann variant and gain, so compare maps by their peaks, not value by value.

``POINT_PEERS`` likewise give the (range bins, signed Doppler bins, azimuths in degrees) of the
cells that pass a 2D CA-CFAR. There a peer only decodes and transforms. Windows, CFAR and beams are
the fastest NumPy found, since the peers' own CFARs are slower (xwr, mmwcore) or 1D (openradar).

Only signal functions are called: the peers' device classes open sockets to fixed addresses.

For fair timings, set these before Python starts::

    JAXTYPING_DISABLE=1                  # xwr otherwise checks array types on every call
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
    MALLOC_TRIM_THRESHOLD_=1073741824    # the peers allocate per frame; with these two, glibc
    MALLOC_MMAP_THRESHOLD_=33554432      # keeps the pages and does not fault them in again
"""

from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage

RX_COUNT = 4
RANGE_BINS = 32
GUARD, TRAINING, FACTOR = 2, 4, 15.0

MapFunction = Callable[[np.ndarray], np.ndarray]
PointFunction = Callable[[np.ndarray], tuple[np.ndarray, ...]]


def angle_bins(tx_count: int) -> int:
    """An angle FFT can be no shorter than the array."""
    return 32 if tx_count * RX_COUNT <= 32 else 64


def _check_shape(samples: int, loops: int, tx_count: int) -> None:
    # Two lanes carry samples in pairs, and a Hann window of under 3 points can be all zeros.
    if samples < RANGE_BINS or samples % 2 or loops < 3 or tx_count < 1:
        raise NotImplementedError(f"no map for {samples} samples x {loops} loops x {tx_count} TX")


def _centred_power(spectrum: np.ndarray, axes: str) -> np.ndarray:
    """Sum a complex64 cube's power over Doppler; ``axes`` orders d(oppler), r(ange), a(ngle)."""
    # Squaring the float view needs no square roots and no large temporary.
    parts = spectrum.view(np.float32)
    kept = axes.replace("d", "")
    squares = np.einsum(f"{axes},{axes}->{kept}", parts, parts)
    power = squares[:, 0::2] + squares[:, 1::2]
    # Shifting the map is cheaper than having the peer shift the whole cube.
    return np.fft.fftshift(power if kept == "ra" else power.T, axes=1)


def _xwr(samples: int, loops: int, tx_count: int) -> MapFunction:
    _check_shape(samples, loops, tx_count)
    from xwr.rsp import iqiq_from_iiqq
    from xwr.rsp.numpy import AWR1642Boost

    # A signal-processing class, despite its name. Its fft and hann do not depend on the board.
    rsp = AWR1642Boost()
    channels = tx_count * RX_COUNT

    def to_map(words: np.ndarray) -> np.ndarray:
        # Twice as fast as iq_from_iiqq, which goes through complex128. xwr defaults to Q first.
        pairs = iqiq_from_iiqq(words, sample_swap=True)
        cube = pairs.astype(np.float32).view(np.complex64).reshape(loops, channels, samples)
        cube = rsp.fft(rsp.hann(cube, 2), axes=(2,))[..., :RANGE_BINS]
        cube = rsp.fft(rsp.hann(cube, 0), axes=(0,))
        # elevation_azimuth is slower, refuses 1 TX and drops the middle one of 3.
        return _centred_power(rsp.fft(cube, axes=(1,), size=(angle_bins(tx_count),)), "dar")

    # xwr makes its FFTW plans on first use, which must not be timed.
    to_map(np.zeros(loops * channels * samples * 2, np.int16))
    return to_map


def _mmwcore_frame(samples: int, loops: int, tx_count: int) -> object:
    from mmwcore import core

    # Declaring a loop as one chirp of all virtual channels separates the TX slots for free.
    return core.ADCFrameSpec(
        num_chirps=loops,
        num_rx=tx_count * RX_COUNT,
        num_samples=samples,
        layout=core.ADCComplexLayout.GROUP2_I_THEN_Q,
    )


def _mmwcore(samples: int, loops: int, tx_count: int) -> MapFunction:
    _check_shape(samples, loops, tx_count)
    from mmwcore import core, dsp

    frame_spec = _mmwcore_frame(samples, loops, tx_count)
    hann = core.FFTWindow.HANN
    range_spec = core.RangeFFTSpec(window=hann, one_sided=samples >= 2 * RANGE_BINS)
    doppler_spec = core.DopplerFFTSpec(window=hann, fftshift=False)
    angle_spec = core.AngleFFTSpec(n_fft=angle_bins(tx_count), fftshift=False)

    def to_map(words: np.ndarray) -> np.ndarray:
        ranges = dsp.range_fft(dsp.organize_adc_samples(words, frame_spec), range_spec)
        # The crop needs a copy anyway; of the six axis orders, this one transforms fastest.
        near = np.ascontiguousarray(ranges.data[0, :, :, :RANGE_BINS].transpose(2, 0, 1))
        cube = core.RadarCube(near, axes=("range_bin", "chirp", "rx"))
        spectrum = dsp.angle_fft(dsp.doppler_fft(cube, doppler_spec), angle_spec)
        return _centred_power(spectrum.data, "rda")

    return to_map


def _openradar(samples: int, loops: int, tx_count: int) -> MapFunction:
    _check_shape(samples, loops, tx_count)
    from mmwave import dsp
    from mmwave.dataloader import DCA1000

    organize = DCA1000.organize  # A static method: constructing the class would bind sockets.
    channels = tx_count * RX_COUNT
    hann = dsp.Window.HANNING
    cycles_per_channel = np.fft.fftshift(np.fft.fftfreq(angle_bins(tx_count)))
    phases_rad = 2 * np.pi * np.outer(cycles_per_channel, np.arange(channels))
    steering = np.exp(1j * phases_rad).astype(np.complex64)

    def to_map(words: np.ndarray) -> np.ndarray:
        # As for mmwcore, a loop is one chirp of all virtual channels.
        cube = dsp.range_processing(organize(words, loops, channels, samples), hann)
        # range_processing is a plain windowed FFT of the last axis, so it serves for Doppler too;
        # doppler_processing would add a log magnitude that the map does not use.
        cube = dsp.range_processing(cube[..., :RANGE_BINS].T, hann)
        # openradar works in complex128; narrowing pays for itself in the beamformer.
        cube = cube.astype(np.complex64, order="C")
        return dsp.aoa_bartlett(steering, cube, axis=1).sum(axis=2)

    return to_map


def scipy_real_maps(samples: int, loops: int, tx_count: int) -> MapFunction:
    """The baseline for real samples, which none of the peers decodes."""
    channels = tx_count * RX_COUNT
    window = _window(samples, loops, channels).astype(np.float32)

    def to_map(words: np.ndarray) -> np.ndarray:
        cube = fft.rfft(words.reshape(window.shape) * window, overwrite_x=True)[..., :RANGE_BINS]
        return _centred_power(fft.fft(fft.fft(cube, axis=0), angle_bins(tx_count), axis=1), "dar")

    return to_map


MAP_PEERS: dict[str, Callable[[int, int, int], MapFunction]] = {
    "xwr": _xwr,
    "mmwcore": _mmwcore,
    "openradar": _openradar,
}


def _window(samples: int, loops: int, channels: int) -> np.ndarray:
    """Both Hann windows over (loop, channel, sample), since broadcasting is slower."""
    slow, fast = (np.sin(np.pi * (np.arange(n) + 0.5) / n) ** 2 for n in (loops, samples))
    return np.repeat(np.outer(slow, fast)[:, None], channels, axis=1)


def _detector(samples: int, loops: int, tx_count: int) -> PointFunction:
    """From a (Doppler, channel, range) spectrum in FFT order, with range contiguous, to points."""
    channels, outer, inner = tx_count * RX_COUNT, 2 * (GUARD + TRAINING) + 1, 2 * GUARD + 1
    ring = outer**2 - inner**2
    bins = np.fft.ifftshift(np.arange(loops) - loops // 2)
    turns = np.outer(bins, np.arange(channels) // RX_COUNT) / (loops * tx_count)
    compensation = np.exp(-2j * np.pi * turns).astype(np.complex64)
    sines = np.linspace(-1, 1, 2 * angle_bins(tx_count), endpoint=False)
    steering = np.exp(-1j * np.pi * np.outer(np.arange(channels), sines)).astype(np.complex64)
    azimuth_deg = np.degrees(np.arcsin(sines))

    def box_sum(size: int) -> Callable[[np.ndarray], np.ndarray]:
        if samples + loops > 200:
            modes = ("wrap", "mirror")
            return lambda power: ndimage.uniform_filter(power, size, mode=modes) * size**2
        # In a small map, two matrix products are faster.
        down, across = (
            ndimage.correlate1d(np.eye(n, dtype=np.float32), np.ones(size), 0, mode=mode)
            for n, mode in ((loops, "wrap"), (samples, "mirror"))
        )
        across = across.T.copy()
        return lambda power: down @ power @ across

    outer_sum, inner_sum = box_sum(outer), box_sum(inner)

    def detect(spectrum: np.ndarray) -> tuple[np.ndarray, ...]:
        parts = spectrum.view(spectrum.real.dtype)
        squares = np.einsum("dcr,dcr->dr", parts, parts)
        power = np.add(squares[:, 0::2], squares[:, 1::2], dtype=np.float32)
        passes = power * (ring / FACTOR) > outer_sum(power) - inner_sum(power)
        rows, columns = np.divmod(np.flatnonzero(passes), samples)
        beams = np.abs((spectrum[rows, :, columns] * compensation[rows]) @ steering)
        return columns, bins[rows], azimuth_deg[beams.argmax(axis=1)]

    return detect


def _xwr_points(samples: int, loops: int, tx_count: int) -> PointFunction:
    from xwr.rsp import iqiq_from_iiqq
    from xwr.rsp.numpy import AWR1642Boost

    rsp, detect = AWR1642Boost(), _detector(samples, loops, tx_count)
    window = np.repeat(_window(samples, loops, tx_count * RX_COUNT), 2, axis=2).astype(np.float32)

    def to_points(words: np.ndarray) -> tuple[np.ndarray, ...]:
        parts = iqiq_from_iiqq(words, sample_swap=True).astype(np.float32).reshape(window.shape)
        parts *= window
        # One FFTW plan for both axes is faster than two.
        return detect(rsp.fft(parts.view(np.complex64), axes=(0, 2)))

    return to_points


def _mmwcore_points(samples: int, loops: int, tx_count: int) -> PointFunction:
    from mmwcore import core, dsp

    frame_spec = _mmwcore_frame(samples, loops, tx_count)
    range_spec = core.RangeFFTSpec(window=core.FFTWindow.NONE, one_sided=False)
    doppler_spec = core.DopplerFFTSpec(window=core.FFTWindow.NONE, fftshift=False)
    window = _window(samples, loops, tx_count * RX_COUNT).astype(np.complex64)
    detect = _detector(samples, loops, tx_count)

    def to_points(words: np.ndarray) -> tuple[np.ndarray, ...]:
        cube = dsp.organize_adc_samples(words, frame_spec)
        np.multiply(cube.data, window, out=cube.data)
        # This axis order transforms three times as fast, the copy included.
        ranges = np.ascontiguousarray(dsp.range_fft(cube, range_spec).data[0].swapaxes(0, 1))
        cube = core.RadarCube(ranges, axes=("rx", "chirp", "range_bin"))
        return detect(dsp.doppler_fft(cube, doppler_spec).data.swapaxes(0, 1))

    return to_points


def _openradar_points(samples: int, loops: int, tx_count: int) -> PointFunction:
    from mmwave import dsp
    from mmwave.dataloader import DCA1000

    organize, channels = DCA1000.organize, tx_count * RX_COUNT  # static, as above
    window = _window(samples, loops, channels).astype(complex)
    detect = _detector(samples, loops, tx_count)

    def to_points(words: np.ndarray) -> tuple[np.ndarray, ...]:
        cube = organize(words, loops, channels, samples)
        cube *= window
        # With a channel's loops together, the Doppler transform stays in the cache.
        ranges = np.ascontiguousarray(dsp.range_processing(cube).swapaxes(0, 1))
        return detect(dsp.range_processing(ranges, axis=1).swapaxes(0, 1))

    return to_points


POINT_PEERS: dict[str, Callable[[int, int, int], PointFunction]] = {
    "xwr": _xwr_points,
    "mmwcore": _mmwcore_points,
    "openradar": _openradar_points,
}
