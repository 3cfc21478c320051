"""What goes between the steps of the dialogue study."""

from pydantic import BaseModel


class Reply(BaseModel):
    id: str
    text: str
    tokens: int | None  # None where a hosted model's server does not count them
    evidence_lines_cut: int


class Pair(BaseModel):
    """A turn that the model got wrong. The gold program is preferred to `rejected`."""

    conversation: str
    turn: int
    rejected: str
