"""The `paddleocr` package, in an environment of its own: it pins older NumPy and OpenCV.

`make peer` installs it. There this file runs as a script, and answers calls through pipes.
"""

import os
import pickle
import subprocess
import sys
import weakref
from pathlib import Path
from typing import Any

import numpy as np

PYTHON = Path(__file__).parents[1] / ".venv/peer/bin/python"


class Peer:
    def __init__(self, folders: dict[str, Path], threads: int):
        """The detector's and the recogniser's, by their names."""
        command: list[str | Path] = [
            PYTHON,
            "-P",
            __file__,
            str(threads),
            *folders,
            *folders.values(),
        ]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, self._process.communicate)

    def _predict(self, model: int, pictures: Any, *keys: str, **options: Any) -> list[Any]:
        assert self._process.stdin and self._process.stdout
        pickle.dump((model, pictures, keys, options), self._process.stdin)
        self._process.stdin.flush()
        return pickle.load(self._process.stdout)

    def detect(self, image: np.ndarray, longest_side: int) -> list[np.ndarray]:
        limit = {"limit_side_len": longest_side, "limit_type": "max"}
        ((boxes,),) = self._predict(0, image, "dt_polys", **limit)
        return [np.array(box, np.float32) for box in boxes]

    def read(self, lines: list[np.ndarray]) -> list[tuple[str, float]]:
        return self._predict(1, lines, "rec_text", "rec_score") if lines else []


def _serve(cores: int, names: list[str], folders: list[str]) -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # the package prints
    os.environ |= {"PADDLE_PDX_DISABLE_MODEL_SOURCE_CHECK": "True", "ORT_DISABLE_TELEMETRY": "1"}
    from paddleocr import TextDetection, TextRecognition

    engine = {"engine": "onnxruntime", "device": "cpu"}
    threads = {"intra_op_num_threads": cores}
    models = [
        kind(model_name=name, model_dir=folder, engine_config=threads, **engine)
        for kind, name, folder in zip((TextDetection, TextRecognition), names, folders, strict=True)
    ]
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        model, pictures, keys, options = pickle.load(sys.stdin.buffer)
        results = models[model].predict(pictures, **options)
        pickle.dump([tuple(result[key] for key in keys) for result in results], answers)
        answers.flush()


if __name__ == "__main__":
    _serve(int(sys.argv[1]), sys.argv[2:4], sys.argv[4:])
