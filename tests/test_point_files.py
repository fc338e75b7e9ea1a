import struct

import numpy as np
import pytest
from second_formats import float_packet, uart_packet
from textbook import Setup

import mmgesture
from mmgesture import InputError
from mmgesture.formats import uart

FRAMES = [
    [(0.25, 1.5, -0.125, 0.5, 21.5), (-0.5, 2.0, 0.25, -1.25, 17.0)],
    [],
    [(0.125, 0.75, 0.5, 0.0, 30.0)],
]
TABLE = """frame,x,y,z,velocity,snr
7,0.25,1.5,-0.125,0.5,21.5
7,-0.5,2.0,0.25,-1.25,17.0
9,0.125,0.75,0.5,0.0,30.0
"""


def opened(folder, data, name="points.dat", **options):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return mmgesture.open(folder / name, **options)


def same(capture, frames=FRAMES, columns=5, tolerance=1e-6):
    found = [frame.points[:, :columns] for frame in capture]
    assert list(map(len, found)) == list(map(len, frames))
    wanted = np.reshape([point for frame in frames for point in frame], (-1, 5))[:, :columns]
    np.testing.assert_allclose(np.concatenate(found), wanted, atol=tolerance)


@pytest.mark.parametrize("sdk", [3, 4])
def test_floating_points(sdk, tmp_path):
    data = b"".join(float_packet(n, x, sdk=sdk) for n, x in enumerate(FRAMES, start=40))
    capture = opened(tmp_path, b"mmwDemo:/>" + data, frame_period_s=0.05)
    same(capture)
    assert [frame.time_s for frame in capture] == [0, 0.05, 0.1]
    assert mmgesture.inspect(capture.path).as_dict()["points"] == 3
    with pytest.raises(InputError, match="--frame-period"):
        list(mmgesture.open(capture.path))


@pytest.mark.parametrize(
    ("sdk", "platform"), [(1, 0xA1443), (2, 0xA1443), (1, 0xA1642), (2, 0xA6843)]
)
def test_fixed_points_need_their_configuration(sdk, platform, tmp_path):
    cloud = struct.pack("<HH", 2, 9) + struct.pack(
        "<12h", 30, -3, 100, -128, 768, 64, *[9, 5, 10, 0, 256, 0]
    )
    data = uart_packet(1, 2, [(1, cloud), (2, bytes(512))], sdk=sdk, platform=platform)
    with pytest.raises(InputError, match="Doppler bins"):
        list(opened(tmp_path, data, frame_period_s=0.1))
    setup = Setup(loops=24)  # which the firmware pads to 32
    (tmp_path / "a.cfg").write_text(setup.cfg())
    bin_mps = setup.velocity_bin_mps * 24 / 32 * 77 / 78.91
    wanted = [[(-0.25, 1.5, 0.125, -3 * bin_mps, 40), (0, 0.5, 0, 5 * bin_mps, 20)]]
    same(opened(tmp_path, data), wanted, tolerance=1e-3)


@pytest.mark.parametrize(
    ("kind", "payload"),
    [
        (1000, struct.pack("<4f", 2, 0.5, 0.25, -1.5)),
        (1020, struct.pack("<5f2bh2H", 0.01, 0.01, 0.001, 0.001, 0.1, 25, 50, -1500, 2000, 100)),
        (301, struct.pack("<4f2h4h2B", 0.001, 0.01, 1, 1, 1, 0, 929, 1701, 495, -150, 10, 50)),
    ],
    ids=str,
)
def test_the_clouds_of_other_firmware(kind, payload, tmp_path):
    capture = opened(tmp_path, uart_packet(1, 1, [(kind, payload)]), frame_period_s=0.1)
    same(capture, [[(0.929, 1.701, 0.495, -1.5, 0)]], columns=4, tolerance=1e-3)


