from pathlib import Path

from finreason.evaluation.parts import source_of, write_table
from finreason.evaluation.sweeps import join_trials


def run(*, trials: list[Path] | None = None, data_table: Path, table: Path, dataset: str) -> None:
    write_table(table, join_trials(trials or []).assign(**source_of(data_table, dataset)))
