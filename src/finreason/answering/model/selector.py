"""A small network that says how likely a turn is to need each fact, and so what the encoder reads."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import nn
from transformers.optimization import get_linear_schedule_with_warmup

from finreason.answering.reading.features import FACT_FEATURES, Matrix

WIDTH = 128
BATCH_SIZE = 512
EPOCHS = 4
LEAST_STEPS = 300
LEARNING_RATE = 4e-3


class Selector(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.Linear(FACT_FEATURES, WIDTH),
            nn.GELU(),
            nn.Linear(WIDTH, WIDTH // 2),
            nn.GELU(),
            nn.Linear(WIDTH // 2, 1),
        )

    @torch.no_grad()
    def scores(self, features: Matrix) -> Matrix:
        """Log-odds, [fact]."""
        scores: Matrix = self(torch.from_numpy(features))[:, 0].numpy()
        return scores


def fit_selector(features: Sequence[Matrix], needed: Sequence[Sequence[bool]], seed: int) -> Selector:
    """From each turn's facts, and whether it needs them."""
    inputs = torch.from_numpy(np.concatenate(features))
    labels = torch.tensor([label for turn in needed for label in turn], dtype=torch.float32)
    torch.manual_seed(seed)
    selector = Selector()
    steps = max(LEAST_STEPS, EPOCHS * len(labels) // BATCH_SIZE)
    optimizer = torch.optim.AdamW(selector.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    scheduler = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    for batch in torch.randint(len(labels), (steps, BATCH_SIZE)):
        nn.functional.binary_cross_entropy_with_logits(selector(inputs[batch])[:, 0], labels[batch]).backward()
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    return selector.requires_grad_(False)
