"""Finds the turns that a model gets wrong, for preference training."""

from collections.abc import Iterable, Iterator

from finreason.data.schema import Conversation
from finreason.generation.prompts import Pair, Reply
from finreason.program.judge import judge
from finreason.program.parse_reply import read_calculation


def failures(conversations: Iterable[Conversation], answers: Iterable[list[Reply]]) -> Iterator[Pair]:
    """A program that reaches the right answer by another route is no failure."""
    for conversation, replies in zip(conversations, answers, strict=True):
        for turn, (reply, gold) in enumerate(zip(replies, conversation.gold, strict=True)):
            tokens = read_calculation(reply.text, bare_number=True).tokens
            if not judge(tokens, gold.program, gold.answer, conversation.report.table, bare_number=True).execution:
                yield Pair(conversation=conversation.id, turn=turn, rejected=reply.text)
