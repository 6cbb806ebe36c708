"""What the two erasing networks have in common."""

from typing import NamedTuple

from torch import Tensor


class Erasure(NamedTuple):
    refined: Tensor
    """The image without its text."""
    coarse: list[Tensor]
    """The first stage's results, full size first, each half as large as the one before."""
    mask_logits: Tensor
    """Where the network sees text."""
    encoding: Tensor | None = None
    """EraseNet's stride-16 encoder map, which D_text reads."""
