"""Fitting a quadratic of position to a picture's colours."""

import numpy as np

SAMPLES = 1500
DAMPING = (1e-9, 1e-5, 1e-4, 1e-4, 1e-4, 2e-3)
"""For each term. A line is too low to tell much of the curve across it."""


def sampled(mask: np.ndarray) -> np.ndarray:
    """Flat indices, spread evenly over a bool mask."""
    places = np.flatnonzero(mask)
    return places[np.linspace(0, len(places) - 1, min(len(places), SAMPLES), dtype=int)]


def _axes(shape: tuple[int, ...]) -> list[np.ndarray]:
    return [np.linspace(-1, 1, n, dtype=np.float32) for n in shape[:2]]


def terms_at(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(N, 6), for flat indices."""
    y, x = (axis[i] for axis, i in zip(_axes(shape), np.divmod(places, shape[1]), strict=True))
    return np.stack([np.ones_like(x), x, y, x * x, x * y, y * y], 1)


def refitted(terms: np.ndarray, colours: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The (terms, 3) factors, by least squares. Other terms may follow the quadratic's six."""
    weighted = terms.T * weights
    damping = np.diag([*DAMPING, *[1e-5] * (len(weighted) - len(DAMPING))]) * weights.sum()
    return np.linalg.solve(weighted @ terms + damping, weighted @ colours).astype(np.float32)


def nearness(misses: np.ndarray, scale: float) -> np.ndarray:
    """Weights for (N, 3) misses, which leave out those far above `scale`."""
    return (1 + np.einsum("ij,ij->i", misses, misses) / (3 * scale**2)) ** -3


def drawn(factors: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(H, W, 3) float32."""
    (ys, xs), (one, across, down, across2, both, down2) = _axes(shape), factors[:6]
    level = one + np.outer(xs, across) + np.outer(xs * xs, across2)
    along = np.stack([level, down + np.outer(xs, both), down2 + 0 * xs[:, None]])
    return (np.stack([ys**0, ys, ys * ys], 1) @ along.reshape(3, -1)).reshape(*shape[:2], 3)
