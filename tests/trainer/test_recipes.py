import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from skimage import data

from pictures import lettered
from unletter.imaging.regions import Box, Region, region_mask
from unletter.models.presets import shipped
from unletter.models.session import Model
from unletter.networks.catalogue import load_weights
from unletter.networks.compact import CompactEraser
from unletter.networks.unblender import Unblender
from unletter.training.settings import load_settings
from unletter_synth.rendering.fonts import SYSTEM_FOLDERS, font_files
from unletter_trainer.run_folder import RunFolder

RECIPES = Path(__file__).parents[2] / "recipes"


def test_each_stage_has_valid_settings_and_a_place_in_the_recipe():
    stages, recipe = [*RECIPES.glob("*.toml")], (RECIPES / "weights.sh").read_text()
    assert len(stages) > 5
    for stage in stages:
        assert load_settings(stage).preset in (stage.stem.split("-")[0], "default")
        assert f" {stage.stem})" in recipe


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_stage_trains_and_its_exported_graph_computes_what_its_weights_do(boxed_folder, tmp_path):
    config, run, model = (tmp_path / name for name in ("stage.toml", "run", "model"))
    config.write_text(
        'preset = "unblender"\nsteps = 4\nbatch_size = 2\nworkers = 2\nvalidation_pairs = 2\n'
        "max_reuse = 2\ncompile = false"
    )
    font = next(font_files(SYSTEM_FOLDERS))
    for script, *arguments in (
        ("train.py", config, font, run, shipped("unblender"), boxed_folder),
        ("export.py", run, model),
    ):
        subprocess.run([sys.executable, RECIPES / script, *arguments], check=True)
    position = RunFolder(run).position()
    assert (position.step, position.pairs) == (4, 4)
    load_weights(network := Unblender(), model)
    image = lettered(size=(384, 224)).image
    with torch.no_grad():
        expected = network.eval()(torch.from_numpy(image).permute(2, 0, 1)[None] / 255)[0]
    ground = Model("unblender", model).run(image)[0]
    assert np.abs(ground - expected[0].permute(1, 2, 0).numpy()).mean() < 1e-3


def test_the_shipped_erasers_graph_of_8_bits_stays_close_to_its_weights():
    load_weights(network := CompactEraser(), shipped("eraser"))
    picture = lettered(ground=data.astronaut()[:224, :384].copy(), fill="white", stroke_width=2)
    region = region_mask([Region(box.corners()) for box in picture.boxes], Box.of(picture.image))
    planes = (np.atleast_3d(each) for each in (picture.image, region, 0 * region))
    with torch.no_grad():
        inputs = (torch.from_numpy(each).permute(2, 0, 1)[None] / 255 for each in planes)
        fill, hole, *_ = (out[0].permute(1, 2, 0).numpy() for out in network.eval()(*inputs))
    own_fill, own_hole, *_ = Model("eraser").run(picture.image, region=region, forced=0 * region)
    assert np.abs(own_hole - hole).sum() < 0.03 * hole.sum()
    assert (np.abs(own_fill - fill) * hole).sum() / hole.sum() / 3 < 2 / 255
