import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import typer
from scipy.io import savemat
from textbook import Setup, Target

import mmgesture
from mmgesture import cli
from mmgesture.learning import trainer
from mmgesture.learning.presets import PRESETS
from mmgesture.simulation.radars import dual_radar_rig

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# These have tests of their own, against stand-ins or at a small size.
ONLY_PARSED = re.compile(r"^(init|doctor|live|replay|record|reproduce)\b|--scheduler|soli")


def commands_of(page):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))
    lines = (shlex.split(line, comments=True) for line in blocks.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["mmgesture"]]


def write_clips(folder, people, write):
    for seed, person in enumerate(people):
        for gesture in ("push", "pull"):
            write(
                folder / person / gesture, {"seed": seed, "gestures": [gesture], "distance_m": 0.6}
            )


def write_reader_files(page):
    """What the page's reader is taken to have. Only those that it names are made."""
    text = " ".join(map(" ".join, commands_of(page)))
    radar = mmgesture.ddf_ct_radar()
    scene, paper_rig = mmgesture.random_scene(1, gestures=1, distance_m=0.6), dual_radar_rig()
    mmgesture.write_capture("adc_data.bin", scene, radar)
    shutil.copy("adc_data.cfg", "profile.cfg")
    with_height = mmgesture.ddf_ct_radar("iwr6843aop")
    mmgesture.write_capture("take.dat", scene, with_height if "arm10" in text else radar)

    def raw(folder, options):
        mmgesture.write_capture(folder, mmgesture.random_scene(**options), radar)

    def table(folder, options):
        raw(scratch := Path("scratch") / folder, options)
        mmgesture.export(scratch / "scene.bin", folder / "clip.csv")

    def pair(folder, options):
        scene = mmgesture.random_scene(**options, rig=paper_rig)
        mmgesture.write_captures(folder / "1", scene, paper_rig)

    if "recordings" in text:
        write_clips(Path("recordings"), "abc", table if page.stem == "points" else raw)
    if "examples" in text:
        write_clips(Path("examples"), [""], raw)
    if page.stem == "live":
        write_clips(Path("clips"), "a", raw)
        mmgesture.import_folders("clips", "my-set")
    if "pairs" in text:
        write_clips(Path("pairs"), "a", pair)
        for person in "bc":
            shutil.copytree("pairs/a", f"pairs/{person}", copy_function=os.link)
        Path("aop.bin").hardlink_to("pairs/a/push/1/radar1.bin")
        shutil.copytree("pairs/a/push/1/radar2", "cascade", copy_function=os.link)
    if "left.bin" in text:
        rig = mmgesture.random_rig(5, baseline_m=0.5)
        captures = mmgesture.write_captures(
            ".", mmgesture.random_scene(5, gestures=2, rig=rig), rig
        )
        for capture, name in zip(captures, ("left.bin", "right.bin"), strict=True):
            capture.rename(name)
    if "corner.bin" in text:
        Setup().write(Path(), [Setup().cube([Target(1.5)])], "corner")
    if "adc.mat" in text:
        cube = np.array([frame.samples for frame in mmgesture.open("adc_data.bin")][:2])
        savemat("adc.mat", {"adcData": np.moveaxis(cube, 3, 0).reshape(4, -1)})
        shutil.copy("adc_data.cfg", "adc.cfg")
    Path("ros.csv").write_text("seq,x,y,z\n1,600,50,0\n2,580,50,0\n")
    Path("swipe.csv").write_text("t_s,x_m,y_m,z_m\n0,0.2,0.3,0\n0.3,0,0.3,0\n0.6,-0.2,0.3,0\n")


@pytest.mark.parametrize("page", [*filter(commands_of, PAGES)], ids=lambda page: page.stem)
def test_a_pages_commands_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(trainer, "_LEAST_BATCHES", 2)
    for name, preset in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(preset, epochs=1))
    write_reader_files(page)
    program = typer.main.get_command(cli.app)
    for name, *words in commands_of(page):
        if "--scenes" in words:
            words[words.index("--scenes") + 1] = "2"
        subcommand = program.commands[name]
        with subcommand.make_context(name, list(words)) as context:
            if not ONLY_PARSED.search(" ".join([name, *words])):
                subcommand.invoke(context)
                assert any(capsys.readouterr()), words
    shutil.rmtree(tmp_path)


def test_the_papers_page_names_code_and_tests_that_exist():
    page = (ROOT / "docs/papers.md").read_text()
    tests = "".join(file.read_text() for file in (ROOT / "tests").glob("test_*.py"))
    assert [x for x in re.findall(r"`(test_\w+)`", page) if f"def {x}(" not in tests] == []
    files = re.findall(r"`([\w/]+\.py)`", page)
    assert [x for x in files if not (ROOT / "src/mmgesture" / x).exists()] == []


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S):
        exec(code, names)
    assert names["score"].right == 2
    assert names["named"][-1] == "letter_z"
    assert names["live"].health[0].frames > 0
    assert names["report"].accuracy == 1
    assert names["taught"].card.labels == ("in", "out", "across")


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
