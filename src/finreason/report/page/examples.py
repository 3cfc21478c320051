"""An example of each kind of error. These hold a dataset's text, so no published page has them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

from finreason.data.records import Conversation
from finreason.report.verdicts import ErrorKind, TurnVerdict


class Example(NamedTuple):
    kind: str
    cases: int
    id: str
    table: list[list[str]]
    turns: list[tuple[str, str]]  # questions and replies, up to the wrong one
    gold: str


def examples_of(
    conversations: Sequence[Conversation], replies: Mapping[str, str], verdicts: Sequence[TurnVerdict]
) -> list[Example]:
    """The first of each kind that occurs."""
    places = {c.turn_id(turn): (c, turn) for c in conversations for turn in range(len(c.questions))}
    examples = []
    for kind in get_args(ErrorKind):
        if wrong := [verdict.id for verdict in verdicts if verdict.error == kind]:
            own, last = places[wrong[0]]
            turns = [(own.questions[turn], replies[own.turn_id(turn)]) for turn in range(last + 1)]
            examples.append(Example(kind, len(wrong), wrong[0], own.report.table, turns, own.gold[last].program))
    return examples
