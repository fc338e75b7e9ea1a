"""One scene, stored in each raw layout by code that shares nothing with the product."""

import json
from dataclasses import replace

import h5py
import numpy as np
import pytest
import scipy.io
import second_formats as second
from textbook import ANTENNAS, Setup, Target

import mmgesture
from mmgesture import InputError

SETUP = Setup("awr1843", (0, 2, 1), samples=32, loops=16, ksps=750)
SCENE = [Target(0.45, 0, 20, 10, 900), Target(0.25, 0.9, -30, 0, 400)]
CUBES = np.array([SETUP.cube(SCENE, seed=seed) for seed in range(5)])


def stream(cubes=CUBES, lanes=2, *, header=b"", mask=-1, **options):
    chirps = cubes.reshape(-1, *cubes.shape[-2:])
    words = (second.chirp_words(chirp, lanes, **options) & mask for chirp in chirps)
    return b"".join(header + second.as_bytes(each) for each in words)


def opened(folder, data, *changes, name="adc_data.bin", setup=SETUP, **options):
    cfg = setup.cfg()
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in cfg
        cfg = cfg.replace(old, new)
    (folder / "profile.cfg").write_text(cfg)
    if data is not None:
        (folder / name).write_bytes(data)
    return mmgesture.open(folder / name, **{"board": setup.board} | options)


def same(capture, cubes=CUBES, tolerance=0):
    np.testing.assert_allclose([frame.samples for frame in capture], cubes, atol=tolerance, rtol=0)


@pytest.mark.parametrize("lanes", [2, 4])
@pytest.mark.parametrize("q_first", [False, True])
@pytest.mark.parametrize(("bits", "mask"), [(12, 0xFFF), (12, -1), (14, 0x3FFF), (16, -1)])
@pytest.mark.parametrize("reordered", [False, True])
def test_word_orders_and_sizes(lanes, q_first, bits, mask, reordered, tmp_path):
    data = stream(lanes=lanes, mask=mask, q_first=q_first, reordered=reordered)
    setup, size = replace(SETUP, lanes=lanes, q_first=q_first), f"adcCfg {bits // 2 - 6} 1"
    same(opened(tmp_path, data, "adcCfg 2 1", size, setup=setup, lanes=lanes))


@pytest.mark.parametrize("lanes", [2, 4])
def test_real_samples_give_half_the_ranges_and_the_right_directions(lanes, tmp_path):
    real = ("adcCfg 2 1", "adcCfg 2 0", "adcbufCfg -1 0", "adcbufCfg -1 1")
    data = stream(lanes=lanes, real=True)
    capture = opened(tmp_path, data, *real, setup=replace(SETUP, lanes=lanes), lanes=lanes)
    same(capture, CUBES.real)
    assert capture.radar.settings.max_range_m == pytest.approx(16 * SETUP.range_bin_m)
    still, mover = mmgesture.inspect(capture.path, config=capture.radar).frame.peaks
    assert (still.range_m, mover.velocity_mps) == pytest.approx((0.45, 0.9), abs=0.04)
    assert (still.azimuth_deg, mover.azimuth_deg) == pytest.approx((20, -30), abs=1.5)
    points = mmgesture.PointDetector(capture.radar, factor=5)(capture[0])
    assert len(points) and points.range_m.max() < 0.4 and points.velocity_mps.min() > 0

    scene = mmgesture.random_scene(0, gestures=0, idle_s=0.3)
    path = mmgesture.write_capture(tmp_path / "made", scene, capture.radar, seed=0)
    same(
        mmgesture.open(path, lanes=lanes),
        [x.samples for x in mmgesture.simulate(scene, capture.radar, 0)],
    )


def test_two_of_four_lanes_in_use(tmp_path):
    data, setup = stream(CUBES[..., :2, :], 4), replace(SETUP, lanes=4)
    capture = opened(tmp_path, data, "channelCfg 15", "channelCfg 3", setup=setup, lanes=4)
    same(capture, CUBES[..., :2, :])


def test_chirps_in_groups(tmp_path):
    groups = CUBES.reshape(-1, 8, 4, 32).swapaxes(1, 2).reshape(-1, 1, 32)
    same(opened(tmp_path, stream(groups), "adcbufCfg -1 0 0 1 1", "adcbufCfg -1 0 0 1 0"))


