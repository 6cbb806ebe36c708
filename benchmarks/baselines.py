"""What erasing is compared with. Both use every core."""

import os
from collections.abc import Callable

import cv2
import numpy as np
import torch

from unletter.finding.line import READ
from unletter.finding.ocr import DETECTOR, MAX_SIDE, RECOGNISER, model_folders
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
    os.environ["PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK"] = "True"
    from paddleocr import TextDetection, TextRecognition

    detector, recogniser = (
        kind(
            model_name=name,
            model_dir=str(model_folders()[name]),
            engine="onnxruntime",
            engine_config={"intra_op_num_threads": usable_cores()},
        )
        for kind, name in ((TextDetection, DETECTOR), (TextRecognition, RECOGNISER))
    )

    def erase(image: np.ndarray) -> object:
        (found,) = detector.predict(image, limit_side_len=MAX_SIDE, limit_type="max")
        boxes = [Region(np.array(box, np.float32)) for box in found["dt_polys"]]
        lines = recogniser.predict([upright_crop(image, box) for box in boxes]) if boxes else []
        read = (box for box, line in zip(boxes, lines, strict=True) if line["rec_score"] >= READ)
        return cv2.inpaint(image, region_mask(read, Box.of(image)), 3, cv2.INPAINT_TELEA)

    return erase
