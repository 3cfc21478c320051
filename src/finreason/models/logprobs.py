"""Logits only where there is a loss, and one pass over every start that some of a batch's rows share.

On a CPU, TRL projects every position onto the vocabulary, though about one in six has a label.
"""

import functools
from collections.abc import Callable
from types import MethodType
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
lazy from trl.trainer.utils import FusedCausalLMOutput

from finreason.models.fast_paths import agrees, check_length, packable_length, probe_ids

NO_LOSS = -100
# Attending to about so many tokens costs as much as the rest of a layer.
ATTENTION_SPAN = 3000


def wanted_logits(model: Any) -> Callable[[Any, Tensor, Tensor], Tensor] | None:
    """A quick way from the model, ids and wanted positions to what `plain_logits` gives. None if there is none."""
    ids = probe_ids(model, 3, 12)
    ids[1, :8], ids[2, :4] = ids[0, :8], ids[0, :4]
    wanted = (torch.arange(12, device=ids.device) >= 6).expand(3, 12)
    plain = functools.cache(lambda: plain_logits(model, ids, wanted))
    if not agrees("the loss", model, lambda: logits_by_rows(model, ids, wanted), plain):
        return None
    can_share = agrees("a shared prompt", model, lambda: logits_by_tree(model, prefix_tree(ids, wanted)), plain)
    longest_shared = packable_length(model.config) if can_share else 0

    def cheapest(model: Any, ids: Tensor, wanted: Tensor) -> Tensor:
        tree = prefix_tree(ids, wanted) if len(ids) > 1 and ids.shape[1] <= longest_shared else None
        if tree and _cost(len(tree.tokens)) < len(ids) * _cost(ids.shape[1]):
            return logits_by_tree(model, tree)
        # Padding is on the right, where a causal model cannot see it.
        return logits_by_rows(model, ids, wanted)

    return cheapest


def reply_reader(model: Any) -> Callable[[list[int], list[list[int]]], tuple[Tensor, ...]]:
    """From a prompt and its replies to the log-probabilities [token, vocabulary] along each reply, on the CPU."""
    logits_of = wanted_logits(model) or plain_logits

    @torch.no_grad()
    def read(prompt: list[int], replies: list[list[int]]) -> tuple[Tensor, ...]:
        ids = pad_sequence([torch.tensor(prompt + reply) for reply in replies], batch_first=True)
        lengths = [len(reply) for reply in replies]
        # A position predicts the token after it.
        places = torch.arange(ids.shape[1]) - len(prompt) + 1
        wanted = (places >= 0) & (places < torch.tensor(lengths)[:, None])
        logits = logits_of(model, ids.to(model.device), wanted.to(model.device))
        return tuple(logits.float().log_softmax(-1).cpu().split(lengths))

    return read


def plain_logits(model: Any, ids: Tensor, wanted: Tensor) -> Tensor:
    logits: Tensor = model(input_ids=ids, use_cache=False).logits[wanted]
    return logits


def project_labelled_positions_only(model: Any) -> None:
    """Replace the forward pass that a TRL trainer has given `model`, keeping its outputs."""
    trl_forward = model.forward
    if not (logits_of := wanted_logits(model)):
        return

    @functools.wraps(type(model).forward)
    def forward(self: Any, *, fused_lm_head: bool = False, **inputs: Any) -> Any:
        # TRL also balances a mixture's experts.
        if not fused_lm_head or inputs.get("output_router_logits"):
            return trl_forward(fused_lm_head=fused_lm_head, **inputs)
        ids, labels = inputs["input_ids"], inputs["labels"][:, 1:]
        check_length(self.config, ids.shape[1])
        labelled = labels != NO_LOSS
        logits = logits_of(self, ids, labelled).float()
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


def logits_by_rows(model: Any, ids: Tensor, wanted: Tensor) -> Tensor:
    """[wanted position, vocabulary]. Through the model's own head, which may scale or cap them."""
    columns = wanted.any(0).nonzero()[:, 0]
    logits: Tensor = model(input_ids=ids, use_cache=False, logits_to_keep=columns).logits
    return logits[wanted[:, columns]]


class PrefixTree(NamedTuple):
    """A batch as one sequence, which holds a token once for all the rows that agree up to it."""

    tokens: list[tuple[int, int]]  # id and position
    paths: list[list[int]]  # each row's places in `tokens`, up to the last that is wanted
    wanted: list[int]  # places, row by row


def prefix_tree(ids: Tensor, wanted: Tensor) -> PrefixTree:
    tree = PrefixTree([], [], [])
    places: dict[tuple[int, int], int] = {}  # by the place before, and the id
    for row, own in zip(ids.tolist(), wanted, strict=True):
        positions, place, path = own.nonzero()[:, 0].tolist(), -1, []
        for position, token in enumerate(row[: max(positions, default=0) + 1]):
            place = places.setdefault((place, token), len(places))
            if place == len(tree.tokens):
                tree.tokens.append((token, position))
            path.append(place)
        tree.paths.append(path)
        tree.wanted.extend(path[position] for position in positions)
    return tree


def logits_by_tree(model: Any, tree: PrefixTree) -> Tensor:
    """Those of `logits_by_rows`."""
    ids, positions = torch.tensor(tree.tokens, device=model.device).T
    visible = ids.new_zeros(len(ids), len(ids), dtype=torch.bool)
    for path in map(ids.new_tensor, tree.paths):
        visible[path[:, None], path] = True
    places, repeats = ids.new_tensor(tree.wanted).unique(return_inverse=True)
    logits: Tensor = model(
        input_ids=ids[None],
        position_ids=positions[None],
        attention_mask=visible.tril()[None, None],
        use_cache=False,
        logits_to_keep=places,
    ).logits
    return logits[0].float().index_select(0, repeats)


def _cost(tokens: int) -> int:
    return tokens * (ATTENTION_SPAN + tokens)
