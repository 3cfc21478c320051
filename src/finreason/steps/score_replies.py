from pathlib import Path

from finreason.data.records import Triple
from finreason.dialogue.replies import Reply, submission_tokens
from finreason.files import read_lines, write_json_list, write_lines
from finreason.program.judge import judge
from finreason.program.syntax import END
from finreason.report.verdicts import TurnVerdict


def run(*, replies: Path, triples: Path, predictions: Path, verdicts: Path) -> None:
    turns = {turn.id: turn for turn in read_lines(triples, Triple)}
    submission, judged = [], []
    for reply in read_lines(replies, Reply):
        turn, tokens = turns[reply.id], submission_tokens(reply.text)
        verdict = judge(tokens, turn.gold.program, turn.gold.answer, turn.report.table, bare_number=True)
        submission.append({"id": reply.id, "predicted": tokens})
        judged.append(
            TurnVerdict(
                **reply.model_dump(exclude={"text"}),
                **verdict._asdict(),
                page=turn.report.page,
                steps=None if tokens == [END] else tokens.count(")"),
            )
        )
    write_json_list(predictions, submission)
    write_lines(verdicts, judged)
