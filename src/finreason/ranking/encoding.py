"""A BERT encoder's pass over a packed question, without the work that no score depends on.

Attention skips most pairs that cannot see each other, and the last layer runs only for the tokens that are scored.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from finreason.ranking.packing import PREFIX, Packed
from finreason.ranking.records import POOL_SIZE

BERT_KINDS = ("bert", "roberta", "xlm-roberta")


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
