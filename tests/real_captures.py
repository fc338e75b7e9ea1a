"""Every real recording of samples, with the settings that its EXPECTED.json gives."""

from dataclasses import replace

from textbook import Setup

import mmgesture

_ONE = Setup(tx_order=(0,), samples=256, loops=128, ksps=6000)
_OPENRADAR = Setup("awr1642", (0, 1), 77.4201, 60, 2500, 128, 128, 30, 6, 62)
# Each with its settings and RX mask, unless they lie beside it.
_FILES = {
    "awr1642-sdk-frame/framedata.npy": None,
    "awr2243-4lane-studio/adc_data_1.bin": None,
    "bgt60tr13c-reflectors/RadarIfxAvian_00/radar.npy": None,
    "dca1000-pcap/test_one_frame.pcap": (replace(_ONE, loops=16, q_first=True), 1),
    "openradar-frames/doppler_example.npy": (_ONE, 1),
    "openradar-frames/doppler_example_1.npy": (_OPENRADAR, 15),
    "openradar-frames/simple_frame_1.npy": (replace(_OPENRADAR, tx_order=(0,)), 1),
    "iwr6843-corner-reflector/adc_data_Raw_0.bin": (
        replace(_ONE, tx_order=(0, 2, 1), loops=64),
        15,
    ),
    # Its 450 chirps repeat in pairs.
    "iwr1843-sfcw-cli/sfcw_512_Raw_0.bin": (replace(_ONE, tx_order=(0, 2), loops=225), 15),
}


def real_captures(folder, scratch):
    for name, stated in _FILES.items():
        config = stated and scratch / "stated.cfg"
        if stated:
            config.write_text(stated[0].cfg().replace("channelCfg 15", f"channelCfg {stated[1]}"))
        yield mmgesture.open(folder / name, config=config)
