import errno
import itertools
import socket
import struct
import threading
import time

import dpkt
import numpy as np
import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st
from second_formats import float_packet
from textbook import Setup, Target

import mmgesture
from mmgesture import DeviceError, InputError
from mmgesture.devices import radars
from mmgesture.devices.assembly import Assembler
from mmgesture.dsp.concealment import concealed
from mmgesture.formats import card_protocol as protocol
from mmgesture.formats.sdk_cfg import firmware_lines
from mmgesture.formats.uart import PacketReader, read_uart
from mmgesture.workflows import starter

bench = pytest.importorskip("bench_board", reason="needs pseudo-terminals")

FRAME_BYTES = 64 * 32 * 2 * 4 * 4
CFG = """% a comment
sensorStop
flushCfg
channelCfg 15 3 0
adcCfg 2 1
adcbufCfg -1 0 1 1 1
profileCfg 0 77 200 7 60 0 0 60 1 64 2000 0 0 30
chirpCfg 0 0 0 0 0 0 0 1
chirpCfg 1 1 0 0 0 0 0 2
frameCfg 0 1 32 0 50 1 0
lvdsStreamCfg -1 0 1 0
calibData 0 0 0
sensorStart
"""


class Desk:
    """A board with a card or a data port, and their rig file."""

    def __init__(self, folder, cfg=CFG, answers=(), is_fed=None, period_s=0.05, **faults):
        self.rig, self.firmware = folder / "rig.toml", bench.Firmware(folder / "tty0", answers)
        is_fed = is_fed or (lambda: self.firmware.is_running)
        self.card = bench.Card(FRAME_BYTES, period_s, is_fed, **faults)
        self.data = bench.Terminal(folder / "tty1")
        (folder / "radar.cfg").write_text(cfg)
        self.head = '[[radar]]\nconfig = "radar.cfg"\nboard = "awr1642"\n'
        self.port_line = f'command_port = "{folder}/tty0"\n'
        self.rig.write_text(self.head + self.port_line + self.card.rig_lines)

    def for_points(self, packet):
        self.rig.write_text(f'{self.head}{self.port_line}data_port = "{self.data.link}"\n')

        def send():
            for number in itertools.count():
                if not self.card.is_on:
                    return
                if self.firmware.is_running and self.data.is_open:
                    self.data.write(packet(number))
                time.sleep(0.05)

        threading.Thread(target=send, daemon=True).start()
        return self

    def failure(self):
        with pytest.raises(InputError) as caught:
            list(mmgesture.check_up(self.rig, axes=False))
        return str(caught.value)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.setattr(radars, "_SILENCE_S", 1.0)
    made = []
    yield lambda **options: made.append(Desk(tmp_path, **options)) or made[-1]
    for each in made:
        each.card.switch_off()
        each.firmware.unplug()
        each.data.unplug()


def test_requests_are_tis_bytes_in_order_and_devices_are_stopped(desk):
    own = desk()
    with mmgesture.LiveRig(own.rig) as live:
        frames = list(itertools.islice(live, 5))
    assert [request.hex(" ") for request in own.card.heard] == [
        "5a a5 09 00 00 00 aa ee",
        "5a a5 0e 00 00 00 aa ee",
        "5a a5 06 00 00 00 aa ee",
        "5a a5 01 00 00 00 aa ee",
        "5a a5 03 00 06 00 01 02 01 02 03 1e aa ee",
        "5a a5 0b 00 06 00 be 05 35 0c 00 00 aa ee",  # 1470 bytes, and 3125 ticks
        "5a a5 05 00 00 00 aa ee",
        "5a a5 06 00 00 00 aa ee",
    ]
    assert own.firmware.heard == [*CFG.splitlines()[1:], "sensorStop"]
    assert [set(frame.words.tolist()) for frame in frames] == [{1}, {2}, {3}, {4}, {5}]
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.05, 0.1, 0.15, 0.2])
    assert protocol.capture_mode(lanes=4, bits=12).hex(" ") == "01 01 01 02 01 1e"


