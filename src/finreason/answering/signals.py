"""What confidence is worked out from."""

from typing import Literal

from pydantic import BaseModel

# A dataset's own question, or one invented on its page; either may be spoiled, so that the page holds no answer.
Kind = Literal["asked", "spoiled", "invented", "invented_spoiled"]


class Signals(BaseModel):
    support: float  # the probability of all programs with this result
    inherited: float  # the product of that over the earlier turns that the program builds on
    answerable: float  # the network's log-odds, at most those of such a turn
    unknown_year: bool  # the question names a year that the report does not
    unknown_words: float  # the share of the question's subject that the report does not mention


class Probe(BaseModel):
    id: str
    kind: Kind
    right: bool
    signals: Signals
