"""The losses of STE's Eq. 11, and PSENet's. Tensors are (N, C, H, W); masks are 1 on text."""

import torch
from torch import Tensor
from torch.nn import functional

from unletter.networks.compact import OPAQUE
from unletter.networks.erasure import Ink

TRIPLET_SCALE, TRIPLET_GAMMA = 50.0, 2
ERROR_FLOOR = 3e-5  # a mean square error of 45 dB
NEGATIVES_PER_POSITIVE = 3
UNBLENDING_WEIGHT = 6


def per_sample_mean(values: Tensor) -> Tensor:
    return values.mean((1, 2, 3))


def prediction(refined: Tensor, image: Tensor, hole: Tensor) -> Tensor:
    """Eq. 10: only the hole is the network's to change, since real text has no label."""
    return image.lerp(refined, hole)


def reconstruction_loss(output: Tensor, label: Tensor, hole: Tensor) -> Tensor:
    """L1 in the hole, averaged over the picture. The label is shrunk to a smaller output."""
    if (factor := label.shape[2] // output.shape[2]) > 1:
        label, hole = functional.avg_pool2d(label, factor), functional.avg_pool2d(hole, factor)
    return ((output - label).abs() * hole).mean()


def log_error_loss(output: Tensor, label: Tensor) -> Tensor:
    """Each sample's PSNR, negated: a faint ghost on plain ground counts as a blot on a busy one."""
    return (per_sample_mean((output - label).square()) / ERROR_FLOOR).log1p().mean()


def triplet_erasure_loss(refined: Tensor, coarse: Tensor, label: Tensor) -> Tensor:
    """Eq. 9: be near the label, and far from the coarse result."""
    to_label = (refined - label).abs().mean()
    to_coarse = (refined - coarse.detach()).abs().mean()
    return to_label / (to_label + TRIPLET_SCALE * to_coarse**TRIPLET_GAMMA + 1e-8)


def dice_loss(probability: Tensor, target: Tensor) -> Tensor:
    """Milletari's, for each sample: (N,)."""
    overlap = (probability * target).sum((1, 2, 3))
    mass = (probability.square() + target.square()).sum((1, 2, 3))
    return 1 - (2 * overlap + 1e-3) / (mass + 1e-3)


def stroke_loss(logits: Tensor, strokes: Tensor, known: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, strokes, known)


def matte_loss(ink: Ink, opacity: Tensor, image: Tensor, label: Tensor, known: Tensor) -> Tensor:
    """The ink's opacity; and where the ground shows through, what unblending makes of it."""
    beyond = ((ink.opacity < 0) & (opacity == 0)) | ((ink.opacity > 1) & (opacity == 1))
    wrong = (ink.opacity - opacity).abs() * ~beyond
    clear = (1 - opacity / OPAQUE).clamp(min=0).sqrt() * (opacity > 0)
    laid = label.lerp(ink.colour, ink.opacity.clamp(0.02, 1))
    residue = (laid - image).abs().mean(1, keepdim=True) * clear
    return ((wrong + UNBLENDING_WEIGHT * residue) * known).mean()


def perceptual_loss(output_maps: list[Tensor], label_maps: list[Tensor]) -> Tensor:
    return torch.stack(list(map(functional.l1_loss, output_maps, label_maps, strict=True))).sum()


def gram_matrix(features: Tensor) -> Tensor:
    flat = features.flatten(2)
    return flat @ flat.mT / flat[0].numel()


def style_loss(output_maps: list[Tensor], label_maps: list[Tensor]) -> Tensor:
    return perceptual_loss([*map(gram_matrix, output_maps)], [*map(gram_matrix, label_maps)])


def adversarial_loss(fake_scores: Tensor) -> Tensor:
    return -fake_scores.mean()


def hinge_loss(real_scores: Tensor, fake_scores: Tensor) -> Tensor:
    return (1 - real_scores).relu().mean() + (1 + fake_scores).relu().mean()


def hard_examples(probability: Tensor, target: Tensor, known: Tensor) -> Tensor:
    """PSENet's mask: all the text, and three times as many of the worst other pixels."""
    text, other = (target > 0.5) * known, (target <= 0.5) * known
    mistakes = (probability.detach() * other).flatten()
    count = (NEGATIVES_PER_POSITIVE * text.sum()).long().clamp(max=len(mistakes))
    # Without any text the rank wraps round to the last, and all pixels count.
    threshold = mistakes.sort(descending=True).values.gather(0, (count[None] - 1) % len(mistakes))
    return text + other * (probability >= threshold)
