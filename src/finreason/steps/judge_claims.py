from pathlib import Path

from finreason.evaluation.parts import read_table, source_of, write_table
from finreason.evaluation.verdicts import claims_table
from finreason.report.plots import draw_effects


def run(*, results: list[Path] | None = None, data_table: Path, table: Path, figure: Path) -> None:
    write_table(table, claims_table(results or [], source_of(data_table)))
    draw_effects(read_table(table)).savefig(figure)
