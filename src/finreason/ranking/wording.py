"""The text that a ranker reads. It takes nothing from gold, and nothing of one candidate into another."""

import re
from string import ascii_lowercase

from finreason.data.evidence.facts import Fact
from finreason.data.evidence.render import fact_lines, full_report
from finreason.program.execute import Value
from finreason.program.syntax import size_of
from finreason.ranking.records import Candidate, Question
from finreason.ranking.settings import Reading

LABEL_WORDS = 4
_OPERAND = re.compile(r"(?<=[( ])-?(?:\d+(?:\.\d*)?|\.\d+)%?(?=[,)]|$)")


def evidence_lines(question: Question, reading: Reading) -> list[str]:
    return fact_lines(question.facts) if reading.evidence == "selected" else full_report(question.report, 1)[0]


def candidate_text(question: Question, candidate: Candidate, reading: Reading) -> str:
    program = candidate.program
    if reading.evidence == "selected" and not program.startswith("table_"):
        program = _with_sources(program, question.facts)
    return f"{program} = {_shown(candidate.value)}"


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


def _shown(value: Value) -> str:
    return value if isinstance(value, str) else f"{value:.5f}".rstrip("0").rstrip(".")
