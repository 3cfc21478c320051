"""Turns a conversation into the token ids that a model reads."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from finreason.data.evidence.records import Evidenced
from finreason.dialogue.settings import Target
from finreason.dialogue.wording import gold_reply, user_message
from finreason.files import read_text
from finreason.modeling.chat import Chat
from finreason.modeling.settings import Pretrained
from finreason.modeling.tokenizer import load_tokenizer


class Message(NamedTuple):
    text: str
    lines_cut: int


class Prompter:
    def __init__(
        self, model: Pretrained, instructions: Path, max_evidence_tokens: int, target: Target = "program"
    ) -> None:
        self.chat = Chat(load_tokenizer(model), read_text(instructions))
        self.target = target
        self._max_evidence_tokens = max_evidence_tokens

    def messages(self, conversation: Evidenced) -> list[Message]:
        """Each turn's new evidence and its question. Only evidence is ever shortened, from its end."""
        messages = []
        for lines, question in zip(conversation.evidence, conversation.questions, strict=True):
            totals = accumulate(len(self.chat.encode(line)) + 1 for line in lines)
            kept = sum(total <= self._max_evidence_tokens for total in totals)
            messages.append(Message(user_message(lines[:kept], question), len(lines) - kept))
        return messages

    def gold_turns(self, conversation: Evidenced) -> Iterator[tuple[list[int], list[int]]]:
        """Each turn's prompt on gold history, and its gold reply."""
        history: list[int] = []
        for message, gold in zip(self.messages(conversation), conversation.gold, strict=True):
            prompt, reply = self.chat.ask(history, message.text), self.chat.reply(gold_reply(gold, self.target))
            yield prompt, reply
            history = prompt + reply
