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
