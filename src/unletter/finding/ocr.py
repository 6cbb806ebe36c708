"""PaddleOCR's detector and recogniser, run through ONNX Runtime."""

import logging
import os
import threading
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from unletter.errors import UsageError
from unletter.imaging.pixels import scaled
from unletter.imaging.regions import Box, Region, tiles, upright_crop
from unletter.models.session import providers, session_options

DETECTOR, RECOGNISER = "PP-OCRv6_small_det", "PP-OCRv6_small_rec"
MODEL_FILES = ("inference.onnx", "inference.yml")
DOWNLOAD_PATIENCE_S = 5
MIN_SIDE, MAX_SIDE = 8, 1600
THINNEST = 14


class OcrUnavailable(UsageError):
    """PaddleOCR's models are not on this machine and cannot be downloaded."""


def _downloaded(name: str) -> Path:
    from huggingface_hub import (
        get_hf_file_metadata,
        hf_hub_download,
        hf_hub_url,
        try_to_load_from_cache,
    )

    repository = f"PaddlePaddle/{name}_onnx"
    paths = [try_to_load_from_cache(repository, file) for file in MODEL_FILES]
    try:
        if not all(isinstance(path, str) for path in paths):
            # A download retries for minutes when the network is down; this asks once.
            get_hf_file_metadata(
                hf_hub_url(repository, MODEL_FILES[0]), timeout=DOWNLOAD_PATIENCE_S
            )
            paths = [hf_hub_download(repository, file) for file in MODEL_FILES]
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        raise OcrUnavailable(
            f"cannot download PaddleOCR's models from huggingface.co ({type(error).__name__}); "
            "UNLETTER_OCR_MODELS can name a folder that holds them"
        ) from error
    return Path(str(paths[0])).parent


def model_folders() -> dict[str, Path]:
    """Where the two models lie, after downloading them if need be."""
    if not (chosen := os.environ.get("UNLETTER_OCR_MODELS")):
        return {name: _downloaded(name) for name in (DETECTOR, RECOGNISER)}
    folders = {name: Path(chosen, name).absolute() for name in (DETECTOR, RECOGNISER)}
    for path in (folder / file for folder in folders.values() for file in MODEL_FILES):
        if not path.is_file():
            raise UsageError(f"UNLETTER_OCR_MODELS is set, but {path} does not exist")
    return folders


def thinnest_detected(frame: Box) -> float:
    """In an image of that size, which the detector may see shrunk."""
    return THINNEST * max(1, min(max(frame[2:]), 2 * min(frame[2:])) / MAX_SIDE)


class Ocr:
    """Takes (H, W, 3) uint8 RGB images. Each model is loaded when it is first needed."""

    def __init__(self, threads: int = 0):
        self._folders, self._threads = model_folders(), threads
        self._lock = threading.Lock()

    def _load(self, kind: str, name: str) -> Any:
        os.environ["PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK"] = "True"  # or it probes four hosts
        from unittest import mock

        import paddleocr

        logging.getLogger("paddlex").setLevel(logging.ERROR)
        options = session_options(self._threads)
        options.enable_cpu_mem_arena = name == RECOGNISER  # the detector's would hold on to 800 MB
        # PaddleOCR makes its session's options itself, and has no setting that stops the spinning.
        runner = "paddlex.inference.models.runners.onnxruntime_runner.ONNXRuntimeRunner"
        with mock.patch(f"{runner}._build_session_options", lambda _: options, create=True):
            return getattr(paddleocr, kind)(
                model_name=name,
                model_dir=str(self._folders[name]),
                engine="onnxruntime",
                engine_config={"providers": providers()},
            )

    @cached_property
    def _detector(self) -> Any:
        return self._load("TextDetection", DETECTOR)

    @cached_property
    def _recogniser(self) -> Any:
        return self._load("TextRecognition", RECOGNISER)

    def detect(self, image: np.ndarray) -> list[Region]:
        """Quadrilaterals around what looks like text, which includes much that is not."""
        frame, regions = Box.of(image), []
        short = min(frame.width, frame.height)
        # A long strip is taken in parts, or shrinking it to MAX_SIDE would lose its text.
        for tile in tiles(frame, max(MAX_SIDE, 2 * short)) if short >= MIN_SIDE else ():
            window = tile.grown(short // 4).within(frame)
            part = scaled(image[window.slices], min(1, MAX_SIDE / max(window.width, window.height)))
            with self._lock:
                (found,) = self._detector.predict(
                    np.ascontiguousarray(part[..., ::-1]), limit_side_len=MAX_SIDE, limit_type="max"
                )
            scale = window.width / part.shape[1], window.height / part.shape[0]
            for box, score in zip(found["dt_polys"], found["dt_scores"], strict=True):
                region = Region(np.array(box, np.float32), score=float(score)).mapped(
                    scale, window[:2]
                )
                if region.box.within(tile).area * 2 >= region.box.within(frame).area:
                    regions.append(region)
        return regions

    def read(self, image: np.ndarray, region: Region) -> Region:
        """The same region, with the recogniser's text and confidence."""
        line = upright_crop(image, region)
        if line.shape[0] > 1.5 * line.shape[1]:
            line = np.rot90(line)
        with self._lock:
            (found,) = self._recogniser.predict(np.ascontiguousarray(line[..., ::-1]))
        return replace(region, text=found["rec_text"], score=float(found["rec_score"]))
