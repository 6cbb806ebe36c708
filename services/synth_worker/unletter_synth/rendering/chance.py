"""Short names for the random draws that synthesis is full of."""

import math
from collections.abc import Sequence

from numpy.random import Generator


def pick[T](rng: Generator, options: Sequence[T]) -> T:
    return options[int(rng.random() * len(options))]


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def signed(rng: Generator, low: float, high: float) -> float:
    """A magnitude between `low` and `high`, small ones likelier, with either sign."""
    return log_uniform(rng, low, high) * pick(rng, (-1, 1))
