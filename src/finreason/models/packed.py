"""One pass over the new tokens of many chats, as one unpadded sequence, each chat against its own key-value cache."""

from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface

from finreason.models.fast_paths import agrees, probe_ids
from finreason.models.onednn import HAS_AVX512, LENGTH_STEP

CACHE_GROWTH = 256
# Most passes are short, and there a few filler tokens are a large share.
SHORT_PASS, SHORT_STEP = 128, 4


class Chunk(NamedTuple):
    slot: int
    start: int  # how many tokens of the slot's cache come first
    ids: list[int]
    wanted: int = 1  # how many of the last tokens need logits


class _Batch(NamedTuple):
    """Chunks that attend in one call. A short one is filled up with its last token."""

    slots: Tensor  # [chunk]
    places: Tensor  # [chunk, token]: in the pass
    mask: Tensor  # [chunk, 1, token, position]


class PackedModel:
    """A model that mixes tokens anywhere but in attention does not suit this: see `suits_packing`."""

    def __init__(self, model: Any, slots: int) -> None:
        self._model = model
        self._is_batched = batches_attention(model.device)
        self._slots = slots
        self._caches: dict[int, Tensor] = {}  # by layer: [slot, key or value, head, position, feature]

    def copy_cache(self, source: int, target: int, tokens: int) -> None:
        for cache in self._caches.values():
            cache[target, :, :, :tokens] = cache[source, :, :, :tokens]

    @torch.no_grad()
    def next_logits(self, chunks: list[Chunk]) -> Tensor:
        """[wanted token, vocabulary]."""
        device = self._model.device
        tokens = [(token, c.start + i, c.slot) for c in chunks for i, token in enumerate(c.ids)]
        ids, self._positions, self._owners = torch.tensor(tokens, device=device).T
        self._chunks = chunks
        if self._is_batched:
            self._batches = _in_batches(chunks, self._positions)
        else:
            self._masks = [_causal_mask(chunk, device) for chunk in chunks]
        filler = (0, -len(ids) % (SHORT_STEP if len(ids) < SHORT_PASS else LENGTH_STEP) if HAS_AVX512 else 0)
        ends = accumulate(len(chunk.ids) for chunk in chunks)
        wanted = [place for end, chunk in zip(ends, chunks, strict=True) for place in range(end - chunk.wanted, end)]
        # For this pass alone. `set_attn_implementation` would walk the whole model each time.
        config = self._model.config.get_text_config()
        attention, config._attn_implementation = config._attn_implementation, "packed"
        try:
            logits: Tensor = self._model(
                input_ids=pad(ids, filler)[None],
                position_ids=pad(self._positions, filler)[None],
                use_cache=False,
                logits_to_keep=torch.tensor(wanted, device=device),
                packed_model=self,
            ).logits
        finally:
            config._attn_implementation = attention
        return logits[0]

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """From [1, head, token, feature] to [1, token, head, feature]."""
        cache = self._store(layer, torch.cat([key, value]))
        if self._is_batched:
            output = torch.zeros_like(query[0].transpose(0, 1))
            for batch in self._batches:
                output[batch.places] = _attend_in_batch(query[0], cache, batch, scale)
            return output[None]
        queries = query[:, :, : len(self._positions)].split([len(chunk.ids) for chunk in self._chunks], dim=2)
        outputs = []
        for chunk, asking, mask in zip(self._chunks, queries, self._masks, strict=True):
            keys, values = cache[chunk.slot, :, None, :, : chunk.start + len(chunk.ids)]
            outputs.append(scaled_dot_product_attention(asking, keys, values, mask, scale=scale, enable_gqa=True))
        return pad(torch.cat(outputs, dim=2), (0, 0, 0, query.shape[2] - len(self._positions))).transpose(1, 2)

    def _store(self, layer: int, states: Tensor) -> Tensor:
        _, heads, _, features = states.shape
        cache = self._caches.get(layer, states.new_zeros(self._slots, 2, heads, 0, features))
        shortfall = max(chunk.start + len(chunk.ids) for chunk in self._chunks) - cache.shape[3]
        if shortfall > 0:
            # Left unfilled, the part that no chat reaches costs nothing. A batch reads it, and no mask hides a NaN.
            new = states.new_zeros if self._is_batched else states.new_empty
            grown = new(self._slots, 2, heads, cache.shape[3] + shortfall + CACHE_GROWTH, features)
            grown[:, :, :, : cache.shape[3]] = cache
            cache = self._caches[layer] = grown
        cache[self._owners, :, :, self._positions] = states.permute(2, 0, 1, 3)[: len(self._positions)]
        return cache


def batches_attention(device: torch.device) -> bool:
    """A CPU would pay for the padding, and a GPU for a call to each chat."""
    return device.type != "cpu"


def _in_batches(chunks: list[Chunk], positions: Tensor) -> list[_Batch]:
    """Single tokens apart from longer chunks, to whose length they would be filled up."""
    ends, batches = list(accumulate(len(chunk.ids) for chunk in chunks)), []
    for is_single in (True, False):
        own = [(chunk, end) for chunk, end in zip(chunks, ends, strict=True) if (len(chunk.ids) == 1) == is_single]
        if own:
            slots, firsts, lasts = positions.new_tensor([(c.slot, end - len(c.ids), end - 1) for c, end in own]).T
            tokens = torch.arange(max(len(chunk.ids) for chunk, _ in own), device=positions.device)
            places = torch.minimum(firsts[:, None] + tokens, lasts[:, None])
            seen = torch.arange(max(chunk.start + len(chunk.ids) for chunk, _ in own), device=positions.device)
            batches.append(_Batch(slots, places, seen <= positions[places][:, None, :, None]))
    return batches


def _attend_in_batch(query: Tensor, cache: Tensor, batch: _Batch, scale: float) -> Tensor:
    """From [head, token, feature] to [chunk, token, head, feature]."""
    keys, values = cache[batch.slots, :, :, : batch.mask.shape[3]].unbind(1)
    # Heads that share their keys ask as further tokens, as the quick kernels take either a mask or such heads.
    sharing = len(query) // keys.shape[1]
    asking = query[:, batch.places].transpose(0, 1).unflatten(1, (-1, sharing)).flatten(2, 3)
    output = scaled_dot_product_attention(asking, keys, values, batch.mask.tile(sharing, 1), scale=scale)
    return torch.unflatten(output, 2, (sharing, -1)).flatten(1, 2).transpose(1, 2)


def suits_packing(model: Any) -> bool:
    """Two chats side by side, and then a token of each from the cache, against the plain pass over each."""
    ids = probe_ids(model, 2, 10)

    def packed() -> Tensor:
        packed = PackedModel(model, slots=2)
        passes = ([Chunk(slot, a, row[a:b]) for slot, row in enumerate(ids.tolist())] for a, b in ((0, 9), (9, 10)))
        return torch.stack([packed.next_logits(chunks) for chunks in passes], 1)

    return agrees("decoding", model, packed, lambda: model(input_ids=ids, use_cache=False).logits[:, -2:])


def _causal_mask(chunk: Chunk, device: torch.device) -> Tensor | None:
    length = len(chunk.ids)
    if length == 1:
        return None
    return torch.ones(length, chunk.start + length, dtype=torch.bool, device=device).tril(chunk.start)


def _packed_attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *_: Any,
    packed_model: PackedModel,
    scaling: float,
    **__: Any,
) -> tuple[Tensor, None]:
    return packed_model.attend(module.layer_idx, query, key, value, scaling), None


AttentionInterface.register("packed", _packed_attention)
