from pathlib import Path

from finreason.data.preparing import prepare
from finreason.data.records import Dataset
from finreason.files import stream_lines


def run(
    *,
    raw: list[Path],
    conversations: list[Path],
    triples: list[Path],
    dataset: Dataset,
    validation_share: float,
    skip_records: list[str],
) -> None:
    splits = prepare(dataset, {path.stem: path for path in raw}, validation_share, skip_records)
    for path in conversations:
        stream_lines(path, splits[path.stem])
    for path in triples:
        stream_lines(path, (triple for conversation in splits[path.stem] for triple in conversation.triples()))
