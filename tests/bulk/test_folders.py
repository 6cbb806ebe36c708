"""Nothing in a folder is passed over in silence, and no one file ends the run."""

import json
import multiprocessing
import os
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from pictures import lettered, psnr, saved
from unletter import Eraser
from unletter.bulk import pools
from unletter.formats.images import read_rgb

pillow_heif.register_heif_opener()
PLAIN = np.full((16, 16, 3), 200, np.uint8)


def test_pictures_are_read_and_all_else_is_named(erase):
    pictures = {"b.jpe": "JPEG", "c.apng": "PNG", "d.HIF": "HEIF", "no suffix": "WEBP"}
    Path("far").mkdir()
    for name, file_format in (pictures | {"../far/e.png": "PNG", "f.NEF": "TIFF"}).items():
        Path("in", name).write_bytes(saved(PLAIN, file_format))
    for name in ("form.pdf", "other.pdf", ".DS_Store", "._a.png", ".hidden.png"):
        Path("in", name).write_bytes(b"%PDF-1.4")
    Path("in/IM0001").write_bytes(b"II*\0" + bytes(124) + b"DICM")
    for name, target in {"linked": "../far", "sub/up": "..", "gone.png": "nowhere"}.items():
        Path("in", name).symlink_to(target)
    Path("far/back").symlink_to("../in")
    os.mkfifo("in/pipe.png")
    status, said = erase("in -o out --report r.json")
    report = json.loads(Path("r.json").read_text())
    assert [r["output"][4:] for r in report["images"]] == ["a.png", *pictures, "linked/e.png"]
    assert {r["input"][3:] for r in report["passed_over"]} == {
        *("form.pdf", "other.pdf", "IM0001", "f.NEF", ".hidden.png", "gone.png", "pipe.png"),
        *("sub/up", "linked/back"),
    }
    assert "passed over in/form.pdf and 1 more like it: not a format" in said
    assert (status, said.endswith("1 erased, 5 without text, 9 passed over\n")) == (0, True)


def test_a_folder_without_pictures_says_what_it_holds(erase):
    Path("in/sub/form.pdf").touch()
    assert "no images in in/sub; passed over in/sub/form.pdf" in erase("in/sub -o out")[1]


def test_any_error_fails_one_file_only(erase, monkeypatch):
    Path("in/b.png").write_bytes(saved(PLAIN, "PNG"))
    find = Eraser.find
    monkeypatch.setattr(
        Eraser,
        "find",
        lambda e, view, *a: find(e, cv2.resize(view, (0, 0)) if len(view) > 16 else view, *a),
    )
    status, said = erase("in -o out --report r.json")
    assert (status, said.endswith("1 without text, 1 failed\n")) == (1, True)
    assert "no fault of the file" in json.loads(Path("r.json").read_text())["images"][0]["error"]


class Deed(str):
    """A task that a worker needs no import to do: it is Python, and gives the record."""

    pixels = 1

    def __reduce__(self):
        return str, (str(self),)


def test_a_file_that_kills_its_process_fails_alone():
    start = partial(ProcessPoolExecutor, 2, multiprocessing.get_context("spawn"))
    tasks = [Deed(f"{{'status': {number}}}") for number in range(5)]
    tasks[1], tasks[2] = Deed("__import__('os')._exit(9)"), None
    records = pools._in_order(pools._Workers(start, eval, bool), 4, 10, iter(tasks))
    assert [record and record["status"] for record in records] == [0, "failed", None, 3, 4]


def test_a_full_disk_under_the_ledger_is_named_and_reported(erase, monkeypatch):
    for number in range(40):
        Path(f"in/{number:0200}.png").write_bytes(saved(PLAIN, "PNG"))
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        (database := connect(*arguments, **options)).execute("PRAGMA max_page_count = 4")
        return database

    monkeypatch.setattr(sqlite3, "connect", cramped)
    status, said = erase("in -o out --report r.json")
    assert (status, "out/.unletter.db: database or disk is full" in said) == (1, True)
    assert len(json.loads(Path("r.json").read_text())["images"]) == 41
    monkeypatch.setattr(sqlite3, "connect", connect)
    assert erase("in -o out")[0] == 0


def test_a_saved_mask_covers_pages_of_every_size_and_can_be_given_back(erase):
    wide = lettered(size=(400, 100), lines=[("Summer Sale Today", 36, (24, 30))])
    tall = lettered(size=(260, 220), lines=[("Call 555 0142", 30, (30, 150))])
    pages = [Image.fromarray(tall.image)]
    Path("a.tif").write_bytes(saved(wide.image, "TIFF", save_all=True, append_images=pages))
    assert erase("a.tif -o b.tif --save-mask m.png")[0] == 0
    mask = np.array(Image.open("m.png"))
    assert mask.shape == (220, 400)
    assert all(mask[page.boxes[0].slices].mean() > 50 for page in (wide, tall))
    assert erase("a.tif -o c.tif --mask m.png")[0] == 0
    (result := Image.open("c.tif")).seek(1)
    assert psnr(result, tall.ground) > 36


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.png", "L"), ("a.jpg", "L"), ("a.tif", "1"), ("a.gif", "L"), ("a.png", "I;16")],
)
def test_a_dry_run_draws_in_red_and_green_whatever_the_pixels(name, mode, erase):
    grey = Image.fromarray(lettered().image).convert("L")
    deep = Image.fromarray(np.array(grey, np.uint16) * 16)
    (deep if mode == "I;16" else grey.convert(mode, dither=Image.Dither.NONE)).save(name)
    assert erase(f"{name} -o out --dry-run --region 0,0,400,100")[0] == 0
    drawn = read_rgb(Path("out", name)).astype(int)
    redness = drawn[..., 0] - drawn[..., 1]
    assert redness[:100].max() > 150
    assert redness[100:].min() < -110
