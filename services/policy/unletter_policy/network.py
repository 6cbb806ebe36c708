"""The image-aware policy network: it reads the image's state, then chooses element by element."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from unletter.training.style import CHOICES, Mechanism

EMBEDDING, HIDDEN, LAYERS = 32, 100, 2
FORBIDDEN = -1e4


class Choices(NamedTuple):
    styles: Tensor
    """(N, 20) integers."""
    log_probabilities: Tensor
    """(N, 20): of each choice made, given those before it."""
    entropies: Tensor
    """(N, 20)."""
    distributions: list[Tensor]
    """For each element, (N, its number of choices)."""


class StyleNetwork(nn.Module):
    def __init__(self, state_size: int):
        super().__init__()
        self.projection = nn.Linear(state_size, EMBEDDING)
        self.embeddings = nn.ModuleList(nn.Embedding(count, EMBEDDING) for count in CHOICES[:-1])
        self.lstm = nn.LSTM(EMBEDDING, HIDDEN, LAYERS, batch_first=True)
        self.heads = nn.ModuleList(nn.Linear(HIDDEN, count) for count in CHOICES)
        for parameter in self.embeddings.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)
        for parameter in self.heads.parameters():
            nn.init.zeros_(parameter)  # so that it starts uniform

    def _log_distribution(self, element: int, output: Tensor, can_replicate: Tensor) -> Tensor:
        logits = self.heads[element](output)
        if element == 0:
            replicates = torch.arange(len(Mechanism)) == Mechanism.REPLICATE
            logits = logits.masked_fill(replicates & ~can_replicate[:, None], FORBIDDEN)
        return logits.log_softmax(1)

    @staticmethod
    def _choices(styles: Tensor, logs: list[Tensor]) -> Choices:
        chosen = torch.cat(
            [log.gather(1, styles[:, [element]]) for element, log in enumerate(logs)], 1
        )
        entropies = torch.stack([-(log.exp() * log).sum(1) for log in logs], 1)
        return Choices(styles, chosen, entropies, [log.exp() for log in logs])

    def forward(self, states: Tensor, can_replicate: Tensor, styles: Tensor) -> Choices:
        """How likely the given styles are."""
        # The image is part of every input, or the last elements would have forgotten it.
        image = self.projection(states).tanh()
        inputs = [image, *(image + embed(styles[:, i]) for i, embed in enumerate(self.embeddings))]
        outputs = self.lstm(torch.stack(inputs, 1))[0].unbind(1)
        return self._choices(
            styles,
            [self._log_distribution(i, output, can_replicate) for i, output in enumerate(outputs)],
        )

    @torch.no_grad()
    def sample(self, states: Tensor, can_replicate: Tensor, generator: torch.Generator) -> Choices:
        image = self.projection(states).tanh()
        memory, logs, chosen = None, [], list[Tensor]()
        for element in range(len(CHOICES)):
            step = image + self.embeddings[element - 1](chosen[-1]) if element else image
            output, memory = self.lstm(step[:, None], memory)
            logs.append(self._log_distribution(element, output[:, 0], can_replicate))
            chosen.append(torch.multinomial(logs[-1].exp(), 1, generator=generator)[:, 0])
        return self._choices(torch.stack(chosen, 1), logs)
