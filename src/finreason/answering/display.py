"""An answer as the terminal shows it."""

from finreason.answering.answers import Answer, Source
from finreason.program.syntax import TABLE_OPERATIONS, Program, parse, read_number, reference

UNSURE = 0.5
MOST_SOURCES = 24

_SIGNS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "exp": "^", "greater": ">"}


def display(answer: Answer) -> str:
    if answer.value is None:
        return f"  {answer.note}"
    program = parse(answer.program) if answer.program else ""
    headline = answer.value if isinstance(answer.value, str) else _plain(answer.value)
    headline = headline.replace(",", "") if answer.is_year else headline
    if answer.is_share and isinstance(answer.value, float):
        headline += f" ({answer.value:.2%})"
    headline += f" {answer.scale.removesuffix('s')}" if answer.scale else ""
    headline += f"    by the {answer.answered_by}"
    if answer.confidence is not None:
        headline += f", confidence {min(answer.confidence, 0.99):.0%}"
        headline += ": a guess, more likely wrong than right" if answer.confidence < UNSURE else ""
    shown, rest = answer.sources[:MOST_SOURCES], len(answer.sources) - MOST_SOURCES
    width = max((len(source.number) for source in shown), default=0)
    lines = [headline, *(answer.definition.split("; ") if answer.definition else [])]
    lines += [] if isinstance(program, str) or rest > 0 else [f"= {_formula(program)}"]
    lines += [f"  {source.number:>{width}}  {_place(source)}" for source in shown]
    lines += [f"  and {rest:,} more, which --json lists"] if rest > 0 else []
    return "\n".join(f"  {line}" for line in (*lines, *filter(None, [answer.note])))


def _plain(value: float) -> str:
    return f"{value + 0:,.5f}".rstrip("0").removesuffix(".")


def _formula(program: Program) -> str:
    written: list[tuple[str, str]] = []

    def operand(argument: str, *, follows: str = "") -> str:
        """A run of additions and subtractions needs no brackets."""
        if (earlier := reference(argument)) is not None:
            operation, text = written[earlier]
            return text if {operation, follows} <= {"add", "subtract"} else f"({text})"
        text = _plain(read_number(argument)) if argument.startswith("const_") else argument
        return f"({text})" if text.startswith("-") else text

    for name, first, second in () if isinstance(program, str) else program:
        if name in TABLE_OPERATIONS:
            written.append((name, f'{name.removeprefix("table_")} of the row "{first}"'))
        else:
            written.append((name, f"{operand(first, follows=name)} {_SIGNS[name]} {operand(second)}"))
    return written[-1][1]


def _place(source: Source) -> str:
    if source.sentence is None and source.row is None:
        return "from a question"
    parts = [
        source.sheet and f'sheet "{source.sheet}"',
        source.page and f"page {source.page}",
        f'"{source.title}"' if source.title else source.table and f"table {source.table}",
        source.sentence and f'sentence "{source.sentence}"',
        source.row and f'row "{source.row}"',
        source.column and f'column "{source.column}"',
        source.scale and f"in {source.scale}",
    ]
    return ", ".join(part for part in parts if isinstance(part, str) and part)
