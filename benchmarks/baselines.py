"""What erasing is compared with. Both use every core."""

from collections.abc import Callable

import cv2
import numpy as np
import torch

from benchmarks.peer import Peer
from unletter.finding.line import READ
from unletter.finding.ocr import MAX_SIDE, model_folders
from unletter.imaging.regions import Box, Region, region_mask, upright_crop
from unletter.networks.erasenet import EraseNet
from unletter.runtime.threads import usable_cores

Erase = Callable[[np.ndarray], object]


def erasenet() -> Erase:
    """The published network in eager float32, on the whole image."""
    network = EraseNet().eval()

    @torch.inference_mode()
    def erase(image: np.ndarray) -> object:
        height, width = (round(side / 32) * 32 for side in image.shape[:2])
        planes = torch.from_numpy(cv2.resize(image, (width, height))).permute(2, 0, 1)
        return network(planes[None].contiguous() / 255)

    return erase


def ocr_and_telea() -> Erase:
    """PP-OCRv6 small finds and reads the text, and OpenCV fills the boxes that it could read."""
    peer = Peer(model_folders(), usable_cores())

    def erase(image: np.ndarray) -> object:
        boxes = [*map(Region, peer.detect(image, MAX_SIDE))]
        lines = peer.read([upright_crop(image, box) for box in boxes])
        read = (box for box, (_, score) in zip(boxes, lines, strict=True) if score >= READ)
        return cv2.inpaint(image, region_mask(read, Box.of(image)), 3, cv2.INPAINT_TELEA)

    return erase