def test_a_cf_json_decides_only_where_the_samples_cannot(tmp_path):
    flags = {"dataFormatConfig": {"reorderEnable": 1, "MSBToggle": 0}, "lvdsMode": 2}
    (tmp_path / "cf.json").write_text(json.dumps({"DCA1000Config": flags}))
    noise = np.array([SETUP.cube([], noise=300)])
    same(opened(tmp_path, stream(noise, reordered=True)), noise)
    same(opened(tmp_path, stream(noise), reordered=False), noise)
    same(opened(tmp_path, stream()))
    flags["dataFormatConfig"]["MSBToggle"] = 1
    (tmp_path / "cf.json").write_text(json.dumps({"DCA1000Config": flags}))
    toggled = np.frombuffer(stream(reordered=True), "<u2") ^ 0x8000
    same(opened(tmp_path, toggled.tobytes(), config=tmp_path / "cf.json"))
    with pytest.raises(InputError, match=r"cf\.json says 2 lanes"):
        opened(tmp_path, None, config=tmp_path / "cf.json", board="awr1443")


@pytest.mark.parametrize(("lanes", "size"), [(2, 64), (2, 256), (4, 64)])
@pytest.mark.parametrize("reordered", [False, True])
def test_hsi_headers(lanes, size, reordered, tmp_path):
    header = second.hsi_header(512, lanes, size=size, reordered=reordered)
    data = stream(lanes=lanes, header=header, reordered=reordered)
    setup = replace(SETUP, lanes=lanes)
    same(opened(tmp_path, data, setup=setup, lanes=lanes))
    with pytest.raises(InputError, match=r"announce 512 bytes at a time, but .* 256"):
        opened(tmp_path, data, setup=replace(setup, samples=16), lanes=lanes)


def test_records_of_points_between_frames(tmp_path):
    frames = [stream(cube, header=second.hsi_header(512, 2)) for cube in CUBES]
    extras = [
        second.hsi_header(n, 2, user=True) + bytes(n) if n else b"" for n in (32, 0, 80, 16, 48)
    ]
    data = b"".join(frame + extra for frame, extra in zip(frames, extras, strict=True))
    capture = opened(tmp_path, data, "sensorStart", "lvdsStreamCfg -1 1 1 1")
    same(capture)
    assert capture.leftover_bytes == 0
    with pytest.raises(InputError, match="frame 1 does not begin with its HSI header"):
        list(opened(tmp_path, data))


def test_bpm_gives_what_the_tx_would_have_in_turn(tmp_path):
    setup = Setup(samples=32, loops=32, ksps=750)
    scene = [Target(0.45, 0, 20), Target(0.25, 2.0, -30)]
    first, last = (replace(setup, tx_order=(n, n)).cube(scene, noise=0) for n in (0, 1))
    coded = first + last * np.array([1, -1])[:, None, None]
    bpm = ("0 0 0 0 0 1\n", "0 0 0 0 0 3\n", "0 0 0 0 0 2\n", "0 0 0 0 0 3\nbpmCfg -1 1 0 1\n")
    capture = opened(tmp_path, stream(coded), *bpm, setup=setup)
    error = np.abs(capture[0].samples - setup.cube(scene, noise=0))
    assert error[8:-8].max() < 40  # of 1000; a frame's ends cannot be interpolated
    mover = mmgesture.inspect(capture.path, config=capture.radar).frame.moving_peaks[0]
    assert (mover.velocity_mps, mover.azimuth_deg) == pytest.approx((2.0, -30), abs=0.3)


ADVANCED = """dfeDataOutputMode 3
profileCfg 1 77 30 6 57 0 0 70 1 16 750 0 0 30
chirpCfg 3 3 1 0 0 0 0 1
advFrameCfg 3 0 0 1 0
subFrameCfg 0 0 3 1 4 10 0 2 1 20
subFrameCfg 1 0 0 3 16 10 0 1 1 20
subFrameCfg 2 0 3 1 6 10 0 1 1 25"""


@pytest.mark.parametrize("has_headers", [False, True])
def test_a_subframe_is_chosen_among_others(has_headers, tmp_path):
    other = np.arange(64).reshape(1, 4, 16) + 1j
    big, small = (second.hsi_header(n, 2) * has_headers for n in (512, 256))
    filler = stream(other, header=small)
    data = b"".join(filler * 8 + stream(cube, header=big) + filler * 6 for cube in CUBES)
    capture = opened(tmp_path, data, "dfeDataOutputMode 1", ADVANCED, subframe=1)
    same(capture)
    assert capture[2].time_s == pytest.approx(0.13)
    same(mmgesture.open(capture.path, board="awr1843", subframe=2), np.tile(other, (5, 6, 1, 1, 1)))
    with pytest.raises(InputError, match=r"3 subframes. Choose one with --subframe"):
        mmgesture.open(capture.path)
    only = ADVANCED + "\nlvdsStreamCfg 1 0 1 0\nlvdsStreamCfg -1 0 0 0"
    same(opened(tmp_path, stream(), "dfeDataOutputMode 1", only, subframe=1))


