import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from textbook import Setup

import mmgesture
from mmgesture import InputError
from mmgesture.formats.sdk_cfg import format_cfg, parse_cfg

CLEAN = Setup(board="awr1843", tx_order=(0, 2, 1), q_first=True, period_ms=33.5).cfg()


def test_figures_match_a_worked_example():
    # Table 2 of the dual-radar paper, whose resolution follows from the sampled sweep alone.
    setup = Setup("iwr6843aop", (0, 1, 2), 60, 79.987, 8000, 128, 64, 300, 6, 50, 100)
    settings = parse_cfg(setup.cfg()).settings
    assert settings.shape == (64, 3, 4, 128)
    assert settings.frame_period_s == 0.1
    assert settings.range_resolution_m == pytest.approx(0.117, abs=5e-4)
    assert settings.max_range_m == pytest.approx(14.99, abs=0.01)
    assert settings.max_velocity_mps == pytest.approx(1.17, abs=5e-3)
    assert settings.velocity_resolution_mps == pytest.approx(1.17 / 32, abs=2e-4)


def test_the_ddf_ct_radar_has_the_papers_resolution():
    settings = mmgesture.ddf_ct_radar().settings
    assert round(settings.range_resolution_m, 3) == 0.047
    assert round(settings.velocity_resolution_mps, 3) == 0.039


def test_tx_order_comes_from_the_chirps():
    assert parse_cfg(CLEAN).settings.tx_order == (0, 2, 1)


def test_repeated_chirps_are_more_loops():
    settings = parse_cfg(Setup(tx_order=(0, 1, 0, 1), loops=16).cfg()).settings
    assert (settings.tx_order, settings.loops) == ((0, 1), 32)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text[text.index("channelCfg") :].encode("utf-8-sig"),
        lambda text: text.upper().encode(),
        lambda text: text.replace(" ", " \t ").replace("\n", " \n\n  ").encode(),
        lambda text: text.replace(".", ",").encode(),
        lambda text: text.replace(" ", ";").encode(),
        lambda text: text.replace(" ", ",").replace("\n", ",,\n").encode(),
        lambda text: ("My radar, 30\xb0\n" + text).encode("latin-1"),
        lambda text: text.replace("\n", " % note\n").encode(),
        lambda text: (Setup(loops=8).cfg() + text).encode(),
    ],
)
def test_files_as_people_save_them(save, tmp_path):
    (tmp_path / "a.cfg").write_bytes(save(CLEAN))
    radar = mmgesture.load_radar(tmp_path / "a.cfg", board="awr1843")
    assert radar.settings == parse_cfg(CLEAN).settings
    assert radar.layout.q_first


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("channelCfg 15 7", "channelCfg 15 5", "channelCfg enables mask 5"),
        ("frameCfg 0 2", "frameCfg 0 3", "chirpCfg for chirp 3 is missing"),
        ("profileCfg 0", "profileCfg 1", "profileCfg 0 is missing"),
        ("frameCfg", "% frameCfg", "frameCfg is missing"),
        ("sensorStart", "frameCfg 0 2 32 0 50 1 0", "frameCfg is given twice"),
        ("128 3000", "256 3000", "into a ramp of only 57 us"),
        ("33.5", "10", "longer than the frame period"),
        ("128 3000", "128 0", "sample_rate_hz is 0"),
        ("128 3000", "12.8 3000", "whole number"),
        ("128 3000", "128 fast", "line 8: profileCfg takes only numbers"),
        ("128 3000", "128", "line 8: profileCfg has 13 values"),
        ("frameCfg 0 2 64", "frameCfg 0 2 999999", "loops is 999999"),
        ("adcCfg 2 1", "adcCfg 2 0", "real"),
        ("adcCfg 2 1", "adcCfg 5 1", "unknown code"),
        ("dfeDataOutputMode 1", "dfeDataOutputMode 2", "continuous wave"),
        ("dfeDataOutputMode 1", "dfeDataOutputMode 3", "advFrameCfg is missing"),
        ("sensorStart", "bpmCfg -1 1 0 1", "the same two TX"),
        ("0 0 0 0 0 4", "0 0 0 0 0 3", "cannot be taken apart"),
    ],
)
def test_faults_are_named(old, new, cause, tmp_path):
    (tmp_path / "a.cfg").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=rf"a\.cfg: .*{cause}"):
        mmgesture.load_radar(tmp_path / "a.cfg", board="awr1843")


