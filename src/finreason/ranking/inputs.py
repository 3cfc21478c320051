"""The text that a ranker reads, as one sequence. It takes nothing from gold.

The prefix sees only itself. Each candidate sees the prefix and itself, and takes the positions that
follow the prefix, so its score depends neither on its slot nor on the other candidates.
"""

import re
from collections.abc import Sequence
from itertools import accumulate
from string import ascii_lowercase
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoTokenizer

from finreason.config import ModelRef, RankerInput
from finreason.data.evidence import fact_lines, full_report
from finreason.data.facts import Fact
from finreason.errors import InputError
from finreason.models.fast_paths import context_length
from finreason.models.hub import load_pretrained
from finreason.program.execute import write_value
from finreason.program.syntax import size_of
from finreason.ranking.data import POOL_SIZE, Candidate, Pool, Question

LABEL_WORDS = 4
_OPERAND = re.compile(r"(?<=[( ])-?(?:\d+(?:\.\d*)?|\.\d+)%?(?=[,)]|$)")

PREFIX, FILLER = -1, -2
# oneDNN compiles a kernel for each length. Questions differ little in length, so a small step keeps those few.
FILLER_STEP = 8


def evidence_lines(question: Question, reading: RankerInput) -> list[str]:
    if reading.evidence == "none":
        return []
    return fact_lines(question.facts) if reading.evidence == "selected" else full_report(question.report, 1)[0]


def candidate_text(question: Question, candidate: Candidate, reading: RankerInput) -> str:
    program = candidate.program
    if reading.evidence == "selected" and not program.startswith("table_"):
        program = _with_sources(program, question.facts)
    return f"{program} = {write_value(candidate.value) if candidate.text is None else candidate.text}"


def _with_sources(program: str, facts: list[Fact]) -> str:
    """Follows each operand with its rank in the evidence as a letter, its label and its year; or with `?`.

    A small model is poor at matching the digits of a candidate to those of the evidence.
    """
    said: set[str] = set()

    def describe(operand: re.Match[str]) -> str:
        rank = next((at for at, fact in enumerate(facts) if size_of(fact.literal) == size_of(operand[0])), None)
        if rank is None:
            return f"{operand[0]} ?"
        fact = facts[rank]
        label = " ".join(fact.label.split()[:LABEL_WORDS] if fact.in_table else fact.label.split()[-LABEL_WORDS:])
        words = [operand[0], ascii_lowercase[rank].upper()]
        if operand[0] not in said:
            words += ["" if label in said else label, str(fact.year or "")]
        said.update((operand[0], label))
        return " ".join(filter(None, words))

    return _OPERAND.sub(describe, program)


class Packed(NamedTuple):
    ids: Tensor  # [token]
    positions: Tensor  # [token]
    segments: Tensor  # [token]: an encoder's two kinds of text; all 0 for a model that knows one
    owners: Tensor  # [token]: a candidate's slot, `PREFIX` or `FILLER`
    summaries: Tensor  # [candidate]: the token whose state is scored
    causal: bool
    lines_cut: int

    def visibility(self) -> Tensor:
        """[token, token]: whether the first may attend to the second."""
        seen = self.owners[..., None, :]
        visible = (seen == PREFIX) | (seen == self.owners[..., None])
        return visible.tril() if self.causal else visible

    def only(self, slot: int) -> Packed:
        """The prefix and one candidate."""
        kept = (self.owners == PREFIX) | (self.owners == slot)
        ids, positions, segments, owners = (row[kept] for row in self[:4])
        return Packed(ids, positions, segments, owners, kept.sum()[None] - 1, self.causal, self.lines_cut)


def padded(batch: Sequence[Packed], device: torch.device) -> Packed:
    """With [question] before every other dimension."""
    fillers = (0, 0, 0, FILLER, 0)
    rows = zip(*(packed[: len(fillers)] for packed in batch), strict=True)
    ids, positions, segments, owners, summaries = (
        pad_sequence(list(own), batch_first=True, padding_value=filler).to(device, non_blocking=True)
        for own, filler in zip(rows, fillers, strict=True)
    )
    return Packed(ids, positions, segments, owners, summaries, batch[0].causal, sum(own.lines_cut for own in batch))


