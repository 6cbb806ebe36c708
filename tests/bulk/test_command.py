import json
import os
import stat
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pictures import lettered, psnr, saved

PICTURE = lettered()


def is_clean(path):
    return psnr(Image.open(path).convert("RGB"), PICTURE.ground) > 36


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()} - {
        ".unletter.db"
    }


def test_one_file_in_its_own_format_or_another(erase):
    for name, file_format in (("clean.png", "PNG"), ("new/clean.JPG", "JPEG")):
        assert erase(f"in/a.png -o {name}")[0] == 0
        assert Image.open(name).format == file_format
        assert is_clean(name)


def test_a_folder_is_mirrored_and_a_broken_file_stops_nothing(erase, tmp_path):
    names = {"a.jpg", "sub/Straße 海报 [bold].JPEG"}
    for name in (*names, ".hidden.jpg", "sub/._a.jpg"):
        (tmp_path / "in" / name).write_bytes(saved(PICTURE.image, "JPEG", quality=95))
    (tmp_path / "in/notes.txt").write_text("no image")
    (tmp_path / "in/[red]bad\x1b[2J.png").write_text("no image")
    status, said = erase("in -o in/out")
    assert status == 1
    assert "[red]bad\\x1b[2J.png: not an image" in said
    assert said.endswith("3 erased, 1 failed, 2 passed over\n")
    assert erase("in -o in/out")[1].endswith("3 done before, 1 failed, 2 passed over\n")
    assert files_in(tmp_path / "in/out") == {"a.png", *names}
    assert all(is_clean(tmp_path / "in/out" / name) for name in names)


def test_a_second_run_redoes_only_what_is_out_of_date(erase, tmp_path):
    source, result = tmp_path / "in/a.png", tmp_path / "out/a.png"
    assert "1 erased" in erase("in -o out")[1]
    assert "1 done before" in erase("in -o out --report r.json")[1]
    assert json.loads((tmp_path / "r.json").read_text())["images"][0]["frames"][0]["erased"]
    assert "1 erased" in erase("in -o out --method blur")[1]
    result.unlink()
    assert "1 erased" in erase("in -o out")[1]
    source.write_bytes(saved(PICTURE.ground, "PNG"))
    assert "1 without text" in erase("in -o out")[1]
    assert result.read_bytes() == source.read_bytes()


@pytest.mark.parametrize(
    "line",
    [
        "in/a.png -o in/a.png",
        "in/a.png -o in",
        "in -o in",
        "in -o link",
        "in/a.png -o link/a.png",
        "in/a.png -o b.png --save-mask in/a.png",
        "in/a.png -o b.png --report in/a.png",
        "in -o in --overwrite --dry-run",
        "in/a.png link/sub/../a.png -o out",
        "in/a.png -o b.pdf",
        "in -o b.png",
        "in/sub -o out",
        "none -o out",
        "in -o out --region 5,5,2,9",
        "in -o out --region 5,5",
        "in -o out --spare 5,5",
        "in -o out --only (",
        "in -o out --only 5",
        "in -o out --mask none.png",
        "in -o out --model in",
    ],
)
def test_wrong_use_gets_one_line_and_touches_nothing(line, erase, tmp_path):
    (tmp_path / "link").symlink_to("in")
    before = files_in(tmp_path), (tmp_path / "in/a.png").read_bytes()
    status, said = erase(line)
    assert (status, len(said.splitlines())) == (2, 1)
    assert (files_in(tmp_path), (tmp_path / "in/a.png").read_bytes()) == before


def test_only_overwrite_replaces_a_users_file(erase, tmp_path):
    (tmp_path / "in/sub/a.png").write_bytes(b"another photo")
    assert erase("in -o in/sub")[0] == 1
    assert (tmp_path / "in/sub/a.png").read_bytes() == b"another photo"
    (tmp_path / "in/sub/a.png").unlink()
    assert erase("in -o in --overwrite")[0] == 0
    assert is_clean("in/a.png")
    assert "1 done before" in erase("in -o in --overwrite")[1]


def test_a_file_put_where_an_earlier_run_failed_is_not_replaced(erase, tmp_path):
    assert erase("in -o out --region 900,900,950,950")[0] == 1
    (tmp_path / "out/a.png").write_bytes(b"another photo")
    assert erase("in -o out")[0] == 1
    assert (tmp_path / "out/a.png").read_bytes() == b"another photo"


def test_a_failed_write_leaves_the_old_file_and_no_other(erase, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "b.png").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    status, said = erase("in/a.png -o b.png")
    assert (status, "No space left" in said) == (1, True)
    assert files_in(tmp_path) == {"in/a.png", "b.png"}
    assert (tmp_path / "b.png").read_bytes() == b"old"


def test_a_private_file_stays_private(erase, tmp_path):
    (tmp_path / "in/a.png").chmod(0o600)
    erase("in -o out")
    assert stat.S_IMODE((tmp_path / "out/a.png").stat().st_mode) == 0o600


