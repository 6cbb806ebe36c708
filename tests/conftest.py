import json
import os

import pytest
from PIL import Image

from pictures import lettered
from unletter import Eraser
from unletter.finding.ocr import OcrUnavailable, model_folders

# Two tests run at once, and threads that spin while they wait would starve the other one.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")


@pytest.fixture(scope="session")
def ocr_models():
    try:
        return model_folders()
    except OcrUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def eraser():
    return Eraser(detector="builtin")


@pytest.fixture(scope="session")
def reading_eraser(ocr_models):
    return Eraser()


@pytest.fixture(scope="session")
def boxed_folder(tmp_path_factory):
    """Four images with a line of text each, and their `Label.txt`."""
    folder, rows = tmp_path_factory.mktemp("boxed"), []
    for number in range(4):
        picture = lettered(seed=number, size=(384, 288), lines=[("Grand Opening", 40, (30, 24))])
        Image.fromarray(picture.image).save(folder / f"{number}.png")
        boxes = [{"transcription": "Grand Opening", "points": picture.boxes[0].corners().tolist()}]
        rows.append(f"{number}.png\t{json.dumps(boxes)}\n")
    (folder / "Label.txt").write_text("".join(rows))
    return folder
