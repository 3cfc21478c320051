from pathlib import Path

from finreason.report.figures import draw_errors
from finreason.report.tables import join_errors, write_table


def run(*, parts: list[Path], table: Path, figure: Path) -> None:
    errors = join_errors(parts)
    write_table(table, errors)
    draw_errors(errors).savefig(figure)
