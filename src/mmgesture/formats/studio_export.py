"""The settings that mmWave Studio saves: a .mmwave.json, or an .xml."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from mmgesture.errors import InputError
from mmgesture.files import expecting
from mmgesture.formats.commands import Choices, Commands, Config, add_format, bit_mask, interpret

_JSON_PROFILE = (
    *("profileid", "startfreqconst_ghz", "idletimeconst_usec", "adcstarttimeconst_usec"),
    *("rampendtime_usec", "", "", "freqslopeconst_mhz_usec", "", "numadcsamples"),
    "digoutsamplerate",
)
_JSON_CHIRP = (
    *("chirpstartidx", "chirpendidx", "profileid", "startfreqvar_mhz", "freqslopevar_khz_usec"),
    *("idletimevar_usec", "adcstarttimevar_usec", "txenable"),
)
_JSON_FRAME = ("chirpstartidx", "chirpendidx", "numloops", "", "frameperiodicity_msec")
_JSON_SUBFRAME = (
    *("forceprofileidx", "chirpstartidx", "numofchirps", "numloops", "", "", "numofburst"),
    *("numofburstloops", "subframeperiodicity_msec"),
)
_XML_PROFILE = (
    *("pprofileid", "startfreqconst", "idletimeconst", "adcstarttimeconst", "rampendtime"),
    *("", "", "freqslopeconst", "", "numadcsamples", "digoutsamplerate"),
)
_XML_CHIRP = (
    *("chirpstartidx", "chirpendidx", "cprofileid", "startfreqvar", "freqslopevar"),
    *("idletimevar", "adcstarttimevar"),
)
_XML_FRAME = ("fchirpstartidx", "fchirpendidx", "loopcount", "", "periodicity")


def _numbers(table: Mapping[str, Any], *keys: str) -> list[float]:
    """An empty key stands for a field that does not matter."""
    texts = (str(table[key]).strip().lower() if key else "0" for key in keys)
    return [float.fromhex(x) if x.startswith("0x") else float(x.replace(",", ".")) for x in texts]


def parse_mmwave_json(document: Mapping[str, Any], choices: Choices) -> Config:
    """`document` has its keys in lower case."""
    commands = Commands()
    with expecting("a whole .mmwave.json", "Export it from mmWave Studio again."):
        device, *others = document["mmwavedevices"]
        if others:
            raise InputError("is a cascade's. Give the log of the capture, which Studio saves too.")
        rf, capture = device["rfconfig"], device["rawdatacaptureconfig"]
        commands.add("channelCfg", _numbers(rf["rlchancfg_t"], "rxchannelen", "txchannelen"))
        add_format(
            commands,
            *_numbers(rf["rladcoutcfg_t"]["fmt"], "b2adcbits", "b2adcoutfmt"),
            *_numbers(capture["rldevdatafmtcfg_t"], "iqswapsel", "chinterleave"),
        )
        for item in rf["rlprofiles"]:
            commands.add("profileCfg", _numbers(item["rlprofilecfg_t"], *_JSON_PROFILE))
        for item in rf["rlchirps"]:
            commands.add("chirpCfg", _numbers(item["rlchirpcfg_t"], *_JSON_CHIRP))
        for item in rf.get("rlbpmchirps", ()):
            *span, code = _numbers(item["rlbpmchirpcfg_t"], *_JSON_CHIRP[:2], "constbpmval")
            # Each TX has a bit for the idle time, then one for the chirp.
            inverted = bit_mask(tx for tx in range(3) if int(code) >> 2 * tx + 1 & 1)
            commands.add("bpmChirp", (*span, inverted))
        waveform = rf.get("waveformtype", "legacy").lower()
        if waveform.startswith("advancedframe"):
            sequence = rf["rladvframecfg_t"]["frameseq"]
            commands.add("advFrameCfg", _numbers(sequence, "numofsubframes", "forceprofile"))
            for n, item in enumerate(sequence["subframecfg"]):
                commands.add(
                    "subFrameCfg", (n, *_numbers(item["rlsubframecfg_t"], *_JSON_SUBFRAME))
                )
        elif waveform.startswith("continuous"):
            commands.add("dfeDataOutputMode", [2])
        else:
            commands.add("frameCfg", _numbers(rf["rlframecfg_t"], *_JSON_FRAME))
        lanes = None
        if "rldevlaneenable_t" in capture:
            lanes = int(*_numbers(capture["rldevlaneenable_t"], "laneen")).bit_count() or None
    return replace(interpret(commands, choices), kind="mmWave Studio .mmwave.json", lanes=lanes)


def parse_xml(text: str, choices: Choices) -> Config:
    commands = Commands()
    with expecting("a whole .xml of mmWave Studio", "Save it from there again."):
        if "<!entity" in text.lower():
            raise ValueError("it declares entities")
        root = ElementTree.fromstring(text[text.index("<") :].lower())
        parts = {
            part.tag.removeprefix("apiname_"): {x.get("name", ""): x.get("value") for x in part}
            for part in root
        }

        def mask(part: str, key: str, numbers: range) -> int:
            flags = _numbers(parts[part], *map(key.format, numbers))
            return bit_mask(n for n, flag in enumerate(flags) if flag)

        channels = mask("channel_cfg", "rx{}en", range(4)), mask("channel_cfg", "tx{}en", range(3))
        commands.add("channelCfg", channels)
        lanes = mask("lvdslane_cfg", "lane{}en", range(1, 5)).bit_count()
        bits, form, swap = _numbers(parts["adc_cfg"], "bitsval", "formatval", "iqswap")
        add_format(commands, bits, form, swap, lanes != 4)
        commands.add("profileCfg", _numbers(parts["profile_cfg"], *_XML_PROFILE))
        chirp = _numbers(parts["chirp_cfg"], *_XML_CHIRP)
        commands.add("chirpCfg", (*chirp, mask("chirp_cfg", "tx{}enable", range(1, 4))))
        commands.add("frameCfg", frame := _numbers(parts["frame_cfg"], *_XML_FRAME))
        has_test_source = parts["frame_cfg"].get("testsourceen") == "1"
    if choices.tx_order is None and not chirp[0] <= frame[0] <= frame[1] <= chirp[1]:
        raise InputError(
            "keeps only one chirp's settings, so the TX order is not known. Give --tx-order, such "
            f"as 0,2,1, with a TX for each chirp of a loop ({frame[1] + 1 - frame[0]:g} here), or "
            "give the capture's log or .mmwave.json."
        )
    config = interpret(commands, choices)
    return replace(
        config, kind="mmWave Studio .xml", lanes=lanes or None, has_test_source=has_test_source
    )
