"""Equation 1 of Kim et al.: a language model with LoRA and a scalar head scores each candidate."""

from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from transformers import AutoModel, set_seed

from finreason.modeling.loading import load_base
from finreason.modeling.onednn import accelerate_frozen_layers
from finreason.modeling.settings import Numerics, Pretrained
from finreason.ranking.encoding import BERT_KINDS, summary_states
from finreason.ranking.packing import Packed
from finreason.ranking.settings import Adapter

HEAD_FILE = "head.safetensors"


class Ranker(nn.Module):
    """Stays in eval mode, so that no dropout comes between two passes over one question."""

    def __init__(self, backbone: Any) -> None:
        super().__init__()
        self.backbone = backbone
        self.width = backbone.config.hidden_size
        # A bias would move all scores alike, which the softmax ignores.
        self.head = nn.Linear(self.width, 1, bias=False, device=backbone.device)
        self.eval()

    def forward(self, packed: Packed) -> tuple[Tensor, Tensor]:
        """The scores [candidate] and the states behind them [candidate, feature]."""
        is_bert = self.backbone.config.model_type in BERT_KINDS
        states = (summary_states(self.backbone, packed) if is_bert else self._plain_states(packed)).float()
        # In bfloat16, close candidates would tie.
        with torch.autocast(states.device.type, enabled=False):
            return self.head(states)[:, 0], states

    def _plain_states(self, packed: Packed) -> Tensor:
        inputs = {
            "input_ids": packed.ids,
            "position_ids": packed.positions,
            "attention_mask": packed.visibility()[None],
        }
        if packed.segments.any():
            inputs["token_type_ids"] = packed.segments
        batch = {name: tensor[None].to(self.backbone.device) for name, tensor in inputs.items()}
        states: Tensor = self.backbone(**batch, use_cache=False).last_hidden_state[0, packed.summaries]
        return states

    def save(self, folder: Path) -> None:
        self.backbone.save_pretrained(folder, save_embedding_layers=False)
        save_model(self.head, str(folder / HEAD_FILE))


def new_ranker(model: Pretrained, numerics: Numerics, adapter: Adapter, seed: int) -> Ranker:
    base = _load_backbone(model, numerics)
    set_seed(seed)
    config = LoraConfig(r=adapter.rank, lora_alpha=adapter.alpha, target_modules="all-linear", revision=model.revision)
    ranker = Ranker(get_peft_model(base, config))
    accelerate_frozen_layers(ranker)
    return ranker


def load_ranker(model: Pretrained, numerics: Numerics, folder: Path, *, trainable: bool) -> Ranker:
    backbone: Any = PeftModel.from_pretrained(_load_backbone(model, numerics), folder, is_trainable=trainable)
    if not trainable and numerics.can_merge:
        backbone = backbone.merge_and_unload()
    ranker = Ranker(backbone)
    load_model(ranker.head, folder / HEAD_FILE)
    accelerate_frozen_layers(ranker)
    return ranker


def _load_backbone(model: Pretrained, numerics: Numerics) -> Any:
    backbone: Any = load_base(model, numerics, AutoModel)
    # An encoder's pooler reads only the first token, which sees no candidate.
    if hasattr(backbone, "pooler"):
        backbone.pooler = None
    return backbone