@pytest.mark.parametrize("piece_bytes", [300, 1 << 20])
def test_only_damaged_packets_are_lost(piece_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(uart, "_PIECE_BYTES", piece_bytes)
    frames = [[(0.25, 1 + n / 8, 0, 0.5, 20)] * (n % 5) for n in range(20)]
    packets = [float_packet(n, frame) for n, frame in enumerate(frames)]
    packets[0] = packets[0][20:]
    packets[3] = packets[3][:60] + packets[3][71:]
    packets[6] += b"Debug: noise on the line"
    packets[9] = packets[9][:12] + b"\xff\xff\xff\x7f" + packets[9][16:]
    packets[12:14] = packets[12][:50], packets[13][10:]
    packets[16] = packets[16][:44] + b"\xff\xff\xff\xff" + packets[16][48:]
    packets[19] = packets[19][:-5]
    capture = opened(tmp_path, b"".join(packets), frame_period_s=1)
    kept = [n for n in range(20) if n not in (0, 3, 9, 12, 13, 16, 19)]
    same(capture, [frames[n] for n in kept])
    assert [frame.time_s + 1 for frame in capture] == kept
    assert (capture.damaged_packets, capture.missing_frames) == (5, 5)


def test_subframes_are_chosen_and_other_layouts_named(tmp_path):
    data = b"".join(float_packet(n // 2, FRAMES[n % 2 * 2], subframe=n % 2) for n in range(4))
    with pytest.raises(InputError, match="subframes 0, 1"):
        opened(tmp_path, data)
    same(opened(tmp_path, data, subframe=1, frame_period_s=1), [FRAMES[2]] * 2)
    with pytest.raises(InputError, match="laid out as TI's demo"):
        opened(tmp_path, uart_packet(1, 99, [(1, bytes(128))]) * 3)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
        TABLE.replace("\n", "\r"),
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.replace(",", "\t").upper(),
        TABLE.replace(",", "   "),
        TABLE.replace(",", ", ").replace("\n", ",\n,,,,,,\n"),
        'Take 3, "left" hand: x, then y\n\n' + TABLE + "# the end\n",
        "\n".join(
            ",".join(f'"{x.replace(".", ",")}"' for x in y.split(",")) for y in TABLE.split()
        ),
        TABLE.replace("frame,x,y,z,velocity,snr", "Frame #,X [m],Y [m],Z [m],Doppler (m/s),SNR_dB"),
        TABLE.replace("\n9,", "\n8,None, None\nframe,x,y,z,velocity,snr\n9,"),
        TABLE.replace("\n9,", "\n8,0,0,0,0,0\n9,").replace("\n7,-", "\n,-"),
        TABLE.replace("21.5", "215").replace("17.0", "170").replace("30.0", "300"),
    ],
    ids=range(13),
)
def test_tables_as_people_save_them(text, tmp_path):
    same(opened(tmp_path, text, "points.csv", frame_period_s=0.1))


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("t_s", ["5.0", "5.04", "5.08", "5.2"]),
        ("Timestamp", [f"1700000000{ms:03d}" for ms in (0, 40, 80, 200)]),
        ("time", [f"2025-01-31 23:59:59.{ms:03d}" for ms in (0, 40, 80, 200)]),
        ("Time [ms]", ["0", "40", "80", "200"]),
    ],
)
def test_times_give_the_frames(name, times, tmp_path):
    rows = [f"{time},{x},1,0.5" for time in times for x in (0.1, 0.2)]
    capture = opened(tmp_path, "\n".join([f"{name},x,y,v", *rows]), "a.csv")
    assert [len(frame) for frame in capture] == [2, 2, 2, 0, 0, 2]
    assert [frame.time_s for frame in capture] == pytest.approx(np.arange(6) * 0.04, abs=1e-4)


def test_a_missing_time_is_made_up_from_its_neighbours(tmp_path):
    capture = opened(tmp_path, "frame,t_s,x,y\n1,n/a,0,1\n2,0.1,0,1\n3,0.2,0,1\n", "a.csv")
    assert [frame.time_s for frame in capture] == pytest.approx([0, 0.1, 0.2])


def test_columns_by_the_users_names_numbers_and_units(tmp_path):
    rows = "1,1500,-250,0.5\n1,2000,500,-1.25\n"
    wanted = [[(0.25, 1.5, 0, 0.5, 0), (-0.5, 2, 0, -1.25, 0)]]
    for header, columns in (
        ("n,Ahead,Left,Rate\n", "frame=n,x=-left*0.001,y=Ahead*1e-3,velocity=Rate"),
        ("frame,x_mm,y_mm,v\n", {"x": "-y_mm*0.001", "y": "x_mm*0.001"}),
        ("", "frame=1,x=-3*0.001,y=2*0.001,velocity=4"),
    ):
        same(opened(tmp_path, header + rows, "a.csv", columns=columns, frame_period_s=1), wanted, 4)
    table = "frame,range_cm,azimuth_deg,doppler\n1,200,30,1\n"
    same(opened(tmp_path, table, "a.csv", frame_period_s=1), [[(1, 3**0.5, 0, 1, 0)]], 4)


def test_impossible_points_are_dropped_and_counted(tmp_path):
    wild = "9,0,1,0,10000,5\n9,0,-16,0,1,5\n9,1e30,1,0,1,5\n9,inf,1,0,1,5\n9,0.5\n"
    capture = opened(tmp_path, TABLE + wild, "a.csv", frame_period_s=0.1)
    same(capture)
    assert capture.dropped_points == 5


def test_numbers_that_restart_wrap_or_are_damaged(tmp_path):
    numbers = [65534, 65535, 0, 1, 777777, 3, 4, 500, 501, 2, 3]
    data = b"".join(float_packet(n, FRAMES[0]) for n in numbers)
    times_s = [frame.time_s for frame in opened(tmp_path, data, frame_period_s=1)]
    assert times_s == [0, 1, 2, 3, 4, 5, 6, 502, 503, 533, 534]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("x,y", "a,b"), "no line names the columns"),
        (TABLE.replace("frame", "n"), "no column of frames or times"),
        (TABLE.replace("snr", "doppler"), "both velocity and doppler"),
        (TABLE.replace("2.0", "two"), "line 3 has 'two' as its y"),
        (TABLE.replace(".", ","), "more cells than the header"),
        (TABLE.replace("17.0", "17,0"), "line 3 has more cells"),
        (TABLE.replace(",", ";").replace("2.0", "2,0"), "line 2 has '0.25'|line 2 has"),
        (TABLE.replace("\n9", "\n99999999"), "span over 10,000,000"),
        ("time,x,y\n0000-02-01,0,1\n2025-01-01,0,1\n", "times do not rise"),
        ("frame,x,y\n", "no rows"),
        ("frame,x,y\n" + "1,30,900\n" * 50, "needs metres"),
        ("frame,x,y\n" + "".join(f"{n % 2 * 5},0,1\n" for n in range(50)), "not in the order"),
        (TABLE.encode("utf-16"), "UTF-16"),
    ],
    ids=range(13),
)
def test_what_is_wrong_with_a_table_is_named(text, cause, tmp_path):
    with pytest.raises(InputError, match=rf"a\.csv: .*({cause})"):
        opened(tmp_path, text, "a.csv")
