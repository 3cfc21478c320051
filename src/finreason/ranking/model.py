"""Equation 1 of Kim et al.: a language model with LoRA and a scalar head scores each candidate.

In a BERT, attention skips most pairs that cannot see each other, and the last layer runs only for the scored tokens.
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_model, save_model
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from transformers import AutoModel, set_seed
from transformers.utils import logging

from finreason.config import Lora, ModelRef, Precision, RankerInput
from finreason.models.fast_paths import agrees, context_length, packable_length
from finreason.models.loading import load_base
from finreason.models.lora import accelerate_adapted
from finreason.models.precision import can_merge
from finreason.ranking.data import POOL_SIZE
from finreason.ranking.inputs import PREFIX, Packed, Packer, padded

HEAD_FILE = "head.safetensors"

BERT_KINDS = ("bert", "roberta", "xlm-roberta")
# Tokens times features, which a pass's memory grows with.
GPU_PASS = 1 << 22


class Ranker(nn.Module):
    """Stays in eval mode, so that no dropout comes between two passes over one question."""

    def __init__(self, backbone: Any, probe: Packed) -> None:
        super().__init__()
        self.backbone = backbone
        self.width = backbone.config.hidden_size
        # A bias would move all scores alike, which the softmax ignores.
        self.head = nn.Linear(self.width, 1, bias=False, device=backbone.device)
        self.eval()
        self._has_segments = bool(probe.segments.any())
        self._longest_packed = packable_length(backbone.config)
        # An encoder reads a packed question otherwise than a plain one, so it must read all in one way.
        if not probe.causal and self._longest_packed < context_length(backbone.config):
            self._longest_packed = 0
        alone = self._plain_state if probe.causal else lambda packed: self._masked_states([packed])[0, 0]
        if self._longest_packed and not agrees(
            "ranking", backbone, lambda: self._packed_states(probe), lambda: _for_each(alone, probe)
        ):
            self._longest_packed = 0

    def forward(self, packed: Packed) -> tuple[Tensor, Tensor]:
        """The scores [candidate] and the states behind them [candidate, feature]."""
        can_pack = self._can_pack(packed)
        return self._scored(self._packed_states(packed) if can_pack else _for_each(self._plain_state, packed))

    def score_batch(self, batch: Sequence[Packed]) -> tuple[Tensor, Tensor]:
        """The same for each of several questions, in one pass where they can share it."""
        if len(batch) > 1 and all(map(self._can_pack, batch)):
            return self._scored(self._masked_states(batch))
        scores, states = zip(*map(self, batch), strict=True)
        return torch.stack(scores), torch.stack(states)

    def questions_a_pass(self, questions: Iterable[Packed]) -> int:
        """On a CPU, one wastes nothing on padding. A GPU would spend its time waiting for the next."""
        if self.head.weight.is_cpu:
            return 1
        return max(1, GPU_PASS // (self.width * max((len(packed.ids) for packed in questions), default=1)))

    def _can_pack(self, packed: Packed) -> bool:
        return bool(packed.positions.max() < self._longest_packed)

    def _scored(self, states: Tensor) -> tuple[Tensor, Tensor]:
        # In bfloat16, close candidates would tie.
        with torch.autocast(states.device.type, enabled=False):
            return self.head(states := states.float())[..., 0], states

    def _packed_states(self, packed: Packed) -> Tensor:
        is_bert = self.backbone.config.model_type in BERT_KINDS
        return summary_states(self.backbone, packed) if is_bert else self._masked_states([packed])[0]

    def _masked_states(self, batch: Sequence[Packed]) -> Tensor:
        """[question, candidate, feature]."""
        rows = padded(batch, self.backbone.device)
        mask = rows.visibility()[:, None]
        states = self._states(rows.ids, rows.segments, position_ids=rows.positions, attention_mask=mask)
        return states.take_along_dim(rows.summaries[..., None], 1)

    def _plain_state(self, alone: Packed) -> Tensor:
        """As the model's makers would read one candidate: a causal model at its end, an encoder at its start."""
        row = padded([alone], self.backbone.device)
        if alone.causal:
            return self._states(row.ids, row.segments)[0, -1]
        return self._states(row.ids[:, :-1], row.segments[:, :-1])[0, 0]

    def _states(self, ids: Tensor, segments: Tensor, **inputs: Tensor) -> Tensor:
        inputs |= {"token_type_ids": segments} if self._has_segments else {}
        states: Tensor = self.backbone(input_ids=ids, **inputs, use_cache=False).last_hidden_state
        return states

    def save(self, folder: Path) -> None:
        self.backbone.save_pretrained(folder, save_embedding_layers=False)
        save_model(self.head, str(folder / HEAD_FILE))


