"""Model folders: a description, a graph that ONNX Runtime runs, and weights to train on from."""

import json
from pathlib import Path
from typing import Final, Literal

from pydantic import BaseModel

from unletter.errors import UsageError
from unletter.models.presets import KINDS, Kind, Preset
from unletter.runtime.atomic import write_atomically

DESCRIPTION, GRAPH, WEIGHTS = "model.json", "model.onnx", "weights.safetensors"
FORMAT_VERSION: Final = 4


class Description(BaseModel):
    format_version: Literal[1, 2, 3, 4] = FORMAT_VERSION
    preset: Preset
    sample_size: tuple[int, int]
    """The height and width that it was trained on."""
    steps: int
    minutes: float

    @property
    def kind(self) -> Kind:
        return KINDS[self.preset]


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
