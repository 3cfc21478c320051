"""Reads a program from a reply. It tidies notation and never repairs a calculation."""

import re
from typing import Literal, NamedTuple

from finreason.program.replies.notation import AMOUNT, ANSWER_LABEL, CALCULATION_LABEL, OPERATOR, literal, plain
from finreason.program.syntax import (
    ARITHMETIC,
    END,
    TABLE_OPERATIONS,
    InvalidProgram,
    Program,
    UnresolvedReference,
    parse,
    to_tokens,
)

Fault = Literal["nested_call", "wrong_format", "unresolved_reference"]

_FLAGS = re.IGNORECASE
_OPERAND = re.compile(rf"{AMOUNT}|#\d+|const_\w+", _FLAGS)
# A formula in words, such as `subtract(a, b)`, is prose.
_START = re.compile(
    rf"\b(?:(?:{'|'.join(ARITHMETIC)}) ?\((?=\s*(?:[-+$€£#.(\d]|const_|\w+ ?\())|(?:{'|'.join(TABLE_OPERATIONS)}) ?\()",
    _FLAGS,
)
_CALL = re.compile(rf"(\w+) ?\(([^()]*)\)(?: *[=≈] *{AMOUNT})?", _FLAGS)
_NEXT_CALL = re.compile(
    r"[\s,;.]*(?:(?:and |then |[-*] |\d+[.)] |step \d+: |#\d+ ?[=:] ?)\s*)*"
    rf"(?=[a-z_]+\(|(?:{'|'.join(ARITHMETIC + TABLE_OPERATIONS)}) \()",
    _FLAGS,
)
_NESTED = re.compile(r"\w+ ?\([^()]*[a-z] ?\(", _FLAGS)
_INSIDE_A_CALL = re.compile(r"[a-z]\([^()]*\Z", _FLAGS)
_AFTER_ARITHMETIC = re.compile(r"[\d)%] *[-+*/,\u00d7÷][ (]*\Z")
_LONE_NUMBER = re.compile(rf"({AMOUNT}|const_\w+)\.? *(?:\n|\Z)", _FLAGS)
_LEADING_NUMBER = re.compile(rf"({AMOUNT})(?!{OPERATOR})[.,;]? +\(?[a-z]", _FLAGS)


class Calculation(NamedTuple):
    text: str  # the tidied steps, or nothing where there is no clear list of them
    program: Program | None
    fault: Fault | None

    @property
    def tokens(self) -> list[str]:
        """As a submission. A fault gives the empty program: the reply may quote the report."""
        return [END] if self.program is None else to_tokens(self.program)


def read_calculation(reply: str, *, bare_number: bool) -> Calculation:
    """The first run of calls after any `Calculation:` label, or else a number that opens the reply."""
    labelled = CALCULATION_LABEL.split(plain(reply), maxsplit=1)[-1]
    section = next((part.strip() for part in ANSWER_LABEL.split(labelled) if part.strip()), "")
    number = _LONE_NUMBER.match(section)
    if not number and (start := _START.search(section)):
        return _read_calls(section, start.start())
    number = number or _LEADING_NUMBER.match(section)
    return _parsed(_operand(number[1])) if number and bare_number else _faulty("wrong_format")


def _read_calls(text: str, position: int) -> Calculation:
    before = text[:position].rpartition("\n")[2]
    if _INSIDE_A_CALL.search(before):
        return _faulty("nested_call")
    if _AFTER_ARITHMETIC.search(before):
        return _faulty("wrong_format")
    steps = []
    while call := _CALL.match(text, position):
        operation = call[1].lower()
        steps.append(f"{operation}({', '.join(_arguments(operation, call[2]))})")
        following = _NEXT_CALL.match(text, call.end())
        if not following:
            goes_on = re.match(OPERATOR, text[call.end() :].lstrip(")"), _FLAGS)
            return _faulty("wrong_format") if goes_on else _parsed(", ".join(steps))
        position = following.end()
    return _faulty("nested_call" if _NESTED.match(text, position) else "wrong_format")


def _arguments(operation: str, text: str) -> list[str]:
    """Where a comma could also part thousands, the one with a space after it parts the arguments."""
    text = " ".join(text.split())
    commas = [found.start() for found in re.finditer(", " if ", " in text else ",", text)]
    splits = [(text[:at].strip(), text[at + 1 :].strip()) for at in commas]
    if operation in TABLE_OPERATIONS:
        return [splits[-1][0].strip("\"'"), splits[-1][1].lower()] if splits else [text]
    readable = [pair for pair in splits if all(map(_OPERAND.fullmatch, pair))]
    # Left without a space, anything else does not parse.
    return list(map(_operand, readable[0])) if len(readable) == 1 else [text.replace(" ", "")]


def _operand(text: str) -> str:
    return text.lower() if text[0] in "#cC" else literal(text)


def _parsed(text: str) -> Calculation:
    try:
        return Calculation(text, parse(text), None)
    except UnresolvedReference:
        return Calculation(text, None, "unresolved_reference")
    except InvalidProgram:
        return Calculation(text, None, "wrong_format")


def _faulty(fault: Fault) -> Calculation:
    return Calculation("", None, fault)
