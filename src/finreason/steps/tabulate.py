import shutil
from pathlib import Path
from typing import Any

from finreason.files import read_lines, write_json
from finreason.report.quoted import quoted_accuracies
from finreason.report.tables import System, dialogue_measures, split_summary, write_table
from finreason.report.verdicts import TurnVerdict


def run(
    *,
    predictions: list[Path],
    verdicts: list[Path],
    triples: list[Path],
    paper_figures: Path,
    table2: Path,
    data_table: Path,
    metrics: Path,
    per_item: Path,
    systems: list[System],
    profile: str,
    data: str,
) -> None:
    quoted = quoted_accuracies(paper_figures, "yadav", table=2)
    source = {"profile": profile, "data": data}
    per_item.mkdir(parents=True)
    rows = []
    headline: dict[str, Any] = {}
    for system, predicted, judged in zip(systems, predictions, verdicts, strict=True):
        name = f"{system.model}-{system.method}-{system.setting}"
        shutil.copy(predicted, per_item / f"{name}.json")
        shutil.copy(judged, per_item / f"{name}.verdicts.jsonl")
        measures = dialogue_measures(read_lines(judged, TurnVerdict))
        rows.append(
            {
                "study": "dialogue",
                **system.model_dump(exclude={"stands_in_for"}),
                **measures,
                "paper_model": system.stands_in_for,
                "paper_accuracy": quoted.get((system.stands_in_for or "", system.method)),
                **source,
                "predictions": (per_item / f"{name}.json").as_posix(),
            }
        )
        if system.setting == "own":
            headline.setdefault(system.model, {})[system.method] = measures["accuracy"]
    write_table(table2, rows)
    write_table(data_table, [split_summary(path) | source for path in triples])
    write_json(metrics, {**source, "dialogue": headline})