@given(st.data())
def test_damaged_files_parse_or_are_refused(data):
    words = CLEAN.replace("\n", " \n ").split(" ")
    junk = st.one_of(st.text(max_size=4), st.floats().map(str), st.integers(-2, 600).map(str))
    for _ in range(data.draw(st.integers(1, 3))):
        words[data.draw(st.integers(0, len(words) - 1))] = data.draw(junk)
    with contextlib.suppress(InputError):
        settings = parse_cfg(" ".join(words)).settings
        assert 0 < settings.active_time_s <= settings.frame_period_s * 1.01


@given(st.integers(0, 10_000))
def test_written_files_describe_their_radar(seed):
    radar = mmgesture.random_radar(seed)
    parsed = parse_cfg(format_cfg(radar))
    for name, value in vars(radar.settings).items():
        assert getattr(parsed.settings, name) == (
            value if name == "sampling" else pytest.approx(value, rel=1e-8)
        )
    assert (parsed.layout(2), parsed.board_hint) == (radar.layout, radar.board.name)


def test_real_files_give_their_expected_figures(shared):
    folder = shared / "captures/configs/sdk-cfg"
    for name, entry in json.loads((folder / "EXPECTED.json").read_text())["files"].items():
        found, expected = mmgesture.inspect(folder / name).as_dict(), entry["computed"]
        if "2944" in name:
            expected["frame_ms"] = 33.33  # the list takes this chip's sample count for its period
        is_stale = "stale_comments" in [trouble["kind"] for trouble in found["troubles"]]
        assert is_stale == bool(entry["disagree"]), name
        assert found["range_resolution_m"] == pytest.approx(expected["range_res_m"], rel=0.005)
        assert found["frame_period_s"] * 1e3 == pytest.approx(expected["frame_ms"])
        # The expected speeds take the wavelength at the start of the sweep, not at its middle.
        assert 0.955 < found["max_velocity_mps"] / expected["max_vel"] <= 1


def test_real_files_never_suggest_a_board_other_than_their_own(shared):
    told = {}
    for path in (shared / "captures/configs/sdk-cfg").glob("*.cfg"):
        with contextlib.suppress(InputError):
            told[path.name.lower()] = mmgesture.load_radar(path, subframe=0).board.name
    for name, board in told.items():
        assert "1443" not in name or board == "awr1443"
        for mark in ("aop", "ods"):
            assert (mark in name) == (mark in board), name
    assert told["ti-toolbox4.7__isk_6m_default.cfg"] == "iwr6843isk"
    assert told["ti-toolbox4.7__area_scanner_68xx_ods.cfg"] == "iwr6843ods"
    assert told["connectedsystemslab__1843aop_range_v0.cfg"] == "awr1843aop"
    assert "connectedsystemslab__6843ods_range_v0.cfg" not in told


@pytest.mark.parametrize(
    ("setup", "board"),
    [
        (Setup(), "awr1642"),
        (Setup(tx_order=(0, 2, 1)), "awr1843"),
        (Setup(tx_order=(0, 2), start_ghz=60), "iwr6843isk"),
        (Setup(tx_order=(0, 2), lanes=4), "awr1443"),
    ],
)
def test_the_board_is_told_from_the_chirps_and_announced(setup, board, tmp_path, caplog):
    (tmp_path / "a.cfg").write_text(setup.cfg())
    assert mmgesture.load_radar(tmp_path / "a.cfg").board.name == board
    assert board in caplog.text


def test_an_ambiguous_or_wrong_board_is_refused(tmp_path):
    path = tmp_path / "a.cfg"
    path.write_text(Setup(tx_order=(0, 1, 2), start_ghz=60).cfg())
    with pytest.raises(InputError, match="fits several boards"):
        mmgesture.load_radar(path)
    with pytest.raises(InputError, match=r"use TX2.*awr1642 has 2 TX"):
        mmgesture.load_radar(path, board="IWR1642BOOST")
    with pytest.raises(InputError, match=r"unknown board.*iwr6843aop"):
        mmgesture.load_radar(path, board="soli")


def test_a_board_file_is_read_and_checked(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text("tx = [[0, 0]]\nrx = [[0, 0], [1.5, 0]]\nrx_signs = [1, -1]\n", "utf-8-sig")
    board = mmgesture.load_board(path)
    assert (board.name, board.rx[1], board.rx_signs) == ("mine", (1.5, 0), (1, -1))
    path.write_text("tx = [[0, 0]]\nrx = [[0, 0]]\nrx_sign = [1]\n")
    with pytest.raises(InputError, match=r"mine\.toml.*rx_sign"):
        mmgesture.load_board(path)
