"""Which files `import` takes for clips, and where it finds their configurations."""

import re
import shutil
import tarfile

import numpy as np
import pytest

import mmgesture


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """One push as samples, as UART bytes and as a table, with their take.cfg."""
    folder, radar = tmp_path_factory.mktemp("made"), mmgesture.ddf_ct_radar()
    scene = mmgesture.random_scene(4, gestures=["push"], distance_m=0.5)
    for name in ("take.bin", "take.dat"):
        mmgesture.write_capture(folder / name, scene, radar, seed=4, overwrite=True)
    mmgesture.export(folder / "take.dat", folder / "take.csv")
    return folder


def lay_out(made, root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).hardlink_to(made / f"take{(root / name).suffix}")
    return root


def imported(source):
    dataset = mmgesture.import_folders(source, source.with_name("set"))
    return [item.name for item in dataset.recordings]


def test_people_may_save_their_clips_in_different_kinds_of_file(made, tmp_path):
    clips = ["ana/push/1.dat", "bo/push/1.csv", "cy/push/1.dat", "cy/push/10.csv"]
    assert imported(lay_out(made, tmp_path / "clips", "take.cfg", *clips)) == clips


def test_exports_and_notes_among_the_clips_are_no_clips(made, tmp_path, caplog):
    exports = ["ana/push/1.csv", "ana/push/1-points.csv", "ana/push/other.csv"]
    source = lay_out(made, tmp_path / "clips", "take.cfg", "ana/push/1.bin", *exports)
    for name in ("ana/push/notes.csv", "ana/diary.csv"):
        (source / name).write_text("day,weather\n1,fine\n")
    assert imported(source) == ["ana/push/1.bin"]
    assert [x for x in ("other.csv", "notes.csv", "diary.csv") if x not in caplog.text] == []


def test_samples_of_one_person_and_points_of_another_are_refused(made, tmp_path):
    source = lay_out(made, tmp_path / "clips", "take.cfg", "ana/push/1.bin", "bo/push/1.dat")
    with pytest.raises(mmgesture.InputError, match=r"bo/push/1\.dat: .* only points"):
        imported(source)


def test_a_manifest_finds_the_configurations_of_captures_outside_its_folder(made, tmp_path):
    (tmp_path / "lists").mkdir()
    manifest = tmp_path / "lists/list.csv"
    manifest.write_text(f"capture,gesture\n{made / 'take.bin'},push\n")
    assert mmgesture.import_folders(manifest, tmp_path / "set").labels == ["push"]


def test_one_clip_finds_the_configuration_that_import_finds(made, tmp_path, monkeypatch, caplog):
    source = lay_out(made, tmp_path / "clips", "take.cfg", "ana/push/1.bin")
    (source / "ana/setup.cfg").write_text("[metadata]\nname = notes\n")
    monkeypatch.chdir(source / "ana/push")
    assert mmgesture.inspect("1.bin").settings == mmgesture.load_radar(made / "take.cfg").settings
    assert f"is read with {source / 'take.cfg'}" in caplog.text

    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(source))
        with pytest.raises(mmgesture.InputError, match=r"no \.cfg lies beside it"):
            mmgesture.inspect("1.bin")
    shutil.move(source / "take.cfg", tmp_path.joinpath("far.cfg"))
    deep = lay_out(made, tmp_path, "a/b/c/d/1.bin") / "a/b/c/d/1.bin"
    with pytest.raises(mmgesture.InputError, match=r"no \.cfg lies beside it"):
        mmgesture.inspect(deep)


def test_short_real_clips_with_the_opposite_doppler_are_all_imported_rightly(shared, tmp_path):
    with tarfile.open(shared / "markovic.tar.xz") as archive:
        wanted = re.compile(r"profile|(swipe_(left|down)|spin_cw)/sample_1\d\.csv")
        archive.extractall(tmp_path, [x for x in archive if wanted.search(x.name)])
    for file in tmp_path.glob("markovic/*/*.csv"):
        mmgesture.export(file, tmp_path / "clips" / file.parent.name / file.name)
    sound, negated = (
        mmgesture.import_folders(tmp_path / "clips", tmp_path / f"set{n}", columns=columns)
        for n, columns in enumerate((None, "velocity=-velocity_mps"))
    )
    assert len(sound.recordings) == 30
    for item in sound.recordings:
        assert np.array_equal(sound.features(item).maps, negated.features(item).maps), item.name
