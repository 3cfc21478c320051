from pathlib import Path

from finreason.evaluation.parts import System, source_of, write_part, write_training
from finreason.papers import STUDIES


def run(
    *,
    verdicts: list[Path],
    predictions: list[Path] | None = None,
    logs: list[Path] | None = None,
    paper_figures: Path,
    data_table: Path,
    part: Path,
    location: str,
    systems: list[System],
) -> None:
    source = source_of(data_table, STUDIES[systems[0].study][1])
    write_part(part, location, systems, verdicts, predictions, paper_figures, source)
    write_training(part, [system for system in systems if system.trained], logs or [], source)
