"""Gives an eraser's inner convolutions 8 bits: quantise.py CONFIG FONTS MODEL IMAGES...

The ranges are measured on samples such as it was trained on. Only the graph changes.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
from onnxruntime.quantization import QuantType, quantize_static

from unletter.models.folder import GRAPH
from unletter.training.settings import Settings, load_settings
from unletter_synth.material.inputs import prepared
from unletter_synth.material.source_list import material_of
from unletter_synth.worker import SynthWorker

SAMPLES = 64
NARROWEST = 32
"""In channels. Narrower layers read or write pixels, where one step of 256 would show."""


def inner_nodes(graph: onnx.GraphProto) -> list[str]:
    wide = {t.name for t in graph.initializer if len(t.dims) == 4 and min(t.dims[:2]) >= NARROWEST}
    made: dict[str, str] = {}
    for node in graph.node:
        is_inner = node.op_type == "Conv" and node.input[1] in wide
        if is_inner or (node.op_type in ("Relu", "Add") and made.keys() >= set(node.input)):
            made[node.output[0]] = node.name
    return [*made.values()]


def feeds(settings: Settings, images: list[Path]) -> Iterator[dict[str, np.ndarray]]:
    with tempfile.TemporaryDirectory() as cache:
        sources, _, settings = prepared(images, settings, Path(cache))
        planes = (
            SynthWorker(material_of(sources, [], SAMPLES), settings, Path(cache)).held_out().planes
        )
    inputs = {"image": "image", "region": "region_mask", "forced": "forced_mask"}
    for n in range(SAMPLES):
        yield {k: planes[v][[n]].transpose(0, 3, 1, 2) / np.float32(255) for k, v in inputs.items()}


if __name__ == "__main__":
    config, fonts, model, *images = map(Path, sys.argv[1:])
    samples = feeds(load_settings(config, fonts=[str(fonts)], validation_pairs=SAMPLES), images)
    quantize_static(
        model / GRAPH,
        model / GRAPH,
        SimpleNamespace(get_next=lambda: next(samples, None)),
        nodes_to_quantize=inner_nodes(onnx.load(model / GRAPH).graph),
        activation_type=QuantType.QUInt8,
        per_channel=True,
        reduce_range=True,  # or sums overflow on processors without VNNI
    )