def test_saved_masks_tell_what_changed_and_can_be_given_back(erase):
    assert erase("in -o out --save-mask masks")[0] == 0
    mask, changed = (
        np.array(Image.open("masks/a.png")),
        (np.array(Image.open("out/a.png")) != PICTURE.image).any(2),
    )
    assert changed.any()
    assert not (changed & (mask == 0)).any()
    assert erase("in -o again --mask masks")[0] == 0
    assert is_clean("again/a.png")
    assert "no mask is named" in erase("in -o other --mask in/sub")[1]


def test_a_dry_run_outlines_what_would_go(erase):
    assert erase("in/a.png -o b.png --dry-run --region 0,0,400,100")[0] == 0
    drawn = np.array(Image.open("b.png"))
    red, green = ((drawn == colour).all(2) for colour in ((230, 30, 30), (20, 170, 60)))
    assert (red[:100].any(), red[100:].any(), green[100:].any()) == (True, False, True)
    assert (drawn == (20, 30, 90)).all(2).sum() > 0.9 * (PICTURE.image == (20, 30, 90)).all(2).sum()


def test_words_are_written_only_when_asked_for(erase, ocr_models, tmp_path):
    erase("in -o out --detector auto --only 555 --report plain.json")
    report = json.loads((tmp_path / "plain.json").read_text())
    (frame,) = report["images"][0]["frames"]
    assert (report["format_version"], report["detector"]) == (2, "auto")
    assert [len(frame[name]) for name in ("erased", "kept", "remaining")] == [1, 1, 0]
    assert b"Call" not in (tmp_path / "plain.json").read_bytes()
    erase("in -o out --detector auto --only 555 --report words.json --report-text")
    assert "Call 555 0142" in (tmp_path / "words.json").read_text()
    assert b"Call" not in (tmp_path / "out/.unletter.db").read_bytes()


def test_several_processes_give_what_one_does(erase, tmp_path):
    for number in range(5):
        (tmp_path / f"in/sub/{number}.png").write_bytes(saved(lettered(number).image, "PNG"))
    (tmp_path / "in/sub/2.png").write_bytes(saved(PICTURE.image, "PNG")[:900])
    statuses = []
    for jobs in (1, 2):
        assert erase(f"in -o out{jobs} --jobs {jobs} --report {jobs}.json")[0] == 1
        records = json.loads((tmp_path / f"{jobs}.json").read_text())["images"]
        statuses.append([(record["input"], record["status"]) for record in records])
    assert statuses[0] == statuses[1]
    for name in files_in(tmp_path / "out1"):
        assert psnr(*(np.array(Image.open(f"out{jobs}/{name}")) for jobs in (1, 2))) > 60
    assert erase("in -o out2")[1].endswith("5 done before, 1 failed\n")


def test_a_fault_in_erasing_is_not_blamed_on_the_file(erase, monkeypatch):
    monkeypatch.setattr("unletter.eraser.Eraser.process", lambda *_: [][0])
    status, said = erase("in/a.png -o b.png")
    assert (status, "IndexError" in said, "damaged" in said) == (1, True, False)


def test_spared_boxes_stay_and_a_mask_takes_a_logo_with_a_line(erase, tmp_path):
    assert erase("in/a.png -o b.png --spare 0,0,200,100 --spare 200,0,400,100")[0] == 0
    result = np.array(Image.open("b.png"))
    assert np.array_equal(result[:100], PICTURE.image[:100])
    assert psnr(result[100:], PICTURE.ground[100:]) > 36
    image, mask = PICTURE.image.copy(), np.zeros((220, 400), np.uint8)
    image[135:165, 270:300], mask[120:180, 25:315] = 0, 255
    for name, pixels in (("logo.png", image), ("mask.png", mask)):
        (tmp_path / name).write_bytes(saved(pixels, "PNG"))
    assert erase("logo.png -o c.png --mask mask.png")[0] == 0
    assert psnr(np.array(Image.open("c.png"))[100:], PICTURE.ground[100:]) > 36


def test_overlay_goes_by_the_kind_that_the_report_gives(erase, tmp_path, monkeypatch):
    def upper_is_scene(_finder, _image, lines):
        return [replace(line, overlay=float(line.box.top > 100)) for line in lines]

    monkeypatch.setattr("unletter.finding.finder.TextFinder.with_kinds", upper_is_scene)
    for option, expected in (("", ["scene", "overlay"]), ("--overlay", ["overlay"])):
        assert erase(f"in -o out {option} --report r.json")[0] == 0
        (frame,) = json.loads((tmp_path / "r.json").read_text())["images"][0]["frames"]
        assert [line["kind"] for line in frame["erased"]] == expected
    assert np.array_equal(np.array(Image.open("out/a.png"))[:100], PICTURE.image[:100])


def test_a_pattern_that_would_hang_fails_its_file_alone(erase, ocr_models, tmp_path, monkeypatch):
    monkeypatch.setattr("unletter.finding.patterns.PATIENCE_S", 0.2)
    lines = [("internationalisation and misunderstanding notwithstanding!", 13, (10, 30))]
    (tmp_path / "in/b.png").write_bytes(saved(lettered(lines=lines).image, "PNG"))
    status, said = erase(r"in -o out --detector auto --only ^(\w+\w?\s?)+\1$|^Call")
    assert (status, "b.png" in said, "takes too long" in said) == (1, True, True)
