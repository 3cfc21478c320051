"""A model's reply, and the one rule that reads a program from it. Needs no model."""

import re

from pydantic import BaseModel

from finreason.program.syntax import END, InvalidProgram, parse, to_tokens

_LABEL = re.compile(r"\A\s*calculation:", re.IGNORECASE)


class Reply(BaseModel):
    id: str
    text: str
    tokens: int
    evidence_lines_cut: int


class Pair(BaseModel):
    """A turn that the model got wrong. The gold program is preferred to `rejected`."""

    conversation: str
    turn: int
    rejected: str


def submission_tokens(text: str) -> list[str]:
    """The reply's first line, less any `Calculation:` label, as a submission.

    A reply that does not parse becomes the empty program. It may quote the report, which must not
    reach published files.
    """
    first_line = _LABEL.sub("", text).strip().partition("\n")[0]
    try:
        return to_tokens(parse(first_line))
    except InvalidProgram:
        return [END]
