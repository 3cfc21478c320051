"""The text of a turn, for local and hosted models alike."""

from collections.abc import Iterable

from finreason.data.records import Gold
from finreason.dialogue.settings import Target
from finreason.program.replies.answer import write_answer


def user_message(evidence: Iterable[str], question: str) -> str:
    return "\n".join([*evidence, f"Q: {question}"])


def gold_reply(gold: Gold, target: Target) -> str:
    return gold.program if target == "program" else write_answer(gold.answer)
