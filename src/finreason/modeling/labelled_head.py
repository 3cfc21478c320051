"""Logits only where there is a loss.

On a CPU, TRL projects every position onto the vocabulary, though about one in six has a label.
"""

import functools
from types import MethodType
from typing import Any

import torch
from torch import Tensor
from trl.trainer.utils import FusedCausalLMOutput

from finreason.modeling.shared_prefix import hidden_states

NO_LOSS = -100


def project_labelled_positions_only(model: Any) -> None:
    """Replace the forward pass that a TRL trainer has given `model`, keeping its outputs."""
    trl_forward = model.forward

    @functools.wraps(type(model).forward)
    def forward(self: Any, *, fused_lm_head: bool = False, **inputs: Any) -> Any:
        if not fused_lm_head:
            return trl_forward(**inputs)
        labels = inputs["labels"][:, 1:]
        labelled = labels != NO_LOSS
        # Padding is on the right, where a causal model cannot see it.
        hidden = hidden_states(self.base_model, inputs["input_ids"])
        logits = self.get_output_embeddings()(hidden[:, :-1][labelled]).float()  # [label, vocabulary]
        log_probs = logits.log_softmax(-1)
        targets = labels[labelled]

        def spread(values: Tensor) -> Tensor:
            return values.new_zeros(labelled.shape).masked_scatter(labelled, values)

        with torch.no_grad():
            statistics = {
                "entropy": spread(-(log_probs.exp() * log_probs).sum(-1)),
                "mean_logits": spread(logits.mean(-1)),
                "is_top1": spread(logits.argmax(-1) == targets),
            }
        chosen = log_probs.gather(1, targets[:, None])[:, 0]
        return FusedCausalLMOutput(log_probs=spread(chosen), label_mask=labelled, **statistics)

    model.forward = MethodType(forward, model)