def new_ranker(model: ModelRef, precision: Precision, adapter: Lora, seed: int) -> Ranker:
    base = _load_backbone(model, precision)
    set_seed(seed)
    config = LoraConfig(r=adapter.rank, lora_alpha=adapter.alpha, target_modules="all-linear", revision=model.revision)
    ranker = Ranker(get_peft_model(base, config), _probe(model))
    accelerate_adapted(ranker)
    return ranker


def load_ranker(model: ModelRef, precision: Precision, folder: Path, *, trainable: bool) -> Ranker:
    backbone: Any = PeftModel.from_pretrained(_load_backbone(model, precision), folder, is_trainable=trainable)
    if not trainable and can_merge(precision):
        backbone = backbone.merge_and_unload()
    ranker = Ranker(backbone, _probe(model))
    load_model(ranker.head, folder / HEAD_FILE)
    ranker.head.requires_grad_(trainable)
    accelerate_adapted(ranker)
    return ranker


def _for_each(state_of: Callable[[Packed], Tensor], packed: Packed) -> Tensor:
    return torch.stack([state_of(packed.only(slot)) for slot in range(len(packed.summaries))])


def _probe(model: ModelRef) -> Packed:
    return Packer(model, RankerInput(evidence="selected", max_evidence_tokens=1)).probe()


def _load_backbone(model: ModelRef, precision: Precision) -> Any:
    # Transformers would report the pretrained head that is left behind.
    logging.set_verbosity_error()
    backbone: Any = load_base(model, precision, AutoModel)
    # An encoder's pooler reads only the first token, which sees no candidate.
    if hasattr(backbone, "pooler"):
        backbone.pooler = None
    return backbone


def summary_states(encoder: Any, packed: Packed) -> Tensor:
    """Those of the encoder's plain pass in eval mode: [candidate, feature]."""
    ids, positions, segments = (row[None].to(encoder.device) for row in (packed.ids, packed.positions, packed.segments))
    states = encoder.embeddings(input_ids=ids, position_ids=positions, token_type_ids=segments)[0]
    visible = packed.visibility().to(encoder.device)
    prefix, middle = int((packed.owners == PREFIX).sum()), int(packed.summaries[POOL_SIZE // 2 - 1]) + 1
    sizes = [prefix, middle - prefix, len(states) - middle]
    *layers, last = encoder.encoder.layer
    for layer in layers:
        states = _finished(layer, _by_blocks(*_projected(layer, states, states), visible, sizes), states)
    scored = states[packed.summaries]
    return _finished(last, _attended(*_projected(last, scored, states), visible[packed.summaries]), scored)


def _projected(layer: Any, asking: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Queries, keys and values: [token, head, feature]."""
    own = layer.attention.self
    heads = (own.num_attention_heads, -1)
    return (
        own.query(asking).unflatten(1, heads),
        own.key(states).unflatten(1, heads),
        own.value(states).unflatten(1, heads),
    )


def _by_blocks(queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor, sizes: list[int]) -> Tensor:
    """The prefix attends to itself, and each later block to the prefix and itself. Smaller blocks would be slower."""
    asking, own_keys, own_values, rows = (tensor.split(sizes) for tensor in (queries, keys, values, visible))
    contexts = [_attended(asking[0], own_keys[0], own_values[0], None)]
    for block in range(1, len(sizes)):
        seen_keys, seen_values = (torch.cat([parts[0], parts[block]]) for parts in (own_keys, own_values))
        columns = rows[block].split(sizes, 1)
        contexts.append(_attended(asking[block], seen_keys, seen_values, torch.cat([columns[0], columns[block]], 1)))
    return torch.cat(contexts)


def _attended(queries: Tensor, keys: Tensor, values: Tensor, visible: Tensor | None) -> Tensor:
    """From [token, head, feature] to [token, feature]."""
    queries, keys, values = (tensor.transpose(0, 1)[None] for tensor in (queries, keys, values))
    return scaled_dot_product_attention(queries, keys, values, visible)[0].transpose(0, 1).flatten(1)


def _finished(layer: Any, context: Tensor, states: Tensor) -> Tensor:
    attended = layer.attention.output(context, states)
    finished: Tensor = layer.output(layer.intermediate(attended), attended)
    return finished
