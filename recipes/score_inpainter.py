"""The inpainter against OpenCV's Telea on random masks: score_inpainter.py PHOTOS [MODEL]."""

import sys
from pathlib import Path

import cv2
import numpy as np

from unletter.evaluation.pixels import psnr
from unletter.formats.images import read_rgb, walk_images
from unletter.imaging.pixels import as_bytes
from unletter.models.presets import shipped
from unletter.models.session import Model
from unletter.restoring.methods import Inpainter
from unletter_synth.samples.holes import random_holes

TELEA_RADII = (3, 5, 9)


def main(photos: Path, model: Path) -> None:
    inpainter, scores = Inpainter(Model("inpainter", model), seed=0), []
    for seed, path in enumerate(walk_images(photos)):
        photo = read_rgb(path)
        hole = random_holes(np.random.default_rng(seed), *photo.shape[:2])
        holed = photo * (hole == 0)[..., None]
        ours = np.where(hole[..., None], as_bytes(inpainter.fill(holed, hole) * 255), photo)
        results = [ours, *(cv2.inpaint(holed, hole, r, cv2.INPAINT_TELEA) for r in TELEA_RADII)]
        scores.append([psnr(np.mean((result - photo.astype(float)) ** 2)) for result in results])
    own, *telea = np.mean(scores, 0)
    print(f"{len(scores)} photos: inpainter {own:.2f} dB, Telea at its best {max(telea):.2f} dB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else shipped("inpainter"))
