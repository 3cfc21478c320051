"""A report of one or more tables, as facts in normal form whose rows and sentences are numbered through."""

import re
from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

from finreason.answering.reading.normal_form import normal_report
from finreason.data.evidence.facts import Fact, facts_of, years_in
from finreason.data.records import Report
from finreason.program.execute import execute
from finreason.program.syntax import InvalidProgram, Step, parse, size_of

CAPTION_WORDS = 18
_SCALE = re.compile(r"(thousand|000s)|(million)|(billion)")


def scale_of(text: str) -> int:
    """1 for thousands, 2 for millions, 3 for billions, and 0 where the text names none."""
    match = _SCALE.search(text)
    return match.lastindex or 0 if match else 0


class Page:
    def __init__(self, sections: Sequence[Report]) -> None:
        self.rows: list[list[str]] = []  # as written, like `sentences`
        self.sentences: list[str] = []
        self.headers: list[int] = []  # for each row, the first row of its table
        self.captions: dict[int, str] = {}  # by that first row
        self.facts: list[Fact] = []
        texts = []
        for section in sections:
            normal = normal_report(section)
            lead_in = " ".join(normal.pre_text[-2:]).rstrip(" .:").split()
            caption = self.captions[len(self.rows)] = " ".join(lead_in[-CAPTION_WORDS:])
            for fact in facts_of(normal):
                if fact.in_table:
                    fact = replace(fact, line=fact.line + len(self.rows), context=f"{caption} {fact.context}")
                else:
                    fact = replace(fact, line=fact.line + len(self.sentences))
                self.facts.append(fact)
            self.headers += [len(self.rows)] * len(section.table)
            self.rows += section.table
            self.sentences += section.pre_text + section.post_text
            texts += [*normal.pre_text, *map(" ".join, normal.table), *normal.post_text]
        self.text = "\n".join(texts)
        self.years = set(years_in(self.text))
        self.typical_year = median_low([fact.year for fact in self.facts if fact.year] or self.years or [2005])
        self.scales = [self._scale(fact) for fact in self.facts]
        self.sizes = [size_of(fact.literal) for fact in self.facts]
        self.lines = [2 * fact.line + fact.in_table for fact in self.facts]
        self.columns = [100 * self.headers[f.line] + f.position if f.in_table else -1 for f in self.facts]

    def can_aggregate(self, row: int) -> bool:
        """Whether a table operation that names this row would run, and on this row."""
        name = self.rows[row][0]
        if not name or any(later[:1] == [name] for later in self.rows[row + 1 :]):
            return False
        try:
            program = parse(f"table_average({name}, none)")
            execute(program, [self.rows[row]])
        except InvalidProgram:
            return False
        return program == (Step("table_average", name, "none"),)

    def _scale(self, fact: Fact) -> int:
        if fact.in_table:
            return scale_of(f"{fact.label} {fact.qualifier} {fact.context}")
        return scale_of(fact.qualifier.partition(" ")[0])
