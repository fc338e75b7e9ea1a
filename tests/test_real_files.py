"""Other people's files, against values that were worked out without mmgesture."""

import csv
import json
import re
import shutil
import tarfile
from dataclasses import replace

import numpy as np
import pytest
from textbook import Setup

import mmgesture
from mmgesture import InputError

REFUSED = {
    r"lsdk-cfg/": "L-SDK.*UART",
    r"studio-xml/(ZJ|ekurtgl)": "--tx-order",
    r"cascade-idx-calib/config\.json": "no configuration that mmgesture knows",
    r"test_cmd\.pcap": "only 10 of a DCA1000's replies",
    r"test_one_frame\.pcap": "16,384 bytes, less than one frame",
    r"(sfcw-cli|corner-reflector)/.*\.bin|openradar": r"no \.cfg lies beside it",
}


def expected(folder, name):
    return json.loads((folder / "EXPECTED.json").read_text())[name]


def check(path, listed, *, tolerance=0, **options):
    found = mmgesture.inspect(path, **options)
    samples, settings = found.frame.capture[0].samples, found.settings
    first = [complex(value) for value in listed["first_samples"]]
    np.testing.assert_allclose(samples[0, 0, 0, :3], first, atol=tolerance)
    assert (
        list(samples.reshape(len(samples), -1, samples.shape[-1]).shape)
        == listed["cube_chirp_channel_sample"]
    )
    if listed["m_per_bin"]:
        assert settings.range_resolution_m == pytest.approx(listed["m_per_bin"], rel=1e-3)
    for peak, wanted in zip(found.frame.peaks[:3], listed["peaks"], strict=False):
        assert peak.range_m / settings.range_resolution_m == pytest.approx(
            wanted["range_bin"], abs=0.51
        )
        assert peak.velocity_mps / settings.velocity_resolution_mps == pytest.approx(
            wanted["doppler_bin"], abs=0.51
        )
    assert [trouble.kind for trouble in found.troubles] == []


def test_every_file_opens_or_is_told_why_not(shared):
    paths = [path for path in (shared / "captures").rglob("*") if path.is_file()]
    paths = [path for path in paths if path.stem not in ("EXPECTED", "SOURCE")]
    assert len(paths) > 100
    for path in paths:
        if causes := [x for name, x in REFUSED.items() if re.search(name, path.as_posix())]:
            with pytest.raises(InputError, match=causes[0]):
                mmgesture.inspect(path)
        else:
            assert json.loads(json.dumps(mmgesture.inspect(path).as_dict()))["reasons"], path


@pytest.mark.parametrize(
    ("folder", "name", "tolerance"),
    [
        ("awr1642-sdk-frame", "framedata.npy", 0),
        ("awr2243-4lane-studio", "adc_data_1.bin", 0),
        ("bgt60tr13c-reflectors", "RadarIfxAvian_00/radar.npy", 0.5),
    ],
)
def test_captures_that_came_with_their_settings(shared, folder, name, tolerance):
    folder = shared / "captures" / folder
    check(folder / name, expected(folder, name.split("/")[-1]), tolerance=tolerance)


ONE = Setup(tx_order=(0,), samples=256, loops=128, ksps=6000)
OPENRADAR = Setup("awr1642", (0, 1), 77.4201, 60, 2500, 128, 128, 30, 6, 62)


@pytest.mark.parametrize(
    ("path", "setup", "rx_mask"),
    [
        ("dca1000-pcap/test_one_frame.pcap", replace(ONE, loops=16, q_first=True), 1),
        ("openradar-frames/doppler_example.npy", ONE, 1),
        ("openradar-frames/doppler_example_1.npy", OPENRADAR, 15),
        ("openradar-frames/simple_frame_1.npy", replace(OPENRADAR, tx_order=(0,)), 1),
        (
            "iwr6843-corner-reflector/adc_data_Raw_0.bin",
            replace(ONE, tx_order=(0, 2, 1), loops=64),
            15,
        ),
    ],
)
def test_captures_once_their_settings_are_given(shared, path, setup, rx_mask, tmp_path):
    path, config = shared / "captures" / path, tmp_path / "a.cfg"
    config.write_text(setup.cfg().replace("channelCfg 15", f"channelCfg {rx_mask}"))
    check(path, expected(path.parent, path.name), config=config)


def test_the_real_reflector_gives_its_listed_phases(shared, tmp_path):
    path = shared / "captures/iwr6843-corner-reflector/adc_data_Raw_0.bin"
    setup = replace(ONE, tx_order=(0, 2, 1), loops=64)
    (tmp_path / "a.cfg").write_text(setup.cfg())
    found = mmgesture.calibrate_channels(path, 38 * setup.range_bin_m, config=tmp_path / "a.cfg")
    listed = expected(path.parent, path.name)["channel_phase_deg_at_peak"]
    assert np.ravel(found.as_dict()["phase_deg"]) == pytest.approx(listed, abs=1.5)


