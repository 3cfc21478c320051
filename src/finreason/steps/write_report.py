from pathlib import Path

from finreason.data.records import Conversation
from finreason.dialogue.replies import Reply
from finreason.files import read_lines
from finreason.report.page.examples import examples_of
from finreason.report.page.writing import write_report
from finreason.report.verdicts import TurnVerdict


def run(*, mistakes: list[Path] | None = None, results: list[Path], template: Path, page: Path, tables: Path) -> None:
    examples = []
    if mistakes:
        split, replies, verdicts = mistakes
        texts = {reply.id: reply.text for reply in read_lines(replies, Reply)}
        examples = examples_of(read_lines(split, Conversation), texts, read_lines(verdicts, TurnVerdict))
    write_report(results, page, tables, examples, template)
