"""Model folders: a description, a graph that ONNX Runtime runs, and weights to train on from."""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import BaseModel

from unletter.errors import UsageError
from unletter.files import write_atomically
from unletter.settings import Preset, Settings

DESCRIPTION, GRAPH, WEIGHTS = "model.json", "model.onnx", "weights.safetensors"
FORMAT_VERSION = 1
SIDE_MULTIPLES: dict[Preset, int] = {"default": 8, "paper": 32, "locator": 32, "inpainter": 8}
SHIPPED = Path(__file__).with_name("weights")


class Description(BaseModel):
    format_version: Literal[1] = 1
    preset: Preset
    sample_size: tuple[int, int]
    """The height and width that it was trained on."""
    steps: int
    minutes: float


def shipped(preset: Preset) -> Path:
    return SHIPPED / ("eraser" if preset == "default" else preset)


def starting_point(settings: Settings) -> Path | None:
    """The model that a new run starts from; None for random weights."""
    if settings.init is None:
        return None if settings.preset == "paper" else shipped(settings.preset)
    return None if settings.init == "random" else Path(settings.init)


def write_description(folder: Path, description: Description) -> None:
    write_atomically(folder / DESCRIPTION, description.model_dump_json(indent=2).encode() + b"\n")


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION
    if not path.is_file():
        hint = f"; did you mean {folder / 'model'}?" if (folder / "model").is_dir() else ""
        raise UsageError(f"{folder} is not a model folder: it has no {DESCRIPTION}{hint}")
    try:
        record = json.loads(path.read_bytes())
        if record["format_version"] > FORMAT_VERSION:
            raise UsageError(f"{folder} was written by a newer unletter; upgrade to use it")
        return Description.model_validate(record)
    except (ValueError, KeyError, TypeError) as error:
        raise UsageError(f"{path} is damaged") from error


def session_options(threads: int) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # in case the caller loaded it before unletter
    options = onnxruntime.SessionOptions()
    options.enable_mem_pattern = False  # it pays only if inputs keep one size
    options.intra_op_num_threads = threads
    # Several networks take turns; threads that spin between calls would starve the next one.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def providers() -> list[str]:
    import onnxruntime

    available = onnxruntime.get_available_providers()
    return [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in available]


class Model:
    """A network, ready to run on one image at a time. It can be shared between threads."""

    def __init__(self, folder: Path, presets: tuple[Preset, ...], threads: int = 0):
        import onnxruntime

        self.description = read_description(folder)
        if self.description.preset not in presets:
            wanted = " or ".join(presets)
            raise UsageError(
                f"{folder} is a model of the {self.description.preset} preset, not {wanted}"
            )
        self._graph = folder / GRAPH
        options = session_options(threads)
        # By default cuDNN would try every algorithm again for each new size of patch.
        tuning = {"CUDAExecutionProvider": {"cudnn_conv_algo_search": "HEURISTIC"}}
        chosen = [(name, tuning.get(name, {})) for name in providers()]
        try:
            self._session = onnxruntime.InferenceSession(folder / GRAPH, options, chosen)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UsageError(f"{folder / GRAPH} is missing or damaged") from error

    def digest(self) -> str:
        return hashlib.sha256(self._graph.read_bytes()).hexdigest()[:16]

    def padded_size(self, image: np.ndarray) -> tuple[int, int]:
        multiple = SIDE_MULTIPLES[self.description.preset]
        height, width = (-(-side // multiple) * multiple for side in image.shape[:2])
        return height, width

    def run(self, image: np.ndarray, **others: np.ndarray) -> list[np.ndarray]:
        """Takes (H, W[, C]) uint8 pictures and masks of any size; floats go in as they are.

        Gives (H, W, C) float32 arrays, without the padding that the network needed.
        """
        height, width = self.padded_size(image)
        padding = 0, height - image.shape[0], 0, width - image.shape[1]

        def planar(array: np.ndarray) -> np.ndarray:
            if array.dtype != np.uint8:
                return array
            padded = np.atleast_3d(cv2.copyMakeBorder(array, *padding, cv2.BORDER_REPLICATE))
            return np.ascontiguousarray(padded.transpose(2, 0, 1))[None] * np.float32(1 / 255)

        outputs = self._session.run(
            None, {name: planar(a) for name, a in {"image": image, **others}.items()}
        )
        results = []
        for (planes,) in outputs:
            stride = height // planes.shape[1]
            rows, columns = (-(-side // stride) for side in image.shape[:2])
            results.append(np.atleast_3d(cv2.merge(list(planes[:, :rows, :columns]))))
        return results
