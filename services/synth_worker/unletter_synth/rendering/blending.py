"""Laying a layer on a picture: by alpha, or in the gradient domain (Poisson blending)."""

import numpy as np
from scipy import fft

from unletter.imaging.pixels import blurred


def _solve_poisson(laplacian: np.ndarray) -> np.ndarray:
    """The (C, H, W) field with this Laplacian and no slope across its edges, up to a constant."""
    down, across = (
        2 * np.cos(np.pi * np.arange(n, dtype=np.float32) / n) - 2 for n in laplacian.shape[1:]
    )
    eigenvalues = down[:, None] + across
    eigenvalues[0, 0] = np.inf
    return fft.idctn(fft.dctn(laplacian, axes=(1, 2)) / eigenvalues, axes=(1, 2))


def _with_mixed_gradients(ground: np.ndarray, plain: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Pérez's mixed gradients: where the ground's are stronger, its texture shows through."""
    laplacian = np.zeros_like(plain)
    for axis in (1, 2):
        own, under = np.diff(plain, axis=axis), np.diff(ground, axis=axis)
        extra = np.where(np.abs(under) > np.abs(own), under - own, 0).swapaxes(1, axis)
        laplacian.swapaxes(1, axis)[:, :-1] += extra
        laplacian.swapaxes(1, axis)[:, 1:] -= extra
    # The solution reaches to the edges; outside the strokes the picture has to stay the label.
    return plain + _solve_poisson(laplacian) * np.minimum(1, 2 * blurred(alpha, 0.5))


def composite(picture: np.ndarray, planes: np.ndarray, poisson: bool) -> None:
    """Lay (4, H, W) layer planes on the (H, W, 3) uint8 `picture`, in place."""
    ground = np.ascontiguousarray(picture.transpose(2, 0, 1), np.float32)
    result = ground * (1 - planes[3]) + planes[:3]
    if poisson and min(picture.shape[:2]) > 1:
        result = _with_mixed_gradients(ground, result, planes[3])
    picture[:] = np.clip(result + 0.5, 0, 255).transpose(1, 2, 0)
