from pathlib import Path

from finreason.data.evidence.facts import facts_of
from finreason.data.evidence.records import Evidenced
from finreason.data.evidence.render import best_facts, full_report
from finreason.data.evidence.selector import score_facts
from finreason.data.records import Conversation
from finreason.data.settings import Evidence, FullReport
from finreason.files import read_lines, write_lines


def run(*, train: Path, held_out: list[Path], evidenced: list[Path], settings: Evidence) -> None:
    splits = [read_lines(path, Conversation) for path in [train, *held_out]]
    conversations = [conversation for split in splits for conversation in split]
    if isinstance(settings, FullReport):
        evidence = (full_report(c.report, len(c.questions)) for c in conversations)
    else:
        train_scores, other_scores = score_facts(splits[0], conversations[len(splits[0]) :])
        scored = zip(conversations, train_scores + other_scores, strict=True)
        evidence = (best_facts(facts_of(c.report), scores.tolist(), settings) for c, scores in scored)
    for path, split in zip(evidenced, splits, strict=True):
        write_lines(path, [Evidenced(**dict(conversation), evidence=next(evidence)) for conversation in split])
