"""An answer as a few lines of text."""

import re

from finreason.answering.answers import Answer, Source
from finreason.program.syntax import TABLE_OPERATIONS, Program, literals, parse, read_number, reference

UNSURE = 0.5
_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "exp": "^", "greater": ">"}
_ASKS_FOR_SHARE = re.compile(r"percent|%|\brate|share of|portion|margin|grow|return", re.IGNORECASE)


def display(answer: Answer) -> str:
    if answer.value is None or answer.program is None:
        return f"  {answer.note}"
    program = parse(answer.program)
    headline = answer.value if isinstance(answer.value, str) else _plain(answer.value)
    if isinstance(answer.value, float) and _is_share(answer.question, program):
        headline += f" ({answer.value:.2%})"
    if answer.confidence is not None:
        headline += f"    confidence {min(answer.confidence, 0.99):.0%}"
        headline += ": a guess, more likely wrong than right" if answer.confidence < UNSURE else ""
    width = max((len(source.number) for source in answer.sources), default=0)
    lines = [headline, *([] if isinstance(program, str) else [f"= {_formula(program)}"])]
    lines += [f"  {source.number:>{width}}  {_place(source)}" for source in answer.sources]
    return "\n".join(f"  {line}" for line in lines)


def _plain(value: float) -> str:
    return f"{value + 0:,.5f}".rstrip("0").removesuffix(".")


def _is_share(question: str, program: Program) -> bool:
    if (numbers := literals(program)) and all(number.endswith("%") for number in numbers):
        return isinstance(program, str) or all(step.operation in ("add", "subtract") for step in program)
    return not isinstance(program, str) and program[-1].operation == "divide" and bool(_ASKS_FOR_SHARE.search(question))


def _formula(program: Program) -> str:
    written: list[str] = []

    def operand(argument: str) -> str:
        if (earlier := reference(argument)) is not None:
            return f"({written[earlier]})"
        text = _plain(read_number(argument)) if argument.startswith("const_") else argument
        return f"({text})" if text.startswith("-") else text

    for step in () if isinstance(program, str) else program:
        if step.operation in TABLE_OPERATIONS:
            written.append(f'{step.operation.removeprefix("table_")} of the row "{step.first}"')
        else:
            written.append(f"{operand(step.first)} {_SIGNS[step.operation]} {operand(step.second)}")
    return written[-1]


def _place(source: Source) -> str:
    if source.sentence is not None:
        return f'sentence "{source.sentence}"'
    if source.row is None:
        return "from a question"
    column = f', column "{source.column}"' if source.column else ""
    return f'row "{source.row}"{column}' + (f", in {source.scale}" if source.scale else "")
