"""Finds the turns that a model gets wrong."""

from collections.abc import Iterable, Iterator

from finreason.data.records import Conversation
from finreason.dialogue.replies import Pair, Reply, submission_tokens
from finreason.program.judge import judge


def failures(conversations: Iterable[Conversation], answers: Iterable[list[Reply]]) -> Iterator[Pair]:
    """A program that reaches the right answer by another route is no failure."""
    for conversation, replies in zip(conversations, answers, strict=True):
        for turn, (reply, gold) in enumerate(zip(replies, conversation.gold, strict=True)):
            tokens = submission_tokens(reply.text)
            if not judge(tokens, gold.program, gold.answer, conversation.report.table, bare_number=True).execution:
                yield Pair(conversation=conversation.id, turn=turn, rejected=reply.text)
