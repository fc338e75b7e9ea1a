import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from test_training import HEADINGS, blob_clip

import mmgesture
from mmgesture.evaluation.intervals import Lead, Score
from mmgesture.features.micro_doppler import VELOCITY_MPS, MicroDoppler
from mmgesture.simulation.bodies import Points
from mmgesture.simulation.scene import Scene
from mmgesture.simulation.volunteers import Clip, clip_scene
from mmgesture.workflows.reproduction import papers, runs, trials
from mmgesture.workflows.reproduction.results import Answers, compare

DOCS = Path(__file__).parents[1] / "docs"
PUBLISHED = {
    "dual-radar": {4: [66.3], 5: [71.3], 6: [75.3], 7: [90.3], 8: [98], 9: [97.5], 10: [98.1]},
    "ddf-ct": {
        2: [94.44, 95.27, 96.94],
        3: [91.77, 93.83],
        4: [84.16, 90.55, 93.05, 91.94, 98.61],
        5: [93.83, 96.94, 98.61],
        6: [97.22],
    },
}


@pytest.mark.parametrize("paper", PUBLISHED)
def test_a_quick_run_fills_every_table_and_a_second_trains_nothing(paper, command, tmp_path):
    done = command("reproduce", paper, "--quick", "--out", "out")
    report = json.loads(first := (tmp_path / "out/report.json").read_text())
    tables = {}
    for row in report["rows"]:
        tables.setdefault(row["table"], []).append(round(100 * row["published"], 2))
        assert row["measured"]["clips"] == row["default"]["clips"] > 0
    assert (tables, report["data"], report["not_run"]) == (PUBLISHED[paper], "simulated", [])
    assert {x["test"] for x in report["conditions"]} > set(papers.HARDER)
    assert "Simulating" in done.stderr
    page = (tmp_path / "out/report.html").read_text()
    assert page.count('src="data:image/png') == page.count("<img") > len(report["methods"]) + 1
    cached = {file.suffix or file.name for file in (tmp_path / "out/cache").rglob("*.*")}
    assert cached == {".npz", ".json", ".lock"}

    assert "--overwrite" in command("reproduce", paper, "--out", "out", fails=True).stderr
    again = mmgesture.reproduce(paper, tmp_path / "out/cache", quick=True)
    assert again.comparison.model_dump_json(indent=1) == first  # even the timings


def test_an_interrupted_simulation_goes_on_to_the_same_clips(tmp_path, monkeypatch):
    sizes = {"people": 2, "repetitions": 1, "test_people": 0, "new_room_people": range(0)}
    paper, kinds = replace(papers.PAPERS["ddf-ct"], **sizes), ["ddf-ct", "maps"]
    monkeypatch.setattr(trials, "_CLIPS_A_SAVE", 5)

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trials.simulated_trial(paper, kinds, tmp_path / "a", 0, interrupt)
    # As if it had stopped between the two data sets.
    mmgesture.Dataset.open(tmp_path / "a/maps").without_last()
    seen = []
    for name in "ab":
        trials.simulated_trial(paper, kinds, tmp_path / name, 0, lambda done, _: seen.append(done))
    assert seen == [9, 12, 5, 10, 12]
    one, other = ([hash(x.read_bytes()) for x in sorted(tmp_path.glob(f"{n}/*/*"))] for n in "ab")
    assert one == other


def test_your_own_network_joins_the_comparison_on_your_own_data(tmp_path, monkeypatch):
    (code,) = re.findall(r"```python\n(.*?)```", (DOCS / "reproducing.md").read_text(), re.S)
    (tmp_path / "mine.py").write_text(code)
    rng, paper = np.random.default_rng(0), papers.PAPERS["ddf-ct"]
    rows = [(person, name) for person in "abcd" for name in HEADINGS for _ in range(4)]
    people, gestures = zip(*rows, strict=True)
    clips, names = [blob_clip(rng, x) for x in gestures], [f"<b>{x}" for x in gestures]
    mmgesture.import_arrays(clips, names, tmp_path / "set", frame_period_s=0.05, people=people)
    monkeypatch.setitem(papers.PAPERS, "ddf-ct", replace(paper, rows=paper.rows[-2:]))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.chdir(tmp_path)
    options = {"data": "set", "architectures": ["mine.py:Tiny"], "folds": 2, "epochs": 1}
    found = mmgesture.reproduce("ddf-ct", "cache", **options)
    _, mine = found.comparison.conditions
    assert (mine.challenger, mine.score.clips) == ("Tiny (added)", 48)
    assert mine.challenger_score.accuracy > 0.8
    assert found.comparison.split == "people left out in 2 folds (a+b, c+d)"
    assert "<b>in" not in mmgesture.write_report(found, "out").read_text()

    stored = len(list(tmp_path.glob("cache/*/runs/*")))
    (tmp_path / "mine.py").write_text(code + "\n# edited\n")
    mmgesture.reproduce("ddf-ct", "cache", **options)
    assert len(list(tmp_path.glob("cache/*/runs/*"))) == stored + 2

    dataset = mmgesture.Dataset.open("set")
    model = mmgesture.train(dataset, architecture="mine.py:Tiny", epochs=2)
    assert mmgesture.evaluate(dataset, model).accuracy > 0.9
    (tmp_path / "mine.py").write_text(code.replace("[5:]", ""))
    with pytest.raises(mmgesture.InputError, match="drop the first 5 steps"):
        mmgesture.train(dataset, architecture="mine.py:Tiny")
    with pytest.raises(mmgesture.InputError, match="holds maps, but Velocity LSTM takes vectors"):
        mmgesture.reproduce("dual-radar", "cache", data="set")


