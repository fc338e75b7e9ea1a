"""Range-angle maps from other mmWave libraries, each by the fastest calls found.

``MAP_PEERS[name](samples, loops, tx_count)`` returns a function from one frame's flat int16
DCA1000 words (2 lanes, I I Q Q, 4 RX) to a power map indexed ``[range bin, angle bin]``: Hann
windows on range and Doppler, power summed over Doppler, boresight in column 16. The virtual
channels form one uniform line in slot order, with no TX phase compensation. Each peer keeps its
own Hann variant and gain, so compare maps by their peaks, not value by value.

Only signal functions are called: the peers' device classes open sockets to fixed addresses.

For fair timings, set these before Python starts::

    JAXTYPING_DISABLE=1                  # xwr otherwise checks array types on every call
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
    MALLOC_TRIM_THRESHOLD_=1073741824    # the peers allocate per frame; with these two, glibc
    MALLOC_MMAP_THRESHOLD_=33554432      # keeps the pages and does not fault them in again
"""

from collections.abc import Callable

import numpy as np

RX_COUNT = 4
RANGE_BINS = 32
ANGLE_BINS = 32

MapFunction = Callable[[np.ndarray], np.ndarray]


def _check_shape(samples: int, loops: int, tx_count: int) -> None:
    # Two lanes carry samples in pairs, and a Hann window of under 3 points can be all zeros.
    if samples < RANGE_BINS or samples % 2 or loops < 3 or tx_count not in (1, 2, 3):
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
        return _centred_power(rsp.fft(cube, axes=(1,), size=(ANGLE_BINS,)), "dar")

    # xwr makes its FFTW plans on first use, which must not be timed.
    to_map(np.zeros(loops * channels * samples * 2, np.int16))
    return to_map


def _mmwcore(samples: int, loops: int, tx_count: int) -> MapFunction:
    _check_shape(samples, loops, tx_count)
    from mmwcore import core, dsp

    # Declaring a loop as one chirp of all virtual channels separates the TX slots for free.
    frame_spec = core.ADCFrameSpec(
        num_chirps=loops,
        num_rx=tx_count * RX_COUNT,
        num_samples=samples,
        layout=core.ADCComplexLayout.GROUP2_I_THEN_Q,
    )
    hann = core.FFTWindow.HANN
    range_spec = core.RangeFFTSpec(window=hann, one_sided=samples >= 2 * RANGE_BINS)
    doppler_spec = core.DopplerFFTSpec(window=hann, fftshift=False)
    angle_spec = core.AngleFFTSpec(n_fft=ANGLE_BINS, fftshift=False)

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
    cycles_per_channel = np.fft.fftshift(np.fft.fftfreq(ANGLE_BINS))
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


MAP_PEERS: dict[str, Callable[[int, int, int], MapFunction]] = {
    "xwr": _xwr,
    "mmwcore": _mmwcore,
    "openradar": _openradar,
}
