"""What the two erasing networks have in common."""

from typing import NamedTuple

from torch import Tensor


class Ink(NamedTuple):
    """The ink as a layer over the ground."""

    logits: Tensor
    """Of a pixel differing from the ground."""
    opacity: Tensor
    """About 0 to 1."""
    colour: Tensor


class Erasure(NamedTuple):
    refined: Tensor
    """The image without its text."""
    coarse: list[Tensor]
    """The first stage's results, full size first, each half as large as the one before."""
    mask_logits: Tensor
    """Where the network sees text."""
    encoding: Tensor | None = None
    """EraseNet's stride-16 encoder map, which D_text reads."""
    inks: tuple[Ink, ...] = ()
    """What the compact eraser saw at its first look, and at its second."""
