"""A small selector scores the facts, a pretrained encoder reads the best, and a recurrent decoder points at them.

Attribute names are the stored tensors' keys, and the order of the features is part of the stored format.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
lazy from transformers.optimization import get_linear_schedule_with_warmup

from finreason.config import Design
from finreason.models.onednn import LENGTH_STEP, accelerate_layers
from finreason.pointer.encoder import load_encoder
from finreason.pointer.features import FACT_FEATURES, Matrix
from finreason.pointer.grammar import (
    CONSTANT_OPERANDS,
    FIRST_CONSTANT,
    FIRST_OPERAND,
    FIRST_STEP,
    MAX_STEPS,
    OPERATIONS,
    GrammarState,
    Hypothesis,
    Place,
)
from finreason.pointer.inputs import FORMS, NUMBER_FEATURES, SPANS, EncodedExample, Role

SELECTOR_WIDTH = 128
SELECTOR_BATCH = 512
SELECTOR_EPOCHS = 4
SELECTOR_LEAST_STEPS = 300
SELECTOR_RATE = 4e-3

# The layout of `Operand.features`. What is unknown is NaN, which equals nothing.
TRAITS = len(Place._fields) + 4
NO_FEATURES = [math.nan] * TRAITS
VALUE_FEATURES = 7 + len(OPERATIONS)
RELATIONS = 21

WIDTH = 192
POINTER_WIDTH = 128
RECALLED = 3  # how many of the last operands the next one is compared with
DROPOUT = 0.1
WORD_DROPOUT = 0.05
# Word embeddings are small, and what is added to them must not drown them after a few steps.
INPUT_SCALE = 0.3


class Selector(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.Linear(FACT_FEATURES, SELECTOR_WIDTH),
            nn.GELU(),
            nn.Linear(SELECTOR_WIDTH, SELECTOR_WIDTH // 2),
            nn.GELU(),
            nn.Linear(SELECTOR_WIDTH // 2, 1),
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
    steps = max(SELECTOR_LEAST_STEPS, SELECTOR_EPOCHS * len(labels) // SELECTOR_BATCH)
    optimizer = torch.optim.AdamW(selector.parameters(), SELECTOR_RATE, weight_decay=0.1, fused=True)
    scheduler = get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    for batch in torch.randint(len(labels), (steps, SELECTOR_BATCH)):
        nn.functional.binary_cross_entropy_with_logits(selector(inputs[batch])[:, 0], labels[batch]).backward()
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
    return selector.requires_grad_(False)


def value_features(operand_features: Tensor) -> Tensor:
    """From [..., feature] to [..., feature]."""
    *_, percent, value, _, _, operation = operand_features.unbind(-1)
    size = value.abs()
    own = [_magnitude(value) / 4, value < 0, value == 0, size < 1, size < 0.01, value == value.round(), percent == 1]
    operations = operation[..., None] == torch.arange(len(OPERATIONS))
    return torch.cat([torch.stack(own, -1), operations], -1).nan_to_num(0)


def relations(earlier: Tensor, offered: Tensor) -> Tensor:
    """Between an operand that was pointed at and one on offer. Both are [..., feature], and broadcast."""
    line, column, year, order, scale, percent, *_ = (offered - earlier).unbind(-1)
    *_, value, first, second, _ = earlier.abs().unbind(-1)
    size = offered[..., len(Place._fields)].abs()
    ratio = (_magnitude(size) - _magnitude(value)).clamp(-4, 4)
    features = [
        *(line == 0, line == 2, line == -2, line % 2 == 0, column == 0, order.sign(), order.abs() == 1),
        *(year == 0, year == 1, year == -1, year.sign(), scale, scale == 0, percent == 0),
        *(size == value, size == first, size == second, ratio / 2, ratio.abs() / 2, ratio.sign(), ratio.abs() < 0.15),
    ]
    return torch.stack(features, -1).nan_to_num(0)


def _magnitude(value: Tensor) -> Tensor:
    return value.abs().clamp(1e-4, 1e12).log10()


class EncoderOutput(NamedTuple):
    """Of a batch of inputs."""

    tokens: Tensor  # [input, token, feature]
    present: Tensor  # [input, token]
    actions: Tensor  # [input, action, feature]
    operand_features: Tensor  # [input, action, feature]
    allowed: Tensor  # [input, due, action]
    start: Tensor  # [input, feature]
    answerable: Tensor  # [input]: log-odds that the report holds the answer


class Network(nn.Module):
    def __init__(self, encoder: Any, *, with_relations: bool) -> None:
        super().__init__()
        self.encoder = encoder
        encoder.embeddings.requires_grad_(False)
        hidden = encoder.config.hidden_size
        self.roles = nn.Embedding(len(Role) * 4, hidden)
        self.describe = nn.Sequential(
            nn.Linear(NUMBER_FEATURES, WIDTH), nn.GELU(), nn.LayerNorm(WIDTH), nn.Dropout(DROPOUT)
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
        self.writer = Decoder(with_relations=with_relations)

    def read(self, encodings: Sequence[EncodedExample]) -> EncoderOutput:
        def padded(rows: Iterable[Any], value: float = 0, dtype: torch.dtype | None = None) -> Tensor:
            return pad_sequence([torch.as_tensor(row, dtype=dtype) for row in rows], True, value)

        filler = (0, -max(len(encoded.ids) for encoded in encodings) % LENGTH_STEP)
        ids, roles, matches, present = (
            nn.functional.pad(padded(rows), filler)
            for rows in zip(*((s.ids, s.roles, s.matches, [True] * len(s.ids)) for s in encodings), strict=True)
        )
        count = max(1, *(len(encoded.number_tokens) for encoded in encodings))
        spans = np.zeros((len(encodings), SPANS, count, ids.shape[1]), dtype=np.float32)
        features = np.zeros((len(encodings), count, NUMBER_FEATURES), dtype=np.float32)
        for row, encoded in enumerate(encodings):
            spans[row, :, : len(encoded.number_tokens), : len(encoded.ids)] = encoded.pooling()
            for at, number_token in enumerate(encoded.number_tokens):
                features[row, at] = number_token.features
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

        number_tokens = self.operand(torch.cat([*(pooling @ tokens[:, None]).unbind(1), described], -1))
        pointers = padded((np.reshape(encoded.pointers, (-1, 2)) for encoded in encodings), dtype=torch.long)
        operands = number_tokens.take_along_dim(pointers[..., :1], 1) + self.forms(pointers[..., 1])
        fixed = (
            [NO_FEATURES] * FIRST_CONSTANT
            + [c.operand_features() for c in CONSTANT_OPERANDS]
            + [NO_FEATURES] * MAX_STEPS
        )
        operand_features = padded(
            (fixed + [o.operand_features() for o in encoded.choices.operands] for encoded in encodings), torch.nan
        )
        actions = torch.cat([self.fixed_actions.expand(len(encodings), -1, -1), operands], 1)
        in_question = (present & (roles == Role.QUESTION))[..., None]
        strongest = number_tokens.masked_fill(pooling[:, 0].sum(-1, keepdim=True) == 0, -3).amax(1)
        summary = torch.cat([tokens[:, 0], (tokens * in_question).sum(1) / in_question.sum(1), strongest], -1)
        return EncoderOutput(
            tokens=tokens,
            present=present,
            actions=actions + self.value(value_features(operand_features)),
            operand_features=operand_features,
            allowed=padded(np.array(encoded.choices.allowed()).T for encoded in encodings).mT,
            start=self.begin(summary),
            answerable=self.answerable(summary)[:, 0],
        )

    def next_actions(
        self, encoder_output: EncoderOutput, owners: Sequence[int], hypotheses: Sequence[Hypothesis], last: int = 0
    ) -> Tensor:
        """[hypothesis, prefix, action] log-probabilities, after each prefix or after the `last` longest."""
        own = EncoderOutput(*(tensor[list(owners)] for tensor in encoder_output))
        steps = torch.tensor(
            [
                [step.operand_features() for step in hypothesis.steps]
                + [NO_FEATURES] * (MAX_STEPS - len(hypothesis.steps))
                for hypothesis in hypotheses
            ],
        )
        actions = own.actions + nn.functional.pad(
            self.value(value_features(steps)), (0, 0, FIRST_STEP, own.actions.shape[1] - FIRST_OPERAND)
        )
        operand_features = own.operand_features.slice_scatter(steps, 1, FIRST_STEP, FIRST_OPERAND)
        prefixes = pad_sequence([torch.tensor(_prefixes(hypothesis)) for hypothesis in hypotheses], batch_first=True)
        scores: Tensor = self.writer(
            own._replace(actions=actions, operand_features=operand_features), prefixes, slice(-last, None)
        )
        return scores


class Decoder(nn.Module):
    def __init__(self, *, with_relations: bool) -> None:
        super().__init__()
        self.dues = nn.Embedding(len(GrammarState), WIDTH)
        self.memory = nn.GRU(3 * WIDTH, WIDTH, batch_first=True)
        self.look = nn.Linear(WIDTH, WIDTH)
        self.intend = nn.Sequential(nn.Linear(3 * WIDTH, WIDTH), nn.GELU(), nn.Dropout(DROPOUT))
        self.query = nn.Linear(WIDTH, POINTER_WIDTH + WIDTH)
        nn.init.zeros_(self.query.weight)
        self.key = nn.Linear(WIDTH, POINTER_WIDTH, bias=False)
        self.relate = nn.Linear(RECALLED * RELATIONS, POINTER_WIDTH, bias=False) if with_relations else None
        self.score = nn.Linear(POINTER_WIDTH, 1, bias=False)

    def forward(self, encoder_output: EncoderOutput, prefixes: Tensor, wanted: slice) -> Tensor:
        grammar_state, finished, previous, result = prefixes[..., :4].unbind(-1)  # each [hypothesis, prefix]
        heard = [encoder_output.actions.take_along_dim(action[..., None], 1) for action in (previous, result)]
        states = self.memory(torch.cat([*heard, self.dues(grammar_state)], -1), encoder_output.start[None])[0][
            :, wanted
        ]
        grammar_state, finished, recalled = grammar_state[:, wanted], finished[:, wanted], prefixes[:, wanted, 4:]
        context = nn.functional.scaled_dot_product_attention(
            self.look(states), encoder_output.tokens, encoder_output.tokens, encoder_output.present[:, None]
        )
        intent = self.intend(torch.cat([states, context, encoder_output.start[:, None].expand_as(states)], -1))
        query, likeness = self.query(intent).split([POINTER_WIDTH, WIDTH], -1)
        fit = query[:, :, None] + self.key(encoder_output.actions)[:, None]  # [hypothesis, prefix, action, feature]
        if self.relate is not None:
            earlier = encoder_output.operand_features[
                torch.arange(len(grammar_state))[:, None, None], recalled
            ]  # [hypothesis, prefix, 3, feature]
            fit = fit + self.relate(
                relations(earlier[:, :, None], encoder_output.operand_features[:, None, :, None]).flatten(-2)
            )
        scores: Tensor = self.score(fit.relu())[..., 0] + likeness @ encoder_output.actions.mT / WIDTH**0.5
        action = torch.arange(scores.shape[-1])
        unwritten = (action >= FIRST_STEP + finished[..., None]) & (action < FIRST_OPERAND)
        allowed = encoder_output.allowed.take_along_dim(grammar_state[..., None], 1) & ~unwritten
        return scores.masked_fill(~allowed, -torch.inf).log_softmax(-1)


def _prefixes(hypothesis: Hypothesis) -> list[list[int]]:
    """For each: what is due, the steps finished, the last action, the step that it finished, the last operands.

    Action 0 stands for none, as nothing follows a stop.
    """
    rows, recalled = [], [0] * RECALLED
    for at, (grammar_state, finished) in enumerate(zip(hypothesis.grammar_states, hypothesis.finished, strict=True)):
        previous = hypothesis.actions[at - 1] if at else 0
        if previous >= FIRST_CONSTANT:
            recalled = [previous, *recalled[:-1]]
        result = FIRST_STEP + finished - 1 if at and finished > hypothesis.finished[at - 1] else 0
        rows.append([int(grammar_state), finished, previous, result, *recalled])
    return rows


def new_network(design: Design, seed: int) -> Network:
    encoder = load_encoder(design.encoder, design.layers)
    torch.manual_seed(seed)
    network = Network(encoder, with_relations=design.without != "relations")
    accelerate_layers(encoder)
    return network.eval()