class Packer:
    def __init__(self, model: ModelRef, reading: RankerInput) -> None:
        self.tokenizer = load_pretrained(AutoTokenizer, model)
        self._reading = reading
        config = load_pretrained(AutoConfig, model)
        self._causal = self.tokenizer.cls_token_id is None
        # The RoBERTa family counts positions from past its padding token.
        self._first_position = config.pad_token_id + 1 if "roberta" in config.model_type else 0
        self._second_segment = int(getattr(config, "type_vocab_size", 0) > 1)
        self._limit = context_length(config)

    def pack(self, question: Question, pool: Pool) -> Packed:
        """Only evidence is ever shortened, from its end."""
        lines = [self._encode(f"{line};\n") for line in evidence_lines(question, self._reading)]
        kept = sum(total <= self._reading.max_evidence_tokens for total in accumulate(map(len, lines)))
        evidence = [token for line in lines[:kept] for token in line]
        asked = self._encode(f"{question.questions[0]}\n")
        texts = [self._encode(candidate_text(question, candidate, self._reading)) for candidate in pool.candidates]
        packed = self._packed(asked, evidence, texts, len(lines) - kept)
        if packed.positions.max() >= self._limit:
            raise InputError(
                f"{question.id}: evidence, question and candidate exceed the {self._limit} tokens that "
                f"{self.tokenizer.name_or_path} reads; lower ranking.reading.max_evidence_tokens"
            )
        return packed

    def probe(self) -> Packed:
        """Candidates so short that whatever leaks from one reaches the next one's score."""
        texts = [self._encode(str(slot))[-1:] for slot in range(POOL_SIZE)]
        return self._packed(self._encode("which?"), self._encode("a list"), texts, 0)

    def _packed(self, asked: list[int], evidence: list[int], texts: list[list[int]], lines_cut: int) -> Packed:
        lay_out = self._for_causal_model if self._causal else self._for_encoder
        prefix, candidates = lay_out(asked, evidence, texts)
        tokens = [(*token, PREFIX) for token in prefix]
        tokens += [(*token, slot) for slot, candidate in enumerate(candidates) for token in candidate]
        ends = list(accumulate(map(len, candidates), initial=len(prefix)))[1:]
        ids, positions, segments, owners = torch.tensor(tokens + [(0, 0, 0, FILLER)] * (-len(tokens) % FILLER_STEP)).T
        summaries = torch.tensor(ends) - 1
        return Packed(ids, positions + self._first_position, segments, owners, summaries, self._causal, lines_cut)

    def _for_causal_model(
        self, asked: list[int], evidence: list[int], texts: list[list[int]]
    ) -> tuple[list[_Token], list[list[_Token]]]:
        start, end = self.tokenizer.bos_token_id, self.tokenizer.eos_token_id
        prefix = [*([] if start is None else [start]), *evidence, *asked]
        return _placed(prefix, 0, 0), [_placed([*text, end], len(prefix), 0) for text in texts]

    def _for_encoder(
        self, asked: list[int], evidence: list[int], texts: list[list[int]]
    ) -> tuple[list[_Token], list[list[_Token]]]:
        """Each candidate gets a classification token of its own, at the position where the model expects one."""
        summary, separator = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        prefix = _placed([summary, *asked, separator], 0, 0)
        prefix += _placed([*evidence, separator], len(prefix), self._second_segment)
        return prefix, [_placed(text, len(prefix), self._second_segment) + prefix[:1] for text in texts]

    def _encode(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))


# Id, position and segment.
_Token = tuple[int, int, int]


def _placed(ids: list[int], start: int, segment: int) -> list[_Token]:
    return [(token, position, segment) for position, token in enumerate(ids, start)]
