"""What the tests of `ask` share."""

from finreason.api import Model
from finreason.documents.fiscal import INSTANT
from finreason.documents.reader import read_document

MODEL = Model()


def facts(path, **options):
    return [(item, fact) for item in read_document(path, **options).items for fact in item.facts]


def cells(path, **options):
    """Each number with its name and period. A year's last day counts as the year."""
    document = read_document(path, **options)

    def name(period):
        closes_a_year = period.months == INSTANT and document.calendar.part_of(period.end) == 12
        return document.calendar.name(period._replace(months=12) if closes_a_year else period)

    return [
        (item.label(), fact.period and name(fact.period), fact.number) for item in document.items for fact in item.facts
    ]


def last_answer(path, questions, model=MODEL):
    """`//` sets a question apart from its follow-ups."""
    dialogue = model.open(path, preload=False)
    return [dialogue.ask(question) for question in questions.split(" // ")][-1]