def test_uart_recordings(shared):
    paths = sorted((shared / "captures").glob("uart-*/*.dat"))
    assert len(paths) == 6
    for path in paths:
        listed, capture = expected(path.parent, path.name), mmgesture.open(path, frame_period_s=1)
        assert (len(capture), len(capture.points)) == (
            listed["complete_packets"],
            listed["total_points"],
        )
        assert (capture.duration_s - 1, capture.damaged_packets) == (
            np.ptp(listed["frames"]),
            listed["n_incomplete"],
        )
        first = listed["first_point"]
        assert len(capture[0]) == first["n"]
        if "first_side" in listed:
            wanted = [*first["values"], listed["first_side"][0] / 10]
        else:
            wanted = [
                *np.divide(first["values"]["obj"][3:], 512),
                0,
                20 * np.log10(first["values"]["obj"][2]),
            ]
        assert capture[0].points[0] == pytest.approx(wanted, abs=1e-4)


def test_studios_three_kinds_of_file_agree(shared, tmp_path):
    folder = shared / "captures/configs"
    bpm = mmgesture.load_radar(folder / "studio-json/ekurtgl__mmwave_BPM_TDM_config.mmwave.json")
    assert bpm.settings.tx_order == (0, 2, 1)
    assert bpm.encoding.tx_codes == ((1, 1, 0), (1, -1, 0), (0, 0, 1))
    assert (bpm.settings.shape, bpm.layout.lanes) == ((88, 3, 4, 256), 4)
    with pytest.raises(InputError, match="chirp 0 fires TX0 and TX2"):
        mmgesture.load_radar(folder / "studio-xml/ekurtgl__BPM_TDM.xml", tx_order=(0, 2, 1))
    xml = folder / "studio-xml/ZJendex__Tx3Rx4_default_config.xml"
    settings = mmgesture.load_radar(xml, tx_order=(0, 1, 2), board="awr1843").settings
    assert (settings.shape, settings.frame_period_s) == ((1, 3, 4, 512), 0.002)
    assert settings.range_resolution_m == pytest.approx(0.04216, abs=1e-5)

    shutil.copy(folder / "studio-json/davidmhunt__setup.setup.json", tmp_path / "a.setup.json")
    with pytest.raises(InputError, match=r"mmwave\.mmwave\.json, which it names"):
        mmgesture.load_radar(tmp_path / "a.setup.json")
    shutil.copy(
        folder / "studio-json/davidmhunt__mmwave.mmwave.json", tmp_path / "mmwave.mmwave.json"
    )
    radar = mmgesture.load_radar(tmp_path / "a.setup.json")
    logged = mmgesture.load_radar(shared / "captures/awr2243-4lane-studio/adc_data_1_LogFile.txt")
    assert radar.board.name == "awr1443"
    assert radar.settings.max_range_m == pytest.approx(logged.settings.max_range_m, rel=1e-4)


@pytest.mark.parametrize(
    "name", ["studio-json/ekurtgl__mmwave*", "studio-xml/thetuan*", "studio-log/Eson*"]
)
def test_studios_files_as_people_save_them(shared, name, tmp_path):
    (path,) = (shared / "captures/configs").glob(name)
    text, clean = path.read_text(), mmgesture.inspect(path).as_dict()
    for saved in (
        "\ufeff" + text.replace("\n", "\r\n\r\n"),
        "Tuesday's settings\n" + text.upper(),
        re.sub(r'(value="\d+|": \d+)\.', r"\1,", text),
    ):
        (tmp_path / "a").write_bytes(saved.encode())
        assert mmgesture.inspect(tmp_path / "a").as_dict() == clean


def unpack(archive, folder, pattern):
    with tarfile.open(archive) as files:
        files.extractall(folder, (x for x in files if re.search(pattern, x.name)), filter="data")


def test_markovics_folders_are_learned(shared, tmp_path):
    unpack(shared / "markovic.tar.xz", tmp_path, r"\.cfg$|swipe_(left|right|up)/sample_1\d\d?\.csv")
    dataset = mmgesture.import_folders(tmp_path / "markovic", tmp_path / "set")
    assert (dataset.clip_count, dataset.recordings[0].frame_period_s) == (330, 0.1)
    (config,) = tmp_path.glob("markovic/*.cfg")
    capture = mmgesture.open(tmp_path / "markovic/swipe_left/sample_10.csv", config=config)
    x_m = [np.median(frame.points[:, 0]) for frame in capture if len(frame)]
    assert np.mean(x_m[:2]) > np.mean(x_m[-2:])
    assert 0.05 < np.abs(capture.points[:, 3]).max() < 2.4
    assert mmgesture.cross_validate(dataset, epochs=4).accuracy > 0.9


def test_mhomeges_gives_the_listed_repetitions(shared, tmp_path):
    unpack(shared / "mhomeges.tar.xz", tmp_path, r"1\.2m/804/|(2\.85|3)m/810/.*_(z|)\.csv")
    dataset = mmgesture.import_mhomeges(tmp_path, tmp_path / "set")
    with (shared / "mhomeges-repetitions.csv").open() as file:
        rows = [x for x in csv.DictReader(file) if (tmp_path / "mhomeges" / x["file"]).exists()]
    listed = [
        (x["person"], x["gesture"], int(x["last_frame"]) - int(x["first_frame"]) + 1) for x in rows
    ]
    found = [
        (recording.person, x.gesture, round((x.end_s - x.start_s) * 10))
        for recording in dataset.recordings
        for x in recording.segments
    ]
    assert len(found) > 200
    assert sorted(found) == sorted(listed)
