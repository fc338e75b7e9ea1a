"""Sound files for each parser, and what reads them. Any other error than InputError is a fault.

`python tests/fuzzing.py NAME -max_total_time=600` mutates them with atheris.
"""

import io
import json
import logging
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import second_formats as second
from textbook import Setup, Target

TINY = Setup("awr1843", (0, 2), samples=8, loops=4, ksps=200)
CUBES = np.array([TINY.cube([Target(0.2)], seed=seed) for seed in range(2)])
POINTS = [(0.25, 1.5, -0.1, 0.5, 21.5), (-0.5, 2.0, 0.2, -1.25, 17.0)]

CFGS = [
    "% Platform:xWR18xx\n% Range Resolution(m):0.05\n" + TINY.cfg(),
    TINY.cfg().replace("Mode 1", "Mode 3")
    + "advFrameCfg 2 1 0 1 0\nsubFrameCfg 0 0 0 2 4 5 0 1 1 5\nsubFrameCfg 1 0 1 1 4 5 0 2 1 9\n"
    + "lvdsStreamCfg 0 1 1 0\nantPhaseRot 1 -1\ncfarCfg -1 0 2 8 4 3 0 15 1\n",
    TINY.cfg().replace("0 0 1\n", "0 0 5\n").replace("0 0 4\n", "0 0 5\n")
    + "bpmCfg -1 1 0 1\ncompRangeBiasAndRxChanPhase 0.05"
    + " 0.7 -0.2" * 12,
]
LOG = "".join(
    f"09-Mar-2021 17:44:55: API:{call},0,\n"
    for call in (
        *("select_capture_device,DCA1000", "select_chip_version,IWR6843", "ChannelConfig,7,15"),
        *("AdcOutConfig,2,1", "DataFmtConfig,15,2,1,0,1", "LaneConfig,3", "EnableTestSource,0,1"),
        "ProfileConfig,0,1509949440,10000,600,6000,0,0,621,0,256,5000,0,0,30",
        *("ChirpConfig,0,0,0,0,0,0,0,1", "FrameConfig,0,0,8,128,8000000,0,512"),
        *("AdvancedFrameConfig,2,0" + ",0,0,1,16,8000000,0,1,1,8000000" * 4, "SensorStart"),
    )
)


def fields(names, *values):
    return dict(zip(names.split(), values, strict=True))