def datagrams(path):
    with path.open("rb") as file:
        layers = (
            dpkt.ethernet.Ethernet(frame).data for _, frame in dpkt.pcap.UniversalReader(file)
        )
        return [x.data for x in layers if isinstance(x.data, dpkt.udp.UDP) and x.data.sport == 1024]


def test_a_real_cards_replies_and_data_decode(shared):
    folder = shared / "captures/dca1000-pcap"
    replies = [protocol.parse_reply(udp.data) for udp in datagrams(folder / "test_cmd.pcap")]
    assert [protocol.version_of(x.status) for x in replies if x.code == 0x0E] == ["2.8"]
    sent = datagrams(folder / "test_one_frame.pcap")
    replies = [protocol.parse_reply(udp.data) for udp in sent if udp.dport == 4096]
    assert replies[:5] == [(9, 0), (1, 0), (3, 0), (0x0B, 0), (5, 0)]
    assert (protocol.Command.STATUS, protocol.Status.RECORD_COMPLETE) in replies
    *full, short = (udp.data for udp in sent if udp.dport == 4098)
    assembler = Assembler(16384)
    assert not any(assembler.push(packet, 0.0) for packet in full)
    (frame,) = assembler.push(short, 2.0)
    assert (len(short) - 10, frame.missing_bytes) == (368, 0)
    assert struct.unpack_from("<4h", frame.data) == (168, -356, -255, -497)


