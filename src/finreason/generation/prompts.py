"""The text and the token ids of each turn, and the replies that come back."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from pydantic import BaseModel
lazy from transformers import AutoTokenizer

from finreason.config import ModelRef, Target
from finreason.data.schema import Evidenced, Gold
from finreason.models.hub import load_pretrained
from finreason.program.parse_reply import write_answer
lazy from finreason.models.chat import Chat


class Reply(BaseModel):
    id: str
    text: str
    tokens: int | None  # None where a hosted model's server does not count them
    evidence_lines_cut: int


class Pair(BaseModel):
    """A turn and a wrong reply of the model. The gold program is preferred to `rejected`."""

    conversation: str
    turn: int
    rejected: str


def user_message(evidence: Iterable[str], question: str) -> str:
    return "\n".join([*evidence, f"Q: {question}"])


def gold_reply(gold: Gold, target: Target) -> str:
    return gold.program if target == "program" else write_answer(gold.answer)


class Message(NamedTuple):
    text: str
    lines_cut: int


class Prompter:
    def __init__(
        self, model: ModelRef, instructions: str, max_evidence_tokens: int, target: Target = "program"
    ) -> None:
        self.chat = Chat(load_pretrained(AutoTokenizer, model), instructions)
        self.target = target
        self._max_evidence_tokens = max_evidence_tokens

    def messages(self, conversation: Evidenced) -> list[Message]:
        return list(map(self.message, conversation.evidence, conversation.questions, strict=True))

    def message(self, lines: list[str], question: str) -> Message:
        """A turn's new evidence and its question. Only evidence is ever shortened, from its end."""
        totals = accumulate(len(self.chat.encode(line)) + 1 for line in lines)
        kept = sum(total <= self._max_evidence_tokens for total in totals)
        return Message(user_message(lines[:kept], question), len(lines) - kept)

    def reply(self, name: str, message: Message, generated: list[int]) -> Reply:
        text = self.chat.decode(generated)
        return Reply(id=name, text=text, tokens=len(generated), evidence_lines_cut=message.lines_cut)

    def gold_chats(self, conversation: Evidenced) -> Iterator[tuple[list[str], str]]:
        """Each turn's chat on gold history, and its gold reply."""
        turns: list[str] = []
        for message, gold in zip(self.messages(conversation), conversation.gold, strict=True):
            reply = gold_reply(gold, self.target)
            yield [*turns, message.text], reply
            turns += [message.text, reply]

    def gold_turns(self, conversation: Evidenced) -> Iterator[tuple[list[int], list[int]]]:
        """The same as token ids."""
        for turns, reply in self.gold_chats(conversation):
            yield self.chat.prompt(turns), self.chat.reply(turns, reply)
