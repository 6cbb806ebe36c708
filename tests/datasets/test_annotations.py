import json

import pytest
from PIL import Image

from unletter.datasets.annotations import find_sources
from unletter.errors import UsageError
from unletter.imaging.regions import Box
from unletter.training.settings import load_settings

BOX = Box(10, 20, 51, 41)
POSTER = json.dumps(
    {"mask": "10,50,20,40;", "place": {"obj": "满1,000减,24,0;"}}, ensure_ascii=False
)
LABEL = json.dumps([{"transcription": "满1,000减", "points": BOX.corners().tolist()}])
LISTS = {"train.txt": f"7\ttrain/a b.png\t{POSTER}\n", "Label.txt": f"train/a b.png\t{LABEL}\n"}
SAVED_ON_WINDOWS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "backslashes": lambda text: text.replace("train/", "train\\"),
    "blank lines": lambda text: f"\n{text}\n \n",
}


def picture_at(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", (64, 64)).save(path)


@pytest.mark.parametrize("variant", SAVED_ON_WINDOWS)
@pytest.mark.parametrize("name", LISTS)
def test_a_list_gives_the_same_boxes_however_it_is_saved_or_reached(name, variant, tmp_path):
    picture_at(tmp_path / "train/a b.png")
    (tmp_path / name).write_bytes(SAVED_ON_WINDOWS[variant](LISTS[name]).encode())
    for start in (tmp_path / name, tmp_path / "train"):
        (source,) = find_sources(start)
        assert source.path == tmp_path / "train/a b.png"
        assert [(region.box, region.text) for region in source.regions] == [(BOX, "满1,000减")]


@pytest.mark.parametrize("variant", SAVED_ON_WINDOWS)
def test_scut_polygons_are_found_and_its_labels_are_no_inputs(variant, tmp_path):
    picture_at(tmp_path / "all_images/1.jpg")
    picture_at(tmp_path / "all_labels/1.jpg")
    (tmp_path / "all_gts").mkdir()
    (tmp_path / "all_gts/1.txt").write_bytes(
        SAVED_ON_WINDOWS[variant]("10,20,50,20,50,40,10,40\n").encode()
    )
    (source,) = find_sources(tmp_path)
    assert source.regions[0].box == BOX


@pytest.mark.parametrize("cell", ["{};", "{}\t", '"{}",'])
def test_scut_polygons_survive_a_spreadsheet(cell, tmp_path):
    picture_at(tmp_path / "all_images/1.jpg")
    (tmp_path / "all_gts").mkdir()
    row = "".join(map(cell.format, (10, 20, 50, 20, 50, 40, 10, 40)))
    (tmp_path / "all_gts/1.TXT").write_text(f"{row}\n{cell[-1] * 7}\n", "utf-16")
    assert [region.box for region in find_sources(tmp_path)[0].regions] == [BOX]


MOVES = {
    "renamed": ("train/", "old name/", "utf-8"),
    "absolute on Windows": ("train/", "C:\\Users\\Ann\\set\\train\\", "utf-8"),
    "absolute and renamed": ("train/", "/home/ann/set/old/", "utf-8"),
    "another case": ("train/a b.png", "Train/A B.PNG", "utf-8"),
    "UTF-16": ("\n", "\r\n", "utf-16"),
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("name", [*LISTS, "label.txt", "train/Label.txt", "old name.txt"])
def test_boxes_follow_a_set_that_has_moved(name, move, tmp_path):
    picture_at(tmp_path / "train/a b.png")
    picture_at(tmp_path / "test/other.png")
    old, new, encoding = MOVES[move]
    text = LISTS["Label.txt" if "abel" in name else "train.txt"]
    (tmp_path / name).write_bytes(text.replace(old, new).encode(encoding))
    for start in (tmp_path / name, tmp_path / "train"):
        (source,) = find_sources(start)
        assert source.path == tmp_path / "train/a b.png"
        assert [(region.box, region.text) for region in source.regions] == [(BOX, "满1,000减")]
    assert find_sources(tmp_path / "test")[0].regions is None


def test_a_copied_folders_list_speaks_of_the_copy(tmp_path):
    for folder in ("train", "copy"):
        picture_at(tmp_path / folder / "a b.png")
    (tmp_path / "copy/Label.txt").write_text(LISTS["Label.txt"], "utf-8")
    assert find_sources(tmp_path / "copy")[0].regions[0].box == BOX


def test_boxes_are_not_given_to_a_namesake_in_another_folder(tmp_path, capsys):
    for name in ("train/a b.png", "test/a b.png", "test/c.png"):
        picture_at(tmp_path / name)
    (tmp_path / "Label.txt").write_text(f"{LISTS['Label.txt']}train/c.png\t[]\n", "utf-8")
    assert [source.regions for source in find_sources(tmp_path / "test")] == [None, None]
    assert "1 of its images cannot be found" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("files", "names", "cause"),
    [
        (["one/a.png", "two/a.png"], ["old/a.png"], "could now be .*one or .*two"),
        (["new/a.png"], ["one/a.png", "two/a.png"], "could both be"),
    ],
)
def test_a_move_that_is_ambiguous_is_refused(files, names, cause, tmp_path):
    for name in files:
        picture_at(tmp_path / name)
    (tmp_path / "Label.txt").write_text("".join(f"{name}\t[]\n" for name in names))
    with pytest.raises(UsageError, match=cause):
        find_sources(tmp_path)


def test_a_list_of_classes_is_no_list_of_boxes(tmp_path):
    picture_at(tmp_path / "a.png")
    (tmp_path / "label.txt").write_text("cat\ndog\n")
    assert find_sources(tmp_path)[0].regions is None


def test_a_list_in_a_code_page_is_named(tmp_path):
    picture_at(tmp_path / "train/a b.png")
    (tmp_path / "train.txt").write_bytes(LISTS["train.txt"].encode("gbk"))
    with pytest.raises(UsageError, match="save it as UTF-8"):
        find_sources(tmp_path / "train")


@pytest.mark.parametrize(
    "line", ["a.png", "a.png\t[{}]", "a.png\t{", 'a.png\t[{"points": [[1, 2]]}]', "1\ta.png\t[]"]
)
def test_a_wrong_line_is_named(line, tmp_path):
    (tmp_path / "Label.txt").write_text(f"\n{line}\n")
    with pytest.raises(UsageError, match=r"Label\.txt, line 2"):
        find_sources(tmp_path / "Label.txt")


@pytest.mark.parametrize("variant", SAVED_ON_WINDOWS)
def test_flags_beat_the_settings_file_which_beats_the_preset(variant, tmp_path):
    text = 'preset = "paper"\nminutes = 5\nbatch_size = 4\nseed = 1\n'
    (tmp_path / "a.toml").write_bytes(SAVED_ON_WINDOWS[variant](text).encode())
    settings = load_settings(tmp_path / "a.toml", steps=9, seed=2, workers=None)
    assert (settings.steps, settings.minutes, settings.seed) == (9, None, 2)
    assert (settings.batch_size, settings.policy_every) == (4, 150)
