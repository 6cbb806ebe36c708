import json
import math

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import linalg
from skimage import data

from pictures import lettered, psnr, saved
from unletter import UsageError
from unletter.cli.main import main
from unletter.evaluation.fid import frechet_distance
from unletter.evaluation.pixels import pixel_scores
from unletter.networks.inception import Inception


def evaluate(place, tmp_path, *flags):
    assert (
        main(
            [
                "eval",
                str(place),
                "-o",
                str(tmp_path / "scores"),
                "--detector",
                "builtin",
                "--no-fid",
                *flags,
            ]
        )
        == 0
    )
    return json.loads((tmp_path / "scores/scores.json").read_text())


def write(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(saved(image, "PNG"))


def test_pixel_scores_by_hand():
    label = np.zeros((20, 20, 3), np.uint8)
    result = label.copy()
    result[5:9, 5:10] = 51
    scores = pixel_scores(result, label)
    assert 0 < scores.pop("ssim") < 1
    mse = 0.2**2 * 20 / 400
    assert scores == pytest.approx(
        {
            "psnr": -10 * math.log10(mse),
            "mse": mse,
            "age": 51 / 20,
            "peps": 20 / 400,
            "pceps": 6 / 400,
        }
    )


def test_the_frechet_distance_matches_its_textbook_form():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0, 1, (50, 4)), rng.normal(1, 2, (60, 4))
    a, b = np.cov(first.T), np.cov(second.T)
    expected = ((first.mean(0) - second.mean(0)) ** 2).sum() + np.trace(
        a + b - 2 * linalg.sqrtm(a @ b).real
    )
    assert frechet_distance(first, second) == pytest.approx(expected)


def test_inceptions_features_tell_a_cat_and_an_espresso():
    try:
        network = Inception()
    except UsageError as error:
        pytest.skip(str(error))
    classes = [
        int((network._weights["fc.weight"].numpy() @ network.features(photo)).argmax())
        for photo in (data.chelsea(), data.coffee())
    ]
    assert classes[0] in range(281, 286)
    assert classes[1] == 967


@pytest.mark.parametrize(("images", "labels"), [("images", "labels"), ("all_images", "all_labels")])
def test_pairs_are_scored_and_shown_worst_first(images, labels, tmp_path, eraser, capsys):
    easy, hard = lettered(), lettered(ground=data.chelsea(), fill="white")
    for name, picture in (("a-easy.png", easy), ("<b>hard.png", hard)):
        write(tmp_path / "set" / images / name, picture.image)
        write(tmp_path / "set" / labels / name, picture.ground)
    scores = evaluate(tmp_path / "set", tmp_path)
    assert scores["psnr"] == pytest.approx(
        np.mean([psnr(eraser.erase(p.image), p.ground) for p in (easy, hard)]), abs=0.01
    )
    assert "PSNR" in capsys.readouterr().out
    page = (tmp_path / "scores/report.html").read_text()
    assert page.index("&lt;b&gt;hard.png") < page.index("a-easy.png")
    assert page.count("<img") == 6


def test_postererase_counts_only_its_boxes_in_either_layout(tmp_path):
    picture = lettered()
    box, label = picture.boxes[0], picture.image.copy()
    label[box.slices] = picture.ground[box.slices]
    mask = Image.new("L", (400, 220))
    ImageDraw.Draw(mask).rectangle((box.left - 4, box.top - 4, box.right + 2, box.bottom + 2), 255)
    for folder, image in (("images", picture.image), ("labels", label), ("masks", mask)):
        write(tmp_path / "set" / folder / "a.png", image)
    record = json.dumps({"mask": f"{box.left},{box.right - 1},{box.top},{box.bottom - 1};"})
    (tmp_path / "list.txt").write_text(f"0\tset/images/a.png\t{record}\tset/labels/a.png\n")
    by_masks, by_list = (
        evaluate(tmp_path / name, tmp_path)["psnr"] for name in ("set", "list.txt")
    )
    assert by_masks == by_list > 40
    ImageDraw.Draw(mask).polygon([(300, 150), (380, 170), (340, 210)], 255)
    write(tmp_path / "set/masks/a.png", mask)
    assert evaluate(tmp_path / "set", tmp_path)["psnr"] < 30


def test_words_that_remain_are_counted(boxed_folder, tmp_path, ocr_models, monkeypatch):
    scores = evaluate(boxed_folder, tmp_path)
    assert [scores[name] for name in ("words", "detected", "readable", "harm")] == [4, 0, 0, 0]
    monkeypatch.setattr("unletter.eraser.Eraser.erase", lambda _, content: content)
    scores = evaluate(boxed_folder, tmp_path)
    assert (scores["detected"], scores["readable"]) == (100, 100)
