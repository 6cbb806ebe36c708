"""Running a model's graph with ONNX Runtime."""

import hashlib
from pathlib import Path
from weakref import WeakValueDictionary

import cv2
import numpy as np

from unletter.errors import UsageError
from unletter.models.folder import GRAPH, read_description
from unletter.models.presets import KINDS, Role, shipped
from unletter.runtime.floats import CAN_FLUSH, subnormals_flushed
from unletter.runtime.threads import network_threads

PROVIDERS: dict[str, dict[str, str]] = {
    # By default cuDNN would try every algorithm again for each new size of patch.
    "CUDAExecutionProvider": {"cudnn_conv_algo_search": "HEURISTIC"},
    "CPUExecutionProvider": {},
}


def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


class Session:
    def __init__(self, graph: Path, threads: int, arena: bool = True):
        import onnxruntime

        onnxruntime.disable_telemetry_events()  # in case the caller loaded it before unletter
        options = onnxruntime.SessionOptions()
        options.enable_mem_pattern = False  # it pays only if inputs keep one size
        options.enable_cpu_mem_arena = arena
        options.intra_op_num_threads = threads or network_threads()
        # Several networks take turns; threads that spin between calls would starve the next one.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.set_denormal_as_zero", str(int(CAN_FLUSH)))
        chosen = [p for p in PROVIDERS.items() if p[0] in onnxruntime.get_available_providers()]
        if len(chosen) > 1:
            onnxruntime.preload_dlls()  # CUDA's libraries from pip lie where no loader looks
        try:
            with subnormals_flushed():  # or that option would change this thread for good
                self.inner = onnxruntime.InferenceSession(graph, options, chosen)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise UsageError(f"{graph} is missing or damaged") from error

    @property
    def first_input(self) -> str:
        return self.inner.get_inputs()[0].name

    def run(self, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        with subnormals_flushed():
            return self.inner.run(None, inputs)


_shipped_sessions = WeakValueDictionary[tuple[Role, int], Session]()
"""Finding and erasing use the same networks, which need loading only once."""


class Model:
    """A network, ready to run on one image at a time. It can be shared between threads."""

    def __init__(self, role: Role, folder: Path | None = None, threads: int = 0):
        """`folder` is the shipped one by default."""
        sessions = {} if folder else _shipped_sessions
        folder = folder or shipped(role)
        self.description = read_description(folder)
        if self.description.kind.role != role:
            wanted = " or ".join(name for name, kind in KINDS.items() if kind.role == role)
            raise UsageError(
                f"{folder} is a model of the {self.description.preset} preset, not {wanted}"
            )
        self._graph, self.threads = folder / GRAPH, threads
        self._session: Session = sessions.get((role, threads)) or Session(self._graph, threads)
        sessions[role, threads] = self._session

    def digest(self) -> str:
        return digest_of(self._graph)

    def padded_size(self, image: np.ndarray) -> tuple[int, int]:
        multiple = self.description.kind.side_multiple
        height, width = (-(-side // multiple) * multiple for side in image.shape[:2])
        return height, width

    def run(self, image: np.ndarray, **others: np.ndarray) -> list[np.ndarray]:
        """Takes (H, W[, C]) pictures and masks from 0 to 255; (1, C, H, W) goes in as it is.

        Gives (H, W, C) float32 arrays, without the padding that the network needed.
        """
        height, width = self.padded_size(image)
        padding = 0, height - image.shape[0], 0, width - image.shape[1]

        def planar(array: np.ndarray) -> np.ndarray:
            if array.ndim == 4:
                return array
            padded = np.atleast_3d(cv2.copyMakeBorder(array, *padding, cv2.BORDER_REPLICATE))
            return np.ascontiguousarray(padded.transpose(2, 0, 1))[None] * np.float32(1 / 255)

        outputs = self._session.run({n: planar(a) for n, a in {"image": image, **others}.items()})
        results = []
        for (planes,) in outputs:
            stride = height // planes.shape[1]
            rows, columns = (-(-side // stride) for side in image.shape[:2])
            results.append(np.atleast_3d(cv2.merge(list(planes[:, :rows, :columns]))))
        return results
