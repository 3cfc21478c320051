"""Why a question gets no number."""

from enum import Enum, auto


class Cause(Enum):
    UNPARSED = auto()  # the rules did not understand the question
    NO_ROW = auto()
    NO_PERIOD = auto()
    AMBIGUOUS = auto()
    IMPOSSIBLE = auto()  # the numbers are there, and the calculation has no sense


class NotFound(Exception):
    """The message is for the user. With `is_final`, the rules understood the question, and no model is asked."""

    def __init__(self, message: str, cause: Cause = Cause.UNPARSED, *, is_final: bool = False) -> None:
        super().__init__(message)
        self.cause = cause
        self.is_final = is_final or cause in (Cause.AMBIGUOUS, Cause.IMPOSSIBLE)
