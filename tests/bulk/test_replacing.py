"""What a run may replace, and what it leaves when it is stopped."""

import json
import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from pictures import command, lettered, loaded, psnr, saved
from unletter.bulk import runner
from unletter.bulk.ledger import Ledger

OLD = Path(__file__).with_name("release_0_2")
GROUND = lettered().ground


def put(name, pixels):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(saved(pixels, "PNG"))


def is_refused(erase, line, name, cause):
    before = Path(name).read_bytes()
    status, said = erase(line)
    return (status, cause in said, Path(name).read_bytes() == before) == (1, True, True)


@pytest.mark.parametrize("first", [GROUND, lettered(1).image], ids=["plain", "lettered"])
def test_what_was_done_in_place_is_never_another_runs_to_replace(first, erase):
    put("photos/a.png", first)
    assert erase("photos -o photos --overwrite")[0] == 0
    assert is_refused(erase, "in -o photos", "photos/a.png", "was not written by unletter")


def test_another_folders_result_stays_but_a_renamed_folders_own_does_not(erase):
    put("other/a.png", lettered(1).image)
    erase("in -o out")
    assert is_refused(erase, "other -o out", "out/a.png", "result of another input")
    Path("in").rename("renamed")
    Path("out").rename("moved")
    assert "1 erased" in erase("renamed -o moved --method blur")[1]
    assert "1 erased" in erase("other -o moved --overwrite")[1]


@pytest.mark.parametrize("name", ["out/a.png", "masks/a.png"])
def test_a_retouched_result_stays(name, erase):
    erase("in -o out --save-mask masks")
    put(name, GROUND // 2)
    assert is_refused(erase, "in -o out --save-mask masks", name, "has been changed since")


@pytest.mark.parametrize(
    ("line", "name"), [("in -o out", "out/a.png"), ("in/a.png -o b.png", "b.png")]
)
def test_a_dry_run_replaces_only_previews(line, name, erase):
    assert "1 outlined" in erase(f"{line} --dry-run")[1]
    assert "1 outlined" in erase(f"{line} --dry-run --region 0,0,400,100")[1]
    assert "1 erased" in erase(line)[1]
    assert is_refused(erase, f"{line} --dry-run", name, "choose another output")


@pytest.mark.parametrize("line", ["in -o in", "in/link.png -o in/link.png"])
def test_in_place_a_link_stays_and_its_file_keeps_owner_and_mode(line, erase):
    real = Path("in/a.png").rename("real.png")
    Path("in/link.png").symlink_to("../real.png")
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(real, *owner)
    real.chmod(0o775)
    assert erase(f"{line} --overwrite")[0] == 0
    assert Path("in/link.png").is_symlink()
    assert psnr(loaded(real.read_bytes()), GROUND) > 36
    status = real.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (*owner, 0o775)


def test_a_link_in_the_output_is_not_written_through(erase):
    put("precious.png", GROUND // 2)
    Path("out").mkdir()
    Path("out/a.png").symlink_to("../precious.png")
    assert erase("in -o out --overwrite")[0] == 0
    assert Path("precious.png").read_bytes() == saved(GROUND // 2, "PNG")


def test_a_run_that_stops_before_naming_a_file_claims_nothing(erase, monkeypatch):
    note = Ledger.note_written

    def stop(*arguments):
        note(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "note_written", stop)
        assert erase("in -o out")[0] == 130
    assert os.listdir("out") == [".unletter.db"]  # noqa: PTH208
    put("out/a.png", GROUND // 2)
    assert is_refused(erase, "in -o out", "out/a.png", "was not written by unletter")


def test_sigterm_leaves_no_partial_file_and_the_run_goes_on_later(erase, tmp_path):
    for number in range(12):
        shutil.copy("in/a.png", f"in/{number}.png")
    put("in/last.png", np.tile(lettered().image, (6, 6, 1)))  # small files end in one burst
    line = "in -o out --report r.json --method maskout"
    with subprocess.Popen(command("erase", "--detector", "builtin", *line.split())) as process:
        while not Path("out/0.png").exists() and process.poll() is None:
            time.sleep(0.005)
        process.terminate()
    assert (process.returncode, [*tmp_path.rglob("*.partial")]) == (128 + signal.SIGTERM, [])
    assert erase(line)[0] == 0
    assert len([*Path("out").rglob("*.png")]) == len([*Path("in").rglob("*.png")])


@pytest.fixture
def old_output(erase, monkeypatch):
    """The folders as 0.2.0 left them. No copy can keep a file's times, so they are played back."""
    put("in/plain.png", GROUND)
    Path("in/broken.png").write_text("no image")
    put("out/a.png", GROUND)
    put("out/plain.png", GROUND)
    shutil.copy(OLD / "ledger.db", "out/.unletter.db")
    recorded, real = json.loads((OLD / "fingerprints.json").read_text()), runner.fingerprint
    then = {(name, str(real(Path(name)))): old for name, old in recorded.items()}
    monkeypatch.setattr(runner, "fingerprint", lambda p: then.get((str(p), str(real(p))), real(p)))


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT * FROM outputs").fetchall()


def test_a_ledger_of_0_2_0_opens_whole(old_output):
    before = rows("out/.unletter.db")
    Ledger(Path("out")).close()
    assert (len(before), rows("out/.unletter.db")) == (2, before)


def test_outputs_of_0_2_0_are_replaced_only_where_they_are_provably_its_own(old_output, erase):
    put("other/a.png", lettered(1).image)
    assert is_refused(erase, "other -o out", "out/a.png", "--overwrite")
    put("out/plain.png", GROUND // 2)
    assert is_refused(erase, "in -o out --report r.json", "out/plain.png", "changed since")
    first = json.loads(Path("r.json").read_text())["images"][0]
    assert (first["input"], first["status"]) == ("in/a.png", "erased")


def test_an_upgrade_does_its_old_outputs_again(old_output, erase, monkeypatch):
    monkeypatch.setattr("unletter.cli.erase.version", lambda _: "9.0")
    assert erase("in -o out")[1].endswith("1 erased, 1 without text, 1 failed\n")


def test_whatever_reads_a_report_of_0_2_0_reads_todays(old_output, erase):
    def holds(new, old):
        if isinstance(old, dict):
            return all(name in new and holds(new[name], value) for name, value in old.items())
        if isinstance(old, list):
            return bool(new) == bool(old) and all(map(holds, new, old, strict=False))
        return type(new) is type(old)

    erase("in -o fresh --report r.json")
    old, new = (json.loads(path.read_text()) for path in (OLD / "report.json", Path("r.json")))
    assert holds(new, old)
    assert [r["status"] for r in new["images"]] == [r["status"] for r in old["images"]]