SPAN = {"chirpStartIdx": 0, "chirpEndIdx": 0}
RF = {
    "waveformType": "legacyFrameChirp",
    "rlChanCfg_t": fields("rxChannelEn txChannelEn", "0xF", "0x3"),
    "rlAdcOutCfg_t": {"fmt": fields("b2AdcBits b2AdcOutFmt", 2, 1)},
    "rlProfiles": [
        {
            "rlProfileCfg_t": fields(
                "profileId startFreqConst_GHz idleTimeConst_usec adcStartTimeConst_usec "
                "rampEndTime_usec freqSlopeConst_MHz_usec numAdcSamples digOutSampleRate",
                0,
                77,
                100,
                6,
                60,
                30,
                256,
                10000,
            )
        }
    ],
    "rlChirps": [
        {
            "rlChirpCfg_t": SPAN
            | fields(
                "profileId startFreqVar_MHz freqSlopeVar_KHz_usec idleTimeVar_usec "
                "adcStartTimeVar_usec txEnable",
                0,
                0,
                0,
                0,
                0,
                "0x1",
            )
        }
    ],
    "rlBpmChirps": [{"rlBpmChirpCfg_t": SPAN | {"constBpmVal": "0x0"}}],
    "rlFrameCfg_t": SPAN | fields("numLoops framePeriodicity_msec", 128, 40),
}
CAPTURE = {
    "rlDevDataFmtCfg_t": fields("iqSwapSel chInterleave", 0, 0),
    "rlDevLaneEnable_t": {"laneEn": "0xF"},
}
SHAPE = fields(
    "start_frequency_Hz end_frequency_Hz sample_rate_Hz num_samples_per_chirp num_chirps_per_frame "
    "chirp_repetition_time_s frame_repetition_time_s rx_antennas tx_antennas",
    *(58e9, 63e9, 1e6, 64, 16, 5e-4, 0.03, [1, 2, 3], [1]),
)
JSONS = [
    {"mmWaveDevices": [{"rfConfig": RF, "rawDataCaptureConfig": CAPTURE}]},
    {"device_config": {"fmcw_single_shape": SHAPE}},
    {"configUsed": "C:\\a.mmwave.json", "mmWaveDevice": "iwr1443"},
    {"DCA1000Config": {"lvdsMode": 2, "dataFormatConfig": {"reorderEnable": 1, "MSBToggle": 0}}},
]
XML_PARTS = {
    "channel": fields("rx0En rx1En rx2En rx3En tx0En tx1En tx2En", *[1] * 7),
    "adc": fields("bitsVal formatVal IQSwap", 2, 1, 0),
    "lvdslane": fields("lane1En lane2En lane3En lane4En", 1, 1, 0, 0),
    "profile": fields(
        "pprofileId startFreqConst idleTimeConst adcStartTimeConst rampEndTime freqSlopeConst "
        "numAdcSamples digOutSampleRate",
        0,
        77,
        100,
        6,
        60,
        30,
        256,
        10000,
    ),
    "chirp": SPAN
    | fields(
        "cprofileId startFreqVar freqSlopeVar idleTimeVar adcStartTimeVar tx1Enable tx2Enable "
        "tx3Enable",
        0,
        0,
        0,
        0,
        0,
        1,
        0,
        0,
    ),
    "frame": fields("fchirpStartIdx fchirpEndIdx loopCount periodicity", 0, 0, 128, 40),
}
XML = "".join(
    f"<apiname_{part}_cfg>"
    + "".join(f'<param name="{name}" value="{value}"/>' for name, value in table.items())
    + f"</apiname_{part}_cfg>"
    for part, table in XML_PARTS.items()
)
OLD_CLOUD = struct.pack("<2H6h", 1, 9, 30, -3, 100, -128, 768, 64)
UARTS = [
    b"".join(second.float_packet(n, POINTS[:n]) for n in range(3)),
    second.uart_packet(1, 1, [(1, OLD_CLOUD)], sdk=2, platform=0xA1443) * 2,
    *(
        second.uart_packet(1, 1, [(kind, b"\x3c" * size)])
        for kind, size in ((1000, 16), (1020, 28), (301, 30))
    ),
]
TABLES = [
    "Take 1\nFrame #,# Obj,X,Y,Z,Doppler,Intensity\n1,2,0.1,1.3,0,0.3,7\n1,2,0,1,0,0,9\n4,None\n",
    "frame,x,y,peak_value,doppler_idx,xyz_q_format\n0,65512,780,11,65533,10\n1,4,99,1,2,10\n",
    "time;range_cm;azimuth_deg;snr\n12:00:00,1;120;5,5;20\n12:00:00,2;110;4;21\n",
    "t_ms\tx\ty\tv\n0\t1\t2\t3\n50\t1\t2\t3\n200\t0\t1\t0\n",
]
RIG = """[[radar]]
config = "a.cfg"
board = "awr1843"
[[radar]]
frame_period_s = 0.1
yaw_deg = -20,5
x_m = 1
y_m = 0
"""


def saved(write, *arrays, **named):
    write(file := io.BytesIO(), *arrays, **named)
    return file.getvalue()


def cards():
    plain = TINY.pack(CUBES)
    chirps = (plain[at : at + 128] for at in range(0, len(plain), 128))
    marked = b"".join(second.hsi_header(128, 2) + chirp for chirp in chirps)
    return [plain, marked, *(second.headered(second.packets(x, 400)) for x in (plain, marked))]


def pcaps():
    datagrams = list(map(second.datagram, second.packets(TINY.pack(CUBES), 600)))
    return [second.pcap(datagrams), second.pcapng(datagrams)]