def noisy_network(items):
    """With other traffic, and the ICMP messages of a host on which nothing listens."""
    for packet in map(second.datagram, items):
        yield from (packet, second.ip_packet(1, b"\x03\x03" + bytes(6) + packet[:548]))
        yield second.udp(b"\x5a\xa5\x0a\x00\x00\x01\xaa\xee", port=4096)


CONTAINERS = {
    "headered": second.headered,
    "pcap": lambda items: second.pcap(noisy_network(items)),
    "big-endian pcap": lambda items: second.pcap(map(second.datagram, items), order=">"),
    "pcapng": lambda items: second.pcapng(noisy_network(items)),
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_packets_that_are_late_doubled_or_lost(container, tmp_path):
    cubes = np.concatenate([CUBES + n for n in range(12)])  # several of the reader's blocks
    data = np.frombuffer(SETUP.pack(cubes), np.uint8).copy()
    items = second.packets(data.tobytes())
    same(opened(tmp_path, container(items)), cubes)

    rng = np.random.default_rng(0)
    order = np.argsort(np.arange(len(items)) + rng.uniform(0, 40, len(items)))
    arrived = [items[n] for n in order for _ in range(0 if n in (0, 500) else 1 + (n % 97 == 0))]
    data[:1456] = data[500 * 1456 : 501 * 1456] = 0
    capture = opened(tmp_path, container(arrived))
    for index in rng.permutation(60):
        assert capture[index].words.tobytes() == data.reshape(60, -1)[index].tobytes()
    assert sum(frame.lost_share for frame in capture) == pytest.approx(2 * 1456 / 24576)

    same(
        opened(tmp_path, container(items[30:])[:-100]),
        cubes[2:-1]
        if container is not CONTAINERS["pcap"] and container is not CONTAINERS["pcapng"]
        else cubes[2:],
    )
    with pytest.raises(InputError, match="several recordings"):
        list(opened(tmp_path, container(items[:40] + second.packets(SETUP.pack(cubes[5:9])))))


def test_a_split_series_with_headers_and_with_a_gap(tmp_path, caplog):
    data = second.headered(second.packets(stream()))
    for number, start in enumerate(range(0, len(data), 10_000)):
        (tmp_path / f"adc_Raw_{number}.bin").write_bytes(data[start : start + 10_000])
    same(opened(tmp_path, None, name="adc_Raw_0.bin"))
    (tmp_path / "adc_Raw_6.bin").unlink()
    same(opened(tmp_path, None, name="adc_Raw_0.bin"), CUBES[:2])
    assert "part 6 is missing" in caplog.text


def test_packet_captures_that_cannot_be_used_are_named(tmp_path):
    items = second.packets(stream())
    two_cards = [second.datagram(item, source=card) for item in items for card in (2, 3)]
    for data, cause in (
        (second.pcap(two_cards), r"several streams \(127.0.0.2 to port 4098"),
        (second.pcap(map(second.datagram, items), snap=96), "cut short"),
        (second.pcap([second.udp(b"hello")]), "nothing from a DCA1000"),
    ):
        with pytest.raises(InputError, match=cause):
            opened(tmp_path, data)


def matlab_73(path, array):
    stored = np.empty(array.T.shape, [("real", float), ("imag", float)])
    stored["real"], stored["imag"] = array.T.real, array.T.imag
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("adc", data=stored).attrs["MATLAB_class"] = b"double"
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def save(writer, suffix):
    def run(path, array):
        writer(path.with_suffix(suffix), array)
        return path.with_suffix(suffix).name

    return run


@pytest.mark.parametrize(
    "writer",
    [
        save(np.save, ".npy"),
        save(lambda path, array: np.save(path, np.asfortranarray(array)), ".npy"),
        save(lambda path, array: np.savez(path, fs=750e3, adc=array), ".npz"),
        save(lambda path, array: np.savez_compressed(path, adc=array), ".npz"),
        save(lambda path, x: scipy.io.savemat(path, {"adc": x, "p": {"fs": 1}}), ".mat"),
        save(matlab_73, ".mat"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize(
    "array",
    [
        CUBES,
        CUBES.T,
        CUBES.reshape(5, 48, 4, 32).transpose(3, 1, 2, 0),
        np.moveaxis(CUBES, 3, 0).reshape(4, -1),  # as TI's readDCA1000.m leaves it
        CUBES.reshape(5, 16, 12, 32).real % 65536
        + 1j * (CUBES.reshape(5, 16, 12, 32).imag % 65536),
    ],
    ids=range(5),
)
def test_arrays_with_their_axes_in_any_order(writer, array, tmp_path):
    same(opened(tmp_path, None, name=writer(tmp_path / "a", array)))


def test_arrays_of_words_of_parts_and_of_volts(tmp_path):
    for array in (np.frombuffer(stream(), "<i2"), np.stack([CUBES.real, CUBES.imag], -1)):
        np.save(tmp_path / "a.npy", array.astype(np.int16))
        same(opened(tmp_path, None, name="a.npy"))
    np.save(tmp_path / "a.npy", CUBES / 2**15)
    same(opened(tmp_path, None, name="a.npy"), CUBES * 2)


def test_axes_that_could_be_either_are_asked_for(tmp_path):
    np.save(tmp_path / "a.npy", CUBES[:4].transpose(4, 1, 2, 3, 0))
    with pytest.raises(InputError, match=r"may be .* Name each axis with --axes"):
        opened(tmp_path, None, name="a.npy")
    same(opened(tmp_path, None, name="a.npy", axes="Samples, loop, TX, rx, frame"), CUBES[:4])
    with pytest.raises(InputError, match="does not fit the axes"):
        opened(tmp_path, None, name="a.npy", axes="loop,sample,tx,rx,frame")
    np.savez(tmp_path / "b.npz", before=CUBES, after=-CUBES)
    with pytest.raises(InputError, match="--variable"):
        opened(tmp_path, None, name="b.npz")
    same(opened(tmp_path, None, name="b.npz", variable="after"), -CUBES)


@pytest.mark.parametrize("board", ANTENNAS)
def test_a_target_up_and_to_the_right_is_reported_there(board, tmp_path):
    order = tuple(range(len(ANTENNAS[board][0])))
    lanes = 4 if board in ("awr1443", "awr2243") else 2
    setup = Setup(board, order, samples=64, loops=32, ksps=1500, lanes=lanes)
    path = setup.write(tmp_path, [setup.cube([Target(1.5, -1.5, 25, 15)])])
    peak = mmgesture.inspect(path, board=board).frame.peaks[0]
    assert peak.azimuth_deg == pytest.approx(25, abs=1)
    assert peak.elevation_deg == (None if board == "awr1642" else pytest.approx(15, abs=1))
    mmgesture.export(path, tmp_path / "p.npz", "points", board=board)
    points = np.load(tmp_path / "p.npz")
    found = [points[name][points["snr_db"].argmax()] for name in ("x_m", "z_m")]
    assert found == pytest.approx([0.634, 0.388 * (board != "awr1642")], abs=0.04)


def test_an_infineon_recording(tmp_path):
    shape = {
        "start_frequency_Hz": 58e9,
        "end_frequency_Hz": 63e9,
        "sample_rate_Hz": 1e6,
        "num_samples_per_chirp": 64,
        "num_chirps_per_frame": 16,
        "chirp_repetition_time_s": 5e-4,
        "frame_repetition_time_s": 0.03,
        "rx_antennas": [1, 2, 3],
        "tx_antennas": [1],
    }
    folder = tmp_path / "RadarIfxAvian_00"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps({"device_config": {"fmcw_single_shape": shape}}))
    _, rx, chirp, sample = np.indices((2, 3, 16, 64))
    turns = 10 * sample / 64 - 3 * chirp / 16 + np.take([0.25, 0.1, 0], rx)
    np.save(folder / "radar.npy", (1900 + 500 * np.cos(2 * np.pi * turns)).astype(np.uint16))
    peak = mmgesture.inspect(tmp_path).frame.peaks[0]
    assert (peak.range_m, peak.velocity_mps) == pytest.approx((0.2998, -0.929), abs=0.002)
    assert (peak.azimuth_deg, peak.elevation_deg) == pytest.approx((30, 11.5), abs=0.2)


def test_the_last_frame_of_10_gb_is_read_without_the_rest(tmp_path):
    frame, path = stream(CUBES[3]), tmp_path / "adc_data.bin"
    with path.open("wb") as file:
        file.seek(10**10 // len(frame) * len(frame))
        file.write(frame)
    np.testing.assert_array_equal(opened(tmp_path, None)[-1].samples, CUBES[3])
    path.unlink()
