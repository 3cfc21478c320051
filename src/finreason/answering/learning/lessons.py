"""Labelled turns on gold history, and spoiled ones whose answer the report does not hold."""

import random
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from finreason.answering.programs.terms import Term, Turn, from_program
from finreason.answering.reading.features import Matrix, fact_features, question_features
from finreason.answering.reading.normal_form import normal_sentence
from finreason.answering.reading.page import Page
from finreason.data.evidence.facts import years_in
from finreason.data.records import Conversation, Report
from finreason.program.syntax import parse, size_of


class Lesson(NamedTuple):
    source: Conversation
    page: Page
    question: str
    history: list[Turn]
    features: Matrix
    gold: Term | None  # None where the report does not hold the answer

    def needed(self) -> list[bool]:
        """For each fact, whether the turn must point at it. An earlier calculation's operands it need not."""
        earlier = {turn.term for turn in self.history if not turn.term.is_number}

        def new_leaves(term: Term) -> list[Term]:
            if term in earlier:
                return []
            return [leaf for part in term.parts for leaf in new_leaves(part)] if term.parts else [term]

        leaves = new_leaves(self.gold) if self.gold else []
        sizes = {size_of(leaf.text) for leaf in leaves if leaf.is_number}
        rows = {leaf.row for leaf in leaves}
        return [
            size in sizes or (fact.in_table and self.page.rows[fact.line][0] in rows)
            for fact, size in zip(self.page.facts, self.page.sizes, strict=True)
        ]


def lessons_of(conversation: Conversation) -> Iterator[Lesson]:
    page = Page([conversation.report])
    questions = [normal_sentence(question) for question in conversation.questions]
    history: list[Turn] = []
    for question, matches, gold in zip(questions, question_features(page, questions), conversation.gold, strict=True):
        term = from_program(parse(gold.program), conversation.report.table)
        yield Lesson(conversation, page, question, history, fact_features(page, matches, history), term)
        history = [*history, Turn(question, term)]


def spoiled(lessons: Sequence[Lesson], share: float, seed: int) -> list[Lesson]:
    """Unanswerable lessons, `share` as many: the needed lines are gone, or the year or the subject is another."""
    chance = random.Random(seed)
    found: list[Lesson] = []
    for lesson in chance.sample(lessons, len(lessons)):
        if len(found) >= share * len(lessons):
            break
        known = {size_of(leaf.text) for turn in lesson.history for leaf in turn.term.leaves() if leaf.is_number}
        page, question = lesson.page, lesson.question
        new = [at for at, needed in enumerate(lesson.needed()) if needed and page.sizes[at] not in known]
        if not new:
            continue
        way, other = chance.random(), chance.choice(lessons)
        if way < 0.3 and years_in(question):
            question = _in_other_years(question, {fact.year for fact in page.facts if fact.year}, chance)
        elif way < 0.55 and not other.history and other.source.report.page != lesson.source.report.page:
            # With this page's years, so that only the subject gives it away.
            question = _shifted(other.question, page.typical_year - other.page.typical_year)
        else:
            page = Page([_without(lesson.source.report, page, new)])
        matches = question_features(page, [*(turn.question for turn in lesson.history), question])[-1]
        features = fact_features(page, matches, lesson.history)
        found.append(Lesson(lesson.source, page, question, lesson.history, features, None))
    return found


def _in_other_years(question: str, covered: set[int], chance: random.Random) -> str:
    """Just past the years that the page has figures for."""
    asked = years_in(question)
    span = [*covered, *asked]
    later, earlier = max(span) + 1 - max(asked), min(span) - 1 - min(asked)
    return _shifted(question, later + chance.randrange(3) if chance.random() < 0.5 else earlier - chance.randrange(3))


def _shifted(question: str, years: int) -> str:
    return re.sub(r"\b\d{4}\b", lambda match: str(int(match[0]) + years * bool(years_in(match[0]))), question)


def _without(report: Report, page: Page, facts: list[int]) -> Report:
    gone = {(page.facts[at].in_table, page.facts[at].line) for at in facts}
    after = len(report.pre_text)
    return Report(
        page=report.page,
        pre_text=[sentence for at, sentence in enumerate(report.pre_text) if (False, at) not in gone],
        table=[row for at, row in enumerate(report.table) if (True, at) not in gone],
        post_text=[sentence for at, sentence in enumerate(report.post_text, after) if (False, at) not in gone],
    )
