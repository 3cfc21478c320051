"""A conversation with what a model may read at each turn."""

from finreason.data.records import Conversation


class Evidenced(Conversation):
    evidence: list[list[str]]  # for each turn, the lines that it adds
