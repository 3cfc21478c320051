from pathlib import Path

from finreason.data.evidence.records import Evidenced
from finreason.data.splits import fixed_subset
from finreason.dialogue.replies import Reply
from finreason.dialogue.settings import History
from finreason.files import read_lines, write_json_list, write_lines
from finreason.report.grading import grade
from finreason.report.verdicts import Prompt, TurnVerdict


def run(*, replies: Path, split: Path, predictions: Path, verdicts: Path, prompt: Prompt, history: History) -> None:
    by_id = {reply.id: reply for reply in read_lines(replies, Reply)}
    graded: list[tuple[list[str], TurnVerdict]] = []
    for conversation in fixed_subset(read_lines(split, Evidenced), len(by_id)):
        own = [by_id[turn.id] for turn in conversation.triples()]
        graded += grade(conversation, own, prompt, own_history=history == "own")
    write_json_list(predictions, ({"id": verdict.id, "predicted": tokens} for tokens, verdict in graded))
    write_lines(verdicts, (verdict.model_dump(exclude_none=True) for _, verdict in graded))
