"""Learning from each batch more than once, where a step costs less than synthesis can supply."""

from collections import deque
from collections.abc import Iterator

import numpy as np

from unletter.batches import Batch

KEPT_BATCHES = 32
PICTURES = ("image", "label")


def _varied(planes: dict[str, np.ndarray], rng: np.random.Generator) -> Batch:
    """Mirrored and recoloured. It earns no rewards: these are not the styles that were drawn."""
    rows, columns = rng.choice((1, -1), 2, p=(0.6, 0.4))
    order, inverted = rng.permutation(3), rng.random() < 0.25
    varied = {name: array[:, ::rows, ::columns] for name, array in planes.items()}
    for name in varied.keys() & PICTURES:
        varied[name] = varied[name][..., order] ^ np.uint8(255 * inverted)
    return Batch({name: np.ascontiguousarray(array) for name, array in varied.items()})


def replayed(batches: Iterator[Batch], reuse: int, seed: int) -> Iterator[Batch]:
    """Each fresh batch, followed by `reuse - 1` variations of recent ones."""
    rng = np.random.default_rng(seed)
    recent: deque[dict[str, np.ndarray]] = deque(maxlen=KEPT_BATCHES)
    for batch in batches:
        yield batch
        if reuse > 1:  # copied, or the object store could not free them
            recent.append({name: array.copy() for name, array in batch.planes.items()})
        for _ in range(reuse - 1):
            yield _varied(recent[rng.integers(len(recent))], rng)
