"""A pretrained encoder reads a scene, and a small recurrent writer points at its operands."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from finreason.answering.model.traits import NO_TRAITS, RELATIONS, VALUE_FEATURES, relations, value_features
from finreason.answering.programs.actions import (
    CONSTANT_OPERANDS,
    FIRST_CONSTANT,
    FIRST_OPERAND,
    FIRST_STEP,
    MAX_STEPS,
    Draft,
    Due,
)
from finreason.answering.reading.excerpt import Role
from finreason.answering.reading.scene import FORMS, MARK_FEATURES, SPANS, Scene
from finreason.modeling.products import LENGTH_STEP

WIDTH = 192
POINTER_WIDTH = 128
RECALLED = 3  # how many of the last operands the next one is compared with
DROPOUT = 0.1
WORD_DROPOUT = 0.05
# Word embeddings are small, and what is added to them must not drown them after a few steps.
INPUT_SCALE = 0.3


class Reading(NamedTuple):
    """Of a batch of scenes."""

    tokens: Tensor  # [scene, token, feature]
    present: Tensor  # [scene, token]
    actions: Tensor  # [scene, action, feature]
    traits: Tensor  # [scene, action, trait]
    allowed: Tensor  # [scene, due, action]
    start: Tensor  # [scene, feature]
    answerable: Tensor  # [scene]: log-odds that the report holds the answer


class Network(nn.Module):
    def __init__(self, encoder: Any, *, with_relations: bool) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.embeddings.requires_grad_(False)
        hidden = encoder.config.hidden_size
        self.roles = nn.Embedding(len(Role) * 4, hidden)
        self.describe = nn.Sequential(
            nn.Linear(MARK_FEATURES, WIDTH), nn.GELU(), nn.LayerNorm(WIDTH), nn.Dropout(DROPOUT)
        )
        self.inject = nn.Linear(WIDTH, hidden, bias=False)
        # At first the encoder reads plain text.
        nn.init.zeros_(self.roles.weight)
        nn.init.zeros_(self.inject.weight)
        self.narrow = nn.Sequential(nn.Dropout(DROPOUT), nn.Linear(hidden, WIDTH), nn.LayerNorm(WIDTH))
        self.operand = nn.Sequential(
            nn.Linear((SPANS + 1) * WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.LayerNorm(WIDTH)
        )
        self.forms = nn.Embedding(FORMS, WIDTH)
        self.fixed_actions = nn.Parameter(0.7 * torch.randn(FIRST_OPERAND, WIDTH))
        nn.init.normal_(self.forms.weight, std=0.1)
        self.value = nn.Linear(VALUE_FEATURES, WIDTH, bias=False)
        self.begin = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.Tanh())
        self.answerable = nn.Sequential(nn.Linear(3 * WIDTH, POINTER_WIDTH), nn.GELU(), nn.Linear(POINTER_WIDTH, 1))
        self.writer = Writer(with_relations=with_relations)

    def read(self, scenes: Sequence[Scene]) -> Reading:
        def padded(rows: Iterable[Any], value: float = 0, dtype: torch.dtype | None = None) -> Tensor:
            return pad_sequence([torch.as_tensor(row, dtype=dtype) for row in rows], True, value)

        filler = (0, -max(len(scene.ids) for scene in scenes) % LENGTH_STEP)
        ids, roles, matches, present = (
            nn.functional.pad(padded(rows), filler)
            for rows in zip(*((s.ids, s.roles, s.matches, [True] * len(s.ids)) for s in scenes), strict=True)
        )
        count = max(1, *(len(scene.marks) for scene in scenes))
        spans = np.zeros((len(scenes), SPANS, count, ids.shape[1]), dtype=np.float32)
        features = np.zeros((len(scenes), count, MARK_FEATURES), dtype=np.float32)
        for row, scene in enumerate(scenes):
            spans[row, :, : len(scene.marks), : len(scene.ids)] = scene.pooling()
            for at, mark in enumerate(scene.marks):
                features[row, at] = mark.features
        pooling = torch.from_numpy(spans)
        described = self.describe(torch.from_numpy(features))
        words = self.encoder.get_input_embeddings()(ids)
        if self.training:
            words = words * (torch.rand(*ids.shape, 1) >= WORD_DROPOUT)
        inputs = words + INPUT_SCALE * self.roles(4 * roles + matches)
        inputs = inputs + INPUT_SCALE**2 * pooling[:, 0].mT @ self.inject(described)
        segments = (roles >= Role.CAPTION).long() * (self.encoder.config.type_vocab_size > 1)
        states = self.encoder(inputs_embeds=inputs, attention_mask=present, token_type_ids=segments).last_hidden_state
        tokens = self.narrow(states)

        marks = self.operand(torch.cat([*(pooling @ tokens[:, None]).unbind(1), described], -1))
        pointers = padded((np.reshape(scene.pointers, (-1, 2)) for scene in scenes), dtype=torch.long)
        operands = marks.take_along_dim(pointers[..., :1], 1) + self.forms(pointers[..., 1])
        fixed = [NO_TRAITS] * FIRST_CONSTANT + [c.traits() for c in CONSTANT_OPERANDS] + [NO_TRAITS] * MAX_STEPS
        traits = padded((fixed + [o.traits() for o in scene.choices.operands] for scene in scenes), torch.nan)
        actions = torch.cat([self.fixed_actions.expand(len(scenes), -1, -1), operands], 1)
        in_question = (present & (roles == Role.QUESTION))[..., None]
        strongest = marks.masked_fill(pooling[:, 0].sum(-1, keepdim=True) == 0, -3).amax(1)
        summary = torch.cat([tokens[:, 0], (tokens * in_question).sum(1) / in_question.sum(1), strongest], -1)
        return Reading(
            tokens=tokens,
            present=present,
            actions=actions + self.value(value_features(traits)),
            traits=traits,
            allowed=padded(np.array(scene.choices.allowed()).T for scene in scenes).mT,
            start=self.begin(summary),
            answerable=self.answerable(summary)[:, 0],
        )

    def next_actions(self, reading: Reading, owners: Sequence[int], drafts: Sequence[Draft], last: int = 0) -> Tensor:
        """Log-probabilities after each prefix of each draft, or after the `last` longest: [draft, prefix, action]."""
        own = Reading(*(tensor[list(owners)] for tensor in reading))
        steps = torch.tensor(
            [
                [step.traits() for step in draft.steps] + [NO_TRAITS] * (MAX_STEPS - len(draft.steps))
                for draft in drafts
            ],
        )
        actions = own.actions + nn.functional.pad(
            self.value(value_features(steps)), (0, 0, FIRST_STEP, own.actions.shape[1] - FIRST_OPERAND)
        )
        traits = own.traits.slice_scatter(steps, 1, FIRST_STEP, FIRST_OPERAND)
        prefixes = pad_sequence([torch.tensor(_prefixes(draft)) for draft in drafts], batch_first=True)
        scores: Tensor = self.writer(own._replace(actions=actions, traits=traits), prefixes, slice(-last, None))
        return scores


class Writer(nn.Module):
    def __init__(self, *, with_relations: bool) -> None:
        super().__init__()
        self.dues = nn.Embedding(len(Due), WIDTH)
        self.memory = nn.GRU(3 * WIDTH, WIDTH, batch_first=True)
        self.look = nn.Linear(WIDTH, WIDTH)
        self.intend = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.GELU(), nn.Dropout(DROPOUT))
        self.query = nn.Linear(WIDTH, POINTER_WIDTH + WIDTH)
        nn.init.zeros_(self.query.weight)
        self.key = nn.Linear(WIDTH, POINTER_WIDTH, bias=False)
        self.relate = nn.Linear(RECALLED * RELATIONS, POINTER_WIDTH, bias=False) if with_relations else None
        self.score = nn.Linear(POINTER_WIDTH, 1, bias=False)

    def forward(self, reading: Reading, prefixes: Tensor, wanted: slice) -> Tensor:
        due, finished, previous, result = prefixes[..., :4].unbind(-1)  # each [draft, prefix]
        heard = [reading.actions.take_along_dim(action[..., None], 1) for action in (previous, result)]
        states = self.memory(torch.cat([*heard, self.dues(due)], -1), reading.start[None])[0][:, wanted]
        due, finished, recalled = due[:, wanted], finished[:, wanted], prefixes[:, wanted, 4:]
        context = nn.functional.scaled_dot_product_attention(
            self.look(states), reading.tokens, reading.tokens, reading.present[:, None]
        )
        intent = self.intend(torch.cat([states, context, reading.start[:, None].expand_as(states)], -1))
        query, likeness = self.query(intent).split([POINTER_WIDTH, WIDTH], -1)
        fit = query[:, :, None] + self.key(reading.actions)[:, None]  # [draft, prefix, action, feature]
        if self.relate is not None:
            earlier = reading.traits[torch.arange(len(due))[:, None, None], recalled]  # [draft, prefix, 3, trait]
            fit = fit + self.relate(relations(earlier[:, :, None], reading.traits[:, None, :, None]).flatten(-2))
        scores: Tensor = self.score(fit.relu())[..., 0] + likeness @ reading.actions.mT / WIDTH**0.5
        action = torch.arange(scores.shape[-1])
        unwritten = (action >= FIRST_STEP + finished[..., None]) & (action < FIRST_OPERAND)
        allowed = reading.allowed.take_along_dim(due[..., None], 1) & ~unwritten
        return scores.masked_fill(~allowed, -torch.inf).log_softmax(-1)


def _prefixes(draft: Draft) -> list[list[int]]:
    """For each: what is due, the steps finished, the last action, the step that it finished, the last operands.

    Action 0 stands for none, as nothing follows a stop.
    """
    rows, recalled = [], [0] * RECALLED
    for at, (due, finished) in enumerate(zip(draft.dues, draft.finished, strict=True)):
        previous = draft.actions[at - 1] if at else 0
        if previous >= FIRST_CONSTANT:
            recalled = [previous, *recalled[:-1]]
        result = FIRST_STEP + finished - 1 if at and finished > draft.finished[at - 1] else 0
        rows.append([int(due), finished, previous, result, *recalled])
    return rows
