"""From a conversation's replies to its submission and its verdicts."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from finreason.data.evidence.records import Evidenced
from finreason.program.judge import judge
from finreason.program.replies.answer import judge_answer, read_answer
from finreason.program.replies.calculation import read_calculation
from finreason.program.syntax import END, Program, parse
from finreason.report.diagnosis import Mistake, answer_error, calculation_error, operands
from finreason.report.verdicts import Prompt, TurnVerdict


class Reply(Protocol):
    text: str
    tokens: int | None
    evidence_lines_cut: int


def grade(
    conversation: Evidenced, replies: Sequence[Reply], prompt: Prompt, *, own_history: bool
) -> Iterator[tuple[list[str], TurnVerdict]]:
    bare_number = conversation.dataset == "convfinqa"
    shown: list[str] = []
    mistakes: list[Mistake] = []
    for turn, evidence, reply in zip(conversation.triples(), conversation.evidence, replies, strict=True):
        shown += [*evidence[: len(evidence) - reply.evidence_lines_cut], turn.question]
        gold = parse(turn.gold.program)
        verdict = TurnVerdict(
            id=turn.id, page=turn.report.page, tokens=reply.tokens, evidence_lines_cut=reply.evidence_lines_cut
        )
        if prompt != "calculation_only":
            verdict.stated = read_answer(reply.text)
            verdict.stated_right, verdict.stated_tolerated = judge_answer(verdict.stated, turn.gold.answer)
        if prompt == "final_answer":
            tokens = [*filter(None, [verdict.stated]), END]
            if not verdict.stated_right:
                verdict.error = answer_error(verdict.stated, turn, "\n".join(shown))
        else:
            calculation = read_calculation(reply.text, bare_number=bare_number)
            tokens = calculation.tokens
            verdict.execution, verdict.program = judge(
                tokens, turn.gold.program, turn.gold.answer, turn.report.table, bare_number=bare_number
            )
            verdict.steps, verdict.gold_steps = _length(calculation.program), _length(gold)
            if not verdict.execution:
                verdict.error = calculation_error(calculation, turn, "\n".join(shown), mistakes if own_history else [])
                mistakes.append(Mistake(operands(gold), operands(calculation.program)))
        yield tokens, verdict


def _length(program: Program | None) -> int | None:
    return None if program is None else 0 if isinstance(program, str) else len(program)