def arrays():
    from scipy.io import savemat

    small = CUBES.astype(np.complex64)
    return [
        saved(np.save, small),
        saved(np.save, np.frombuffer(TINY.pack(CUBES), "<i2")),
        saved(np.savez, cube=small, axes="frame,loop,tx,rx,sample"),
        saved(np.savez_compressed, adc=small.reshape(16, 4, 8)),
        saved(savemat, {"adc": small.T, "axes": "sample,rx,tx,loop,frame"}, do_compression=True),
        saved(savemat, {"adc": small.T}),
    ]


def index():
    entries = (bytes(28) + struct.pack("<IQQ", 1024, 10**5 * n, 1024 * n) for n in range(3))
    return [struct.pack("<4IQ", 0x746B6362, 1, 0, 3, 3072) + b"".join(entries)]


def inspect(path):
    import mmgesture

    json.dumps(mmgesture.inspect(path).as_dict())


def configuration(path):
    import mmgesture

    inspect(path)
    mmgesture.load_radar(path, subframe=0)


def capture(path):
    import mmgesture

    frames = mmgesture.open(path, config=path.with_name("a.cfg"))
    assert frames[0].time_s <= frames[-1].time_s < frames.duration_s


def rig(path):
    import mmgesture

    (mmgesture.load_board if b"tx =" in path.read_bytes() else mmgesture.load_rig)(path)


def manifest(path):
    from mmgesture.formats.manifest import read_manifest

    read_manifest(path)


def motion(path):
    from mmgesture.formats.motion_table import read_motion

    read_motion(path)


def encoded(*texts):
    return lambda: [text.encode() for text in texts]


# For each parser: the file's name, its sound forms, and what reads it.
PARSERS = {
    "cfg": ("b.cfg", encoded(*CFGS), configuration),
    "log": (
        "b.txt",
        encoded(LOG, "LVDS lane mode : 2 lane\nNumber of zero filled bytes - 0"),
        inspect,
    ),
    "json": ("b.json", encoded(*map(json.dumps, JSONS)), inspect),
    "xml": ("b.xml", encoded(f"<configuration>{XML}</configuration>"), inspect),
    "card": ("b.bin", cards, capture),
    "pcap": ("b.pcap", pcaps, capture),
    "array": ("b.npy", arrays, capture),
    "uart": ("b.dat", lambda: UARTS, capture),
    "table": ("b.csv", encoded(*TABLES), capture),
    "index": ("master_0000_idx.bin", index, inspect),
    "toml": (
        "b.toml",
        encoded(RIG, "tx = [[0, 0]]\nrx = [[0, 0], [1, 0]]\nrx_signs = [1, -1]"),
        rig,
    ),
    "manifest": ("b.csv", encoded("capture,gesture,start_s,end_s\na.bin,push,1,2.5\n"), manifest),
    "motion": ("b.csv", encoded("t_s,x_m,y_m,z_m\n0,0,0.1,0\n0.05,0.02,,0\n"), motion),
}


def read(name, folder, data):
    """Whether the file was accepted."""
    from mmgesture import InputError

    file, _, reader = PARSERS[name]
    if not (folder / "a.cfg").exists():
        (folder / "a.cfg").write_text(TINY.cfg())
    (folder / file).write_bytes(data)
    try:
        reader(folder / file)
    except InputError:
        return False
    return True


def main():
    import atheris

    name, *flags = sys.argv[1:]
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as root:
        folder, corpus = Path(root), Path(root, "corpus")
        corpus.mkdir()
        # Instrumented functions cannot be compiled, so the kernels are left out.
        with atheris.instrument_imports(
            include=["mmgesture"],
            exclude=[
                "mmgesture.dsp",
                "mmgesture.tracking",
                "mmgesture.simd",
                "mmgesture.simulation",
            ],
        ):
            for number, data in enumerate(PARSERS[name][1]()):
                (corpus / str(number)).write_bytes(data)
                read(name, folder, data)
        limits = ["-timeout=20", "-rss_limit_mb=2000"]
        atheris.Setup([sys.argv[0], str(corpus), *limits, *flags], lambda x: read(name, folder, x))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