@given(st.integers(0, 2**32), st.sampled_from([1000, 1456, 4096, 30_000]))
def test_frames_never_slip_through_loss_reordering_and_doubles(seed, frame_bytes):
    rng = np.random.default_rng(seed)
    stream = rng.integers(1, 256, 120_000 // frame_bytes * frame_bytes, np.uint8)
    counts = np.arange(0, len(stream), 1456)
    kept = counts[rng.random(len(counts)) > 0.05]
    sent = np.r_[kept, rng.choice(kept, 5)]
    sent = sent[
        np.argsort(sent + 1456 * rng.uniform(0, 20, len(sent)) * (rng.random(len(sent)) < 0.2))
    ]
    assembler, frames = Assembler(frame_bytes), []
    for count in sent.tolist():
        head = struct.pack("<IIH", count // 1456 + 1, count, 0)
        frames += assembler.push(head + stream[count : count + 1456].tobytes(), 0.0)
        frames += assembler.push(rng.bytes(rng.integers(30)), 0.0)
    frames += assembler.flush()
    expected = (stream * np.isin(np.arange(len(stream)) // 1456, kept // 1456)).reshape(
        -1, frame_bytes
    )
    assert [frame.index for frame in frames] == np.flatnonzero(expected.any(axis=1)).tolist()
    for frame in frames:
        assert frame.data == expected[frame.index].tobytes()
        assert frame.missing_bytes == frame.data.count(0)


@pytest.mark.parametrize("piece_bytes", [1, 77, 5000])
def test_real_uart_streams_give_the_same_points_piece_by_piece(shared, piece_bytes):
    paths = [x for x in shared.glob("captures/*/*.dat") if x.stat().st_size < 3e5 * piece_bytes]
    assert paths
    for path in paths:
        data, reader, whole = path.read_bytes(), PacketReader(), read_uart(path)
        pieces = (data[at : at + piece_bytes] for at in range(0, len(data), piece_bytes))
        packets = [packet for piece in pieces for packet in reader.push(piece)]
        sound = [packet for packet in packets if packet.number in whole.numbers]
        assert len(packets) - len(sound) <= whole.damaged_packets
        np.testing.assert_array_equal(np.concatenate([x.points for x in sound]), whole.points)


def test_concealment_keeps_a_faint_mover_clear_of_a_strong_room(tmp_path):
    setup = Setup(samples=64, loops=32, ksps=1500, idle_us=150)
    cube = setup.cube([Target(0.7, 0.5, counts=10), Target(1.2, 0, 20, counts=3000)])
    (frame,) = mmgesture.open(setup.write(tmp_path, [cube]))
    words = frame.words.copy()
    words[728 * 9 : 728 * 10] = words[:728] = 0
    holed = mmgesture.AdcFrame(frame.radar, 0, words, lost_share=0.04)

    def strongest_m(frame):
        extractor = mmgesture.MapExtractor(frame.radar)
        return extractor.range_m[extractor(frame).range_angle.max(axis=1).argmax()]

    assert [strongest_m(holed), strongest_m(concealed(holed))] == pytest.approx(
        [1.2, 0.7], abs=0.07
    )


def test_a_configuration_is_sent_however_it_was_saved():
    saved = "My radar\r\n\r\n" + CFG.upper().replace(" ", "\t").replace("\n", " % why\r\n")
    assert firmware_lines(saved) == CFG.splitlines()[1:]


def test_doctor_passes_each_check_in_turn(desk, command):
    lines = command("doctor", "--rig", desk().rig, "--no-axes").stdout.splitlines()
    checks = ("rig file", "port", "firmware", "address", "UDP", "FPGA 2.8", "ready", "10 commands")
    for line, words in zip(lines, (*checks, "buffer", "frames a second"), strict=True):
        assert line.startswith("ok")
        assert words in line


def unknown(word):
    return {word: f"'{word}' is not recognized as a CLI command"}


INCOMPLETE = {"sensorStart": "Error: Full configuration must be provided\r\nError -1"}
FAULTS = {
    "has LVDS streaming off": {"cfg": CFG.replace("-1 0 1 0", "-1 0 0 0")},
    "It cannot stream samples": {"answers": unknown("lvdsStreamCfg")},
    "does not know calibData. Firmware before SDK 3.5": {"answers": unknown("calibData")},
    'that includes "calibData 0 0 0"': {"cfg": CFG.replace("calibD", "%"), "answers": INCOMPLETE},
    'refuses "adcCfg 2 1", and says "Error -3"': {"answers": {"adcCfg": "Error -3"}},
    "does not answer channelCfg. Reset the board": {"answers": {"channelCfg": None}},
    "gives no prompt": {"answers": {"": None}},
    "was sending before the card started": {"is_fed": lambda: True},
    "the card gets no samples from the radar": {"is_fed": lambda: False, "status": 1},
    "the card's memory is full": {"is_fed": lambda: False, "status": 1 << 7},
    "no packet reaches UDP port": {"is_fed": lambda: False},
    "refuses the command configure": {"refuses": 3},
    "of the data is lost on the way": {"drops": lambda sequence: sequence % 20 == 0},
    "runs another configuration": {"period_s": 0.1},
    "too coarse for gestures": {"cfg": CFG.replace("32 0 50", "32 0 200")},
}


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_of_a_board_or_card_has_its_own_message(desk, message):
    own = desk(**FAULTS[message])
    failure = own.failure()
    assert [each for each in FAULTS if each in failure] == [message]
    assert not (own.firmware.is_running or own.card.is_recording)


def test_a_radar_that_nothing_starts_is_named(desk):
    own = desk()
    own.rig.write_text(own.head + own.card.rig_lines)
    assert "the radar was never started" in own.failure()


def test_absent_devices_are_named(desk):
    own = desk()
    own.card.is_plugged = False
    assert "the card at 127.0.0.1 does not answer" in own.failure()
    own.firmware.unplug()
    assert "Check the USB cable and the port's name" in own.failure()


def test_ports_that_another_program_holds_are_named(desk):
    own = desk()
    with serial.Serial(str(own.firmware.link), exclusive=True):
        assert f"another program holds {own.firmware.link}" in own.failure()
    for port in (own.card.reply_port, own.card.data_port):
        with socket.socket(type=socket.SOCK_DGRAM) as other:
            other.bind((bench.HERE, port))
            assert f"another program holds UDP port {port}" in own.failure()


def test_a_host_without_the_address_is_named(desk, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EADDRNOTAVAIL, "Cannot assign requested address")

    own = desk()
    # The system's answer is staged, since no other address than loopback may be tried.
    monkeypatch.setattr(socket.socket, "bind", refuse)
    assert "does not have the address 127.0.0.1" in own.failure()


def old_packet(number):
    """SDK 2's, with a point at (0.25, 1) m in Doppler bin -3."""
    part = struct.pack("<IIHHHhH3h", 1, 16, 1, 9, 20, -3, 100, 128, 512, 0)
    head = struct.pack("<8I", 0x02010004, 64, 0xA1642, number, 0, 1, 1, 0)
    return bytes([2, 1, 4, 3, 6, 5, 8, 7]) + head + part


def test_points_of_sdk_2_and_3_are_told_apart_and_of_other_firmware_refused(desk):
    packets = [old_packet]
    own = desk().for_points(lambda number: packets[0](number))
    for make in (old_packet, lambda number: float_packet(number, [(0.25, 1, 0, -0.34, 20)])):
        packets[0] = make
        with mmgesture.LiveRig(own.rig) as live:
            *_, frame = itertools.islice(live, 3)
        assert frame.points[0, :4] == pytest.approx([0.25, 1, 0, -0.34], abs=0.01)
    packets[0] = lambda number: (
        old_packet(number).replace(b"\x04\x00\x01\x02", b"\x04\x00\x05\x03")[:44] + bytes(20)
    )
    assert "not laid out as those of TI's demo" in own.failure()
    packets[0] = lambda number: b"mmwDemo:/>"
    assert "sends something other than a radar's packets" in own.failure()


def test_losses_at_a_frames_edge_are_reported_and_shift_nothing(desk, caplog):
    # Packet 46 holds the end of frame 0 and the start of frame 1. Frame 3 is lost altogether.
    own = desk(drops=lambda sequence: sequence == 46 or 137 <= sequence <= 180)
    with mmgesture.LiveRig(own.rig) as live:
        frames = list(itertools.islice(live, 5))
    assert [set(x.words.tolist()) for x in frames] == [{0, 1}, {0, 2}, {3}, {5}, {6}]
    assert [x.time_s for x in frames] == pytest.approx([0, 0.05, 0.1, 0.2, 0.25])
    assert [x.lost_share * FRAME_BYTES for x in frames] == [16, 1440, 0, 0, 0]
    assert live.health[0].lost_frames == 1
    assert "radar 1 loses data" in caplog.text


@pytest.mark.parametrize("cable", ["ethernet", "usb"])
def test_a_pulled_cable_is_picked_up_again(desk, cable, caplog):
    own = desk()
    if cable == "usb":
        own.for_points(lambda number: float_packet(number, [(0, 1, 0, 0.5, 20)]))

    def pull_and_replace():
        own.card.is_plugged = False
        for port in (own.firmware, own.data) if cable == "usb" else ():
            port.unplug()
        while not live.health[0].trouble:
            time.sleep(0.02)
        time.sleep(0.5)
        own.card.is_plugged = True
        if cable == "usb":
            own.data, own.firmware = (
                bench.Terminal(own.data.link),
                bench.Firmware(own.firmware.link),
            )

    with mmgesture.LiveRig(own.rig, seconds=30) as live:
        times_s = [frame.time_s for frame in itertools.islice(live, 3)]
        threading.Thread(target=pull_and_replace, daemon=True).start()
        times_s += [frame.time_s for frame in itertools.islice(live, 12)]
    assert (live.health[0].reconnections, live.health[0].trouble) == (1, None)
    assert np.diff(times_s).min() > 0.02
    assert np.diff(times_s).max() > 0.5
    assert "Trying again" in caplog.text


@pytest.mark.parametrize("board", ["awr1642", "awr1843", "iwr6843isk", "iwr6843aop"])
def test_init_writes_every_command_of_tis_own_configuration(board, shared, command, tmp_path):
    command("init", "--board", board, "--command-port", "COM4", "--data-port", "COM5")
    theirs = f"ti-sdk3.5-xwr{board[3:5]}xx__profile_{'2d' if '1642' in board else '3d'}.cfg"
    ours, tis = (
        sorted({(line.split()[0], len(line.split())) for line in firmware_lines(path.read_text())})
        for path in (tmp_path / "rig-radar1.cfg", shared / "captures/configs/sdk-cfg" / theirs)
    )
    # TI's file is for the xwr68xx image. The AOP runs an xwr64xx one, which has no BPM.
    assert ours == [x for x in tis if x[0] != "bpmCfg" or board != "iwr6843aop"]
    assert mmgesture.inspect(tmp_path / "rig-radar1.cfg").shortfalls == []
    factors = mmgesture.load_radar(tmp_path / "rig-radar1.cfg").channel_factors
    assert factors[:4].tolist() == list(mmgesture.load_board(board).rx_signs or [1] * 4)
    assert mmgesture.LiveRig(tmp_path / "rig.toml").rig.radars[0].sees_height == (
        "1642" not in board
    )


@pytest.mark.parametrize("board", starter.BOARDS)
def test_init_writes_bpm_cfg_only_for_the_images_that_know_it(board, tmp_path):
    mmgesture.init_rig(tmp_path / "rig.toml", [board], command_ports=["a"], data_ports=["b"])
    has_it = "bpmCfg" in (tmp_path / "rig-radar1.cfg").read_text()
    assert has_it == (board in ("awr1642", "iwr6843isk"))


def test_an_image_without_bpm_need_not_be_told_that_it_is_off(desk):
    cfg = CFG.replace("calibData", "bpmCfg -1 0 0 1\ncalibData")
    with mmgesture.LiveRig(desk(cfg=cfg, answers=unknown("bpmCfg")).rig) as live:
        assert next(iter(live)).words[0] == 1


def test_two_cards_get_their_own_ports_and_bands_or_a_warning(tmp_path, caplog):
    rig, cards = tmp_path / "rig.toml", {"card_addresses": ["127.0.0.2", "127.0.0.3"]}
    given = {"command_ports": ["a", "b"], "host_addresses": [bench.HERE], **cards}
    mmgesture.init_rig(rig, ["iwr6843isk", "iwr6843aop"], **given)
    assert mmgesture.Recognizer(mmgesture.LiveRig(rig).rig).model.name == "dual8"
    assert not caplog.text
    with pytest.raises(InputError, match="already exists"):
        mmgesture.init_rig(rig, ["awr1642", "awr1642"], **given)
    rig.write_text(text := rig.read_text().replace("radar2.cfg", "radar1.cfg"))
    mmgesture.LiveRig(rig)
    assert "both sweep 60.00 to 61.80 GHz, and will interfere" in caplog.text
    rig.write_text(text.replace("4108", "4098"))
    with pytest.raises(InputError, match=r"UDP port 4098 of 127\.0\.0\.1 is used twice"):
        mmgesture.LiveRig(rig)


def test_no_address_is_assumed(tmp_path):
    with pytest.raises(InputError, match="--card-address"):
        mmgesture.init_rig(tmp_path / "rig.toml", ["awr1642"], command_ports=["COM4"])
    (tmp_path / "rig.toml").write_text('[[radar]]\nconfig = "radar.cfg"\n')
    with pytest.raises(InputError, match="needs either card_address"):
        mmgesture.LiveRig(tmp_path / "rig.toml")


@pytest.mark.parametrize(
    ("side", "verdict"), [(1, None), (-1, "the opposite way. If .* upside down")]
)
def test_doctor_confirms_the_axes_from_a_hand(side, verdict, tmp_path):
    """The hand goes left from 2.5 s on, and up from 6.5 s on."""
    times_s = np.arange(0, 12, 0.05)
    left_m, up_m = (np.clip(times_s - start_s, 0, 3) * 0.12 for start_s in (2.5, 6.5))
    frames = [
        mmgesture.PointFrame(time_s, [[side * (x_m - 0.2), 0.5, z_m, 0.1, 20], [0, 1.5, 0, 0, 30]])
        for time_s, x_m, z_m in zip(times_s, left_m, up_m, strict=True)
    ]
    with mmgesture.Replay(frames, mmgesture.Rig((mmgesture.PointRadar(0.05),))) as replay:
        replay.write_rig(tmp_path / "rig.toml")
        steps = mmgesture.check_up(tmp_path / "rig.toml")
        if verdict:
            with pytest.raises(DeviceError, match=verdict):
                list(steps)
        else:
            *_, asked, left, _, up = steps
            assert asked.is_request
            assert (left.text[-12:], up.text[-5:]) == ("to your left", "cm up")
