"""The Fréchet distance between Inception-v3's features of two sets of images."""

import numpy as np
from scipy import linalg


def frechet_distance(first: np.ndarray, second: np.ndarray) -> float:
    """For two (N, D) arrays of features, N at least 2."""
    shift = first.mean(0) - second.mean(0)
    # With covariances AᵀA and BᵀB, the trace of the root of their product is the nuclear norm of
    # ABᵀ. That is exact where they are singular, as they are with fewer images than features.
    a, b = (
        linalg.qr((x - x.mean(0)) / np.sqrt(len(x) - 1), mode="economic")[1]
        for x in (first.astype(float), second.astype(float))
    )
    return max(
        0.0, float(shift @ shift + (a**2).sum() + (b**2).sum() - 2 * np.linalg.norm(a @ b.T, "nuc"))
    )
