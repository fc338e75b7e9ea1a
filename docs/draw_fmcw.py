"""Draw the pictures of fmcw.md, from the simulator: `python docs/draw_fmcw.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import mmgesture

HERE = Path(__file__).parent
SENT, RECEIVED = "#2368b5", "#e07b1a"
RADAR = mmgesture.ddf_ct_radar()
SPAN_DB = 30


def recording(gesture):
    scene = mmgesture.random_scene(4, gestures=[gesture], distance_m=0.6)
    return scene.truth[0], list(mmgesture.simulate(scene, RADAR, seed=4))


def show(axes, across, up, power):
    level_db = 10 * np.log10(power + 1e-9)
    axes.pcolormesh(across, up, level_db, vmin=level_db.max() - SPAN_DB, cmap="magma")


def chirps():
    figure = Figure((10, 3), layout="constrained")
    sweep, beat, spectrum = figure.subplots(1, 3)
    for start in range(2):
        for delay, colour, label in ((0, SENT, "sent"), (0.15, RECEIVED, "received")):
            ends = np.array([0, 0.8]) + start + delay
            sweep.plot(ends, [0, 1], color=colour, label=None if start else label)
    sweep.annotate(
        "", (0.6, 0.75), (0.6, 0.5625), arrowprops={"arrowstyle": "|-|,widthA=.2,widthB=.2"}
    )
    sweep.text(0.62, 0.48, "beat\nfrequency", va="top")
    sweep.set(xticks=[], yticks=[], xlabel="time", ylabel="frequency", title="Two chirps")
    sweep.set_ylim(-0.05, 1.3)
    sweep.legend(loc="upper center", ncols=2)

    truth, frames = recording("push")
    frame = frames[round((truth.start_s + truth.end_s) / 2 / RADAR.frame_period_s)]
    samples = frame.samples[:, 0, 0]
    times_us = 1e6 * np.arange(samples.shape[1]) / RADAR.settings.sample_rate_hz
    beat.plot(times_us, samples[0].real, color=RECEIVED)
    beat.set(xlabel="time (µs)", ylabel="ADC counts", title="One chirp's beat signal")
    for label, each in (("everything", samples), ("what moves", samples - samples.mean(axis=0))):
        power = np.mean(np.abs(np.fft.fft(each * np.hanning(each.shape[1]))) ** 2, axis=0)
        spectrum.plot(RADAR.range_axis_m(), 10 * np.log10(power), label=label)
    spectrum.set(xlim=(0, 3), xlabel="range (m)", ylabel="power (dB)", title="Its range FFT")
    spectrum.legend()
    return figure


def gestures(names=("push", "swipe_left", "clockwise")):
    figure = Figure((10, 6), layout="constrained")
    grid = figure.subplots(3, len(names), sharex="col", sharey="row")
    for column, name in zip(grid.T, names, strict=True):
        (truth, frames), extractor = recording(name), mmgesture.MapExtractor(RADAR)
        shown = [x for x in frames if truth.start_s - 0.15 < x.time_s < truth.end_s + 0.15]
        maps = list(map(extractor, shown))
        times_s = [frame.time_s - truth.start_s for frame in shown]
        by_speed = np.array([each.range_doppler for each in maps])
        by_angle = np.array([each.range_angle for each in maps])
        show(column[0], times_s, extractor.range_m, by_speed.sum(axis=2).T)
        show(column[1], times_s, extractor.velocity_mps, by_speed.sum(axis=1).T)
        show(column[2], times_s, extractor.azimuth_deg, by_angle.sum(axis=1).T)
        column[0].set(title=name, ylim=(0.2, 1.2))
        column[2].set(xlabel="time (s)")
    labels = "range (m)", "radial velocity (m/s)", "azimuth (degrees)"
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(label)
    return figure


if __name__ == "__main__":
    chirps().savefig(HERE / "fmcw-chirps.png", dpi=90)
    gestures().savefig(HERE / "fmcw-gestures.png", dpi=90)
