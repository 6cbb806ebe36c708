import pytest
from skimage import data

from pictures import lettered
from unletter.imaging.regions import Region
from unletter_synth.material.study import study_image
from unletter_synth.rendering.kit import Kit


@pytest.fixture(scope="session")
def kit():
    return Kit()


@pytest.fixture(scope="session")
def fonts(kit):
    return kit.fonts


@pytest.fixture(scope="session")
def study():
    ground = data.coffee().copy()
    ground[:90] = 240, 225, 200
    picture = lettered(
        ground=ground, lines=[("Fresh Coffee", 44, (30, 20))], fill=(150, 20, 20), stroke_width=1
    )
    return study_image(picture.image, [Region(picture.boxes[0].corners(), "Fresh Coffee")])
