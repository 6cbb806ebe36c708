import cv2
import numpy as np
import pytest
from skimage import data

from unletter.imaging.regions import Box
from unletter.video.carrying import _lost_detail
from unletter.video.flow import Flow


@pytest.mark.parametrize("scale", [1, 2 / 3, 4 / 9])
@pytest.mark.parametrize("seed", range(4))
def test_a_pan_is_known_to_a_tenth_of_a_pixel_behind_still_text(seed, scale):
    move, before = np.random.default_rng(seed).uniform(-4, 4, 2), cv2.blur(data.gravel(), (3, 3))
    now = cv2.warpAffine(before, np.c_[np.eye(2), move], (512, 512), flags=cv2.INTER_LANCZOS4)
    area, hole = Box(20, 100, 490, 240), np.zeros((512, 512), np.uint8)
    hole[150:190, 80:430] = before[152:188, 82:428:4] = now[152:188, 82:428:4] = 255
    flow = Flow(area, scale)
    places = flow.places(flow.between(before, now, hole[area.slices]), part := Box(60, 50, 410, 90))
    own = np.dstack(np.meshgrid(range(part.left, part.right), range(part.top, part.bottom)))
    assert np.abs(places - own + move).mean() < 0.1


@pytest.mark.parametrize("step", [(0.5, 0), (0.25, -0.3), (-1.7, 0.5)])
def test_fine_ground_survives_many_steps_between_pixels(step):
    def waves(x, y):
        return (50 * np.sin(1.3 * x + 0.2 * y) + 50 * np.cos(1.1 * y)).astype(np.float32)

    x, y = np.meshgrid(*[np.arange(200, dtype=np.float32)] * 2)
    ground, places = waves(x, y), np.dstack([x + step[0], y + step[1]])
    for _ in range(30):
        ground = cv2.remap(ground, places, None, cv2.INTER_LINEAR) + _lost_detail(ground, places)
    misses = ground - waves(x + 30 * step[0], y + 30 * step[1])
    assert np.abs(misses[80:120, 80:120]).max() < 10
