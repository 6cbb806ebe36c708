"""Fitting new colours to a palette."""

import numpy as np

COLOURS_AT_ONCE = 4096


def nearest_entries(colours: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """For (N, 4) RGBA colours, the index of the likest entry in the (M, 4) palette."""

    def seen(rgba: np.ndarray) -> np.ndarray:
        rgba = rgba.astype(np.float64)
        return np.c_[rgba[:, :3] * (rgba[:, 3:] + 1) / 256, 2 * rgba[:, 3]]

    distinct, which = np.unique(np.ascontiguousarray(colours).view(np.uint32), return_inverse=True)
    wanted, entries = seen(distinct.view(np.uint8).reshape(-1, 4)), seen(palette)
    parts = np.array_split(wanted, len(wanted) // COLOURS_AT_ONCE + 1)
    return np.concatenate(
        [((entries**2).sum(1) - 2 * part @ entries.T).argmin(1) for part in parts]
    )[which.ravel()]
