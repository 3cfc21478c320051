from pathlib import Path

from finreason.report.tables import split_summary, write_table


def run(*, triples: list[Path], table: Path, profile: str, data: str) -> None:
    write_table(table, [split_summary(path) | {"profile": profile, "data": data} for path in triples])