def test_the_harder_conditions_are_what_their_names_say():
    paper = papers.PAPERS["dual-radar"]
    usual, far, aside, noisy, watched = (
        [clip_scene(Clip(2, "push", (n,)), vary(paper.setting), paper.rig(), 0) for n in range(20)]
        for vary in (lambda x: x, *papers.HARDER.values())
    )

    def seats_m(scenes):
        paths_m = [x.limbs[0].centre_m(np.linspace(0.5, x.truth[0].end_s)) for x in scenes]
        return np.mean(paths_m, axis=1)

    ranges_m = [np.linalg.norm(seats_m(each), axis=1).mean() for each in (usual, far)]
    assert ranges_m == pytest.approx([0.8, 1.2], abs=0.06)
    x_m, y_m, _ = seats_m(aside).T
    assert np.abs(np.degrees(np.arctan2(x_m, y_m))).mean() == pytest.approx(30, abs=3)
    assert (noisy[0].receiver.noise / usual[0].receiver.noise) ** 2 == pytest.approx(10)
    assert len(watched[0].moving) == len(usual[0].moving) + 1


def test_intervals_on_cases_worked_by_hand():
    score = Score.of(np.arange(100) < 90)
    assert (score.errors, score.low, score.high) == pytest.approx((10, 0.8256, 0.9448), abs=1e-4)
    # 8 wins and 2 losses in 98: 6 / 100, give or take 1.96 * sqrt(11 - 0.36) / 100.
    lead = Lead.of(np.arange(98) >= 2, np.arange(98) < 90)
    assert (lead.difference, lead.low, lead.high) == pytest.approx(
        (6 / 98, -0.0039, 0.1239), abs=1e-4
    )


def test_merged_classes_forgive_our_default_what_they_forgive_the_motion_image():
    paper, truth = papers.PAPERS["dual-radar"], ["push", "pull", "circle", "swipe_left"]
    segments = [{"gesture": name, "start_s": 0, "end_s": 1} for name in truth]
    recording = mmgesture.datasets.store.Recording(
        name="", frames=1, frame_period_s=1, segments=segments
    )
    clips = mmgesture.Dataset(Path(), "made up", mmgesture.MapRecipe(), (recording,))
    fold = trials.Fold("", clips, {trials.HELD_OUT: clips}, by_person=True)
    costs = {"architecture": "", "parameters": 1, "epochs": 1, "training_s": 1, "clip_s": 1}
    said = {
        paper.rows[3].method: ["back_and_front", "circle", "circle", "circle"],
        paper.own: ["circle"] * 4,
        paper.default: ["pull", "push", "circle", "push"],
    }
    answers = {
        x.name: Answers(x, [(fold, runs.Run(**costs, named={trials.HELD_OUT: names}))])
        for x, names in said.items()
    }
    found = compare(paper, trials.Trial("", "", {}), answers, ["Our default"], seed=0, quick=False)
    rows = [(row.table, row.measured.accuracy, row.default.accuracy) for row in found.rows]
    assert rows == [(7, 0.5, 0.75), (8, 0.25, 0.25)]
    assert [x.lead.difference for x in found.orderings] == [-0.25]


def test_the_dual_radar_rig_has_the_bins_that_its_tables_imply():
    aop, cascade = (x.settings for x in papers.PAPERS["dual-radar"].rig().radars)
    assert (aop.shape, cascade.shape) == ((64, 3, 4, 128), (64, 12, 16, 128))
    found = [(x.range_resolution_m, x.max_velocity_mps) for x in (aop, cascade)]
    np.testing.assert_allclose(found, [(0.117, 1.17), (0.117, 1.78)], rtol=0.01)


def test_each_radars_micro_doppler_shows_its_own_radial_speed():
    rig, velocity_mps = papers.PAPERS["dual-radar"].rig(), np.array([1.0, 0, 0])
    start_m = np.array([[0.1, 0.5, 0]])
    scene = Scene(duration_s=0.2, moving=(Points(start_m, np.array([0.06]), velocity_mps),))
    spectra = MicroDoppler(rig)
    *_, last = filter(None, map(spectra, mmgesture.simulate(scene, rig, 0)))
    # The second radar's latest frame is the one before.
    rays_m = start_m + np.outer([0.134, 0.017], velocity_mps) - rig.positions_m
    radial_mps = rays_m @ velocity_mps / np.linalg.norm(rays_m, axis=1)
    assert VELOCITY_MPS[last.maps[:, 0].argmax(axis=1)] == pytest.approx(radial_mps, abs=0.06)
    assert radial_mps[0] > 0.3 > -0.3 > radial_mps[1]
